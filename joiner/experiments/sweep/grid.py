"""Which runs a sweep holds, and which settings go to which model."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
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
NAME = re.compile(r"\w[\w.-]*")  # of a variant, which starts its runs' folder names
OBJECTIVES = {"text.model", "graph.model"}
DECIDING = {*OBJECTIVES, "graph.loss", "coupling.kind"}  # these decide which other keys are idle

Flags = Mapping[str, Any]


@dataclass(frozen=True)
class Variant:
    """A model under a name of its own. What it states beats what the sweep gives to all."""

    name: str
    model: str
    settings: Flags = field(default_factory=dict)
    config: Path | None = None
    betas: Sequence[float] = ()
    seeds: int | None = None


@dataclass(frozen=True)
class Grid:
    models: dict[str, str]  # by variant
    settings: dict[str, Settings]
    trials: list[Trial]


def plan_grid(
    models: Sequence[str | Variant],
    sizes: Sizes,
    betas: Sequence[float] = (),
    seeds: int = 3,
    configs: Sequence[Path] = (),
    flags: Flags | None = None,
) -> Grid:
    """A config that names a model is for that model. Anything else goes to all that use it."""
    own, shared = _sort_configs(configs)
    variants = _variants(models or list(own) or ["joiner"], own)
    flags = flags or {}
    given = {name: value for name, value in shared.items() if name not in flags} | dict(flags)
    settings = _settings(variants, given)
    trials = _trials(variants, settings, sizes, betas, seeds)
    return Grid({variant.name: variant.model for variant in variants}, settings, trials)


def _sort_configs(configs: Sequence[Path]) -> tuple[dict[str, Path], dict[str, Any]]:
    own: dict[str, Path] = {}
    shared: dict[str, Any] = {}
    for path in configs:
        stated = read_config(path)
        if "model" not in stated:
            shared.update(flatten(stated))
        elif (other := own.setdefault(str(stated["model"]), path)) != path:
            raise UsageError(f"{other} and {path} both hold settings for {stated['model']}.")
    return own, shared


def _variants(models: Sequence[str | Variant], configs: Mapping[str, Path]) -> list[Variant]:
    named: dict[str, Variant] = {}
    for model in models:
        variant = Variant(model, model) if isinstance(model, str) else model
        if isinstance(model, Variant) and not NAME.fullmatch(variant.name):
            raise UsageError(f"{variant.name!r} cannot name a run. Use letters, digits, - and _.")
        variant = replace(variant, config=variant.config or configs.get(variant.model))
        if named.setdefault(variant.name, variant) != variant:
            raise UsageError(f"Two variants are named {variant.name}. Rename one.")
    for model, path in configs.items():
        if all(variant.model != model for variant in named.values()):
            raise UsageError(f"{path} holds settings for {model}, which is not swept.")
    return list(named.values())


def _settings(variants: Sequence[Variant], given: Flags) -> dict[str, Settings]:
    used = {v.name: _used_by(v.model, v.config, {**given, **v.settings}) for v in variants}
    for name, value in given.items():
        if not any(name in chosen for chosen in used.values()):
            source = choice_of(name, value).source
            raise UsageError(f"{source} does not apply to {' or '.join(used)}. Leave it out.")
    # A variant's own settings are not sifted, so that one without effect is an error.
    return {
        v.name: configure(v.model, v.config, {**used[v.name], **v.settings})[1] for v in variants
    }


def _trials(
    variants: Sequence[Variant],
    settings: Mapping[str, Settings],
    sizes: Sizes,
    betas: Sequence[float],
    seeds: int,
) -> list[Trial]:
    both_sides = sizes.tokens and sizes.triples["train"]

    def check(values: Sequence[float], names: Sequence[str]) -> None:
        for beta in values:
            configure("joiner", None, {"beta": beta})  # checks the range
        if values and not (both_sides and any(_has_beta(settings[name]) for name in names)):
            cause = f"to {' or '.join(names)}" if both_sides else "without both text and triples"
            raise UsageError(f"--beta does not apply {cause}. Leave it out.")

    check(betas, list(settings))
    axes: dict[str, tuple[Sequence[float | None], int]] = {}
    for variant in variants:
        check(variant.betas, [variant.name])
        own = settings[variant.name]
        values: Sequence[float | None] = [None]
        if both_sides and own.coupling and _has_beta(own):
            # Adding 0.0 gives 1, 1.0, 0 and -0.0 one spelling each in a run's name.
            values = sorted({beta + 0.0 for beta in variant.betas or betas or [own.coupling.beta]})
        axes[variant.name] = values, seeds if variant.seeds is None else variant.seeds
    runs = [len(values) * count for values, count in axes.values()]
    if min(runs) < 1 or sum(runs) > MOST_RUNS:
        raise UsageError(f"A sweep holds 1 to {MOST_RUNS:,} runs. Change --seeds or --beta.")
    return [
        Trial(name, beta, settings[name].seed + number)
        for name, (values, count) in axes.items()
        for beta in values
        for number in range(count)
    ]


def _has_beta(settings: Settings) -> bool:
    return settings.coupling is not None and settings.coupling.kind != "samples"


def _keys(name: str) -> set[str]:
    return set(SHORT_NAMES.get(name, [name]))


def _used_by(model: str, config: Path | None, flags: Flags) -> dict[str, Any]:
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
