"""joiner report"""

from pathlib import Path

import click

from joiner_cli.common import PATH, json_option, log, moved_data_option
from joiner_cli.export import check_streams, show_written


@click.command()
@click.argument("source", metavar="RUN|SWEEP", type=PATH)
@click.option("--out", type=PATH, required=True, metavar="FILE", help="The HTML page to write.")
@moved_data_option
@click.option("--overwrite", is_flag=True, help="Replace the file if it exists.")
@json_option
def report(source: Path, out: Path, data: Path | None, overwrite: bool, as_json: bool) -> None:
    """Write a web page of scores and charts for a run or a sweep."""
    from joiner.experiments.report.write import write_report

    check_streams(out, as_json)
    result = write_report(source, out, overwrite, data)
    for note in result["notes"]:
        log(note)
    show_written(result, f"Wrote {click.format_filename(out)}", as_json)
