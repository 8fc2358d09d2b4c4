"""The best candidates for many queries, from matrix products that are never held whole."""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray

from joiner_eval.distances import cosines
from joiner_kernels.tables import Floats, Ids

Rows = NDArray[np.intp]
Mask = NDArray[np.bool_]
Hides = Callable[[Rows, Rows], Mask]  # is given pairs of a query and a candidate

_QUERY_BLOCK, _CANDIDATE_BLOCK = 512, 4096


def query_blocks(count: int) -> Iterator[slice]:
    return (slice(start, start + _QUERY_BLOCK) for start in range(0, count, _QUERY_BLOCK))


def candidate_blocks(count: int) -> Iterator[slice]:
    """Blocks start small, so that each meets scores that few of its candidates can beat."""
    start = 0
    while start < count:
        stop = min(start + min(max(start, 64), _CANDIDATE_BLOCK), count)
        yield slice(start, stop)
        start = stop


def leave_out(scores: Floats, block: slice, candidates: Ids) -> None:
    """Strike one candidate of each query from a block of scores, if it lies in that block."""
    rows = np.flatnonzero((candidates >= block.start) & (candidates < block.stop))
    scores[rows, candidates[rows] - block.start] = -np.inf


def rivals(scores: Floats, true: Floats) -> NDArray[np.float64]:
    """Count the scores in each row that beat its true one. A tie counts half: the middle rank."""
    above, level = scores > true[:, None], scores >= true[:, None]
    counts = [np.bitwise_count(np.packbits(flags, 1)).sum(1) for flags in (above, level)]
    return np.asarray((counts[0] + counts[1]) / 2)


class TopK:
    """Each query's best candidates so far. Of two that tie, the one offered first leads."""

    def __init__(self, queries: int, top: int, hides: Hides) -> None:
        self._scores = np.full((queries, top), -np.inf, np.float32)
        self.candidates = np.full((queries, top), -1, np.intp)
        self._hides = hides

    def offer(self, first_query: int, first_candidate: int, scores: Floats) -> None:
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
        found = self.candidates[query] >= 0
        candidates, scores = self.candidates[query, found], self._scores[query, found]
        return list(zip(candidates.tolist(), scores.tolist(), strict=True))

    def _merge(self, queries: Rows, candidates: Rows, scores: Floats) -> None:
        changed, top = np.unique(queries), self._scores.shape[1]
        queries = np.append(np.repeat(changed, top), queries)
        candidates = np.append(self.candidates[changed], candidates)
        scores = np.append(self._scores[changed], scores)
        order = np.lexsort((-scores, queries))
        kept = order[queries[order].searchsorted(changed)[:, None] + np.arange(top)]
        self._scores[changed], self.candidates[changed] = scores[kept], candidates[kept]


def nearest(queries: Floats, candidates: Floats, top: int, hides: Hides) -> TopK:
    """Return the best candidates by cosine. Queries must have length 1."""
    best = TopK(len(queries), min(top, len(candidates)), hides)
    for block in candidate_blocks(len(candidates)):
        for rows in query_blocks(len(queries)):
            best.offer(rows.start, block.start, cosines(queries[rows], candidates[block]))
    return best
