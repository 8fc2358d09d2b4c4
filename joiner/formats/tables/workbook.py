"""Write a workbook's sheet as tab-separated text: `python workbook.py FILE BYTES SHEET`.

The first line is the sheet's name. With an empty SHEET, it is the one visible sheet that has data.

This is a program of its own, with BYTES of memory, because a few kilobytes of workbook can make
calamine ask for more than a machine has, and it then aborts. It imports nothing of joiner's.
"""

import datetime
import re
import resource
import sys
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

Place = tuple[int, int]  # a row and a column

REFUSED = 3  # the exit status that comes with a message for the user

_NEEDS_QUOTES = re.compile(r'[\t\r",;|]|^\s*#')


def row_text(values: Iterable[object]) -> str:
    """Return a row as one line, so that line numbers are row numbers.

    A line break inside a cell is written as a carriage return.
    """
    return "\t".join(map(_cell_text, values)) + "\n"


def value_text(value: object) -> str:
    """Return the cell that a typed value stands for."""
    if value is None or value != value:  # NaN is how pandas leaves a cell empty
        return ""
    # A workbook stores every number as a float, so 7.0 is the id `7`.
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return str(value)


def _cell_text(value: object) -> str:
    text = value_text(value).replace("\r\n", "\r").replace("\n", "\r").replace("\0", " ")
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def _fill_merged(rows: list[list[Any]], start: Place, ranges: list[tuple[Place, Place]]) -> None:
    """Give a merged range's value to each of its rows, unless it is a title or a heading."""
    filled = [len(row) - row.count("") for row in rows]
    half = max(filled) / 2
    first = next((n for n, count in enumerate(filled) if count > half), 0) + start[0]
    # A header of two rows has headings that span columns, beside others that span both rows.
    first += any(top == first and left < right for (top, left), (_, right) in ranges)
    for (top, left), (bottom, _) in ranges:
        spanned, place = rows[top - start[0] : bottom + 1 - start[0]], left - start[1]
        if top >= first and 0 <= place < len(rows[0]):
            for row in spanned[1:]:
                row[place] = spanned[0][place]


def _listed(names: list[str]) -> str:
    return ", ".join(map(repr, names[:12])) + ", ..." * (len(names) > 12)


def _convert(path: str, wanted: str) -> str | None:
    """Return what is wrong, if anything is."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    try:
        book = CalamineWorkbook.from_path(path)
        listed = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        names = [sheet.name for sheet in listed]
        if wanted:
            chosen = [
                name for name in names if name.strip().casefold() == wanted.strip().casefold()
            ]
            chosen = [wanted] if wanted in chosen else chosen
        else:
            chosen = [sheet.name for sheet in listed if sheet.visible == SheetVisibleEnum.Visible]
        loaded = (book.get_sheet_by_name(name, load_merged_cells=True) for name in chosen)
        sheets = [sheet for sheet in loaded if sheet.start]
    except CalamineError as error:
        return f"is cut short or corrupt: {error}.\nSave it again."
    if wanted and not sheets:
        cause = f"has no data in the sheet {wanted!r}" if chosen else f"has no sheet {wanted!r}"
        return f"{cause}.\nGive --sheet one of its sheets: {_listed(names)}."
    if len(sheets) > 1:
        advice = "Name that of the triples with --sheet, or hide all but one."
        return f"has several sheets: {_listed([sheet.name for sheet in sheets])}.\n{advice}"
    for sheet in sheets:
        sys.stdout.buffer.write(f"{' '.join(sheet.name.splitlines())}\n".encode())
        start, rows = sheet.start or (0, 0), sheet.to_python()
        _fill_merged(rows, start, sheet.merged_cell_ranges)
        sys.stdout.buffer.write(b"\n" * start[0])
        sys.stdout.buffer.writelines(row_text(row).encode() for row in rows)
    return None


if __name__ == "__main__":
    with suppress(ValueError):  # a lower limit is set already, or the system takes none
        resource.setrlimit(resource.RLIMIT_AS, (int(sys.argv[2]),) * 2)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if fault := _convert(sys.argv[1], sys.argv[3]):
        sys.stderr.buffer.write(fault.encode())
        sys.exit(REFUSED)
