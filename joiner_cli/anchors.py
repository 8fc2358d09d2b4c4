"""joiner anchors"""

from typing import Any

import click

from joiner import api
from joiner_cli.options import (
    EXISTING_FILE,
    calls,
    choice,
    data_option,
    encoding_option,
    json_option,
)
from joiner_cli.output import log, show_json, show_table, show_tsv

SHOWN = 10


@calls(api.make_anchors)
@click.command()
@click.option(
    "--kind",
    type=choice(api.options.AnchorKind),
    help="The evidence to go by.  [default: all, or none with --from]",
)
@click.option(
    "--from",
    "file",
    type=EXISTING_FILE,
    metavar="FILE",
    help="Your own anchors: rows of word and entity id. With --kind, they join those found.",
)
@click.option(
    "--list",
    "list_all",
    is_flag=True,
    help="Print every anchor as a tab-separated table, and change nothing.",
)
@encoding_option
@data_option
@json_option
def anchors(list_all: bool, as_json: bool, **options: Any) -> None:
    """Tie words to the entities that they name or link to."""
    found = api.make_anchors(store=not list_all, rows=None if list_all else SHOWN, **options)
    for reason, rows in found["dropped"].items():
        more = ", ..." if len(rows) > SHOWN else ""
        log(f"Left out {len(rows):,} {reason}: {', '.join(rows[:SHOWN])}{more}")
    if not found["count"] and options["kind"] == "links":
        log("No anchors: they need a text with links to the graph's pages. See --titles.")
    elif not found["count"]:
        log("No anchors: they need a text and a graph whose names occur in it. See --names.")

    counts = {"anchors": found["count"], "by_name": found["by_name"], "by_link": found["by_link"]}
    if as_json:
        result = counts | {"coverage": found["coverage"]}
        if options["file"]:
            result["dropped"] = {reason: len(rows) for reason, rows in found["dropped"].items()}
        if list_all:
            result["list"] = [row._asdict() for row in found["list"]]
        show_json(result)
    elif list_all:
        show_tsv(found["columns"], found["list"])
    else:
        covered = {f"{part} covered": f"{share:.1%}" for part, share in found["coverage"].items()}
        show_table(["", ""], [(_title(key), value) for key, value in (counts | covered).items()])
        if found["count"]:
            click.echo()
            show_table([*map(_title, found["columns"])], found["list"], labels=4)
        if found["count"] > SHOWN:
            log("These are the commonest. To see them all, pass --list.")


def _title(key: str) -> str:
    return key.replace("_", " ").capitalize()
