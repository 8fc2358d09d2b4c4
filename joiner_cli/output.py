"""Results go to standard output, as a table, TSV or JSON. Remarks go to standard error."""

import csv
import json
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any

import click

from joiner import api
from joiner_cli.streams import reader_has_left

_LISTED = 20
_REMEMBERED = 10_000  # cells, since a long table repeats its ids and names
_COMMENT = re.compile("#+( |$)")
_SMALL = 0.001  # Below this, a fixed number of decimals would show a figure as zero.


def log(message: str) -> None:
    click.echo(message, sys.stderr)  # a progress bar replaces sys.stderr to print above itself


def log_list(what: str, items: Sequence[str]) -> None:
    if items:
        more = ", ... (--json lists them all)" if len(items) > _LISTED else ""
        log(f"{what} ({len(items):,}): {', '.join(repr(i[:200]) for i in items[:_LISTED])}{more}")


def show_json(result: Mapping[str, object]) -> None:
    click.echo(json.dumps(result, allow_nan=False))


def show_table(header: Sequence[str], rows: Iterable[Sequence[object]], labels: int = 1) -> None:
    """Print a table whose first `labels` columns are text and whose others are figures."""
    from rich.console import Console
    from rich.table import Table

    table = Table(box=None, pad_edge=False, show_header=any(header))
    for number, title in enumerate(header):
        table.add_column(title, justify="left" if number < labels else "right", overflow="fold")
    for row in rows:
        table.add_row(*map(_cell, row))
    console = Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = 10_000  # a file or a pipe has no right margin
    console.print(table)


def show_lines(lines: Iterable[str]) -> None:
    click.echo("\n".join(map(_cell, lines)))


def show_tsv(header: Sequence[str], rows: Iterable[Sequence[str | float]]) -> None:
    """Print a table that is safe to open in a spreadsheet."""
    writer = csv.writer(sys.stdout, delimiter="\t", lineterminator="\n")
    quoting = csv.writer(sys.stdout, delimiter="\t", lineterminator="\n", quoting=csv.QUOTE_ALL)
    writer.writerow(header)
    as_text = lru_cache(_REMEMBERED)(api.as_text)
    for row in rows:
        if reader_has_left():
            sys.exit(0)
        cells = [as_text(cell) if isinstance(cell, str) else cell for cell in row]
        # Without quotes, a row that starts with the id "# 1" would be read back as a comment.
        (quoting if _COMMENT.match(str(cells[0])) else writer).writerow(cells)


def show_written(result: Mapping[str, Any], message: str, as_json: bool) -> None:
    if as_json:
        show_json(result)
    elif result["out"] != "-":
        click.echo(message)


def yes_or_no(flag: bool) -> str:
    return "yes" if flag else "no"


def figure(value: float) -> str:
    """Write three decimals, or two significant digits of a small value, as in 3.2e-05."""
    return f"{value:.1e}" if 0 < abs(value) < _SMALL else f"{value:.3f}"


def rounded(value: float) -> float:
    """Round for a tab-separated table. A small value keeps two significant digits."""
    return float(figure(value)) if abs(value) < _SMALL else round(value, 4)


def _cell(value: object) -> str:
    if value is None:
        return "-"
    if isinstance(value, int):
        return f"{value:,}"
    if isinstance(value, float):
        return figure(value)
    # Users' text must not reach the terminal as control codes.
    return "".join(c if c >= " " and not "\x7f" <= c <= "\x9f" else "\ufffd" for c in str(value))
