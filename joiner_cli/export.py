"""joiner export"""

from pathlib import Path
from typing import Any

import click

from joiner import api
from joiner_cli.options import (
    PATH,
    check_streams,
    choice,
    json_option,
    run_argument,
)
from joiner_cli.output import show_written

format_option = click.option(
    "--format",
    type=choice(api.options.Format),
    help="[default: as the name ends; word2vec-binary for .bin, projector for .tsv, "
    "and word2vec for .txt or any other]",
)
overwrite_option = click.option("--overwrite", is_flag=True, help="Replace the file if it exists.")


@click.command()
@run_argument
@click.option(
    "--what",
    type=choice(api.options.Exported),
    default="all",
    help="The vectors to write. all is words and entities, and in a table also relations.",
)
@click.option(
    "--out",
    type=PATH,
    required=True,
    metavar="FILE",
    help="The file to write, - for standard output, or a folder for TensorBoard.",
)
@format_option
@overwrite_option
@json_option
def export(run: Path | None, as_json: bool, **options: Any) -> None:
    """Write vectors for other programs to load."""
    check_streams(options["out"], as_json)
    result = api.load(run).export(**options)
    noun = "vectors" if result["what"] == "all" else result["what"]
    size = f"{result['vectors']:,} {noun} in {result['dim']} dimensions"
    keys = f", with their keys in {result['keys']}" if result["keys"] else ""
    show_written(result, f"Wrote {size} to {result['out']} as {result['format']}{keys}", as_json)
