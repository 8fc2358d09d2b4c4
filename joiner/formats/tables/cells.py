"""Split one line of a table into cells.

Python's `csv` module is not used, because it would drop the quotes of `"Weird Al" Yankovic`, and
would let one unclosed quote swallow the rest of the file.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache

Row = tuple[int, list[str]]  # the number of its first line, and its cells

SPACES = " "  # as a separator, any run of white space
# Where several separators fit, the first is taken, because it is the rarest in ordinary text.
SEPARATORS = {"\t": "tabs", "|": "pipes", ";": "semicolons", ",": "commas", SPACES: "spaces"}
DELIMITERS = "\t|;,"  # the separators other than spaces

LONGEST_ROW = 1_000_000  # characters
LONGEST_CELL = 100_000  # characters
_MOST_LISTED = 12  # cells in a message

_QUOTED = r'"((?:[^"]++|"")*+)'
_OPEN_CELL = re.compile(f" *{_QUOTED}")
NUMBER = re.compile(r"[-+]?(?:\d*[.,])?\d+(?:[eE][-+]?\d+)?%?")


class RowError(Exception):
    """A cause and a piece of advice, to which a reader adds the file and line."""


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


def written_cells(row: str, separator: str) -> list[str]:
    """Return the cells with their white space."""
    matches = _cell_pattern(separator).finditer(row)
    return [match[2] if match[1] is None else match[1].replace('""', '"') for match in matches]


def ends_inside_quotes(line: str, separator: str) -> bool:
    """Say whether a cell opens a quote that the line does not close."""
    return any(
        match[2] and _OPEN_CELL.fullmatch(line, match.start(2))
        for match in _cell_pattern(separator).finditer(line)
    )


@cache
def _cell_pattern(separator: str) -> re.Pattern[str]:
    """Match one cell: as group 1 if it is quoted, or else as group 2."""
    if separator == SPACES:
        return re.compile(rf'{_QUOTED}"(?!\S)|(\S+)')
    mark = re.escape(separator)
    return re.compile(rf'(?:^|(?<={mark}))(?: *{_QUOTED}" *(?![^{mark}])|([^{mark}]*))')


def count_filled(cells: Sequence[str]) -> int:
    return sum(map(bool, cells))


def usual_width(rows: Iterable[Row]) -> int:
    """Return the most common number of filled cells."""
    widths = Counter(count_filled(cells) for _, cells in rows)
    return max(widths, key=widths.__getitem__, default=0)


def cells_at(rows: Sequence[Row], place: int) -> list[str]:
    return [cells[place] for _, cells in rows if place < len(cells)]


def are_numbers(cells: Iterable[str]) -> bool:
    return all(map(NUMBER.fullmatch, cells))


def listed(cells: Sequence[str]) -> str:
    """Quote some cells for a message."""
    more = ", ..." if len(cells) > _MOST_LISTED else ""
    return (", ".join(repr(cell[:40]) for cell in cells[:_MOST_LISTED]) or "none") + more
