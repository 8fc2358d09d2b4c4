"""Count keys in a table of bounded size."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from joiner.base.arrays import Counts

Keys = NDArray[Any]


class BoundedCounter:
    """Exact up to `limit` distinct keys. Past that, it forgets all but the commonest half.

    A count is never too high, and depends only on what was added and in which order.
    """

    def __init__(self, limit: int, dtype: DTypeLike) -> None:
        self._limit = limit
        self._keys: list[Keys] = [np.empty(0, dtype)]  # the table, then what waits to join it
        self._counts: list[Counts] = [np.empty(0, np.int64)]
        self._waiting = 0

    def add(self, keys: Keys, counts: Counts) -> None:
        self._keys.append(keys)
        self._counts.append(counts)
        self._waiting += len(keys)
        if self._waiting > self._limit // 2:
            self.totals()

    def add_each(self, keys: Keys) -> None:
        self.add(*np.unique(keys, return_counts=True))

    def totals(self) -> tuple[Keys, Counts]:
        """Return the keys in order, and their counts."""
        keys, counts = np.concatenate(self._keys), np.concatenate(self._counts)
        if self._waiting:
            order = np.argsort(keys, kind="stable")  # quick on runs that are sorted already
            keys, counts = keys.take(order), counts.take(order)
            lasts = np.flatnonzero(np.append(keys[1:] != keys[:-1], True))
            keys, counts = keys.take(lasts), counts.cumsum(out=counts).take(lasts)
            counts[1:] -= counts[:-1]
        if len(keys) > self._limit:
            kept = np.sort(np.argsort(-counts, kind="stable")[: self._limit // 2])
            keys, counts = keys[kept], counts[kept]
        self._keys, self._counts, self._waiting = [keys], [counts], 0
        return keys, counts
