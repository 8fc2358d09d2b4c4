"""Read any of a graph's files as statements: triples, names and page titles."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from urllib.parse import unquote

from joiner.base.errors import JoinerError
from joiner.base.files import TextBlock, check_text, read_blocks
from joiner.base.workers import Workers
from joiner.formats.openke import openke_role, read_openke
from joiner.formats.rdf.parsing import LineBlock, parse_block, rdf_syntax, read_turtle
from joiner.formats.rdf.rules import MALFORMED
from joiner.formats.statements import BATCH_ROWS, Statements, triple_batches
from joiner.formats.table import TableReader
from joiner.formats.table_layout import Column, Schema

TRIPLE = (
    Column("head", "subject subj sub source src from start entity1 node1 h s"),
    Column("relation", "predicate pred relationship rel property edge type label r p"),
    Column("tail", "object obj target dst destination to end entity2 node2 t o"),
)
ENTITY_ID = Column("id", "identifier entity mid qid uri iri node item key code")
NAME = (
    ENTITY_ID,
    Column("name", "label entityname itemlabel title alias text", blank=True, free_text=True),
)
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

ReadTable = Callable[[Path, Iterable[TextBlock]], Iterator[Statements]]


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

    def read(self, path: Path, table: ReadTable) -> Iterator[Statements]:
        blocks = read_blocks(path, self.encoding, allow_nul=True)  # as RDF does
        head = next(blocks, TextBlock(1, ""))
        blocks = chain([head], blocks)
        syntax = rdf_syntax(path, head.text)
        if syntax is None:
            yield from table(path, (check_text(block, path, self.encoding) for block in blocks))
            return
        texts = (block.text for block in blocks)
        # A blank node's label means nothing outside its own file.
        blank_prefix = f"_:{self.rdf.setdefault(path, len(self.rdf) + 1)}."
        if syntax == "turtle":
            yield from read_turtle(path, texts, self.language, blank_prefix)
            return
        jobs = (LineBlock(text, self.language, blank_prefix) for text in texts)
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


def _triple_table(path: Path, blocks: Iterable[TextBlock]) -> Iterator[Statements]:
    return triple_batches(part for _, part in TableReader(path, blocks, Schema(TRIPLE)).parts())


def name_table(path: Path, blocks: Iterable[TextBlock]) -> Iterator[Statements]:
    table = TableReader(path, blocks, Schema(NAME))
    rows = ((entity, 0, name) for _, (entity, name) in table.rows())
    while names := list(islice(rows, BATCH_ROWS)):
        yield Statements(names=names)


def title_table(path: Path, blocks: Iterable[TextBlock]) -> Iterator[Statements]:
    table = TableReader(path, blocks, Schema(TITLE))
    rows = ((entity, _title(cell)) for _, (entity, cell) in table.rows())
    while pages := list(islice(rows, BATCH_ROWS)):
        yield Statements(pages=pages)


def _title(cell: str) -> str:
    address = _ADDRESS.fullmatch(cell)
    return unquote(address[1]) if address else cell
