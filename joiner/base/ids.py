"""How ids are spelt. An IRI gets the id that users of its source know, or else stays whole."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from urllib.parse import unquote

import numpy as np

from joiner.base.strings import PackedStrings

WIKIDATA = "http://www.wikidata.org/"
FREEBASE = "http://rdf.freebase.com/ns/"
OBO = "http://purl.obolibrary.org/obo/"
RELATIVE = "http://relative.invalid/"  # the base of a Turtle file that states none

_PREFIXES = {
    WIKIDATA + "entity/": "",
    WIKIDATA + "prop/direct/": "",
    "http://dbpedia.org/resource/": "dbr:",
    "http://dbpedia.org/ontology/": "dbo:",
    "http://dbpedia.org/property/": "dbp:",
    RELATIVE: "",
}
_PREFIX = re.compile("(?:{})(?=.)".format("|".join(map(re.escape, _PREFIXES))))
_WIKIDATA_CELL = re.compile(r"(?:wdt?:|https?://www\.wikidata\.org/(?:wiki|entity)/)([QP]\d+)")
_FREEBASE_CELL = re.compile(r"(?:ns:|fb:)?([mg]\.[0-9][0-9a-z_]+)")
_RESOURCE = re.compile(r"(?:dbr:|http://([a-z-]+)\.dbpedia\.org/resource/)(.+)")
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


def tidy_id(written: str) -> str:
    """Drop the differences that no one can see: Unicode forms, and kinds and runs of spaces."""
    return unicodedata.normalize("NFC", " ".join(written.split())) or written


def tidy_ids(ids: Sequence[str]) -> Sequence[str]:
    """Most batches need nothing, which one look at them all shows."""
    if not isinstance(ids, PackedStrings):
        text = "|".join(ids)
    elif np.count_nonzero(ids.codes.view(np.int8) <= ord(" ")) > len(ids):
        text = ids.text.replace("\n", "|")
    else:  # ASCII with no spaces
        return ids
    plain = text.isprintable() and "  " not in text  # no other space is printable
    return ids if plain and unicodedata.is_normalized("NFC", text) else [*map(tidy_id, ids)]


def id_of(iri: str) -> str:
    if prefix := _PREFIX.match(iri):
        return _PREFIXES[prefix[0]] + iri[prefix.end() :]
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


def dbpedia_titles(entities: Iterable[str], language: str) -> dict[str, str]:
    resources = filter(_RESOURCE.fullmatch, entities)
    return {key: title for key in resources if (title := dbpedia_title(key, language))}


def dbpedia_title(entity: str, language: str) -> str | None:
    """Return the title of the page in `language` that a DBpedia resource was made from."""
    resource = _RESOURCE.fullmatch(entity)
    # Two underscores mark a node that DBpedia made up for a part of an infobox.
    if resource and (resource[1] or "en") == language and "__" not in resource[2]:
        return unquote(resource[2]).replace("_", " ")
    return None
