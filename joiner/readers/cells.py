"""Split a line of a table into cells, undoing a spreadsheet's quoting."""

import re
from functools import cache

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
