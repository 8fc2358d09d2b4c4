"""The headers that graph tools write, each as the `Source` that a user would have to give."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from joiner.config.sources import IdRole, Role, Source
from joiner.formats.graphs.statements import Statements
from joiner.formats.tables.cells import NUMBER, cells_at
from joiner.formats.tables.columns import DESCRIPTION, HEAD, TAIL, TRIPLE, find_columns
from joiner.formats.tables.described import Reading
from joiner.formats.tables.kgtk import from_kgtk
from joiner.formats.tables.names import split_aliases
from joiner.formats.tables.sniffer import Sample
from joiner.formats.tables.truth import are_labels

ONLY_RELATION = "related_to"  # of a list of edges
DIRECTIONS = {"directed", "undirected", "mutual"}  # Gephi's column Type

# neo4j-admin's headings, such as `personId:ID(Person){label:Person}`. The id space is in brackets.
_NEO4J_FIELD = re.compile(r"[^:]*:(ID|START_ID|END_ID|TYPE)(?:\((.*?)\))?(?:\{.*\})?", re.I)
_NEO4J_IDS: dict[str, IdRole] = {"ID": "id", "START_ID": "head", "END_ID": "tail"}
_NEO4J_NAMES = ("name", "title", "label")
_APOC: dict[Role, str] = {"head": "_start", "relation": "_type", "tail": "_end"}
_SSSOM: dict[Role, str] = {
    "head": "subject_id",
    "relation": "predicate_id",
    "tail": "object_id",
    "head_name": "subject_label",
    "relation_name": "predicate_label",
    "tail_name": "object_label",
}
_NO_TERM = "sssom:NoTermFound"
_GEPHI = {"", "id", "type", "label", "timeset"}
_WEIGHTS = {"weight", "score", "count", "value", "confidence"}


def is_export_header(cells: Sequence[str]) -> bool:
    words = _words(cells)
    return bool(_weighted_ends(words) or _by_header(words, cells, "en"))


def export_reading(sample: Sample, language: str) -> Reading | None:
    """Return how to read a table, if a known tool wrote it."""
    header = sample.header or []
    words = _words(header)
    reading = _by_header(words, header, language) or _weighted_edges(words, sample)
    relation = reading and reading.source.columns.get("relation")
    # Under KGTK's headings node1, node2 and label, the label may say which rows are true.
    is_labelled = relation and are_labels(cells_at(sample.rows, int(relation) - 1))
    return None if is_labelled else reading


def _words(header: Sequence[str]) -> list[str]:
    return [cell.casefold().replace(" ", "_") for cell in header]


def _by_header(words: list[str], header: Sequence[str], language: str) -> Reading | None:
    return _neo4j(words, header) or _kgx(words) or _sssom(words) or _kgtk(words, language)


def _numbers(words: list[str], headings: dict[Role, str]) -> dict[Role, str | int]:
    """Return the column's number for each role whose heading is among the words."""
    return {role: words.index(word) + 1 for role, word in headings.items() if word in words}


def _neo4j(words: list[str], header: Sequence[str]) -> Reading | None:
    """neo4j-admin has files of nodes and of relationships. APOC may export both in one table."""
    columns = _numbers(words, _APOC) if {*_APOC.values()} <= {*words} else {}
    if {"_id", "_labels"} <= {*words}:
        columns |= _numbers(words, {"id": "_id"})
    prefix: dict[IdRole, str] = {}
    for number, field in enumerate(map(_NEO4J_FIELD.fullmatch, header), 1):
        if field and (role := _NEO4J_IDS.get(field[1].upper())):
            columns[role] = number
            prefix[role] = f"{field[2]}:" if field[2] else ""
        elif field:
            columns["relation"] = number
    if not {"head", "tail"} <= columns.keys():
        # `db:id` may be a cell of data, so a file of nodes must have Neo4j's own capitals.
        if "id" not in columns or not any(":ID" in cell or cell == "_id" for cell in header):
            return None
        columns = {"id": columns["id"]}
    if "id" in columns:
        properties = [word.partition(":")[0] for word in words]
        # Nodes of different labels are named by different properties.
        naming = [word for word in _NEO4J_NAMES if word in properties]
        texts: tuple[Role, ...] = "name", "alias"
        columns |= _numbers(properties, dict(zip(texts, naming, strict=False)))
        columns |= _numbers(properties, {"description": "description"})
    return Reading(Source(columns=columns, prefix=prefix))


