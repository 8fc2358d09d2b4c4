"""Options that commands share. Choices and defaults are the API's, so the two cannot drift."""

import inspect
from collections.abc import Callable, Sequence
from functools import cached_property, partial, wraps
from pathlib import Path
from typing import Any, Literal, get_args

import click

from joiner import api

PATH = click.Path(path_type=Path)
EXISTING_FILE = click.Path(path_type=Path, exists=True, dir_okay=False)

Command = Callable[..., None]


def _only_value(_: click.Context, option: click.Parameter, values: tuple[object, ...]) -> object:
    if len(set(values)) > 1:
        raise api.UsageError(f"{option.opts[0]} was given {len(values)} times. Give it once.")
    return values[0] if values else None


# Click keeps the last value of a repeated option, which would silently drop an input.
single_option = partial(click.option, multiple=True, callback=_only_value)
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
data_option = click.option("--data", type=PATH, metavar="DIR", help="The dataset.")
moved_data_option = click.option(
    "--data", type=PATH, metavar="DIR", help="The run's dataset, if it has moved."
)
encoding_option = click.option(
    "--encoding", metavar="NAME", help="Of the tables that are read, such as cp1252 or utf-16."
)
encodings_option = click.option(
    "--encoding", multiple=True, metavar="[FILE=]NAME", help="As in preprocess. Repeatable."
)
text_field_option = click.option(
    "--text-field", "text_fields", multiple=True, metavar="NAME", help="As in preprocess."
)
run_option = click.option("--run", type=PATH, metavar="RUN", help="[default: the latest run]")
under_option = click.option(
    "--under",
    multiple=True,
    metavar="TERM",
    help="Keep answers to this entity and its subclasses, instances and parts. Repeat it for more.",
)


def calls(function: Callable[..., object]) -> Callable[[click.Command], click.Command]:
    """Give a command's options the defaults of the function's parameters with the same names."""

    def decorate(command: click.Command) -> click.Command:
        parameters = inspect.signature(function).parameters
        for option in command.params:
            default = parameters[option.name].default if option.name in parameters else None
            if isinstance(option, click.Option) and type(default) in (str, int, float):
                option.default, option.show_default = default, True
        return command

    return decorate


def run_argument(command: Command) -> Command:
    """Take the run as an argument or with --run, and pass it on as `run`."""

    @click.argument("run_path", metavar="[RUN]", type=PATH, required=False)
    @run_option
    @wraps(command)
    def with_run(run_path: Path | None, run: Path | None, **others: Any) -> None:
        if run_path and run:
            raise click.UsageError("Give RUN or --run, not both.")
        command(run=run_path or run, **others)

    return with_run


def review_options(command: Command) -> Command:
    """Add --out and --overwrite to a command that has --json."""

    @click.option(
        "--out", type=PATH, metavar="FILE", help="Write a .csv or .tsv table to review instead."
    )
    @click.option("--overwrite", is_flag=True, help="Replace the file at --out.")
    @wraps(command)
    def checked(**options: Any) -> None:
        check_streams(options["out"], options["as_json"])
        command(**options)

    return checked


def seed_option(help: str | None = None, most: int | None = None) -> Callable[[Command], Command]:
    return click.option("--seed", type=click.IntRange(0, most), metavar="N", help=help)


def choice(literal: object) -> click.Choice[str]:
    return click.Choice(get_args(literal), case_sensitive=False)


class ModelChoice(click.Choice[str]):
    """A choice of model. The names are loaded only when needed, because that imports NumPy."""

    def __init__(self, part: Literal["text", "graph"] | None = None) -> None:
        self._part, self.case_sensitive = part, False

    @cached_property
    def choices(self) -> Sequence[str]:  # type: ignore[override]
        return api.model_names(self._part)


def check_streams(out: Path, as_json: bool) -> None:
    if as_json and str(out) == "-":
        raise click.UsageError("--out - and --json both need standard output. Leave one out.")
