"""joiner report"""

from pathlib import Path
from typing import Any

import click

from joiner import api
from joiner_cli.export import overwrite_option
from joiner_cli.options import (
    PATH,
    check_streams,
    json_option,
    moved_data_option,
    run_option,
)
from joiner_cli.output import log, show_written


@click.command()
@click.argument("source", metavar="[RUN|SWEEP]", type=PATH, required=False)
@run_option
@click.option(
    "--out", type=PATH, required=True, metavar="FILE", help="The HTML page, or - to print it."
)
@click.option("--baseline", type=PATH, metavar="RUN", help="A run of --beta 0. Default: train one.")
@click.option("--quote", is_flag=True, help="Let reasons quote your documents and descriptions.")
@moved_data_option
@overwrite_option
@json_option
def report(source: Path | None, run: Path | None, as_json: bool, **options: Any) -> None:
    """Write a web page of scores, charts and new facts for a run, or compare a sweep."""
    check_streams(options["out"], as_json)
    result = api.write_report(source or api.load(run).path, **options)
    for note in result["notes"]:
        log(note)
    show_written(result, f"Wrote {click.format_filename(result['out'])}", as_json)
