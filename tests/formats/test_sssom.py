"""Mappings are written as the SSSOM specification requires."""

import csv
import json

from joiner.formats.sssom import Mapping, write_sssom


def written(tmp_path, *mappings):
    write_sssom(tmp_path / "out.sssom.tsv", False, mappings)
    lines = (tmp_path / "out.sssom.tsv").read_text("utf-8").splitlines()
    block = [line[1:] for line in lines if line.startswith("#")]
    pairs = [line.strip().split(": ") for line in block if line.startswith("  ")]
    prefixes = {prefix.strip('"'): json.loads(iri) for prefix, iri in pairs}
    return block, prefixes, [*csv.DictReader(lines[len(block) :], delimiter="\t")]


def test_every_id_is_a_curie_with_a_declared_prefix(tmp_path):
    iris = {
        "http://mouse.owl#MA_1": "http://mouse.owl#MA_1",
        "http://other.org/mouse/1": "http://other.org/mouse/1",
        "http://other.org/skos/1": "http://other.org/skos/1",
        "HP:0000252": "http://purl.obolibrary.org/obo/HP_0000252",
        "dbr:Paris": "http://dbpedia.org/resource/Paris",
        "a b|c": "urn:joiner:source:a%20b%7Cc",
    }
    block, prefixes, rows = written(tmp_path, *(Mapping(k, "A", "7", "B", 1, False) for k in iris))

    def expanded(curie):
        prefix, local = curie.split(":", 1)
        return prefixes[prefix] + local

    assert [expanded(row["subject_id"]) for row in rows] == [*iris.values()]
    assert expanded(rows[0]["object_id"]) == "urn:joiner:target:7"
    assert expanded(rows[0]["predicate_id"]) == "http://www.w3.org/2004/02/skos/core#exactMatch"
    assert {"curie_map", "mapping_set_id", "license"} <= {line.split(":")[0] for line in block}


def test_labels_stay_text(tmp_path):
    *_, (row,) = written(tmp_path, Mapping("A:1", "=1+1", "B:1", 'the "b"', 0.75, True))
    assert row == {
        "subject_id": "A:1",
        "subject_label": "'=1+1",
        "predicate_id": "skos:exactMatch",
        "object_id": "B:1",
        "object_label": 'the "b"',
        "mapping_justification": "semapv:ManualMappingCuration",
        "confidence": "0.7500",
    }
