"""`joiner train`."""

import inspect
import shlex
from collections.abc import Callable
from typing import Any

import click

from joiner import api
from joiner_cli.options import (
    EXISTING_FILE,
    PATH,
    ModelChoice,
    calls,
    data_option,
    json_option,
)
from joiner_cli.output import show_json
from joiner_cli.progress import quietly


def read_pairs(context: click.Context, option: click.Parameter, given: list[str]) -> dict[str, str]:
    if wrong := [setting for setting in given if "=" not in setting]:
        raise click.BadParameter(f"write {wrong[0]!r} as KEY=VALUE, such as text.rate=0.05.")
    return {key.strip(): value.strip() for key, _, value in (s.partition("=") for s in given)}


@calls(api.train)
@click.command()
@click.argument("model", type=ModelChoice(), required=False)
@click.option("--beta", type=float, metavar="X", help="Strength of the coupling.  [default: 0.001]")
@click.option(
    "--coupling",
    type=click.Choice(["term", "score"]),
    help="A penalty of its own, or inside the scores as in the paper.  [default: term]",
)
@click.option("--text-model", type=ModelChoice("text"), help="Another model's text objective.")
@click.option("--graph-model", type=ModelChoice("graph"), help="Another model's graph objective.")
@click.option(
    "--samples",
    type=click.Choice(["an", "aa", "both"], case_sensitive=False),
    help="jointas: extra samples from names, hyperlinks or both.  [default: all that there are]",
)
@click.option(
    "--rerank/--no-rerank",
    default=None,
    help="Fit a reranker for predict.  [default: for joiner with term coupling]",
)
@click.option(
    "--encoder",
    metavar="MODEL",
    help="A sentence-transformers model, by hub name or folder, to read names and descriptions.",
)
@click.option("--dim", type=int, metavar="N", help="Dimensions.  [default: 100]")
@click.option("--window", type=int, metavar="N", help="Words on each side.  [default: 5]")
@click.option(
    "--negatives",
    metavar="N",
    help="Negatives for each true sample. A graph model also accepts `all`.",
)
@click.option("--sample", type=float, metavar="X", help="Subsampling threshold; 0 keeps all words.")
@click.option("--epochs", type=int, metavar="N", help="Passes over the text.  [default: by size]")
@click.option(
    "--graph-epochs", type=int, metavar="N", help="Passes over the triples.  [default: by size]"
)
@click.option(
    "--validate-every", type=int, metavar="N", help="Show validation MRR every N graph epochs."
)
@click.option(
    "--patience", type=int, metavar="N", help="Stop after N checks with no gain, and keep the best."
)
@click.option("--threads", type=int, metavar="N", help="[default: the usable CPUs]")
@click.option("--seed", type=int, metavar="N", help="[default: 1]")
@click.option("--config", type=EXISTING_FILE, help="A TOML file of settings. Flags override it.")
@click.option(
    "--set",
    "settings",
    multiple=True,
    callback=read_pairs,
    metavar="KEY=VALUE",
    help="Any setting of a config file, such as graph.rate=0.1.",
)
@click.option(
    "--init",
    type=PATH,
    metavar="RUN|VECTORS",
    help="Update an earlier run, or start the words from a word2vec, GloVe or .vec file.",
)
@click.option("--freeze", is_flag=True, help="Keep the vectors of --init, and learn only new ones.")
@data_option
@click.option("--out", type=PATH, metavar="DIR", help="[default: a new folder under runs]")
@click.option("--overwrite", is_flag=True, help="Replace the run at --out.")
@click.option("--resume", is_flag=True, help="Start the run, continue it, or find it finished.")
@click.option(
    "--checkpoint-every",
    type=click.FloatRange(min=0),
    metavar="SECONDS",
    help="[default: 300, or more where writing is slow]",
)
@click.option("--quiet", is_flag=True, help="Print nothing on success.")
@json_option
def train(quiet: bool, as_json: bool, **options: Any) -> None:
    """Train a model, by default joiner, and print the folder of the run."""
    try:
        with quietly(quiet):
            run = api.train(**with_settings(api.train, options))
    except api.Stopped as stop:
        raise api.JoinerError(
            f"Stopped at {stop.done:.0%}, with a checkpoint.\n"
            f"To continue, run the same command with --resume --out {shlex.quote(str(stop.run))}"
        ) from None
    if as_json:
        facts = api.describe(run.path, verify=False)
        figures = {"seconds": facts["seconds"], **facts["trained_on"]}
        show_json({"run": str(run.path), **figures, "validation": facts["validation"]})
    elif not quiet:
        click.echo(run.path)


def with_settings(function: Callable[..., object], options: dict[str, Any]) -> dict[str, Any]:
    """Gather the options that the function has no parameter for into its `settings`."""
    names = inspect.signature(function).parameters.keys()
    flags = {key: value for key, value in options.items() if key not in names and value is not None}
    own = {key: value for key, value in options.items() if key in names}
    return own | {"settings": flags | options["settings"]}
