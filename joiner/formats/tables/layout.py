"""How a table is laid out: its separator, its header, and where each column is.

`find_layout` decides that once, from the first lines. A format declares the rest in a `Schema`.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import ClassVar

from joiner.base.files import Line, line_error

Row = tuple[int, list[str]]  # the number of its first line, and its cells

SPACES = " "  # as a separator, any run of white space
# Where several fit, the one that is rarest inside ordinary text is taken.
SEPARATORS = {"\t": "tabs", "|": "pipes", ";": "semicolons", ",": "commas", SPACES: "spaces"}
TITLE_LINES = 20  # among which a header is looked for
LONGEST_ROW, LONGEST_CELL = 1_000_000, 100_000  # characters

_QUOTED = r'"((?:[^"]++|"")*+)'
_OPEN_CELL = re.compile(f" *{_QUOTED}")
_COMMENT = re.compile(r"\s*#+( |[\t,;|]*$)")
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[\s,;]*', re.IGNORECASE)
_ENDINGS = ("", "id", "entity", "entityid", "node", "uri", "iri", "type", "name", "label")
_NEVER_DATA = {"relation", "predicate"}
_EVIDENT_ROWS, _EVIDENT_REPEATS = 20, 3  # enough to show that a first row is unlike the rest


class RowError(Exception):
    """A cause and a piece of advice, to which a reader adds the file and line."""


@dataclass(frozen=True)
class Column:
    name: str
    synonyms: str = ""  # other header words, the likeliest first, with spaces between them
    blank: bool = False  # whether a cell may be empty
    free_text: bool = False  # whether, as the last column, it may hold the spaces that separate

    @cached_property
    def headers(self) -> list[str]:
        """Every header that means this column, best first: `head`, `head_id`, ..., `subject`."""
        words = [_plain(word) for word in (self.name, *self.synonyms.split())]
        return [word + end for word in words for end in (_ENDINGS if len(word) > 1 else [""])]

    def is_headed(self, heading: str) -> bool:
        return _plain(heading) in self.headers


@dataclass(frozen=True)
class TableLayout:
    separator: str
    places: Sequence[int]  # of the schema's columns in a row
    header: list[str] | None = None
    top: int = 0  # the data starts below this line
    cells: int = 0  # in a row, where no header says so
    gaps: frozenset[int] | None = None  # empty columns, where the others are read in order

    @cached_property
    def width(self) -> int:
        return max(len(self.header or ()), max(self.places) + 1, self.cells)


@dataclass
class TableSample:
    """The first lines of a table that are not blank."""

    path: Path
    lines: list[Line]
    _rows: dict[str, list[Row]] = field(default_factory=dict)

    def rows(self, separator: str) -> list[Row]:
        if separator not in self._rows:
            self._rows[separator] = [
                (number, split_cells(line[:LONGEST_ROW], separator)) for number, line in self.lines
            ]
        return self._rows[separator]


@dataclass
class Schema:
    """The columns of a format, and the rules of docs/inputs.md. A subclass states its own.

    A line that starts with "# " is a comment. If it could also be a row, that is an error unless
    the format has `comments`. A line that starts with `heading` is read as a single cell.
    """

    columns: Sequence[Column]
    comments: bool = False
    heading: str | None = None
    header: bool | None = None  # whether the file has one, if that is known
    sheet: bool = field(default=False, init=False)  # whether it is a workbook or Parquet

    separators: ClassVar[Sequence[str]] = tuple(SEPARATORS)
    sample_lines: ClassVar[int] = 200
    longest_row: ClassVar[int] = LONGEST_ROW
    longest_cell: ClassVar[int] = LONGEST_CELL
    line_breaks: ClassVar[int] = 100  # the most in a quoted cell
    prose: ClassVar[bool] = False  # whether cells keep those breaks, even between tabs
    other_advice: ClassVar[str] = ""  # for a table that is laid out in some other way

    def is_remark(self, line: str) -> bool:
        return bool(_COMMENT.match(line) or (self.heading and line.lstrip()[:1] == self.heading))

    def may_span(self, separator: str, following: str) -> bool:
        """Say whether an open quote starts a cell that goes on to the `following` line."""
        # Files with tabs are seldom quoted, and a name may start with a quote.
        return self.prose or separator not in ("\t", SPACES)

    def fits(self, cells: list[str]) -> bool:
        return count_filled(cells) == len(self.columns)

    def could_be_row(self, cells: list[str], separator: str) -> bool:
        """Say whether a comment might be data."""
        return separator != SPACES and self.fits(cells)

    def suits(self, rows: list[list[str]]) -> bool:
        """Say whether the separator that gave these rows gave them the right width."""
        return 2 * sum(map(self.fits, rows)) > len(rows)

    def choose_separators(self, lines: list[Line]) -> Sequence[str]:
        return self.separators

    def choose_columns(self, sample: TableSample, separator: str) -> Sequence[Column]:
        """For a format whose files do not all have the same columns."""
        return self.columns

    def locate(
        self, sample: TableSample, separator: str, index: int, cells: list[str]
    ) -> list[int]:
        """Return where each column is if `cells`, from this line of the sample, are the header."""
        places, rows = find_columns(cells, self.columns), sample.rows(separator)
        as_wide = self.fits(cells) or len(cells) == len(rows[-1][1])
        if not places or (separator == SPACES and not as_wide):
            return []
        for (number, line), (_, title) in zip(sample.lines[:index], rows, strict=False):
            as_wide = self.fits(title) or count_filled(title) == count_filled(cells)
            if as_wide and not self.is_remark(line):
                cause = f"this could be a row, but the header follows on line {rows[index][0]}"
                advice = "Move the header up, or delete a title"
                raise line_error(sample.path, number, cause, advice)
        return places

    def lay_out(
        self, sample: TableSample, separator: str, rows: list[Row], top: int
    ) -> TableLayout:
        """Take the columns in order, since no header names them all."""
        if self.header:
            number, cells = header_row(rows)
            places = [place for place, cell in enumerate(cells) if cell]
            named = (find_columns(cells, [column]) for column in self.columns)
            if self.fits(cells) and all(n in ([], [p]) for n, p in zip(named, places, strict=True)):
                return TableLayout(separator, places, cells, number)
        if self.header is not False:
            self.check_without_header(sample, rows)
        filled = {place for _, cells in rows for place, cell in enumerate(cells) if cell}
        gaps = frozenset(range(max(filled))) - filled
        return TableLayout(separator, range(len(self.columns)), None, top, gaps=gaps)

    def check_without_header(self, sample: TableSample, rows: list[Row]) -> None:
        """Refuse a header in words that we only partly know. Its words would recur in data."""
        (number, cells), later = rows[0], {cell for _, cells in rows[1:] for cell in cells}
        new = [cell for cell in cells if cell not in later]
        words = [_plain(new[place]) for place in _places(new, self.columns)]
        known = sum(len(word) > 1 for word in words) > 1 or not _NEVER_DATA.isdisjoint(words)
        if self.header or known or (new == cells and _stands_apart(rows)):
            cause = f"this looks like a header, but it does not name all of: {self._names}"
            advice = (
                "Use those words. If it is data, put such a header above it" + self.other_advice
            )
            raise line_error(sample.path, number, cause, advice)

    def pick(self, cells: list[str], layout: TableLayout) -> list[str]:
        """Return a row's cells in the order of the columns, or raise `RowError`."""
        places, width, spaced = layout.places, layout.width, layout.separator == SPACES
        if spaced and self.columns[-1].free_text and places[-1] == width - 1:
            cells[width - 1 :] = [" ".join(cells[width - 1 :])] if len(cells) >= width else []
        if layout.header is None and layout.gaps is not None and self.fits(cells):
            filled = [place for place, cell in enumerate(cells) if cell]
            if holes := set(range(filled[-1])) - {*filled, *layout.gaps}:
                cause = f"cell {min(holes) + 1} is empty, and there is one too many after it"
                raise RowError(cause, "Fill it in and delete the extra cell, or close the gap")
            return [cells[place] for place in filled]
        # Between spaces an empty cell leaves no trace, so a short row may have shifted.
        if len(cells) < (width if spaced else max(places) + 1) or any(cells[width:]):
            separators = SEPARATORS.get(layout.separator, repr(layout.separator))
            every = width == len(places)
            wanted = f"{width} cells ({self._names})" if every else f"{width} cells"
            wanted += "" if self.sheet else f" separated by {separators}"
            cause = f"expected {wanted}, but found {len(cells)}"
            advice = "Correct the row" + (
                "" if layout.header else f", or add a header: {self._names}{self.other_advice}"
            )
            if spaced and len(cells) > width and not self.sheet:
                advice = "Separate cells with tabs, or put double quotes around a cell with spaces"
            raise RowError(cause, advice)
        for column, place in zip(self.columns, places, strict=True):
            if not cells[place] and not column.blank:
                advice = "Fill it in, or delete the row"
                advice += "" if layout.header else self.other_advice
                raise RowError(f"the {column.name} is empty", advice)
        return [cells[place] for place in places]

    @property
    def _names(self) -> str:
        return ", ".join(column.name for column in self.columns)


