"""Print a table that is safe to open in a spreadsheet."""

import csv
import sys
from collections.abc import Iterable, Sequence

from joiner.formats.outputs import as_text
from joiner_cli.streams import reader_has_left


def show_tsv(header: Sequence[str], rows: Iterable[Sequence[str | float]]) -> None:
    writer = csv.writer(sys.stdout, delimiter="\t", lineterminator="\n")
    writer.writerow(header)
    for row in rows:
        if reader_has_left():
            sys.exit(0)
        writer.writerow(as_text(cell) if isinstance(cell, str) else cell for cell in row)
