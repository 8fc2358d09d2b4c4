"""`joiner anchors`."""

from dataclasses import asdict
from itertools import islice
from pathlib import Path
from typing import Literal

import click

from joiner_cli.common import (
    EXISTING_FILE,
    data_option,
    encoding_option,
    json_option,
    log,
    show_json,
    show_table,
)
from joiner_cli.tsv import show_tsv

SHOWN = 10


@click.command()
@click.option(
    "--kind",
    type=click.Choice(["names", "links", "all"]),
    help="The evidence to go by.  [default: all, or none with --from]",
)
@click.option(
    "--from",
    "own_file",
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
def anchors(
    kind: Literal["names", "links", "all"] | None,
    own_file: Path | None,
    list_all: bool,
    encoding: str,
    data: Path,
    as_json: bool,
) -> None:
    """Tie words to the entities that they name or link to."""
    from joiner.preprocess.anchors.finding import AnchorRow, anchor_rows, coverage
    from joiner.preprocess.anchors.hand_made import choose_anchors, store_anchors
    from joiner.store.dataset import Dataset

    dataset = Dataset.open(data)
    if list_all:
        found, unknown = choose_anchors(dataset, kind, own_file, encoding)
    else:
        found, unknown = store_anchors(data, kind, own_file, encoding)
    for reason, rows in unknown.items():
        more = ", ..." if len(rows) > SHOWN else ""
        log(f"Left out {len(rows):,} {reason}: {', '.join(rows[:SHOWN])}{more}")
    if not found and kind == "links":
        log("No anchors: they need a text with links to the graph's pages. See --titles.")
    elif not found:
        log("No anchors: they need a text and a graph whose names occur in it. See --names.")

    shares = asdict(coverage(dataset, found))
    by_name, by_link = int((found.by_name > 0).sum()), int((found.by_link > 0).sum())
    table = anchor_rows(dataset, found)
    if as_json:
        result = {"anchors": len(found), "by_name": by_name, "by_link": by_link, "coverage": shares}
        if own_file:
            result["dropped"] = {reason: len(rows) for reason, rows in unknown.items()}
        if list_all:
            result["list"] = [row._asdict() for row in table]
        show_json(result)
    elif list_all:
        show_tsv(AnchorRow._fields, table)
    else:
        counts = [("Anchors", len(found)), ("By name", by_name), ("By link", by_link)]
        covered = [(f"{part.capitalize()} covered", f"{x:.1%}") for part, x in shares.items()]
        show_table(["", ""], [*counts, *covered])
        if found:
            click.echo()
            header = [field.replace("_", " ").capitalize() for field in AnchorRow._fields]
            show_table(header, islice(table, SHOWN), labels=4)
        if len(found) > SHOWN:
            log("These are the commonest. To see them all, pass --list.")
