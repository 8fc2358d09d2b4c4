"""Names for the array types that pass between modules."""

from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Ids = NDArray[np.int32]
Counts = NDArray[np.int64]
Vectors = NDArray[np.float32]
Mask = NDArray[np.bool_]
Integers = NDArray[np.integer]
Numbers = NDArray[np.floating]

Columns = TypeVar("Columns", bound=tuple[Any, ...])  # a named tuple of parallel arrays


def taken(columns: Columns, rows: Any) -> Columns:
    return type(columns)(*(column[rows] for column in columns))


def stacked(parts: Sequence[Columns]) -> Columns:
    return type(parts[0])(*map(np.concatenate, zip(*parts, strict=True)))


def spans(starts: NDArray[np.integer], lengths: NDArray[np.integer]) -> Counts:
    """Return `range(start, start + length)` for each pair, end to end."""
    before = np.cumsum(lengths) - lengths
    places: Counts = np.arange(lengths.sum(), dtype=np.int64) + np.repeat(starts - before, lengths)
    return places
