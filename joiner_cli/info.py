"""joiner info"""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import click

from joiner import api
from joiner_cli.options import (
    PATH,
    json_option,
    run_option,
)
from joiner_cli.output import (
    log,
    show_json,
    show_table,
    yes_or_no,
)

LISTED = 10
SHARES = ("coverage.", "checkpoint")


@click.command()
@click.argument("folder", metavar="[RUN|DATASET]", type=PATH, required=False)
@run_option
@json_option
def info(folder: Path | None, run: Path | None, as_json: bool) -> None:
    """Say what a run, a dataset, a sweep or a saved model is, and check its files."""

    facts = api.describe(folder or run)
    if as_json:
        show_json(facts)
        return
    inputs, checks = facts.pop("inputs", []), facts.pop("validation", [])
    # `preprocess` and --json show these.
    for key in "tables", *api.options.REPORTS:
        facts.pop(key, None)
    facts.get("settings", {}).pop("sources", None)  # too wide for a table
    sections = {name: facts.pop(name) for name in list(facts) if isinstance(facts[name], dict)}
    show_table(["", ""], _rows(facts), labels=2)
    if inputs:
        _show_list(["Inputs", "", "Bytes"], inputs, labels=2)
    for name, section in sections.items():
        if section:
            click.echo()
            show_table([name.replace("_", " ").capitalize(), ""], _rows(section), labels=2)
    if checks:
        _show_list(["Graph epoch", "Validation MRR"], checks, labels=0)
    if (facts["kind"], facts.get("state")) == ("run", "unfinished"):
        log("Unless it is training now, repeat its train command with --resume to continue it.")


def _show_list(header: list[str], rows: list[dict[str, Any]], labels: int) -> None:
    """Print a table, or only its first and last rows if it is long."""
    cells = [list(row.values()) for row in rows]
    click.echo()
    show_table(header, cells[:LISTED] + cells[LISTED:][-LISTED:], labels)
    if len(cells) > 2 * LISTED:
        click.echo(f"These are the first and last of {len(cells):,}. --json lists them all.")


def _rows(facts: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, object]]:
    for key, value in facts.items():
        if isinstance(value, dict):
            yield from _rows(value, f"{prefix}{key}.")
        else:
            yield prefix + key, _shown(prefix + key, value)


def _shown(key: str, value: object) -> object:
    if isinstance(value, bool):
        return yes_or_no(value)
    if isinstance(value, float):
        return f"{value:.1%}" if key.startswith(SHARES) else f"{value:g}"
    if isinstance(value, list | tuple):
        more = f", and {len(value) - LISTED:,} more" if len(value) > LISTED else ""
        return ", ".join(map(str, value[:LISTED])) + more or None
    return str(value) if key.endswith("seed") else value
