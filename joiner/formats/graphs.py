"""Read any of a graph's files as statements: triples, names and page titles."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from urllib.parse import unquote

from joiner.base.errors import JoinerError
from joiner.base.files import Line, read_blocks, table_lines
from joiner.base.workers import Workers
from joiner.formats.openke import openke_role, read_openke
from joiner.formats.rdf.parsing import LineBlock, parse_block, rdf_syntax, read_turtle
from joiner.formats.rdf.rules import MALFORMED
from joiner.formats.statements import BATCH_ROWS, Statements, triple_batches
from joiner.formats.table import Column, read_rows

ENTITY_ID = Column("id", "identifier entity mid qid uri iri node item key code")
NAME = (
    ENTITY_ID,
    Column("name", "label entityname itemlabel title alias text", blank=True, free_text=True),
)


def name_table(path: Path, lines: Iterable[Line]) -> Iterator[Statements]:
    rows = ((entity, 0, name) for _, (entity, name) in read_rows(path, lines, NAME))
    while names := list(islice(rows, BATCH_ROWS)):
        yield Statements(names=names)


TITLE = (
    ENTITY_ID,
    Column(
        "title",
        "pagetitle wikipediatitle page article wikipedia sitelink url name label",
        blank=True,
        free_text=True,
    ),
)
_ADDRESS = re.compile(r"<?https?://[^/]+/wiki/([^>]+)>?")


def title_table(path: Path, lines: Iterable[Line]) -> Iterator[Statements]:
    rows = ((entity, _title(cell)) for _, (entity, cell) in read_rows(path, lines, TITLE))
    while pages := list(islice(rows, BATCH_ROWS)):
        yield Statements(pages=pages)


def _title(cell: str) -> str:
    address = _ADDRESS.fullmatch(cell)
    return unquote(address[1]) if address else cell


TRIPLE = (
    Column("head", "subject subj sub source src from start entity1 node1 h s"),
    Column("relation", "predicate pred relationship rel property edge type label r p"),
    Column("tail", "object obj target dst destination to end entity2 node2 t o"),
)

TableReader = Callable[[Path, Iterable[Line]], Iterator[Statements]]


@dataclass
class Sources:
    """Opens each file once, so that a pipe will do."""

    language: str
    encoding: str
    workers: Workers
    rdf: dict[Path, int] = field(default_factory=dict)  # the RDF files so far, numbered

    def triples(self, path: Path) -> Iterator[Statements]:
        if openke_role(path):
            return triple_batches(read_openke(path, self.encoding))
        return self.read(path, _triple_table)

    def read(self, path: Path, table: TableReader) -> Iterator[Statements]:
        blocks = read_blocks(path, self.encoding)
        head = next(blocks, "")
        blocks = chain([head], blocks)
        syntax = rdf_syntax(path, head)
        if syntax is None:
            yield from table(path, table_lines(path, blocks, self.encoding))
            return
        # A blank node's label means nothing outside its own file.
        blank_prefix = f"_:{self.rdf.setdefault(path, len(self.rdf) + 1)}."
        if syntax == "turtle":
            yield from read_turtle(path, blocks, self.language, blank_prefix)
            return
        jobs = (LineBlock(text, self.language, blank_prefix) for text in blocks)
        malformed = statements = 0
        for batch in self.workers.map(parse_block, jobs):
            malformed += batch.dropped[MALFORMED]
            statements += len(batch.triples) + len(batch.names) + len(batch.pages)
            yield batch
        if malformed and not statements:
            raise JoinerError(
                f"{path} gives no statements, and {malformed:,} of its lines are not N-Triples.\n"
                "A line is <subject> <predicate> <object> and a full stop, with absolute IRIs."
            )


def _triple_table(path: Path, lines: Iterable[Line]) -> Iterator[Statements]:
    return triple_batches(cells for _, cells in read_rows(path, lines, TRIPLE))
