"""`joiner sweep`."""

from collections import Counter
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
from joiner_cli.train import read_pairs, train, with_settings

FROM_TRAIN = {
    *("coupling", "text_model", "graph_model", "samples", "dim", "window", "negatives", "sample"),
    *("epochs", "graph_epochs", "validate_every", "patience", "rerank", "settings"),
}
NO_VALIDATION = (
    "No best {}: the dataset has no validation triples. Preprocess with --valid or --valid-share."
)
NO_GRAPH = "No best settings for {}: only validation triples choose, and it trains on no graph."


def _parts(written: str) -> list[str]:
    parts = written.replace(",", " ").split() or [written]
    if len(parts) > 1 and any(part[:1] == "0" and part[1:2].isdigit() for part in parts):
        raise _no_list(written)  # 0,001 would be read as 0 and 1
    return parts


def _no_list(written: str) -> click.BadParameter:
    advice = "Write decimal points, and commas between values: 0,0.001,0.01"
    return click.BadParameter(f"{written!r} is not a list of numbers. {advice}")


def _numbers(context: click.Context, option: click.Parameter, given: list[str]) -> list[float]:
    numbers: list[float] = []
    for written in given:
        try:
            numbers += map(float, _parts(written))
        except ValueError:
            raise _no_list(written) from None
    return numbers


def _one_or_list(values: list[Any]) -> Any:
    return values if len(values) > 1 else next(iter(values), None)


def _with_lists(single: click.Parameter) -> click.Parameter:
    """Let an option of `train` take several values, with commas between them or by repetition."""

    def values(context: click.Context, option: click.Parameter, given: list[str]) -> Any:
        parts = (part for written in given for part in _parts(written))
        return _one_or_list([single.type(part, option, context) for part in parts])

    def settings(context: click.Context, option: click.Parameter, given: list[str]) -> Any:
        lists: dict[str, list[str]] = {}
        for setting in given:
            for key, written in read_pairs(context, option, [setting]).items():
                lists.setdefault(key, []).extend(_parts(written))
        return {key: _one_or_list(listed) for key, listed in lists.items()}

    assert isinstance(single, click.Option)
    if single.is_flag:
        return single
    return click.Option(
        [*single.opts, str(single.name)],
        multiple=True,
        callback=settings if single.name == "settings" else values,
        metavar=f"{single.metavar or 'NAME'},...",
        help=single.help,
    )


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
    help="Runs of each combination.",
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
    """Train and score models × settings × β × seeds.

    Each training setting takes a list, such as --dim 50,100, and goes to the models that use it.
    The best is chosen by validation MRR. The same command continues a sweep, and more models,
    values or seeds extend it.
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


sweep.params += [_with_lists(option) for option in train.params if option.name in FROM_TRAIN]


def _show_json(result: "api.Sweep") -> None:
    rows = result.rows()
    show_json(
        {
            "sweep": str(result.path),
            "rows": [asdict(row) for row in rows],
            "best": {row.model: row.beta for row in rows if row.best and row.beta is not None},
            "best_settings": {row.model: row.choices for row in rows if row.best},
            "runs": [asdict(run) | {"path": str(run.path)} for run in result.runs],
            "failed": len(result.failed),
        }
    )
    for reason in _why_no_best(result):
        log(reason)


def _why_no_best(result: "api.Sweep") -> list[str]:
    unscored = Counter(row.model for row in result.rows() if "valid_mrr" not in row.mean)
    manifest = result.manifest
    reasons = (
        NO_VALIDATION.format("settings" if manifest.axes else "β")
        if manifest.has_graph(model)
        else NO_GRAPH.format(model)
        for model, rows in unscored.items()
        if rows > 1
    )
    return list(dict.fromkeys(reasons))


def _show_rows(result: "api.Sweep") -> None:
    rows, names, axes = result.rows(), api.score_titles(result), result.manifest.axes
    show_table(
        ["Model", *axes, "β", "Runs", *names.values()],
        [
            [
                row.model,
                *map(row.value, axes),
                None if row.beta is None else f"{row.beta:g}",
                row.runs,
            ]
            + [row.figure(name) for name in names]
            for row in rows
        ],
    )
    if remark := result.reranked_remark():
        click.echo(f"\n{remark}")
    for row in rows:
        if row.best and row.settings:
            click.echo(f"\nBest settings for {row.model}, by validation MRR: {row.flags}")
            click.echo("Give them to train with the settings that this sweep held fixed.")
        elif row.best:
            click.echo(f"\nBest β for {row.model}, by validation MRR: {row.beta:g}")
    for reason in _why_no_best(result):
        click.echo(f"\n{reason}")
