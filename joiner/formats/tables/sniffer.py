"""Find a table's separator and header from its first lines. Every kind of table is sniffed here.

A reader describes its kind of table in a `Schema`, and `sniff` returns what it found as a `Sample`.
"""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import takewhile
from pathlib import Path

from joiner.base.errors import JoinerError
from joiner.base.files import Line, line_error
from joiner.formats.tables import unknown_headers
from joiner.formats.tables.cells import (
    DELIMITERS,
    LONGEST_ROW,
    SEPARATORS,
    SPACES,
    Row,
    count_filled,
    ends_inside_quotes,
    split_cells,
    usual_width,
)
from joiner.formats.tables.columns import Column, named_columns

SAMPLE_LINES = 200  # that are not blank
MOST_PREAMBLE_LINES = 5_000  # that start with "#", as SSSOM's metadata does
TITLE_LINES = 20  # among which a header is looked for
# A line of prose may have the word "text" between commas, but its other parts are then longer.
LONGEST_HEADING = 3  # words

_COMMENT = re.compile(r"\s*#+( |[\t,;|]*$)")
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[\s,;]*', re.IGNORECASE)  # as Excel reads it
_ID_AND_QUOTE = re.compile(r'[^\s",;|]+([\t,;|])"')
_BARE_HEADING = r'(?:"[^"]{0,40}"|\w[\w .:-]{0,40})?'


@dataclass(frozen=True)
class Schema:
    """What one kind of table holds. Most kinds need only `columns`."""

    # A table with no header has these columns, in this order. A header must name them all.
    columns: Sequence[Column]
    # These are read too, if a header names them.
    optional: Sequence[Column] = ()
    # If this is set, a header need name only so many of the columns and the optional ones.
    fewest: int = 0
    # A line that has all these headings, which the user gave, is the header.
    given_headings: Sequence[str] = ()
    # So is a line whose cells pass this test.
    is_known_header: Callable[[Sequence[str]], bool] = lambda cells: False
    # Whether there is a header, if that is known.
    header: bool | None = None
    # Whether rows may have any number of cells, among which the reader chooses.
    any_width: bool = False
    # Whether `columns` may have any headings, as the terms of a pair do in "drug,disease,label".
    any_headings: bool = False
    # Whether a line that starts with "# " is a comment even where it could be a row.
    comments: bool = False
    # A line that starts with this character opens a section, and is read as a single cell.
    section_mark: str = ""
    # Whether rows are queries: they may be short, and none may be mistaken for a title or header.
    lenient: bool = False
    # Whether cells are running text: they keep their line breaks, and no line is a comment.
    prose: bool = False
    # Whether cells keep all their white space, so that offsets into them are true.
    verbatim: bool = False
    # Whether a cell may be as long as a book.
    long_cells: bool = False
    # This is added to the advice of errors that another layout of the table would explain.
    advice: str = ""

    def is_remark(self, line: str) -> bool:
        """Say whether a line is a comment or opens a section."""
        opens_section = self.section_mark and line.lstrip().startswith(self.section_mark)
        return not self.prose and bool(_COMMENT.match(line) or opens_section)

    def named_by(self, cells: Sequence[str], separator: str) -> dict[Column, int]:
        """Return the places of the columns that `cells` name, if they name enough for a header."""
        optional = [column for column in self.optional if separator != SPACES or not column.prose]
        named = named_columns(cells, self.columns, optional)
        enough = len(named) >= self.fewest if self.fewest else named.keys() >= {*self.columns}
        return named if enough else {}

    def places_of_given(self, cells: Sequence[str]) -> list[int]:
        """Return the places of the `given_headings`, if `cells` have them all."""
        words, given = ([c.casefold() for c in some] for some in (cells, self.given_headings))
        return [*map(words.index, given)] if all(word and word in words for word in given) else []


@dataclass(frozen=True)
class Sample:
    """The start of a table, split into cells."""

    path: Path
    schema: Schema
    separator: str
    header: list[str] | None
    top: int  # the data starts below this line, which is the header if there is one
    rows: list[Row]  # the first rows of data
    commented: bool = False  # whether the header is written as a comment

    def error(self, cause: str, advice: str, kind: type[JoinerError] = JoinerError) -> JoinerError:
        """Return an error at the header's line, or else at the first row's."""
        line = self.top if self.header else self.rows[0][0]
        return line_error(self.path, line, cause, advice, kind)


