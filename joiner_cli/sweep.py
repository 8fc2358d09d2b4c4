"""`joiner sweep`."""

from dataclasses import asdict
from typing import Any

import click

from joiner import api
from joiner_cli.options import (
    EXISTING_FILE,
    PATH,
    ModelChoice,
    calls,
    data_option,
    encoding_option,
    json_option,
)
from joiner_cli.output import (
    log,
    show_json,
    show_table,
)
from joiner_cli.progress import quietly
from joiner_cli.train import train, with_settings

FROM_TRAIN = {
    *("coupling", "text_model", "graph_model", "samples", "dim", "window", "negatives", "sample"),
    *("epochs", "graph_epochs", "validate_every", "patience", "rerank", "settings"),
}
NO_VALIDATION = (
    "No best β: the dataset has no validation triples. Preprocess with --valid or --valid-share."
)


def _numbers(context: click.Context, option: click.Parameter, given: list[str]) -> list[float]:
    numbers: list[float] = []
    for written in given:
        parts = written.replace(",", " ").split() or [written]
        try:
            if any(part[:1] == "0" and part[1:2].isdigit() for part in parts):
                raise ValueError  # 0,001 would be read as 0 and 1
            numbers += map(float, parts)
        except ValueError:
            advice = "Write decimal points, and commas between values: 0,0.001,0.01"
            raise click.BadParameter(f"{written!r} is not a list of numbers. {advice}") from None
    return numbers


@calls(api.run_sweep)
@click.command()
@click.argument("models", type=ModelChoice(), nargs=-1, metavar="[MODEL]...")
@click.option(
    "--beta",
    "betas",
    multiple=True,
    callback=_numbers,
    metavar="X,X,...",
    help="Strengths of the coupling, for the models that have one.  [default: the model's own]",
)
@click.option(
    "--seeds",
    type=click.IntRange(min=1),
    metavar="N",
    help="Runs of each model and β.",
)
@click.option("--seed", type=int, metavar="N", help="The first seed.  [default: 1]")
@click.option("--questions", type=EXISTING_FILE, help="Score these analogies too.")
@click.option("--pairs", type=EXISTING_FILE, help="Score these similarity pairs too.")
@encoding_option
@data_option
@click.option("--out", type=PATH, required=True, metavar="DIR", help="The sweep's folder.")
@click.option(
    "--jobs",
    type=click.IntRange(min=1),
    metavar="N",
    help="Runs at a time.  [default: 1, or one for each thread of the cluster]",
)
@click.option("--threads", type=int, metavar="N", help="Of each run.  [default: its share of CPUs]")
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")
@click.option("--quiet", is_flag=True, help="Show the results and failures, but no progress.")
@json_option
@click.option(
    "--config",
    type=EXISTING_FILE,
    multiple=True,
    help="A TOML file of settings, for the model that it names or else for all. Repeatable.",
)
def sweep(quiet: bool, as_json: bool, **options: Any) -> None:
    """Train and score models × β × seeds.

    The same command continues a sweep, and more models, βs or seeds extend it. Each training
    setting goes to the models that use it.
    """

    with quietly(quiet):
        result = api.run_sweep(**with_settings(api.run_sweep, options))
    for run in result.failed if quiet else ():
        log(f"{run.path.name} failed: {run.error}")
    if as_json:
        _show_json(result)
    elif result.rows():
        _show_rows(result)
    if result.failed:
        raise api.JoinerError(
            f"{len(result.failed):,} of {len(result.runs):,} runs failed. The others are kept.\n"
            "The same command tries the failed ones again."
        )


sweep.params += [option for option in train.params if option.name in FROM_TRAIN]


def _show_json(result: "api.Sweep") -> None:
    rows = result.rows()
    show_json(
        {
            "sweep": str(result.path),
            "rows": [asdict(row) for row in rows],
            "best": {row.model: row.beta for row in rows if row.best},
            "runs": [asdict(run) | {"path": str(run.path)} for run in result.runs],
            "failed": len(result.failed),
        }
    )
    if _cannot_choose(result):
        log(NO_VALIDATION)


def _cannot_choose(result: "api.Sweep") -> bool:
    coupled = [row for row in result.rows() if row.beta is not None]
    return len(coupled) > 1 and not any("valid_mrr" in row.mean for row in coupled)


def _show_rows(result: "api.Sweep") -> None:

    rows, names = result.rows(), api.score_titles(result)
    show_table(
        ["Model", "β", "Runs", *names.values()],
        [
            [row.model, None if row.beta is None else f"{row.beta:g}", row.runs]
            + [row.figure(name) for name in names]
            for row in rows
        ],
    )
    if remark := result.reranked_remark():
        click.echo(f"\n{remark}")
    for row in rows:
        if row.best:
            click.echo(f"\nBest β for {row.model}, by validation MRR: {row.beta:g}")
    if _cannot_choose(result):
        click.echo(f"\n{NO_VALIDATION}")
