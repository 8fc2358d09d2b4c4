"""Files of queries. A row that cannot be read costs only itself."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from joiner.base.errors import JoinerError
from joiner.base.files import Line, read_lines, shown
from joiner.formats.table import LONGEST_ROW, SPACES, Column, find_columns, read_rows, split_cells

NEAREST = (Column("term", "query word entity name id"),)
ANALOGY = tuple(Column(c, f"word{n} word{c} term{n} term{c}") for n, c in enumerate("abc", 1))
PREDICT = (
    Column("head", "subject source h", blank=True),
    Column("relation", "predicate relationship rel property r", blank=True),
    Column("tail", "object target t", blank=True),
)

_SEPARATORS = ("\t", "|", ";", ",", SPACES)
_SAMPLE_LINES, _TITLE_LINES = 200, 20
_REMARK = re.compile(r'\s*([#:]+(\s|$)|```|"?sep=.\W*$|[\s,;|]*$)')


class QueryRow(NamedTuple):
    line: int
    cells: dict[str, str]  # by the name of each column
    error: str | None = None  # why the row cannot be read


def read_queries(path: Path, columns: Sequence[Column], encoding: str) -> Iterator[QueryRow]:
    """Yield each row, with its error if it has one.

    The table reader finds a layout by counting filled cells, and stops at a bad row. Queries have
    gaps, and may be a single column, so it is told the layout and given one row at a time.
    """
    lines = [line for line in read_lines(path, encoding) if not _REMARK.match(line[1])]
    separator, header, start = _layout(lines, columns)
    titles = split_cells(lines[start - 1][1], separator) if start else None
    rows = [line for line in lines[start:] if split_cells(line[1], separator) != titles]
    if not rows:
        raise JoinerError(f"There are no queries in {shown(path)}.")
    # No text holds a NUL, so no query is mistaken for a repeat of this header.
    top = [(0, f"sep={separator}"), (0, separator.join(f"{name}\0" for name in header))]
    names = [column.name for column in columns]
    for number, text in rows:
        if separator != SPACES:  # editors trim the empty cells at the end of a line
            text += separator * (len(header) - len(split_cells(text, separator)))
        try:
            for _, cells in read_rows(path, [*top, (number, text)], columns, comments=True):
                yield QueryRow(number, dict(zip(names, cells, strict=True)))
        except JoinerError as error:
            cause = str(error).removeprefix(f"{shown(path)}, line {number}: ")
            yield QueryRow(number, dict.fromkeys(names, ""), error=cause[0].upper() + cause[1:])


def _layout(lines: list[Line], columns: Sequence[Column]) -> tuple[str, list[str], int]:
    """Return the separator, what each column is, and how many lines come before the queries."""
    names, count = [column.name for column in columns], len(columns)
    sample = [text[:LONGEST_ROW] for _, text in lines[:_SAMPLE_LINES]]
    # In a plain list of terms, commas and spaces are parts of names.
    separators = _SEPARATORS if count > 1 else _SEPARATORS[:-1]
    for separator in separators:
        rows = [split_cells(text, separator) for text in sample]
        if count > 1 and 2 * sum(len(row) > 1 for row in rows) <= len(rows):
            continue
        for index, row in enumerate(rows[:_TITLE_LINES]):
            header = _header(row, columns)
            # Alone on its line, "name" is a query unless it is first or stands apart from a title.
            leads = index == 0 or (index < 3 and lines[index][0] > lines[index - 1][0] + 1)
            alone = leads and len(row) == 1 and row[0].replace(" ", "_").isidentifier()
            if header and (count > 1 or alone or 1 < len(row) <= len(rows[-1])):
                return separator, header, index + 1
            if len(list(filter(None, row))) > 1 and len(row) == len(rows[-1]):
                break  # a query, and not a title
        widths = [len(row) for row in rows]
        if count > 1 and (separator == "\t" or 2 * sum(w >= count for w in widths) >= len(rows)):
            # The fourth word of an analogy question is its answer.
            has_answers = columns == ANALOGY and 2 * widths.count(4) > len(rows)
            return separator, names + ["other"] * has_answers, 0
    return "\t", names, 0


def _header(cells: list[str], columns: Sequence[Column]) -> list[str] | None:
    """Name the cells of a header. It may leave out one column that can be blank."""
    header, absent = ["other"] * len(cells), []
    if every := find_columns(cells, columns):
        named = dict(zip(every, columns, strict=True))
        return [named[place].name if place in named else "other" for place in range(len(cells))]
    for column in columns:
        places = find_columns(cells, [column])
        if places and header[places[0]] == "other":
            header[places[0]] = column.name
        else:
            absent.append(column)
    if len(absent) > 1 or (absent and not absent[0].blank):
        return None
    return header + [column.name for column in absent]