def sniff(path: Path, lines: Sequence[Line], schema: Schema) -> Sample:
    """Decide the separator and the header from the first `lines` that are not blank."""
    separators, top = [*DELIMITERS] if schema.prose else [*SEPARATORS], 0
    if lines and (declared := _SEPARATOR_LINE.fullmatch(lines[0][1])):
        separators, top, lines = [declared[1]], lines[0][0], lines[1:]
    elif schema.long_cells and not schema.prose:
        separators = _before_open_quote(lines) or separators
    lines = [(number, line[:LONGEST_ROW]) for number, line in lines]
    remarks = {number for number, line in lines if schema.is_remark(line)}

    @cache
    def rows_by(separator: str) -> list[Row]:
        rows = ((n, split_cells(line, separator)) for n, line in lines if n not in remarks)
        return [row for row in rows if any(row[1])]

    usual = _usual_separator(separators, rows_by, schema)
    # Splitting at spaces would find a header among the words of a title or a name.
    others = [mark for mark in separators if mark != SPACES]
    # A lone column of prose must not be split at its commas, however regular they are.
    candidates = dict.fromkeys(others if schema.prose and others else [usual, *others])

    def headed_by(header: Row, separator: str) -> Sample:
        number, cells = header
        below = [row for row in rows_by(separator) if row[0] > number and row[1] != cells]
        return Sample(path, schema, separator, cells, number, below, number in remarks)

    # A header is among the first lines, or follows a preamble that goes on beyond them.
    last = TITLE_LINES + sum(1 for _ in takewhile(is_preamble, lines[TITLE_LINES - 1 :])) - 1
    searched = [each for each in enumerate(lines) if each[0] < TITLE_LINES or each[0] == last]
    for index, (number, line) in [] if schema.header is False else searched:
        # A comment is a header only if it has the separator of the rows.
        for separator in [usual] if number in remarks else candidates:
            cells = split_cells(line.lstrip("# ") if number in remarks else line, separator)
            is_certain = schema.places_of_given(cells) or schema.is_known_header(cells)
            if is_certain and number not in remarks:
                return headed_by((number, cells), separator)
            if schema.named_by(cells, separator) or (schema.any_headings and separator == usual):
                sample = headed_by((number, cells), separator)
                if _is_header(sample, lines, index) and _has_only_titles_above(
                    sample, rows_by(separator)
                ):
                    return sample
    if rows := rows_by(usual):
        sample = headed_by(first_full_row(rows), usual)
        may_infer = schema.header is None and schema.any_width and not schema.any_headings
        if schema.header or (
            may_infer and unknown_headers.heads_edges(sample.header or [], sample.rows)
        ):
            return sample
    return Sample(path, schema, usual, None, top, rows)


def is_preamble(line: Line) -> bool:
    return line[1].startswith(("#", '"#'))


def first_full_row(rows: list[Row]) -> Row:
    """Return the first row that is too wide to be a title."""
    usual = usual_width(rows)
    return next(row for row in rows if 2 * count_filled(row[1]) > usual)


def is_bare_header(line: str, schema: Schema) -> bool:
    """Say whether a line is a header such as `id,text`, in a form that prose never has."""
    return any(
        re.fullmatch(rf"{_BARE_HEADING}(?:{re.escape(mark)}{_BARE_HEADING})+", line.strip())
        and schema.named_by(split_cells(line, mark), mark)
        for mark in DELIMITERS
    )


def _before_open_quote(lines: Sequence[Line]) -> list[str]:
    """Where cells span lines, most lines are not rows. Take the separator before such a cell."""
    for _, line in lines:
        start = _ID_AND_QUOTE.match(line)
        if start and start[1] in lines[0][1] and ends_inside_quotes(line, start[1]):
            return [start[1]]
    return []


def _usual_separator(
    separators: list[str], rows_by: Callable[[str], list[Row]], schema: Schema
) -> str:
    """Return the first that gives most rows the right width, or else the first that splits most."""
    splitting = []
    for separator in separators if len(schema.columns) > 1 or schema.any_width else ():
        rows = [cells for _, cells in rows_by(separator)]
        if 2 * sum(count_filled(cells) > 1 for cells in rows) >= len(rows):
            if separator == "\t" or _have_right_width(rows, schema):
                return separator
            splitting.append(separator)
    return (splitting or separators)[0]


def _have_right_width(rows: list[list[str]], schema: Schema) -> bool:
    wanted = len(schema.columns)
    if schema.lenient:
        return 2 * sum(len(cells) >= wanted for cells in rows) >= len(rows)
    if schema.any_width:
        right = max(Counter(map(len, rows)).values(), default=0)
    elif schema.columns[-1].prose:  # prose may hold any separator, but the id before it holds none
        right = sum(count_filled(row) > 1 and set(row[0]).isdisjoint(',;|"') for row in rows)
    else:
        right = sum(count_filled(cells) == wanted for cells in rows)
    return 2 * right > len(rows)


def _is_header(sample: Sample, lines: Sequence[Line], index: int) -> bool:
    """Say whether line `index` is a header, and not a title or a row that uses the same words."""
    schema, cells, below = sample.schema, sample.header or [], sample.rows
    if not (named := schema.named_by(cells, sample.separator)):
        return unknown_headers.heads_pairs(cells, below)
    if sample.separator == SPACES:  # a title has words of its own, so it is wider than the rows
        return len(cells) in (len(named), len(below[-1][1]) if below else len(cells))
    if len(named) > 1 and not schema.prose:
        return True
    # One known word is weak evidence, so the line's form and position must agree with it.
    if len(cells) == 1 and any(mark in lines[index][1] for mark in DELIMITERS):
        return False  # the line has several cells, between another separator
    if schema.header:
        later = (is_bare_header(line, schema) for _, line in lines[index + 1 : TITLE_LINES])
        return len(cells) > 1 or not any(later)
    if schema.prose and any(len(cell.split()) > LONGEST_HEADING for cell in cells):
        return False
    if index == 0:
        return True
    if len(cells) == 1:  # it must be near the top, and a blank line must part it from the title
        return index < 3 and sample.top > lines[index - 1][0] + 1
    return any(len(row) == len(cells) for _, row in below)


def _has_only_titles_above(sample: Sample, rows: list[Row]) -> bool:
    """Lines above a header are skipped, so none of them may be data."""
    schema, header = sample.schema, sample.header or []
    widths = {count_filled(header), len(schema.named_by(header, sample.separator))}
    for number, cells in rows:
        as_wide = len(cells) == len(header) if schema.lenient else count_filled(cells) in widths
        if number < sample.top and as_wide and count_filled(cells) > 1:
            if schema.lenient or (schema.prose and schema.header):
                return False
            cause = f"this could be a row, but the header follows on line {sample.top}"
            raise line_error(sample.path, number, cause, "Move the header up, or delete a title")
    return True
