"""Read any of a graph's files as statements: triples, names and page titles."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from joiner.base.errors import JoinerError, UsageError
from joiner.base.files import Encodings, TextBlock, check_text, shown
from joiner.base.workers import Workers
from joiner.config.dataset_settings import TableOptions
from joiner.config.sources import Source
from joiner.formats.graphs.graphml import is_graphml, read_graphml
from joiner.formats.graphs.obo import is_obo, read_obo
from joiner.formats.graphs.ontologies import Ontologies
from joiner.formats.graphs.openke import openke_role, read_openke
from joiner.formats.graphs.rdf.extents import extents
from joiner.formats.graphs.rdf.owl import OwlReader
from joiner.formats.graphs.rdf.parsing import (
    LineBlock,
    parse_block,
    parse_extent,
    rdf_syntax,
    read_document,
)
from joiner.formats.graphs.rdf.rules import MALFORMED
from joiner.formats.graphs.statements import BATCH_ROWS, Statements, triple_batches
from joiner.formats.tables.columns import DESCRIPTION, ENTITY_ID, NAME, PAGE_TITLE, SYNONYMS
from joiner.formats.tables.described import described_batches
from joiner.formats.tables.layout import by_header
from joiner.formats.tables.name_lists import name_list_schema
from joiner.formats.tables.names import name_statements
from joiner.formats.tables.reader import TableReader
from joiner.formats.tables.readings import open_table
from joiner.formats.tables.sheets import read_blocks
from joiner.formats.tables.sniffer import Schema
from joiner.formats.tables.suggestion import UnclearTable
from joiner.formats.tables.triples import triple_table
from joiner.formats.text.records import is_json

_ADDRESS = re.compile(r"<?https?://[^/]+/wiki/([^>]+)>?")

ReadTable = Callable[[Path, Iterable[TextBlock]], Iterator[Statements]]
TableBatches = Callable[[TableReader], Iterator[Statements]]


@dataclass
class Sources:
    """Reads a graph's files. Each is opened only once, so it may be a pipe."""

    language: str
    encodings: Encodings
    workers: Workers
    options: TableOptions = field(default_factory=TableOptions)
    tables: list[dict[str, Any]] = field(default_factory=list)  # how each was read
    relations: set[str] = field(default_factory=set)
    rdf: dict[Path, int] = field(
        default_factory=dict
    )  # the files so far that are not tables, numbered
    ontologies: Ontologies = field(default_factory=Ontologies)
    described: Sequence[Source] = ()
    files_of_triples: int = 1

    def triples(
        self, path: Path, option: str = "triples", beside_others: bool = False
    ) -> Iterator[Statements]:
        if openke_role(path):
            yield from triple_batches(read_openke(path, self.encodings.of(path)))
            return
        for source in self.sources_of(path, option):
            options = self.options.under(source)
            table = partial(
                triple_table,
                options=options,
                relations=self.relations,
                source=source,
                language=self.language,
                beside_others=beside_others,
            )
            try:
                yield from self._read_as(source, path, table, sheet=options.sheet)
            except UnclearTable as error:
                error.suggest(option, path, has_others=self.files_of_triples > 1)
                raise

    def texts(
        self,
        path: Path,
        option: str,
        schema: Schema,
        batches: TableBatches,
        records: ReadTable | None = None,
        may_be_list: bool = False,
    ) -> Iterator[Statements]:
        """Read a file of names or of descriptions, whose usual table has this `schema`."""

        def table(source: Source, path: Path, blocks: Iterable[TextBlock]) -> Iterator[Statements]:
            if may_be_list and source.is_plain:
                first = next(rest := iter(blocks))
                blocks = chain([first], rest)
                if no_ids := name_list_schema(first):
                    listed = TableReader(path, blocks, replace(no_ids, header=source.header))
                    return _names(listed, has_ids=False)
            own = replace(schema, header=source.header)
            opened, reading = open_table(path, blocks, source, self.language, own, by_header)
            return described_batches(opened, reading) if reading else batches(opened)

        for source in self.sources_of(path, option):
            yield from self._read_as(source, path, partial(table, source), records, source.sheet)

    def names(self, path: Path, may_lack_ids: bool = False) -> Iterator[Statements]:
        """With `may_lack_ids`, the file may be a list of names, each of which is its own id."""
        schema = Schema([ENTITY_ID, NAME], optional=[DESCRIPTION, SYNONYMS])
        return self.texts(path, "names", schema, _names, may_be_list=may_lack_ids)

    def sources_of(self, path: Path, option: str) -> list[Source]:
        """Return the sources that name a file, or else its nearest folder, or else a plain one."""
        own = [source for source in self.described if source.option == option]
        for place in map(Path.resolve, (path, *path.absolute().parents) if own else ()):
            if found := [source for source in own if Path(source.path).resolve() == place]:
                return found
        return [Source()]

    def _read_as(
        self,
        source: Source,
        path: Path,
        table: ReadTable,
        records: ReadTable | None = None,
        sheet: str = "",
    ) -> Iterator[Statements]:
        tables = len(self.tables)
        yield from self.read(path, table, records, sheet)
        if not source.is_plain and len(self.tables) == tables:
            raise UsageError(
                f"{shown(path)} is not a table.\n"
                "Remove columns, relation, where, false and prefix from its source."
            )

    def read(
        self, path: Path, table: ReadTable, records: ReadTable | None = None, sheet: str = ""
    ) -> Iterator[Statements]:
        """Read OBO, GraphML, RDF or a `table`, or JSON Lines if there is a reader of `records`."""
        encoding = self.encodings.of(path)
        # NUL is valid in an RDF literal, so it is refused only below, for other formats.
        blocks = read_blocks(path, encoding, allow_nul=True, sheet=sheet)
        head = next(blocks, TextBlock(1, ""))
        blocks = chain([head], blocks)
        if is_obo(path, head.text):
            self.rdf.setdefault(path, len(self.rdf) + 1)
            checked = (check_text(block, path, encoding) for block in blocks)
            yield from read_obo(path, checked, self.ontologies)
            return
        if is_graphml(head.text):
            self.rdf.setdefault(path, len(self.rdf) + 1)
            yield from read_graphml(path, (block.text for block in blocks))
            return
        if records and ".jsonld" not in path.suffixes and is_json(head.text[: 1 << 16]):
            table, syntax = records, None
        else:
            syntax = rdf_syntax(path, head.text)
        if syntax is None:
            for batch in table(path, (check_text(block, path, encoding) for block in blocks)):
                self.tables += batch.tables
                yield batch
            return
        texts = (block.text for block in blocks)
        # A blank node's label means nothing outside its own file.
        blank_prefix = f"_:{self.rdf.setdefault(path, len(self.rdf) + 1)}."
        if syntax != "ntriples":
            owl = OwlReader(self.ontologies, self.language, name_relations=syntax == "xml")
            for batch in read_document(path, texts, self.language, blank_prefix, owl, syntax):
                self.ontologies.text_nodes += batch.text_nodes
                yield batch
            return
        malformed = statements = 0
        for batch in self._ntriples(path, head.text, texts, blank_prefix):
            self.ontologies.text_nodes += batch.text_nodes
            malformed += batch.dropped[MALFORMED]
            statements += any([batch.triples, batch.names, batch.pages, batch.descriptions])
            yield batch
        if malformed and not statements:
            raise JoinerError(
                f"{path} gives no statements, and {malformed:,} of its lines are not N-Triples.\n"
                "A line is <subject> <predicate> <object> and a full stop, with absolute IRIs."
            )

    def _ntriples(
        self, path: Path, head: str, texts: Iterator[str], blank_prefix: str
    ) -> Iterator[Statements]:
        """Parse N-Triples in the workers.

        They read the blocks of a plain UTF-8 file from disk, and are sent any other blocks from
        `texts`.
        """
        stored = extents(path, self.encodings.of(path), head) if self.workers.local else ()
        parse = partial(parse_extent, language=self.language, blank_prefix=blank_prefix)
        blocks = size = 0
        for parsed in self.workers.map(parse, stored):
            if parsed is None:
                break
            blocks, size = blocks + 1, size + parsed[0]
            yield parsed[1]
        if not size or size < path.stat().st_size:
            rest = islice(texts, blocks, None)
            jobs = (LineBlock(text.encode(), self.language, blank_prefix) for text in rest)
            yield from self.workers.map(parse_block, jobs)


