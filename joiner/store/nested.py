"""Store nested named tuples of arrays as a flat dictionary, under names such as `edges.starts`."""

from collections.abc import Callable
from typing import Any, TypeVar, get_type_hints

from numpy.typing import NDArray

Nested = TypeVar("Nested")


def arrays_of(nested: Any, prefix: str = "") -> dict[str, NDArray[Any]]:
    """Return each array of a nested named tuple under its dotted name."""
    if not isinstance(nested, tuple):
        return {prefix[:-1]: nested}
    parts = (arrays_of(part, f"{prefix}{name}.") for name, part in nested._asdict().items())  # type: ignore[attr-defined]
    return {name: array for part in parts for name, array in part.items()}


def restored(kind: type[Nested], load: Callable[[str], Any], prefix: str = "") -> Nested:
    """Rebuild a nested named tuple, by calling `load` with the dotted name of each array."""
    parts = (
        restored(part, load, f"{prefix}{name}.")
        if hasattr(part, "_fields")
        else load(prefix + name)
        for name, part in get_type_hints(kind).items()
    )
    return kind(*parts)