def find_layout(path: Path, lines: list[Line], schema: Schema) -> TableLayout:
    """Decide a table's layout from its first lines, and settle the schema's columns."""
    separators, top = schema.choose_separators(lines), 0
    if lines and (declared := _SEPARATOR_LINE.fullmatch(lines[0][1])):
        separators, top, lines = [declared[1]], lines[0][0], lines[1:]
    sample = TableSample(path, lines)
    remarks = {number for number, line in lines if schema.is_remark(line)}

    def data(separator: str) -> list[Row]:
        return [row for row in sample.rows(separator) if any(row[1]) and row[0] not in remarks]

    # The first that gives most lines the right width, or else that splits most.
    splitting = []
    for separator in separators if len(schema.columns) > 1 else ():
        rows = [cells for _, cells in data(separator)]
        if 2 * sum(count_filled(cells) > 1 for cells in rows) >= len(rows):
            splitting.append(separator)
            if separator == "\t" or schema.suits(rows):
                splitting = [separator]
                break
    usual = (splitting or separators)[0]
    schema.columns = schema.choose_columns(sample, usual)

    # Splitting at spaces would find a header among the words of a title or a name.
    candidates = dict.fromkeys([usual, *(mark for mark in separators if mark != SPACES)])
    for index, (number, line) in enumerate([] if schema.header is False else lines[:TITLE_LINES]):
        # A comment is a header only if it is laid out as the rows are.
        text = line.lstrip("# ") if number in remarks else line
        for separator in [usual] if number in remarks else candidates:
            cells = split_cells(text[:LONGEST_ROW], separator)
            if places := schema.locate(sample, separator, index, cells):
                return TableLayout(separator, places, cells, number)
    if data(usual):
        return schema.lay_out(sample, usual, data(usual), top)
    return TableLayout(usual, range(len(schema.columns)), None, top)


