"""The settings that a sweep varies.

An axis is a setting that was given a list of values. An arm is one model with one value on each
axis. A trial is one run of an arm, with its own β and seed.
"""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

from joiner.config.configure import all_ignored, flat_settings
from joiner.config.settings import Settings

Values = dict[str, Any]  # by key, such as `graph.rate`


def values_on(axes: Iterable[str], settings: Settings) -> Values:
    """Return the settings' value on each axis, but for axes that have no effect on them."""
    every = flat_settings(settings)
    return {key: every[key] for key in axes if not all_ignored([key], settings)}


def varying(axes: Sequence[str], arms: Collection[Settings]) -> list[str]:
    """Return the axes on which the arms differ."""
    values = [values_on(axes, arm) for arm in arms]
    return [key for key in axes if len({own.get(key) for own in values}) > 1]


def arm_name(model: str, values: Values) -> str:
    """Return a name such as `transe+dim=50`. No model's own name has a plus sign."""
    return "+".join([model, *assignments(values)])


def model_of(arm: str) -> str:
    return arm.partition("+")[0]


def assignments(values: Values) -> list[str]:
    return [f"{key}={value_text(value)}" for key, value in values.items()]


def value_text(value: Any) -> str:
    """Write a value as `--set` takes it."""
    return str(value).lower().removesuffix(".0")


def rising(values: Values) -> list[tuple[str, bool, Any]]:
    """Return a key to sort arms by. Numbers come before words such as `auto`."""
    return [(key, isinstance(value, str), value) for key, value in values.items()]
