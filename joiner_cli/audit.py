"""joiner audit"""

from dataclasses import asdict
from pathlib import Path

import click

from joiner import api
from joiner_cli.options import calls, json_option, review_options, run_option
from joiner_cli.output import log, show_json, show_lines
from joiner_cli.queries import titled


@calls(api.Embeddings.audit)
@click.command()
@run_option
@click.option("--relation", metavar="TERM", help="Audit only this relation's facts.")
@click.option("--top", type=click.IntRange(1), help="Facts to list.")
@click.option("--explain", is_flag=True, help="Also give the evidence for each fact.")
@review_options
@json_option
def audit(
    run: Path | None,
    relation: str | None,
    top: int,
    explain: bool,
    out: Path | None,
    overwrite: bool,
    as_json: bool,
) -> None:
    """List the graph's least supported facts, each judged as if it were not there."""
    findings = api.load(run).audit(relation, top=top, explain=explain, out=out, overwrite=overwrite)
    if as_json:
        show_json({"results": [*map(asdict, findings)]})
        return
    if not findings:
        log("There is no fact to audit.")
    for found in [] if out else findings:
        head, tail = titled(found.head_name, found.head), titled(found.tail_name, found.tail)
        lines = [*found.reasons, *[f"Better: {found.suggestion}"] * bool(found.suggestion)]
        heading = f"{found.score:6.1f}  {head} -[{found.relation_name}]-> {tail}, {found.problem}"
        show_lines([heading, *(f"        {line}" for line in lines)])
