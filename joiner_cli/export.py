"""joiner export"""

from pathlib import Path
from typing import Any

import click

from joiner_cli.common import PATH, choose_run, json_option, run_argument, show_json


@click.command()
@run_argument
@click.option(
    "--what",
    type=click.Choice(["words", "entities", "relations", "all"], case_sensitive=False),
    required=True,
    help="The vectors to write. all is words and entities together.",
)
@click.option(
    "--out",
    type=PATH,
    required=True,
    metavar="FILE",
    help="The file to write, - for standard output, or a folder for TensorBoard.",
)
@click.option(
    "--format",
    type=click.Choice(["word2vec", "word2vec-binary", "npy", "projector"], case_sensitive=False),
    help="[default: word2vec-binary for .bin, npy for .npy, projector for .tsv, else word2vec]",
)
@click.option("--overwrite", is_flag=True, help="Replace the file if it exists.")
@json_option
def export(
    run_path: Path | None, what: str, out: Path, format: str | None, overwrite: bool, as_json: bool
) -> None:
    """Write vectors for other programs to load."""
    from joiner.formats.export import export_vectors
    from joiner.store.run import Run

    check_streams(out, as_json)
    result = export_vectors(Run.open(choose_run(run_path)), what, out, format, overwrite)
    noun = "vectors" if what == "all" else what
    size = f"{result['vectors']:,} {noun} in {result['dim']} dimensions"
    keys = f", with their keys in {result['keys']}" if result["keys"] else ""
    message = f"Wrote {size} to {result['out']} as {result['format']}{keys}"
    show_written(result, message, as_json)


def check_streams(out: Path, as_json: bool) -> None:
    if as_json and str(out) == "-":
        raise click.UsageError("--out - and --json both need standard output. Leave one out.")


def show_written(result: dict[str, Any], message: str, as_json: bool) -> None:
    if as_json:
        show_json(result)
    elif result["out"] != "-":
        click.echo(message)
