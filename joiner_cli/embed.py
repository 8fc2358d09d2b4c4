"""joiner embed"""

from pathlib import Path
from typing import Any

import click

from joiner import api
from joiner_cli.export import format_option, overwrite_option
from joiner_cli.options import (
    PATH,
    calls,
    check_streams,
    encoding_option,
    json_option,
    run_argument,
    single_option,
)
from joiner_cli.output import log, show_written


@calls(api.Embeddings.embed_file)
@click.command()
@run_argument
@single_option(
    "--text",
    type=PATH,
    required=True,
    metavar="FILE",
    help="A text on each line, or a table with the columns text and, if you like, id.",
)
@click.option("--out", type=PATH, required=True, metavar="FILE", help="As for joiner export.")
@format_option
@encoding_option
@overwrite_option
@json_option
def embed(run: Path | None, as_json: bool, **options: Any) -> None:
    """Write a vector for each text of a file."""
    check_streams(options["out"], as_json)
    result = api.load(run).embed_file(**options)
    if result["skipped"]:
        log(f"Lines with no text, such as blank ones and titles: {result['skipped']:,}")
    if result["guessed"]:
        log(f"Texts with a word that is guessed from its spelling: {result['guessed']:,}")
    if result["empty"]:
        log(f"Texts with no word that the run knows, whose vectors are zero: {result['empty']:,}")
    size = f"{result['vectors']:,} vectors in {result['dim']} dimensions"
    show_written(result, f"Wrote {size} to {result['out']} as {result['format']}", as_json)
