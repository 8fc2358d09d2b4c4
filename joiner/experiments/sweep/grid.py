"""Which runs a sweep holds, and which settings go to which model."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from joiner.base.errors import UsageError
from joiner.config.configure import (
    SHORT_NAMES,
    all_idle,
    choice_of,
    configure,
    flatten,
    read_config,
)
from joiner.config.settings import Settings
from joiner.experiments.sweep.results import Trial
from joiner.store.dataset import Sizes

MOST_RUNS = 10_000
OBJECTIVES = {"text.model", "graph.model"}
DECIDING = {*OBJECTIVES, "graph.loss", "coupling.kind"}  # these decide which other keys are idle

Flags = Mapping[str, Any]


def settings_by_model(
    models: Sequence[str], configs: Sequence[Path], flags: Flags
) -> dict[str, Settings]:
    """A config that names a model is for that model. Anything else goes to all that use it."""
    own: dict[str, Path] = {}
    shared: dict[str, Any] = {}
    for path in configs:
        stated = read_config(path)
        if "model" not in stated:
            shared.update(flatten(stated))
        elif (other := own.setdefault(str(stated["model"]), path)) != path:
            raise UsageError(f"{other} and {path} both hold settings for {stated['model']}.")
    models = list(dict.fromkeys(models or own or ["joiner"]))
    if strays := [model for model in own if model not in models]:
        raise UsageError(f"{own[strays[0]]} holds settings for {strays[0]}, which is not swept.")

    given = {name: value for name, value in shared.items() if name not in flags} | dict(flags)
    used = {model: used_by(model, own.get(model), given) for model in models}
    for name, value in given.items():
        if not any(name in chosen for chosen in used.values()):
            source = choice_of(name, value).source
            raise UsageError(f"{source} does not apply to {' or '.join(models)}. Leave it out.")
    return {model: configure(model, own.get(model), used[model])[1] for model in models}


def trials_of(
    settings: Mapping[str, Settings], sizes: Sizes, betas: Sequence[float], seeds: int
) -> list[Trial]:
    both_sides = sizes.tokens and sizes.triples["train"]
    for beta in betas:
        configure("joiner", None, {"beta": beta})  # checks the range
    grid: dict[str, Sequence[float | None]] = {model: [None] for model in settings}
    for model, own in settings.items():
        if both_sides and own.coupling and _has_beta(own):
            # Adding 0.0 gives 1, 1.0, 0 and -0.0 one spelling each in a run's name.
            grid[model] = sorted({beta + 0.0 for beta in betas or [own.coupling.beta]})
    if betas and all(values == [None] for values in grid.values()):
        cause = f"to {' or '.join(settings)}" if both_sides else "without both text and triples"
        raise UsageError(f"--beta does not apply {cause}. Leave it out.")
    if not 1 <= seeds * sum(map(len, grid.values())) <= MOST_RUNS:
        raise UsageError(f"A sweep holds 1 to {MOST_RUNS:,} runs. Change --seeds or --beta.")
    return [
        Trial(model, beta, settings[model].seed + number)
        for model, values in grid.items()
        for beta in values
        for number in range(seeds)
    ]


def _has_beta(settings: Settings) -> bool:
    return settings.coupling is not None and settings.coupling.kind != "samples"


def _keys(name: str) -> set[str]:
    return set(SHORT_NAMES.get(name, [name]))


def used_by(model: str, config: Path | None, flags: Flags) -> dict[str, Any]:
    """Return those of the flags that have an effect on a model."""
    # Only joiner mixes parts. These keys would turn any other model into a different one.
    fixed: set[str] = set() if model == "joiner" else {*OBJECTIVES, "coupling.kind"}

    def used(settings: Settings) -> dict[str, Any]:
        return {
            name: value
            for name, value in flags.items()
            if not all_idle(_keys(name) - fixed, settings)
        }

    possible = used(configure(model, config)[1])
    deciding = {name: value for name, value in possible.items() if _keys(name) & DECIDING}
    return used(configure(model, config, deciding)[1])
