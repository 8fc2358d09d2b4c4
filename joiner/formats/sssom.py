"""Write mappings as SSSOM/TSV, the Simple Standard for Sharing Ontological Mappings."""

import csv
import io
import json
import re
import uuid
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from joiner.base import __version__
from joiner.formats.outputs import open_output
from joiner.formats.tables.escaping import as_text
from joiner.store.ids import OBO, PREFIXES

_HEADER = [
    "subject_id",
    "subject_label",
    "predicate_id",
    "object_id",
    "object_label",
    "mapping_justification",
    "confidence",
]
# The standard fixes what these prefixes stand for.
_BUILT_IN = {
    "linkml": "https://w3id.org/linkml/",
    "owl": "http://www.w3.org/2002/07/owl#",
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "rdfs": "http://www.w3.org/2000/01/rdf-schema#",
    "semapv": "https://w3id.org/semapv/vocab/",
    "skos": "http://www.w3.org/2004/02/skos/core#",
    "sssom": "https://w3id.org/sssom/",
    "xsd": "http://www.w3.org/2001/XMLSchema#",
}
_SHORTENED = {short.rstrip(":"): iri for iri, short in PREFIXES.items() if short}
# These are the placeholders of the standard's own toolkit, sssom-py.
_SET_IDS = "https://w3id.org/sssom/mappings/"
_NO_LICENSE = "https://w3id.org/sssom/license/unspecified"
_IRI = re.compile(r"([A-Za-z][\w+.-]*://.*[/#]|urn:.*:)([^/#]+/?)")
_CURIE = re.compile(r"([A-Za-z_][\w.-]*):(.+)", re.ASCII)


class Mapping(NamedTuple):
    subject_id: str
    subject_label: str
    object_id: str
    object_label: str
    confidence: float
    is_reviewed: bool


def is_sssom(out: Path) -> bool:
    """Say whether a name asks for SSSOM, as `mouse.sssom.tsv` does."""
    return "sssom" in out.name.lower().split(".")[:-1] or out.suffix.lower() == ".sssom"


class _Prefixes:
    """Turns ids into CURIEs, which the standard requires, and gathers the prefixes to declare."""

    def __init__(self) -> None:
        self.by_namespace = {_BUILT_IN[prefix]: prefix for prefix in ("semapv", "skos")}

    def curie(self, key: str, side: str) -> str:
        """An id that is neither an IRI nor a CURIE gets the prefix `side`."""
        if iri := _IRI.fullmatch(key):
            namespace, local = iri.groups()
            words = re.findall(r"[A-Za-z][A-Za-z0-9]*", namespace.removesuffix(".owl#"))
            prefix = words[-1]
        elif curie := _CURIE.fullmatch(key):
            prefix, local = curie.groups()
            # This is how the OBO format expands a prefix that has not been declared.
            namespace = _BUILT_IN.get(prefix) or _SHORTENED.get(prefix) or f"{OBO}{prefix}_"
        else:
            prefix, local, namespace = side, key.replace("%", "%25"), f"urn:joiner:{side}:"
        if namespace not in self.by_namespace:
            name, number = prefix, 1
            while name in self.by_namespace.values() or _BUILT_IN.get(name, namespace) != namespace:
                number += 1
                name = f"{prefix}{number}"
            self.by_namespace[namespace] = name
        escaped = re.sub(r"[^\w.~%/:()-]", lambda found: quote(found[0], safe=""), local)
        return f"{self.by_namespace[namespace]}:{escaped}"


def write_sssom(out: Path, overwrite: bool, mappings: Iterable[Mapping]) -> None:
    prefixes, table = _Prefixes(), io.StringIO()
    writer = csv.writer(table, csv.excel_tab, lineterminator="\n")
    writer.writerow(_HEADER)
    for each in mappings:
        writer.writerow(
            [
                prefixes.curie(each.subject_id, "source"),
                as_text(each.subject_label),
                "skos:exactMatch",
                prefixes.curie(each.object_id, "target"),
                as_text(each.object_label),
                "semapv:ManualMappingCuration" if each.is_reviewed else "semapv:CompositeMatching",
                f"{each.confidence:.4f}",
            ]
        )
    declared = sorted((prefix, iri) for iri, prefix in prefixes.by_namespace.items())
    # A JSON string is also a YAML string.
    metadata = [
        "curie_map:",
        *(f"  {_yaml_key(prefix)}: {json.dumps(iri)}" for prefix, iri in declared),
        f"mapping_set_id: {_SET_IDS}{uuid.uuid5(uuid.NAMESPACE_URL, table.getvalue())}",
        f"license: {_NO_LICENSE}",
        "mapping_tool: joiner",
        f"mapping_tool_version: {json.dumps(__version__)}",
    ]
    text = "".join(f"#{line}\n" for line in metadata) + table.getvalue()
    with open_output(out, overwrite) as file:
        file.write(text.encode("utf-8", "replace"))


def _yaml_key(prefix: str) -> str:
    """Quote a prefix, such as NO, that YAML would not read as a string."""
    is_keyword = prefix.lower() in ("y", "n", "yes", "no", "on", "off", "true", "false", "null")
    return json.dumps(prefix) if is_keyword else prefix
