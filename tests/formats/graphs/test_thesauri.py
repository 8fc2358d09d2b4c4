"""Merged terms, metadata, inexact synonyms, and names that are kept on nodes of their own."""

import pytest
from graphs import names, read, spelled
from planted import preprocess
from pyoxigraph import RdfFormat, parse, serialize

from joiner.store.ids import OBO
from joiner.store.lookup import Lookup

PREFIXES = f"""@prefix o: <{OBO}> . @prefix : <x:> .
@prefix owl: <http://www.w3.org/2002/07/owl#> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
@prefix oio: <http://www.geneontology.org/formats/oboInOwl#> .
@prefix skos: <http://www.w3.org/2004/02/skos/core#> .
@prefix xl: <http://www.w3.org/2008/05/skos-xl#> .
@prefix dct: <http://purl.org/dc/terms/> .
"""


def rdf(turtle, syntax=RdfFormat.RDF_XML):
    return serialize(parse(PREFIXES + turtle, RdfFormat.TURTLE), format=syntax).decode()


def obo(*terms):
    return "".join("[Term]\nid: " + term.replace("; ", "\n") + "\n" for term in terms)


def dataset(folder, *texts):
    paths = [folder / f"file{number}" for number in range(len(texts))]
    for path, text in zip(paths, texts, strict=True):
        path.write_text(text)
    return preprocess(folder / "data", triples=paths, threads=1)


MERGED_OBO = obo(
    "X:1; name: liver; alt_id: X:9; is_a: X:2",
    "X:2; name: organ",
    "X:3; name: obsolete hepar; is_obsolete: true; replaced_by: X:1; is_a: X:7",
    "X:4; is_obsolete: true; replaced_by: X:3",
    "X:5; is_obsolete: true; replaced_by: X:1; replaced_by: X:2",
)
MERGED_OWL = rdf("""
    o:X_1 a owl:Class ; rdfs:label "liver" ; oio:hasAlternativeId "X:9" ; rdfs:subClassOf o:X_2 .
    o:X_2 a owl:Class ; rdfs:label "organ" .
    o:X_3 a owl:Class ; rdfs:label "obsolete hepar" ; owl:deprecated true ; o:IAO_0100001 o:X_1 ;
      o:IAO_0000231 o:IAO_0000227 ;
      rdfs:subClassOf o:X_7, [ owl:onProperty :r ; owl:someValuesFrom o:X_7 ] .
    o:X_4 owl:deprecated true ; o:IAO_0100001 "X:3" .
    o:X_5 owl:deprecated true ; o:IAO_0100001 o:X_1, o:X_2 .""")


@pytest.mark.parametrize("ontology", [MERGED_OBO, MERGED_OWL], ids=["obo", "owl"])
def test_a_merged_term_gives_its_facts_and_its_id_to_its_replacement(tmp_path, ontology):
    rows = ["a has X:9", "b has X:3", "X:4 in c", "d has X:5", "X:9 near X:1", "a has X:1"]
    table = "head relation tail\n" + "\n".join(rows)
    data = dataset(tmp_path, table.replace(" ", "\t"), ontology)
    assert sorted(spelled(data)) == ["X:1 in c", "X:1 is_a X:2", "a has X:1", "b has X:1"]
    assert names(data)["X:1"] == ["liver"]
    lookup = Lookup(data)
    for old in "X:9", "x:3", OBO + "X_4":
        assert lookup.entities(old) == lookup.entities("X:1")
    assert lookup.entities("X:5") == []
    for relation in "subClassOf", "rdfs:subClassOf":
        assert lookup.relations(relation) == [data.graph.relations.index("is_a")]


def test_a_current_term_is_never_merged_and_a_cycle_replaces_nothing(tmp_path):
    ontology = obo(
        "X:1; alt_id: X:2; is_a: X:2; is_a: X:3",
        "X:2; replaced_by: X:1",
        "X:3; is_obsolete: true; replaced_by: X:4",
        "X:4; is_obsolete: true; replaced_by: X:3",
    )
    assert spelled(read(tmp_path, {"x.obo": ontology})) == ["X:1 is_a X:2"]


