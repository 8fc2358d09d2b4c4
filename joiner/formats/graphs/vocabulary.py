"""Read an ontology, a thesaurus or a table of terms as its terms' names and parents."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

from joiner.base.errors import JoinerError
from joiner.base.files import Encodings, TextBlock, shown
from joiner.base.workers import Workers
from joiner.formats.graphs.reader import Sources, table_batches
from joiner.formats.graphs.statements import Rank, Statements
from joiner.formats.tables.cells import SPACES, usual_width
from joiner.formats.tables.columns import ENTITY_ID, NAME, SYNONYMS, Column
from joiner.formats.tables.layout import Layout, by_header
from joiner.formats.tables.names import name_statements
from joiner.formats.tables.reader import TableReader
from joiner.formats.tables.sniffer import Sample, Schema
from joiner.formats.tables.truth import truth_of
from joiner.store.hierarchies import leads_down, leads_up
from joiner.store.ids import local_names, tidy_id

_ID = ENTITY_ID.also("curie termid classid conceptid")
_NAME = replace(NAME.also("preflabel preferredlabel preferredname term"), prose=True)
_PARENTS = Column("parents", "parent parentids isa broader subclassof", blank=True)
_OBSOLETE = Column("obsolete", "isobsolete deprecated", blank=True, exact=True)
_SCHEMA = Schema([_ID, _NAME], optional=[SYNONYMS, _PARENTS, _OBSOLETE], lenient=True)


class Terms(NamedTuple):
    ids: list[str]
    texts: list[list[tuple[int, str]]]  # for each term: each text after its `Rank`, the name first
    links: list[tuple[int, int]]  # a term, and one that it is a kind or a part of

    def name(self, term: int) -> str:
        return self.texts[term][0][1]


def read_vocabulary(path: Path, language: str, encoding: str) -> Terms:
    """Return the terms that have a name and are not obsolete, in the file's order."""
    with Workers(1) as workers:
        sources = Sources(language, Encodings(encoding), workers)
        batches = [*sources.read(path, _term_table)]
    batches = [*map(sources.ontologies.tidier(), batches)]
    cells = [cell for batch in batches for cell in batch.flat_triples()]
    triples = [*zip(cells[::3], cells[1::3], cells[2::3], strict=True)]
    links = [*_upward_links(triples)]
    not_terms = {*cells[1::3], *(key for batch in batches for key in batch.hidden)}
    texts: dict[str, list[tuple[int, str]]] = defaultdict(list)
    for key, rank, text in (row for batch in batches for row in batch.names):
        if text.strip() and key not in not_terms:
            texts[key].append((rank, tidy_id(text)))
    if not texts:  # Some ontologies have no labels, and name their classes by their IRIs.
        linked = [*dict.fromkeys(key for link in links for key in link)]
        texts = {linked[place]: [(Rank.LABEL, name)] for place, name in local_names(linked).items()}
    if not texts:
        raise JoinerError(
            f"There are no named terms in {shown(path)}.\n"
            "Give an ontology, a thesaurus, or a table with the columns id and name."
        )
    rows = {key: row for row, key in enumerate(texts)}
    return Terms(
        [*texts],
        [sorted(own, key=itemgetter(0)) for own in texts.values()],
        [(rows[child], rows[parent]) for child, parent in links if {child, parent} <= rows.keys()],
    )


def _upward_links(triples: Iterable[tuple[str, str, str]]) -> Iterator[tuple[str, str]]:
    is_up, is_down = cache(leads_up), cache(leads_down)
    for head, relation, tail in triples:
        if is_up(relation):
            yield head, tail
        elif is_down(relation):
            yield tail, head


def _layout(sample: Sample) -> Layout:
    """Split at spaces, a list of names would pass for ids and names, so that is refused."""
    if not sample.header and (sample.separator == SPACES or usual_width(sample.rows) != 2):
        raise sample.error(
            "this is no ontology, and no header names the columns id and name",
            "Add those headings, or match a list that has no ids with --queries",
        )
    return by_header(sample)


def _term_table(path: Path, blocks: Iterable[TextBlock]) -> Iterator[Statements]:
    """A term may have several rows, and a cell may list several synonyms or parents."""
    table = TableReader(path, blocks, _SCHEMA, _layout)

    def statements(rows: list[list[str]]) -> Statements:
        columns = table.layout.columns
        records = [dict(zip(columns, cells, strict=True)) for cells in rows]
        records = [row for row in records if not truth_of(row.get(_OBSOLETE, ""))]
        for row in records:
            row[_ID] = tidy_id(row[_ID])
        triples = [
            cell
            for row in records
            for parent in re.split("[|;,]", row.get(_PARENTS, ""))
            for cell in (row[_ID], "is_a", tidy_id(parent))
        ]
        named = name_statements(columns, [[*row.values()] for row in records])
        return replace(named, triples=triples)

    return table_batches(table, statements)
