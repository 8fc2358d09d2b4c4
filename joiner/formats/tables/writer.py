"""Write a CSV or TSV file that is safe to open in a spreadsheet, a row at a time."""

import codecs
import csv
from collections.abc import Iterable, Sequence
from pathlib import Path

from joiner.formats.outputs import ending_of, open_output
from joiner.formats.tables.escaping import as_text


def write_delimited(
    out: Path, overwrite: bool, header: Sequence[str], rows: Iterable[Sequence[object]]
) -> None:
    """The file is CSV if its name says so, and otherwise TSV."""
    is_csv = ending_of(out) == "csv"
    dialect, ending = (csv.excel, "\r\n") if is_csv else (csv.excel_tab, "\n")
    with open_output(out, overwrite) as file:
        # Excel reads a CSV file as UTF-8 only if it starts with a byte order mark.
        text = codecs.getwriter("utf-8-sig" if is_csv else "utf-8")(file, "replace")
        writer = csv.writer(text, dialect, lineterminator=ending)
        quoting = csv.writer(text, dialect, lineterminator=ending, quoting=csv.QUOTE_ALL)
        writer.writerow(map(as_text, header))
        for row in rows:
            cells = [*map(_cell, row)]
            # Without quotes, a row that starts with the id "# 1" would be read back as a comment.
            (quoting if str(cells[0]).startswith("#") else writer).writerow(cells)


def _cell(value: object) -> object:
    if isinstance(value, float):
        return f"{value:.4g}"
    text = " | ".join(value) if isinstance(value, list) else value
    return as_text(text) if isinstance(text, str) else text
