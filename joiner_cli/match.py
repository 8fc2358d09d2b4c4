"""joiner match"""

from pathlib import Path
from typing import Any

import click

from joiner import api
from joiner_cli.options import (
    PATH,
    calls,
    encoding_option,
    json_option,
    review_options,
    run_option,
    single_option,
    under_option,
)
from joiner_cli.output import log, rounded, show_json, show_table, show_tsv

_ANSWER = "id", "name", "alias", "probability"


@calls(api.Embeddings.match)
@click.command()
@click.argument("text", required=False)
@run_option
@single_option(
    "--queries", type=PATH, metavar="FILE", help="Match each line, or a table's column text."
)
@single_option(
    "--source", type=PATH, metavar="FILE", help="Map another ontology or table of terms."
)
@single_option("--among", metavar="FILE", help="Keep answers to a list of entities.")
@under_option
@click.option("--top", type=click.IntRange(1), help="Most entities to give for each text.")
@click.option(
    "--min-probability",
    type=click.FloatRange(0, 1),
    metavar="P",
    help="Leave out less likely matches.  "
    f"[default: {api.options.LEAST_LISTED}, or {api.options.FITS} with --source]",
)
@encoding_option
@review_options
@json_option
def match(run: Path | None, out: Path | None, as_json: bool, **options: Any) -> None:
    """Find the entities that a text names, or say that none fits.

    With --source, the mappings are printed as SSSOM. So is a file whose name ends in .sssom.tsv.
    """
    if sum(options[key] is not None for key in ("text", "queries", "source")) != 1:
        raise api.UsageError("Give one of TEXT, --queries FILE and --source FILE.")
    prints_sssom = bool(options["source"]) and not (out or as_json)
    out = Path("-") if prints_sssom else out
    matches = api.load(run).match(**options, out=out, sssom=prints_sssom)
    if as_json:
        found = [_fields(each) for each in matches if each.id is not None]
        show_json({"results": found, "unmatched": [m.asked() for m in matches if m.id is None]})
    elif options["queries"] and not out:
        header = [*_fields(matches[0])]
        show_tsv(header, ([*map(_cell, _fields(each).values())] for each in matches))
    elif not out and matches[0].id is not None:
        header = [*_ANSWER, "status"]
        show_table(header, ([getattr(each, key) for key in header] for each in matches), labels=3)
    if options["text"] is None:
        _log_counts("terms" if options["source"] else "texts", matches.summary)
    elif not matches["matched"] and matches[0].status != "excluded":
        log("No entity is a likely match." if matches["possible"] else "No entity fits this text.")


def _fields(found: api.Match) -> dict[str, Any]:
    return found.asked() | {key: getattr(found, key) for key in (*_ANSWER, "status")}


def _cell(value: Any) -> Any:
    return "" if value is None else rounded(value) if isinstance(value, float) else value


def _log_counts(what: str, counts: dict[str, int]) -> None:
    possible = f"Only a possible match: {counts['possible']:,}. " * bool(counts["possible"])
    log(
        f"Matched {counts['matched']:,} of {counts['queries']:,} {what}. "
        f"{possible}No match: {counts['unmatched']:,}."
    )