def test_metadata_is_no_fact(tmp_path):
    text = obo("X:1; is_a: X:2; relationship: curator https://e.example/ann ! Ann")
    text += "[Typedef]\nid: curator\nis_metadata_tag: true\n"
    assert spelled(read(tmp_path, {"x.obo": text})) == ["X:1 is_a X:2"]


@pytest.mark.parametrize(
    ("qualifiers", "holds"),
    [
        ('{maxCardinality="1"}', False),
        ('{minCardinality="1", maxCardinality="2"}', True),
        ("{minCardinality=0}", False),
        ('{all_only="true"}', False),
        ('{all_only="true", all_some="true"}', True),
        ('{comment="not in fish!", gci_relation="part_of"}', False),
        ('{comment="a, cardinality=0"}', True),
        ('! {cardinality="0"}', True),
    ],
)
def test_qualifiers_say_whether_a_link_holds(tmp_path, qualifiers, holds):
    text = obo(f"X:1; is_a: X:2; relationship: has_part X:3 {qualifiers}")
    assert ("X:1 has_part X:3" in spelled(read(tmp_path, {"x.obo": text}))) == holds


SYNONYMS_OBO = obo(
    'X:1; name: amount; def: "How much." []; synonym: "quantity" EXACT []; is_a: X:2; '
    'synonym: "number" BROAD []; synonym: "dose" NARROW []; synonym: "quality" RELATED []',
    "X:2; name: quality",
)
SYNONYMS_ON_NODES = """
    :n1 rdfs:label "quantity" ; a oio:Synonym . :n2 rdfs:label "How much." ; a oio:Definition .
    o:X_1 a owl:Class ; rdfs:label "amount" ; rdfs:subClassOf o:X_2 ; oio:hasDefinition :n2 ;
      oio:hasExactSynonym :n1 ; oio:hasBroadSynonym [ rdfs:label "number", "nombre"@fr ] ;
      oio:hasNarrowSynonym "dose" ; oio:hasRelatedSynonym "quality", o:X_2 .
    o:X_2 a owl:Class ; rdfs:label "quality" ."""


@pytest.mark.parametrize("text", [SYNONYMS_OBO, rdf(SYNONYMS_ON_NODES)], ids=["obo", "owl"])
def test_inexact_synonyms_are_kept_apart_and_looked_up_after_names(tmp_path, text):
    data = dataset(tmp_path, text)
    assert names(data) == {"X:1": ["amount", "quantity"], "X:2": ["quality"]}
    assert data.descriptions == ["How much.", ""]
    scopes = [data.synonyms(scope) for scope in ("related", "broad", "narrow")]
    assert scopes == [["quality", ""], ["number", ""], ["dose", ""]]
    assert [Lookup(data).entities(text) for text in ("Number", "quality")] == [[0], [1]]


THESAURUS = """
    :l1 a xl:Label ; xl:literalForm "barley"@en ; dct:creator :ann .
    :c1 a skos:Concept ; xl:altLabel :l2 ; xl:prefLabel :l1, :l3 ; skos:broader :c2 ;
      skos:inScheme :crops .
    :l2 xl:literalForm "Hordeum" . :l3 xl:literalForm "orge"@fr .
    :c2 a skos:Concept ; xl:prefLabel [ xl:literalForm "cereals"@en-GB ] ."""


@pytest.mark.parametrize("syntax", [RdfFormat.TURTLE, RdfFormat.N_TRIPLES, RdfFormat.RDF_XML])
def test_skos_xl_labels_are_names(tmp_path, syntax):
    found = read(tmp_path, {f"crops.{syntax.file_extension}": rdf(THESAURUS, syntax)})
    assert names(found) == {"x:c1": ["barley", "Hordeum"], "x:c2": ["cereals"]}
    assert len(spelled(found)) == 1


def test_a_thesaurus_names_the_terms_of_a_table(tmp_path):
    files = {"g.tsv": "x:c1\tnear\tx:c2\n", "names.ttl": PREFIXES + THESAURUS}
    found = read(tmp_path, files, triples=["g.tsv"])
    assert names(found) == {"x:c1": ["barley", "Hordeum"], "x:c2": ["cereals"]}
