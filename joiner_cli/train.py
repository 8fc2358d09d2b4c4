"""`joiner train`."""

import shlex
from pathlib import Path
from typing import Any

import click

from joiner.base.errors import JoinerError, Stopped
from joiner.config.presets import GRAPH_MODELS, PRESETS, TEXT_MODELS
from joiner_cli.common import EXISTING_FILE, PATH, data_option, json_option, show_json


def _pairs(context: click.Context, option: click.Parameter, given: list[str]) -> dict[str, str]:
    if wrong := [setting for setting in given if "=" not in setting]:
        raise click.BadParameter(f"write {wrong[0]!r} as KEY=VALUE, such as text.rate=0.05.")
    return {key.strip(): value.strip() for key, _, value in (s.partition("=") for s in given)}


@click.command()
@click.argument("model", type=click.Choice(list(PRESETS), case_sensitive=False), required=False)
@click.option("--beta", type=float, metavar="X", help="Strength of the coupling.  [default: 0.001]")
@click.option(
    "--coupling",
    type=click.Choice(["term", "score"]),
    help="A penalty of its own, or inside the scores as in the paper.  [default: term]",
)
@click.option(
    "--text-model", type=click.Choice(list(TEXT_MODELS)), help="Another model's text objective."
)
@click.option(
    "--graph-model", type=click.Choice(list(GRAPH_MODELS)), help="Another model's graph objective."
)
@click.option(
    "--samples",
    type=click.Choice(["an", "aa", "both"], case_sensitive=False),
    help="jointas: extra samples from names, hyperlinks or both.  [default: all that there are]",
)
@click.option("--dim", type=int, metavar="N", help="Dimensions.")
@click.option("--window", type=int, metavar="N", help="Words on each side.")
@click.option("--negatives", type=int, metavar="N", help="Negatives for each true sample.")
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
@click.option("--config", type=EXISTING_FILE, help="A TOML file of settings. Flags beat it.")
@click.option(
    "--set",
    "others",
    multiple=True,
    callback=_pairs,
    metavar="KEY=VALUE",
    help="Any setting of a config file, such as graph.rate=0.1.",
)
@data_option
@click.option("--out", type=PATH, metavar="DIR", help="[default: a new folder under runs]")
@click.option("--overwrite", is_flag=True, help="Replace the run at --out.")
@click.option("--resume", is_flag=True, help="Start the run, continue it, or find it finished.")
@click.option(
    "--checkpoint-every", type=click.FloatRange(min=0), metavar="SECONDS", help="[default: 300]"
)
@click.option("--quiet", is_flag=True, help="Print nothing on success.")
@json_option
def train(
    model: str | None,
    config: Path | None,
    others: dict[str, str],
    data: Path,
    out: Path | None,
    overwrite: bool,
    resume: bool,
    checkpoint_every: float | None,
    quiet: bool,
    as_json: bool,
    **flags: Any,
) -> None:
    """Train a model, by default joiner, and print the folder of the run."""
    from msgspec.structs import asdict

    from joiner.config.configure import configure
    from joiner.store.dataset import Dataset

    given = {name: value for name, value in flags.items() if value is not None}
    name, settings = configure(model, config, given | others)
    dataset = Dataset.open(data)

    from contextlib import nullcontext

    from joiner.base.progress import watching
    from joiner.training.train import train as train_run

    options: dict[str, Any] = {"resume": resume, "checkpoint_every": checkpoint_every}
    try:
        with watching(lambda _: None) if quiet else nullcontext():
            run = train_run(name, settings, dataset, out, overwrite, **options)
    except Stopped as stop:
        raise JoinerError(
            f"Stopped at {stop.done:.0%}, with a checkpoint.\n"
            f"To continue, run the same command with --resume --out {shlex.quote(str(stop.run))}"
        ) from None
    if as_json:
        figures = {key: getattr(run.manifest, key) for key in ("seconds", "tokens", "triples")}
        figures["validation"] = [asdict(check) for check in run.manifest.validation]
        show_json({"run": str(run.path), **figures})
    elif not quiet:
        click.echo(run.path)
