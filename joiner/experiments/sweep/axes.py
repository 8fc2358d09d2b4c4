"""The settings that a sweep varies. An arm is a model at one value of each."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

from joiner.config.configure import all_ignored, flat_settings
from joiner.config.settings import Settings

Values = dict[str, Any]  # by key, such as `graph.rate`


def values_on(axes: Iterable[str], settings: Settings) -> Values:
    """Leave out the axes that have no effect on these settings."""
    every = flat_settings(settings)
    return {key: every[key] for key in axes if not all_ignored([key], settings)}


def varying(axes: Sequence[str], arms: Collection[Settings]) -> list[str]:
    values = [values_on(axes, arm) for arm in arms]
    return [key for key in axes if len({own.get(key) for own in values}) > 1]


def arm_name(model: str, values: Values) -> str:
    """No model's name holds a plus sign."""
    return "+".join([model, *assignments(values)])


def model_of(arm: str) -> str:
    return arm.partition("+")[0]


def assignments(values: Values) -> list[str]:
    return [f"{key}={value_text(value)}" for key, value in values.items()]


def value_text(value: Any) -> str:
    """Spell it as `--set` takes it."""
    return str(value).lower().removesuffix(".0")


def rising(values: Values) -> list[tuple[str, bool, Any]]:
    """Return a key to sort arms by. Numbers come before words such as `auto`."""
    return [(key, isinstance(value, str), value) for key, value in values.items()]
