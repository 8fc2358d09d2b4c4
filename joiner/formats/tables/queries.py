"""Files of queries. A row that cannot be read gets an error, and the others are still answered."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from joiner.base.errors import JoinerError
from joiner.base.files import shown
from joiner.formats.tables.cells import RowError
from joiner.formats.tables.columns import ANALOGY as ANALOGY
from joiner.formats.tables.columns import LISTED_TERM, PARTIAL_TRIPLE, TERM, TEXT, Column
from joiner.formats.tables.layout import Layout, by_header, in_order
from joiner.formats.tables.reader import TableReader
from joiner.formats.tables.sheets import read_blocks
from joiner.formats.tables.sniffer import Sample, Schema

NEAREST = (TERM,)
PREDICT = PARTIAL_TRIPLE

_ANSWER = Column("answer", blank=True)  # the fourth word of an analogy question
# Comments, word2vec's section lines, Markdown's fences and empty rows are not queries.
_REMARK = re.compile(
    r'^[^\S\n]*+([#:]+([^\S\n].*)?|```.*|"?sep=.[^\w\n]*|([^\S\n]|[,;|])*+)$', re.M
)


class QueryRow(NamedTuple):
    line: int
    cells: dict[str, str]  # by the name of each column
    error: str | None = None  # why the row cannot be read


def read_queries(path: Path, columns: Sequence[Column], encoding: str) -> list[QueryRow]:
    """Return the rows in order, each with its error if it has one.

    Except in analogies, a header may have `text` in place of the first column, or beside it.
    """
    if columns == ANALOGY:
        schema = Schema(columns, comments=True, lenient=True)
    else:
        schema = Schema(columns, [TEXT], min(2, len(columns)), comments=True, lenient=True)
    read_as_is = read_blocks(path, encoding)
    blocks = (b._replace(text=_REMARK.sub("", b.text)) if b.text else b for b in read_as_is)
    table = TableReader(path, blocks, schema, _layout)
    read = [column.name for column in table.layout.columns if column is not _ANSWER]
    first, *others = (column.name for column in columns)
    leading = [name for name in (first, TEXT.name) if name in read] or [first]
    blank = dict.fromkeys([*leading, *others], "")
    queries: list[QueryRow] = []

    def keep(number: int, error: RowError) -> None:
        cause, advice = error.args
        queries.append(QueryRow(number, dict(blank), f"{cause[0].upper()}{cause[1:]}.\n{advice}."))

    for number, cells in table.rows(keep):
        queries.append(QueryRow(number, blank | dict(zip(read, cells, strict=False))))
    if not queries:
        raise JoinerError(f"There are no queries in {shown(path)}.")
    return queries


def read_terms(path: Path, encoding: str) -> list[str]:
    """Return a list's terms: one from each line, or from a table's column of ids or names."""
    schema = Schema([replace(LISTED_TERM, blank=True)], comments=True, lenient=True)
    rows = TableReader(path, read_blocks(path, encoding), schema).rows()
    return [term for _, (term,) in rows if term]


def _layout(sample: Sample) -> Layout:
    if sample.schema.columns == ANALOGY and not sample.header:
        has_answers = 2 * sum(len(cells) == 4 for _, cells in sample.rows) > len(sample.rows)
        return in_order(sample, (*ANALOGY, _ANSWER) if has_answers else ANALOGY)
    layout = by_header(sample)
    if sample.header and layout.columns == [TERM, TEXT]:
        # Beside a text, a name or an id only labels the row.
        if sample.header[layout.places[0]].lower().endswith(("id", "name")):
            return Layout([TEXT], layout.places[1:])
        return Layout([replace(TERM, blank=True), TEXT], layout.places)
    return layout
