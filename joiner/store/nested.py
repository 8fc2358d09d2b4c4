"""Named tuples of arrays, within one another, as flat names and back."""

from collections.abc import Callable
from typing import Any, TypeVar, get_type_hints

from numpy.typing import NDArray

Nested = TypeVar("Nested")


def arrays_of(nested: Any, prefix: str = "") -> dict[str, NDArray[Any]]:
    if not isinstance(nested, tuple):
        return {prefix[:-1]: nested}
    parts = (arrays_of(part, f"{prefix}{name}.") for name, part in nested._asdict().items())  # type: ignore[attr-defined]
    return {name: array for part in parts for name, array in part.items()}


def restored(kind: type[Nested], load: Callable[[str], Any], prefix: str = "") -> Nested:
    parts = (
        restored(part, load, f"{prefix}{name}.")
        if hasattr(part, "_fields")
        else load(prefix + name)
        for name, part in get_type_hints(kind).items()
    )
    return kind(*parts)