def is_table(path: Path, encodings: Encodings) -> bool:
    """This reads the start of the file, so it is not for a pipe."""
    head = next(read_blocks(path, encodings.of(path), allow_nul=True), TextBlock(1, "")).text
    return not (is_obo(path, head) or is_graphml(head) or rdf_syntax(path, head))


def table_batches(
    table: TableReader, batch_of: Callable[[list[list[str]]], Statements], size: int = BATCH_ROWS
) -> Iterator[Statements]:
    """Yield what each `size` rows say, and then how the table was read."""
    rows = table.rows()
    first: list[str] = []
    while some := [cells for _, cells in islice(rows, size)]:
        first = first or some[0]
        yield batch_of(some)
    yield Statements(dropped=table.skipped, tables=[table.summary(first)])


def _names(table: TableReader, has_ids: bool = True) -> Iterator[Statements]:
    def statements(rows: list[list[str]]) -> Statements:
        if has_ids:
            return name_statements(table.layout.columns, rows)
        return name_statements([ENTITY_ID, *table.layout.columns], [[r[0], *r] for r in rows])

    return table_batches(table, statements)


def title_table(path: Path, blocks: Iterable[TextBlock]) -> Iterator[Statements]:
    table = TableReader(path, blocks, Schema([ENTITY_ID, PAGE_TITLE]))
    return table_batches(table, lambda some: Statements(pages=[(e, _title(c)) for e, c in some]))


def _title(cell: str) -> str:
    address = _ADDRESS.fullmatch(cell)
    return unquote(address[1]) if address else cell
