"""The one reader of the tables that users bring. Cells stay text, and no row is dropped."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import chain, islice
from pathlib import Path

from joiner.base.errors import JoinerError
from joiner.base.files import Line, line_error, read_lines

SPACES = " "  # as a separator, any run of white space
# Where several fit, the one that is rarest inside ordinary text is taken.
SEPARATORS = {"\t": "tabs", "|": "pipes", ";": "semicolons", ",": "commas", SPACES: "spaces"}
SAMPLE_LINES = 200  # that a layout is learnt from
TITLE_LINES = 20  # among which a header is looked for

_QUOTED = r'"((?:[^"]|"")*+)'
_OPEN_CELL = re.compile(f" *{_QUOTED}")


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


_ENDINGS = ("", "id", "entity", "entityid", "node", "uri", "iri", "type", "name", "label")
_NEVER_DATA = {"relation", "predicate"}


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


def find_columns(cells: Sequence[str], columns: Sequence[Column]) -> list[int] | None:
    """Return where each column is if `cells` is a header that names them all."""
    places = _places(cells, columns)
    return places if len(places) == len(columns) else None


def resembles_header(cells: Sequence[str], columns: Sequence[Column]) -> bool:
    """Say whether a row names too many of the columns to pass as data."""
    words = [_plain(cells[place]) for place in _places(cells, columns)]
    return sum(len(word) > 1 for word in words) > 1 or not _NEVER_DATA.isdisjoint(words)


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


LONGEST_ROW = 1_000_000  # characters
LONGEST_CELL = 100_000

_EVIDENT_ROWS, _EVIDENT_REPEATS = 20, 3  # enough to show that a first row is unlike the rest
_CELL_LINES = 100
_COMMENT = re.compile(r"#+( |[\t,;|]*$)")
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[\s,;]*', re.IGNORECASE)


def read_table(
    path: Path,
    columns: Sequence[Column],
    *,
    encoding: str = "utf-8",
    comments: bool = False,
    heading: str | None = None,
) -> Iterator[tuple[int, list[str]]]:
    """Open a file, and read it as `read_rows` does."""
    return read_rows(path, read_lines(path, encoding), columns, comments=comments, heading=heading)


def read_rows(
    path: Path,
    source: Iterable[Line],
    columns: Sequence[Column],
    *,
    comments: bool = False,
    heading: str | None = None,
) -> Iterator[tuple[int, list[str]]]:
    """Yield each row's line number and its cells, in the order of `columns`.

    A line that starts with "# " is a comment. If it could also be a row, that is an error unless
    the format has `comments`. A line that starts with `heading` is yielded as a single cell.
    """
    lines = _filled_lines(path, source)
    sample = list(islice(lines, SAMPLE_LINES))
    table = _Table(path, columns, comments, heading)
    lines = chain(table.read_top(sample), lines)
    separator, count = table.separator, len(columns)
    plain = table.header is None or (len(table.header), table.places) == (count, [*range(count)])
    marks = ("#", heading or "#")
    for number, line in lines:
        cells = split_cells(line, separator)
        ordinary = plain and len(cells) == count and all(cells) and cells != table.header
        if (
            ordinary
            and '"' not in line
            and len(line) <= LONGEST_CELL
            and not cells[0].startswith(marks)
        ):
            yield number, cells
        elif row := table.read_row(number, line, lines):
            if max(map(len, row)) > LONGEST_CELL:
                cause = f"a cell is over {LONGEST_CELL:,} characters long"
                raise line_error(path, number, cause, "Shorten it, or check the file's separator")
            yield number, row


def _filled_lines(path: Path, lines: Iterable[Line]) -> Iterator[Line]:
    for line in lines:
        if len(line[1]) > LONGEST_ROW:
            raise _long_row(path, line[0])
        if line[1].strip():
            yield line


def _long_row(path: Path, number: int) -> JoinerError:
    cause = f"this row is over {LONGEST_ROW:,} characters long"
    return line_error(path, number, cause, "Give each row a line of its own")


@dataclass
class _Table:
    """The layout of one file, and the reading of rows that need more than a split."""

    path: Path
    columns: Sequence[Column]
    comments: bool
    heading: str | None
    separator: str = "\t"
    header: list[str] | None = None
    places: Sequence[int] = ()

    def read_top(self, sample: list[Line]) -> list[Line]:
        """Learn the separator and the header from the first lines. Return the lines of data."""
        separators = list(SEPARATORS)
        if sample and (declared := _SEPARATOR_LINE.fullmatch(sample[0][1])):
            separators, sample = [declared[1]], sample[1:]
        rows = [line for line in sample if not self._is_remark(line[1])]
        usual = self._choose_separator([line for _, line in rows], separators)
        # Splitting at spaces would find a header among the words of a title or a name.
        candidates = [usual, *(separator for separator in separators if separator != SPACES)]
        for index, (number, line) in enumerate(sample[:TITLE_LINES]):
            # A comment is a header only if it is laid out as the rows are.
            remark = self._is_remark(line)
            for self.separator in [usual] if remark else candidates:
                cells = split_cells(line.lstrip("# ") if remark else line, self.separator)
                places = find_columns(cells, self.columns)
                if places and (self.separator != SPACES or self._as_wide(cells, sample[-1][1])):
                    self._check_title(sample[:index], number, cells)
                    self.header, self.places = cells, places
                    return sample[index + 1 :]
        self.separator = usual
        self._check_first_row(rows)
        return sample

    def read_row(self, number: int, line: str, rest: Iterator[Line]) -> list[str] | None:
        """Return the wanted cells of a line, or None if it holds no data."""
        cells = split_cells(line, self.separator)
        if not any(cells) or cells == self.header:
            return None
        if self.heading and cells[0].startswith(self.heading):
            return [" ".join(filter(None, cells))]
        if _COMMENT.match(line.lstrip()):
            if not self.comments and self.separator != SPACES and self._fits(cells):
                advice = "Delete a comment, or put the first cell of a row in double quotes"
                raise line_error(self.path, number, "this could be a comment or a row", advice)
            return None
        if self.comments and cells[0].startswith("#") and not self._fits(cells):
            return None
        # Tab-separated files are mostly written without quoting, so a lone quote is text there.
        if '"' in line and self.separator not in ("\t", SPACES):
            cells = split_cells(self._close_quotes(number, line, rest), self.separator)
        return self._pick(number, cells)

    def _pick(self, number: int, cells: list[str]) -> list[str]:
        count = len(self.columns)
        width = count if self.header is None else len(self.header)
        places = self.places or range(count)
        if self.separator == SPACES and self.columns[-1].free_text and places[-1] == width - 1:
            cells[width - 1 :] = [" ".join(cells[width - 1 :])] if len(cells) >= width else []
        if self.header is None and self._fits(cells):
            return [cell for cell in cells if cell]
        # Between spaces an empty cell leaves no trace, so a short row may have shifted.
        if len(cells) < (width if self.separator == SPACES else max(places) + 1) or any(
            cells[width:]
        ):
            names = ", ".join(column.name for column in self.columns)
            separators = SEPARATORS.get(self.separator, repr(self.separator))
            wanted = f"{count} cells ({names})" if width == count else "the header's cells"
            cause = f"expected {wanted} separated by {separators}, but found {len(cells)}"
            advice = "Correct the row" + ("" if self.header else f", or add a header: {names}")
            if self.separator == SPACES and len(cells) > width:
                advice = "Separate cells with tabs, or put double quotes around a cell with spaces"
            raise line_error(self.path, number, cause, advice)
        for column, place in zip(self.columns, places, strict=True):
            if not cells[place] and not column.blank:
                cause = f"the {column.name} is empty"
                raise line_error(self.path, number, cause, "Fill it in, or delete the row")
        return [cells[place] for place in places]

    def _close_quotes(self, number: int, line: str, rest: Iterator[Line]) -> str:
        """Join the lines of a cell that has line breaks in it."""
        following = islice(rest, _CELL_LINES)
        while ends_inside_quotes(line, self.separator):
            _, more = next(following, (0, ""))
            # The first lone quote must end the cell. Otherwise it opens a cell of another row.
            _, quote, after = more.replace('""', "").partition('"')
            if not more or (quote and after.strip()[:1] not in ("", self.separator)):
                advice = 'Close it, or write a quote as "" inside a quoted cell'
                raise line_error(self.path, number, "a quote is not closed", advice)
            line = f"{line} {more}"
            if len(line) > LONGEST_ROW:
                raise _long_row(self.path, number)
        return line

    def _choose_separator(self, lines: list[str], separators: list[str]) -> str:
        """Take the first that gives most lines the right width, or else that splits most."""
        splitting = []
        for separator in separators:
            rows = [split_cells(line, separator) for line in lines]
            rows = [cells for cells in rows if any(cells)]
            if 2 * sum(count_filled(cells) > 1 for cells in rows) >= len(rows):
                if separator == "\t" or 2 * sum(map(self._fits, rows)) > len(rows):
                    return separator
                splitting.append(separator)
        return (splitting or separators)[0]

    def _check_title(self, above: list[Line], header_number: int, header: list[str]) -> None:
        for number, line in above:
            width = count_filled(split_cells(line, self.separator))
            if not self._is_remark(line) and width in (len(self.columns), count_filled(header)):
                cause = f"this could be a row, but the header follows on line {header_number}"
                raise line_error(self.path, number, cause, "Move the header up, or delete a title")

    def _check_first_row(self, lines: list[Line]) -> None:
        """Refuse a header in words that we only partly know. Its words would recur in data."""
        rows = [(number, split_cells(line, self.separator)) for number, line in lines]
        rows = [row for row in rows if any(row[1])]
        later = {cell for _, cells in rows[1:] for cell in cells}
        for number, cells in rows[:1]:
            new = [cell for cell in cells if cell not in later]
            if resembles_header(new, self.columns) or (new == cells and _stands_apart(rows)):
                names = ", ".join(column.name for column in self.columns)
                cause = f"this looks like a header, but it does not name all of: {names}"
                advice = "Use those words. If it is data, put such a header above it"
                raise line_error(self.path, number, cause, advice)

    def _is_remark(self, line: str) -> bool:
        line = line.lstrip()
        return bool(_COMMENT.match(line) or (self.heading and line.startswith(self.heading)))

    def _as_wide(self, cells: list[str], line: str) -> bool:
        return self._fits(cells) or len(cells) == len(split_cells(line, self.separator))

    def _fits(self, cells: list[str]) -> bool:
        return count_filled(cells) == len(self.columns)


def _stands_apart(rows: list[tuple[int, list[str]]]) -> bool:
    """Whether the first row is three plain words, and each later one shares a middle cell."""
    first, *others = (cells for _, cells in rows)
    middles = Counter(cells[1] for cells in others if len(cells) == 3)
    plain = len(first) == 3 and all(re.fullmatch(r"[^\W\d]+( [^\W\d]+)?", cell) for cell in first)
    return plain and middles.total() >= _EVIDENT_ROWS and min(middles.values()) >= _EVIDENT_REPEATS
