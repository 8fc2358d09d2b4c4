"""Options and output that commands share. Heavy imports wait until a command runs."""

import json
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

import click

PATH = click.Path(path_type=Path)
EXISTING_FILE = click.Path(path_type=Path, exists=True, dir_okay=False)

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
data_option = click.option(
    "--data", type=PATH, default="data", show_default=True, metavar="DIR", help="The dataset."
)
moved_data_option = click.option(
    "--data", type=PATH, metavar="DIR", help="The run's dataset, if it has moved."
)
encoding_option = click.option(
    "--encoding",
    default="utf-8",
    show_default=True,
    metavar="NAME",
    help="Of the text and tables that are read, such as cp1252 or utf-16.",
)
run_argument = click.argument("run_path", metavar="[RUN]", type=PATH, required=False)


def seed_option(
    help: str | None = None, default: int = 1, most: int | None = None
) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Not for train and sweep, where a default would override the config file's seed."""
    seeds = click.IntRange(0, most)
    return click.option(
        "--seed", type=seeds, default=default, show_default=True, metavar="N", help=help
    )


def log(message: str) -> None:
    click.echo(message, sys.stderr)  # by name, so that a progress bar can keep lines above itself


def choose_run(path: Path | None) -> Path:
    """Return the run that the user named, or else the latest one, saying which that is."""
    if path is None:
        from joiner.store.run import latest_run

        path = latest_run()
        log(f"Using the latest run, {path}")
    return path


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


def yes_or_no(flag: bool) -> str:
    return "yes" if flag else "no"


def _cell(value: object) -> str:
    if value is None:
        return "-"
    if isinstance(value, int):
        return f"{value:,}"
    if isinstance(value, float):
        return f"{value:.3f}"
    # Users' text must not reach the terminal as control codes.
    return "".join(c if c >= " " and not "\x7f" <= c <= "\x9f" else "\ufffd" for c in str(value))
