"""Files of queries. A row that cannot be read costs only itself."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import NamedTuple

from joiner.base.errors import JoinerError
from joiner.base.files import shown
from joiner.formats.tables.layout import (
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
from joiner.formats.tables.reader import TableReader
from joiner.formats.tables.sheets import read_blocks
from joiner.formats.tables.texts import MARKS, TEXT, names_text

NEAREST = (Column("term", "query word entity name id"),)
ANALOGY = tuple(Column(c, f"word{n} word{c} term{n} term{c}") for n, c in enumerate("abc", 1))
PREDICT = (
    Column("head", "subject source h", blank=True),
    Column("relation", "predicate relationship rel property r", blank=True),
    Column("tail", "object target t", blank=True),
)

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

    blocks = (b._replace(text=_REMARK.sub("", b.text)) for b in read_blocks(path, encoding))
    table = TableReader(path, blocks, schema)
    names = [column.name for column in schema.columns if column is not _ANSWER]
    for number, cells in table.rows(keep):
        queries.append(QueryRow(number, dict(zip(names, cells, strict=False))))
    if not queries:
        raise JoinerError(f"There are no queries in {shown(path)}.")
    return queries


def _with_text(header: list[str], columns: Sequence[Column]) -> Sequence[Column]:
    """Return the columns that a header with `text` would stand for."""
    first = replace(columns[0], blank=True)
    places = find_columns(header, [first])
    # Beside a text, a name or an id only labels the row.
    if columns == NEAREST and places and header[places[0]].lower().endswith(("id", "name")):
        places = []
    return (*[first] * len(places), TEXT, *columns[1:])


class _QuerySchema(Schema):
    """A query may have a gap, and a text may span lines. No doubtful header stops the file."""

    @property
    def line_breaks(self) -> int:  # type: ignore[override]
        return Schema.line_breaks if TEXT in self.columns else 0

    def fits(self, cells: list[str]) -> bool:
        return count_filled(cells) >= min(2, len(self.columns))

    def suits(self, rows: list[list[str]]) -> bool:
        return 2 * sum(len(cells) >= len(self.columns) for cells in rows) >= len(rows)

    def choose_columns(self, sample: TableSample, separator: str) -> Sequence[Column]:
        if self.columns != ANALOGY and (columns := self._columns_with_text(sample)):
            return columns
        widths = [len(cells) for _, cells in sample.rows(separator)]
        has_answers = self.columns == ANALOGY and 2 * widths.count(4) > len(widths)
        return (*ANALOGY, _ANSWER) if has_answers else self.columns

    def _columns_with_text(self, sample: TableSample) -> Sequence[Column]:
        """The first header decides. Anywhere else, "text" is a term like any other."""
        for index, mark in product(range(min(len(sample.lines), TITLE_LINES)), MARKS):
            cells = sample.rows(mark)[index][1]
            if names_text(cells) and (len(cells) > 1 or index == 0):
                columns = _with_text(cells, self.columns)
                if replace(self, columns=columns).locate(sample, mark, index, cells):
                    return columns
            if self.locate(sample, mark, index, cells):
                break
        return ()

    def locate(
        self, sample: TableSample, separator: str, index: int, cells: list[str]
    ) -> list[int]:
        if separator == SPACES and TEXT in self.columns:
            return []
        rows = sample.rows(separator)
        width = len(rows[-1][1])
        if TEXT in self.columns:  # the last line may be the end of a cell
            width = max((len(row) for _, row in rows[index + 1 :]), default=width)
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