def header_row(rows: list[Row]) -> Row:
    """Return the first row that is too wide to be a title."""
    usual = Counter(count_filled(cells) for _, cells in rows).most_common(1)[0][0]
    return next(row for row in rows if 2 * count_filled(row[1]) > usual)


def find_columns(cells: Sequence[str], columns: Sequence[Column]) -> list[int]:
    """Return where each column is if `cells` is a header that names them all, or else nothing."""
    places = _places(cells, columns)
    return places if len(places) == len(columns) else []


def _places(cells: Sequence[str], columns: Sequence[Column]) -> list[int]:
    words = [_plain(cell) for cell in cells]
    places = []
    for number, column in enumerate(columns, 1):
        headers = (*column.headers, f"column{number}", f"col{number}")  # as spreadsheets make up
        header = next((header for header in headers if header in words), None)
        if header is not None:
            places.append(words.index(header))
            words[places[-1]] = ""  # a cell names one column
    return places


def _plain(cell: str) -> str:
    return re.sub(r"[\W_]", "", cell).casefold()


def _stands_apart(rows: list[Row]) -> bool:
    """Whether the first row is three plain words, and each later one shares a middle cell."""
    first, *others = (cells for _, cells in rows)
    middles = Counter(cells[1] for cells in others if len(cells) == 3)
    plain = len(first) == 3 and all(re.fullmatch(r"[^\W\d]+( [^\W\d]+)?", cell) for cell in first)
    return plain and middles.total() >= _EVIDENT_ROWS and min(middles.values()) >= _EVIDENT_REPEATS


def split_cells(line: str, separator: str) -> list[str]:
    """Return the trimmed cells. Quotes count only where they enclose a whole cell."""
    if '"' in line:
        return [
            (match[2] if match[1] is None else match[1].replace('""', '"')).strip()
            for match in _cell_pattern(separator).finditer(line)
        ]
    if separator == SPACES:
        return line.split()
    return [cell.strip() for cell in line.split(separator)]


def count_filled(cells: list[str]) -> int:
    return sum(map(bool, cells))


def ends_inside_quotes(line: str, separator: str) -> bool:
    """Say whether a cell opens a quote that the line does not close."""
    return any(
        match[2] and _OPEN_CELL.fullmatch(line, match.start(2))
        for match in _cell_pattern(separator).finditer(line)
    )


@cache
def _cell_pattern(separator: str) -> re.Pattern[str]:
    """Match one cell with the separator before it: group 1 if it is quoted, or else group 2."""
    if separator == SPACES:
        return re.compile(rf'{_QUOTED}"(?!\S)|(\S+)')
    mark = re.escape(separator)
    return re.compile(rf'(?:^|(?<={mark}))(?: *{_QUOTED}" *(?![^{mark}])|([^{mark}]*))')
