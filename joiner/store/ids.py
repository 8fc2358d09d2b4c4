"""How ids are spelt in a dataset, so that a table or a query may use another spelling.

An IRI gets the short id that users of its source know, such as `Q42`, or else stays whole.
"""

import re
import unicodedata
from collections.abc import Iterable

WIKIDATA = "http://www.wikidata.org/"
FREEBASE = "http://rdf.freebase.com/ns/"
OBO = "http://purl.obolibrary.org/obo/"
RELATIVE = "http://relative.invalid/"  # the base of a Turtle file that states none

PREFIXES = {
    WIKIDATA + "entity/": "",
    WIKIDATA + "prop/direct/": "",
    "http://dbpedia.org/resource/": "dbr:",
    "http://dbpedia.org/ontology/": "dbo:",
    "http://dbpedia.org/property/": "dbp:",
    RELATIVE: "",
}
_PREFIX = re.compile("(?:{})(?=.)".format("|".join(map(re.escape, PREFIXES))))
_WIKIDATA_CELL = re.compile(r"(?:wdt?:|https?://www\.wikidata\.org/(?:wiki|entity)/)([QP]\d+)")
_FREEBASE_CELL = re.compile(r"(?:ns:|fb:)?([mg]\.[0-9][0-9a-z_]+)")
_OBO_TERM = re.compile(re.escape(OBO) + r"(?:([A-Za-z]\w*)_(\d+)|([A-Za-z]+)_([^/#]+))")

# What OBO calls the relations that an OWL file may use without naming them.
OBO_RELATIONS = {
    "http://www.w3.org/2000/01/rdf-schema#subClassOf": "is_a",
    "http://www.w3.org/1999/02/22-rdf-syntax-ns#type": "instance_of",
    "BFO:0000050": "part_of",
    "BFO:0000051": "has_part",
}


def obo_id(key: str) -> str:
    """Return `GO:0005634` for the IRI of that term, and any other id as it is."""
    term = _OBO_TERM.fullmatch(key)
    return ":".join(filter(None, term.groups())) if term else key


def local_names(ids: Iterable[str]) -> dict[int, str]:
    """Map the place of each IRI to its local name: `MA_1` for `http://mouse.owl#MA_1`."""
    iris = ((place, key) for place, key in enumerate(ids) if "://" in key)
    names = ((place, iri.rpartition("/")[2].rpartition("#")[2]) for place, iri in iris)
    return {place: name for place, name in names if name}


def tidy_id(written: str) -> str:
    """Drop the differences that no one can see: Unicode forms, and kinds and runs of spaces."""
    return unicodedata.normalize("NFC", " ".join(written.split())) or written


def id_of(iri: str) -> str:
    if prefix := _PREFIX.match(iri):
        return PREFIXES[prefix[0]] + iri[prefix.end() :]
    if iri.startswith(FREEBASE):
        return "/" + iri.removeprefix(FREEBASE).replace(".", "/")
    return iri


def id_of_cell(cell: str) -> str:
    """Return the id that a table means by an IRI, `<IRI>`, `wd:Q42` or `m.02mjmr`."""
    cell = tidy_id(cell)
    if len(cell) > 2 and cell[0] == "<" and cell[-1] == ">":
        cell = cell[1:-1]
    if item := _WIKIDATA_CELL.fullmatch(cell):
        return item[1]
    if mid := _FREEBASE_CELL.fullmatch(cell):
        return id_of(FREEBASE + mid[1])
    return id_of(cell)
