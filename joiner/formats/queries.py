"""Files of queries. A row that cannot be read costs only itself."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from joiner.base.errors import JoinerError
from joiner.base.files import TextBlock, lines_of, read_blocks, shown
from joiner.formats.table import TableReader
from joiner.formats.table_layout import (
    SPACES,
    TITLE_LINES,
    Column,
    Row,
    RowError,
    Schema,
    TableLayout,
    TableSample,
    count_filled,
    find_columns,
)

NEAREST = (Column("term", "query word entity name id"),)
ANALOGY = tuple(Column(c, f"word{n} word{c} term{n} term{c}") for n, c in enumerate("abc", 1))
PREDICT = (
    Column("head", "subject source h", blank=True),
    Column("relation", "predicate relationship rel property r", blank=True),
    Column("tail", "object target t", blank=True),
)

TEXT = Column("text", blank=True, free_text=True)  # in place of the first column, or beside it
KEY = Column("id", "identifier key code")

_ANSWER = Column("answer", blank=True)  # the fourth word of an analogy question
_REMARK = re.compile(
    r'^[^\S\n]*+([#:]+([^\S\n].*)?|```.*|"?sep=.[^\w\n]*|([^\S\n]|[,;|])*+)$', re.M
)


class QueryRow(NamedTuple):
    line: int
    cells: dict[str, str]  # by the name of each column
    error: str | None = None  # why the row cannot be read


def read_queries(path: Path, columns: Sequence[Column], encoding: str) -> list[QueryRow]:
    """Return the rows in order, each with its error if it has one."""
    schema = _QuerySchema(columns, comments=True)
    queries: list[QueryRow] = []

    def keep(number: int, error: RowError) -> None:
        cause, advice = error.args
        message = f"{cause[0].upper()}{cause[1:]}.\n{advice}."
        queries.append(QueryRow(number, dict.fromkeys(names, ""), message))

    blocks = (TextBlock(line, _REMARK.sub("", text)) for line, text in read_blocks(path, encoding))
    table = TableReader(path, blocks, schema)
    names = [column.name for column in schema.columns if column is not _ANSWER]
    for number, cells in table.rows(keep):
        queries.append(QueryRow(number, dict(zip(names, cells, strict=False))))
    if not queries:
        raise JoinerError(f"There are no queries in {shown(path)}.")
    return queries


def read_texts(path: Path, encoding: str) -> tuple[list[str], list[str]]:
    """Return keys and texts. With no column `text`, each line is one, keyed by its number."""
    blocks = read_blocks(path, encoding)
    first = next(blocks, TextBlock(1, ""))
    lines = [line for line in enumerate(first.text.split("\n")[:TITLE_LINES], 1) if line[1].strip()]
    header, blocks = _text_header(TableSample(path, lines)), chain([first], blocks)
    if len(header) > 1:
        keyed = bool(find_columns(header, [KEY]))
        table = TableReader(path, blocks, _TextSchema([KEY, TEXT] if keyed else [TEXT]))
        rows = [(cells[0] if keyed else str(line), cells[-1]) for line, cells in table.rows()]
    else:
        rows = [(str(line), text) for line, text in lines_of(blocks) if text.strip()]
        rows = (
            rows[[text.strip(' "').lower() for _, text in rows[:3]].index("text") + 1 :]
            if header
            else rows
        )
    if not rows:
        raise JoinerError(f"There are no texts in {shown(path)}.")
    return [key for key, _ in rows], [text for _, text in rows]


class _TextSchema(Schema):
    prose = True


def _text_header(sample: TableSample) -> list[str]:
    """Return the cells of a header that names the column `text`, or nothing."""
    rows = (cells for mark in "\t,;|" for _, cells in sample.rows(mark)[:3])
    headers = (
        c for c in rows if "text" in map(str.lower, c) and all(len(cell.split()) < 4 for cell in c)
    )
    return max(headers, key=len, default=[])


def _with_text(sample: TableSample, columns: Sequence[Column]) -> Sequence[Column]:
    header = _text_header(sample)
    # Beside a text, a name or an id only labels the row.
    first = replace(
        columns[0], blank=True, synonyms="" if columns == NEAREST else columns[0].synonyms
    )
    return (*[first] * bool(find_columns(header, [first])), TEXT, *columns[1:]) if header else ()


class _QuerySchema(Schema):
    """A query is one line, and may have a gap. No doubt about a header stops the file."""

    line_breaks = 0

    def fits(self, cells: list[str]) -> bool:
        return count_filled(cells) >= min(2, len(self.columns))

    def suits(self, rows: list[list[str]]) -> bool:
        return 2 * sum(len(cells) >= len(self.columns) for cells in rows) >= len(rows)

    def choose_columns(self, sample: TableSample, separator: str) -> Sequence[Column]:
        if self.columns != ANALOGY and (columns := _with_text(sample, self.columns)):
            return columns
        widths = [len(cells) for _, cells in sample.rows(separator)]
        has_answers = self.columns == ANALOGY and 2 * widths.count(4) > len(widths)
        return (*ANALOGY, _ANSWER) if has_answers else self.columns

    def locate(
        self, sample: TableSample, separator: str, index: int, cells: list[str]
    ) -> list[int]:
        rows = sample.rows(separator)
        width = len(rows[-1][1])
        if any(count_filled(above) > 1 and len(above) == width for _, above in rows[:index]):
            return []  # that was a query, and not a title
        if len(self.columns) > 1:
            return self._all_but_one(cells)
        # Alone on its line, "name" is a query unless it is first or stands apart from a title.
        leads = index == 0 or (index < 3 and rows[index][0] > rows[index - 1][0] + 1)
        alone = leads and len(cells) == 1 and cells[0].replace(" ", "_").isidentifier()
        return find_columns(cells, self.columns) if alone or 1 < len(cells) <= width else []

    def _all_but_one(self, cells: list[str]) -> list[int]:
        """A header may leave out one column that can be blank, which then comes last."""
        additions = [
            [],
            *([column.name] for column in self.columns if column.blank and column is not TEXT),
        ]
        ways = (find_columns([*cells, *added], self.columns) for added in additions)
        return next(filter(None, ways), [])

    def check_without_header(self, sample: TableSample, rows: list[Row]) -> None:
        pass

    def pick(self, cells: list[str], layout: TableLayout) -> list[str]:
        # Editors trim the empty cells at the end of a line.
        if layout.separator != SPACES or len(cells) == len(layout.header or ()):
            cells += [""] * (layout.width - len(cells))
        # As under a header, a gap keeps its place.
        return super().pick(cells, layout if layout.header else replace(layout, header=cells[:1]))
