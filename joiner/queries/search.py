"""The best candidates for many queries, from matrix products that are never held whole."""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray

from joiner.base.arrays import Vectors

Rows = NDArray[np.intp]
Mask = NDArray[np.bool_]

_QUERY_BLOCK, _CANDIDATE_BLOCK = 512, 4096


def query_blocks(count: int) -> Iterator[slice]:
    return (slice(start, start + _QUERY_BLOCK) for start in range(0, count, _QUERY_BLOCK))


def candidate_blocks(count: int) -> Iterator[slice]:
    """Blocks start small, so that each meets leaders that few of its candidates can beat."""
    start = 0
    while start < count:
        stop = min(start + min(max(start, 64), _CANDIDATE_BLOCK), count)
        yield slice(start, stop)
        start = stop


class Leaders:
    """Each query's best candidates so far. Of two that tie, the one offered first leads."""

    def __init__(self, queries: int, top: int, hides: Callable[[Rows, Rows], Mask]) -> None:
        self._scores = np.full((queries, top), -np.inf, np.float32)
        self._candidates = np.full((queries, top), -1, np.intp)
        self._hides = hides  # is given pairs of a query and a candidate

    def offer(self, first_query: int, first_candidate: int, scores: Vectors) -> None:
        floors = self._scores[first_query : first_query + len(scores), -1]
        hopeful = np.flatnonzero(scores.max(axis=1) > floors)
        beating = np.flatnonzero(scores[hopeful] > floors[hopeful, None])
        places, columns = np.divmod(beating, scores.shape[1])
        new = scores[hopeful[places], columns]
        queries, candidates = hopeful[places] + first_query, columns + first_candidate
        shown = ~self._hides(queries, candidates)
        queries, candidates, new = queries[shown], candidates[shown], new[shown]
        if len(queries):
            self._merge(queries, candidates, new)

    def of(self, query: int) -> list[tuple[int, float]]:
        found = self._candidates[query] >= 0
        candidates, scores = self._candidates[query, found], self._scores[query, found]
        return list(zip(candidates.tolist(), scores.tolist(), strict=True))

    def _merge(self, queries: Rows, candidates: Rows, scores: Vectors) -> None:
        changed, top = np.unique(queries), self._scores.shape[1]
        queries = np.append(np.repeat(changed, top), queries)
        candidates = np.append(self._candidates[changed], candidates)
        scores = np.append(self._scores[changed], scores)
        order = np.lexsort((-scores, queries))
        kept = order[queries[order].searchsorted(changed)[:, None] + np.arange(top)]
        self._scores[changed], self._candidates[changed] = scores[kept], candidates[kept]