def _kgx(words: list[str]) -> Reading | None:
    # Beside `predicate`, KGX's `relation` is the original data's own term, and may be empty.
    if {"subject", "predicate", "object", "relation"} <= {*words}:
        edge: dict[Role, str] = {"head": "subject", "relation": "predicate", "tail": "object"}
        return Reading(Source(columns=_numbers(words, edge)))
    if not {"id", "category", "name"} <= {*words} or find_columns(words, TRIPLE):
        return None
    columns = _numbers(words, {"id": "id", "name": "name", "alias": "synonym"})
    if (place := DESCRIPTION.place_in(words)) is not None:
        columns["description"] = place + 1
    return Reading(Source(columns=columns), partial(split_aliases, split=lambda x: x.split("|")))


def _sssom(words: list[str]) -> Reading | None:
    columns = _numbers(words, _SSSOM)
    is_mapping = len(columns) > 3 or {"mapping_justification", "match_type"} & {*words}
    if is_mapping and {"head", "relation", "tail"} <= columns.keys():
        return Reading(Source(columns=columns), _without_unmapped)
    return None


def _without_unmapped(batch: Statements) -> Statements:
    cells = iter(batch.flat_triples())
    triples = [*zip(cells, cells, cells, strict=True)]
    kept = [cell for triple in triples if _NO_TERM not in triple for cell in triple]
    batch.dropped[f"mappings to {_NO_TERM}"] += len(triples) - len(kept) // 3
    return replace(batch, triples=kept)


def _kgtk(words: list[str], language: str) -> Reading | None:
    relation = next((word for word in ("relation", "predicate") if word in words), "label")
    ids: dict[Role, str] = {"head": "node1", "relation": relation, "tail": "node2"}
    columns = _numbers(words, ids)
    # Any table may be headed node1, relation, node2, so KGTK must show in another heading.
    if len(columns) < 3 or not (relation == "label" or "node1;label" in words):
        return None
    if relation == "label":
        columns |= _numbers(words, {"edge": "id"})
    columns |= _numbers(
        words,
        {
            "head_name": "node1;label",
            "relation_name": f"{relation};label",
            "tail_name": "node2;label",
            "head_description": "node1;description",
            "tail_description": "node2;description",
        },
    )
    return Reading(Source(columns=columns), lambda batch: from_kgtk(batch, language))


def _weighted_ends(words: list[str]) -> list[int]:
    """Return the places of the head and the tail, if all other headings are those of edge lists."""
    if _WEIGHTS.isdisjoint(words):
        return []
    ends = find_columns(words, (HEAD, TAIL))
    others = {word for place, word in enumerate(words) if place not in ends}
    return ends if others <= _WEIGHTS | _GEPHI else []


def _weighted_edges(words: list[str], sample: Sample) -> Reading | None:
    """Read a head, a tail and a weight, as NetworkX, igraph and Gephi write them."""
    if not (ends := _weighted_ends(words)):
        return None
    for place in {*range(len(words))} - {*ends}:
        cells = {*map(str.casefold, cells_at(sample.rows, place))} - {""}
        if words[place] in _WEIGHTS:
            # A weight of zero or less may deny its edge, so the user is asked.
            if not all(NUMBER.fullmatch(c) and c[0] != "-" and c.strip("0.,%") for c in cells):
                return None
        elif words[place] not in ("id", "") and not cells <= DIRECTIONS:
            return None
    return Reading(
        Source(columns={"head": ends[0] + 1, "tail": ends[1] + 1}, relation=ONLY_RELATION)
    )
