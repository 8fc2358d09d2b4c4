"""Names for the array types that pass between modules."""

from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Ids = NDArray[np.int32]
Counts = NDArray[np.int64]
Offsets = NDArray[np.int64]  # positions in another array, such as where each CSR row starts
Rows = NDArray[np.int64]  # row numbers
Vectors = NDArray[np.float32]
Mask = NDArray[np.bool_]
Integers = NDArray[np.integer]
Numbers = NDArray[np.floating]
Reals = NDArray[np.float64]
Keys = NDArray[np.int64]  # hashes, or several ids packed into one number

# About this many keys fit in a core's cache.
CACHED_KEYS = 50_000

Parts = TypeVar("Parts")
Columns = TypeVar("Columns", bound=tuple[Any, ...])  # a named tuple of parallel arrays


def taken(columns: Columns, rows: Any) -> Columns:
    """Select the same rows from each of the parallel arrays."""
    return type(columns)(*(column[rows] for column in columns))


def stacked(parts: Sequence[Columns]) -> Columns:
    """Concatenate each of the parallel arrays."""
    return type(parts[0])(*map(np.concatenate, zip(*parts, strict=True)))


def frozen(parts: Parts) -> Parts:
    """Make arrays read-only, as those of a stored run are, so that a kernel compiles once."""
    if isinstance(parts, np.ndarray):
        view = np.ascontiguousarray(parts).view()
        view.flags.writeable = False
        return view  # type: ignore[return-value]
    return type(parts)(*map(frozen, parts)) if isinstance(parts, tuple) else parts


def spans(starts: NDArray[np.integer], lengths: NDArray[np.integer]) -> Offsets:
    """Return `range(start, start + length)` for each pair, end to end."""
    before = np.cumsum(lengths) - lengths
    places: Offsets = np.arange(lengths.sum(), dtype=np.int64) + np.repeat(starts - before, lengths)
    return places


def find(keys: Integers, wanted: Integers) -> Rows:
    """Return the index of each wanted key in the sorted `keys`, or -1."""
    if min(len(keys), np.size(wanted)) > CACHED_KEYS:
        # Searches in sorted order follow nearly the same path, which then stays in the cache.
        order, places = np.argsort(wanted, axis=None), np.empty(wanted.shape, np.int64)
        places.ravel()[order] = np.searchsorted(keys, wanted.ravel()[order])
    else:
        places = np.searchsorted(keys, wanted)
    return (
        np.where(keys.take(places, mode="clip") == wanted, places, -1) if len(keys) else places - 1
    )


def pair_keys(firsts: NDArray[np.integer], seconds: NDArray[np.integer]) -> NDArray[np.int64]:
    """Pack each pair of ids into one number. The numbers sort as the pairs do."""
    keys: NDArray[np.int64] = firsts.astype(np.int64) << 32 | seconds
    return keys


def firsts_of(ordered: Keys) -> Offsets:
    """Return where each run of equal values starts."""
    return np.flatnonzero(np.append(True, ordered[1:] != ordered[:-1])[: len(ordered)])


def distinct(keys: Keys) -> Keys:
    """Like `np.unique`, whose hash table is several times as slow as this sort."""
    ordered = np.sort(keys)
    return ordered[firsts_of(ordered)]


def are_highest(values: Numbers, count: int) -> Mask:
    """Mark the `count` highest values without sorting. Of equal values, the earlier ones win."""
    if len(values) <= count:
        return np.ones(len(values), bool)
    least = np.partition(values, -count)[-count]
    marks: Mask = values > least
    marks[np.flatnonzero(values == least)[: count - np.count_nonzero(marks)]] = True
    return marks


def scrambled(keys: Keys) -> NDArray[np.uint64]:
    """Hash keys so that all their bits look random. Stored extractors depend on this hash."""
    mixed = keys.view(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    return np.asarray((mixed ^ (mixed >> 32)) * np.uint64(0xBF58476D1CE4E5B9))
