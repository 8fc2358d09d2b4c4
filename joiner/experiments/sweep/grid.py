"""Which runs a sweep holds, and which settings go to which model."""

import math
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path
from typing import Any

from joiner.base.errors import UsageError
from joiner.config.configure import (
    SHORT_NAMES,
    all_ignored,
    choice_of,
    configure,
    flatten,
    read_config,
)
from joiner.config.settings import Settings
from joiner.experiments.sweep.axes import arm_name, model_of, values_on, varying
from joiner.experiments.sweep.results import Trial
from joiner.store.dataset import Sizes

MOST_RUNS = 10_000
# A variant's name starts the names of its runs' folders, so it must be safe in a path.
NAME = re.compile(r"\w[\w.-]*")
OBJECTIVES = {"text.model", "graph.model"}
# These keys decide which of the other keys a model ignores.
DECIDING = {*OBJECTIVES, "graph.loss", "coupling.kind"}
TOO_MANY = f"A sweep holds 1 to {MOST_RUNS:,} runs. Change --seeds, or list fewer values."
NOT_AXES = {"seed": "Pass --seeds N for N of them", "threads": "It is no part of a model"}

Flags = Mapping[str, Any]  # a list holds the values to try


@dataclass(frozen=True)
class Variant:
    """A model under a name of its own, whose settings override those of the whole sweep."""

    name: str
    model: str
    settings: Flags = field(default_factory=dict)
    config: Path | None = None
    betas: Sequence[float] = ()
    seeds: int | None = None


@dataclass(frozen=True)
class Grid:
    models: dict[str, str]  # by variant
    settings: dict[str, Settings]  # by arm
    trials: list[Trial]
    axes: list[str]


def plan_grid(
    models: Sequence[str | Variant],
    sizes: Sizes,
    betas: Sequence[float] = (),
    seeds: int = 3,
    configs: Sequence[Path] = (),
    flags: Flags | None = None,
) -> Grid:
    """List the runs of a sweep.

    A config that names a model applies to that model. Any other setting applies to every model that
    uses it.
    """
    own, shared = _sort_configs(configs)
    variants = _variants(models or list(own) or ["joiner"], own)
    flags = flags or {}
    given = {name: value for name, value in shared.items() if name not in flags} | dict(flags)
    for name in "beta", "coupling.beta":
        if _is_list(given.get(name)):
            listed = (
                configure("joiner", None, each)[1]
                for each in _combinations({name: given.pop(name)})
            )
            betas = [*betas, *(each.coupling.beta for each in listed if each.coupling)]
    axes = _axes([given, *(variant.settings for variant in variants)], sizes)
    settings = _settings(variants, given, axes)
    trials = _trials(variants, settings, sizes, betas, seeds)
    return Grid({variant.name: variant.model for variant in variants}, settings, trials, axes)


def _is_list(value: Any) -> bool:
    return isinstance(value, Collection) and not isinstance(value, str | Mapping)


def _combinations(flags: Flags) -> list[dict[str, Any]]:
    """Return each combination of the listed values."""
    lists = {name: value if _is_list(value) else [value] for name, value in flags.items()}
    if empty := [name for name, values in lists.items() if not len(values)]:
        raise UsageError(f"{choice_of(empty[0], None).source} lists no values.")
    if math.prod(map(len, lists.values())) > MOST_RUNS:
        raise UsageError(TOO_MANY)
    return [dict(zip(lists, combination, strict=True)) for combination in product(*lists.values())]


def _axes(sources: Sequence[Flags], sizes: Sizes) -> list[str]:
    has = {"text": bool(sizes.tokens), "graph": bool(sizes.triples["train"])}
    has |= {"coupling": all(has.values()), "rerank": has["graph"], "rerank_text": has["graph"]}
    axes: list[str] = []
    for name in (name for flags in sources for name in flags if _is_list(flags[name])):
        source, keys, _ = choice_of(name, None)
        if name in NOT_AXES:
            raise UsageError(f"{source} takes one value. {NOT_AXES[name]}.")
        if not (keys := [key for key in keys if has.get(key.partition(".")[0], True)]):
            raise UsageError(f"{source} has no effect on this dataset. Leave it out.")
        axes += keys
    return list(dict.fromkeys(axes))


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


def _settings(variants: Sequence[Variant], given: Flags, axes: list[str]) -> dict[str, Settings]:
    settings: dict[str, Settings] = {}
    unused = dict(given)
    for variant in variants:
        arms, own = [], variant.settings
        for combination in _combinations({**given, **own}):
            used = _used_by(variant.model, variant.config, combination)
            unused = {name: value for name, value in unused.items() if name not in used}
            # A variant's own settings are all passed on, so that one without effect is an error.
            flags = used | {name: combination[name] for name in own}
            arms.append(configure(variant.model, variant.config, flags)[1])
        named = varying(axes, arms)
        settings |= {arm_name(variant.name, values_on(named, arm)): arm for arm in arms}
    for name, value in unused.items():
        source, models = choice_of(name, value).source, " or ".join(v.name for v in variants)
        raise UsageError(f"{source} does not apply to {models}. Leave it out.")
    return settings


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
            models = " or ".join(dict.fromkeys(map(model_of, names)))
            cause = f"to {models}" if both_sides else "without both text and triples"
            raise UsageError(f"--beta does not apply {cause}. Leave it out.")

    check(betas, list(settings))
    plans: dict[str, tuple[Sequence[float | None], int]] = {}
    for variant in variants:
        arms = {name: own for name, own in settings.items() if model_of(name) == variant.name}
        check(variant.betas, list(arms))
        for name, own in arms.items():
            values: Sequence[float | None] = [None]
            if both_sides and own.coupling and _has_beta(own):
                # Adding 0.0 gives 1, 1.0, 0 and -0.0 one spelling each in a run's name.
                values = sorted({x + 0.0 for x in variant.betas or betas or [own.coupling.beta]})
            plans[name] = values, seeds if variant.seeds is None else variant.seeds
    runs = [len(values) * count for values, count in plans.values()]
    if min(runs) < 1 or sum(runs) > MOST_RUNS:
        raise UsageError(TOO_MANY)
    return [
        Trial(name, beta, settings[name].seed + number)
        for name, (values, count) in plans.items()
        for beta in values
        for number in range(count)
    ]


def _has_beta(settings: Settings) -> bool:
    return settings.coupling is not None and settings.coupling.kind != "samples"


def _keys(name: str) -> set[str]:
    return set(SHORT_NAMES.get(name, [name]))


def _used_by(model: str, config: Path | None, flags: Flags) -> dict[str, Any]:
    """Return those of the flags that have an effect on a model."""
    # Only the model `joiner` can exchange its parts, so these keys do not apply to the others.
    fixed: set[str] = set() if model == "joiner" else {*OBJECTIVES, "coupling.kind"}

    def used(settings: Settings) -> dict[str, Any]:
        return {
            name: value
            for name, value in flags.items()
            if not all_ignored(_keys(name) - fixed, settings)
        }

    possible = used(configure(model, config)[1])
    deciding = {name: value for name, value in possible.items() if _keys(name) & DECIDING}
    return used(configure(model, config, deciding)[1])
