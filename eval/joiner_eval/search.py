"""The best candidates for many queries, from scores that arrive a block at a time."""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray

from joiner_eval.distances import cosines
from joiner_kernels.tables import Floats

Rows = NDArray[np.intp]
Mask = NDArray[np.bool_]
Hides = Callable[[Rows, Rows], Mask]  # is given pairs of a query and a candidate

_QUERY_BLOCK, _CANDIDATE_BLOCK = 512, 4096  # a block of their scores stays in the cache


def query_blocks(count: int) -> Iterator[slice]:
    return (slice(start, start + _QUERY_BLOCK) for start in range(0, count, _QUERY_BLOCK))


def candidate_blocks(count: int) -> Iterator[slice]:
    return (slice(start, start + _CANDIDATE_BLOCK) for start in range(0, count, _CANDIDATE_BLOCK))


def count_competitors(scores: Floats, true: Floats) -> NDArray[np.float64]:
    """Count the scores in each row that beat its true one. A tie counts half: the middle rank."""
    above, level = scores > true[:, None], scores >= true[:, None]
    counts = [np.bitwise_count(np.packbits(flags, 1)).sum(1) for flags in (above, level)]
    return np.asarray((counts[0] + counts[1]) / 2)


class TopK:
    """Each query's best candidates so far. Of two that tie, the one offered first leads.

    `hides` is asked only about candidates that score well enough to matter, so it may be slow.
    """

    def __init__(self, queries: int, top: int, hides: Hides | None = None) -> None:
        self._scores = np.full((queries, top), -np.inf, np.float32)
        self.candidates = np.full((queries, top), -1, np.intp)
        self._hides = hides

    def offer(self, first_query: int, first_candidate: int, scores: Floats) -> None:
        """Take a block of scores, with a row for each query. A score of -inf is never kept."""
        floors = self._scores[first_query : first_query + len(scores), -1]
        pending = np.flatnonzero(scores.max(axis=1) > floors)
        ceilings, wanted = np.full(len(pending), np.inf, np.float32), self._scores.shape[1] + 4
        # Each round looks further down, for the queries whose best candidates were hidden.
        while len(pending):
            some = scores if len(pending) == len(scores) else scores[pending]
            bounds = np.nextafter(floors[pending], np.float32(np.inf))
            if (floors[pending] == -np.inf).any():
                bounds = np.maximum(bounds, _lower_bounds(some, wanted))
            places, columns = np.divmod(np.flatnonzero(some >= bounds[:, None]), some.shape[1])
            new = some[places, columns]
            fresh = new < ceilings[places]
            queries, candidates = pending[places] + first_query, columns + first_candidate
            if self._hides:
                fresh[fresh] = ~self._hides(queries[fresh], candidates[fresh])
            self._merge(queries[fresh], candidates[fresh], new[fresh])
            unfinished = np.nextafter(floors[pending], np.float32(np.inf)) < bounds
            pending, ceilings, wanted = pending[unfinished], bounds[unfinished], 4 * wanted

    def of(self, query: int) -> list[tuple[int, float]]:
        found = self.candidates[query] >= 0
        candidates, scores = self.candidates[query, found], self._scores[query, found]
        return list(zip(candidates.tolist(), scores.tolist(), strict=True))

    def found(self) -> tuple[Rows, Rows, NDArray[np.floating]]:
        """Return the query, the candidate and the score of each result, by query and best first."""
        found = self.candidates >= 0
        return np.nonzero(found)[0], self.candidates[found], self._scores[found]

    def _merge(self, queries: Rows, candidates: Rows, scores: Floats) -> None:
        changed, top = np.unique(queries), self._scores.shape[1]
        queries = np.append(np.repeat(changed, top), queries)
        candidates = np.append(self.candidates[changed], candidates)
        scores = np.append(self._scores[changed], scores)
        order = np.lexsort((-scores, queries))
        kept = order[queries[order].searchsorted(changed)[:, None] + np.arange(top)]
        self._scores[changed], self.candidates[changed] = scores[kept], candidates[kept]


def _lower_bounds(scores: Floats, count: int) -> Floats:
    """Return a value for each row that `count` of its scores reach, and usually few more do.

    Each score belongs to one of a few interleaved groups. Only the groups' maxima are partitioned.
    """
    if count >= scores.shape[1]:
        return np.full(len(scores), -np.inf, np.float32)
    groups = min(max(4 * count, 256), scores.shape[1])
    whole = scores[:, : scores.shape[1] // groups * groups]
    maxima = whole.reshape(len(scores), -1, groups).max(axis=1)
    return np.asarray(np.partition(maxima, -count)[:, -count])


def nearest(queries: Floats, candidates: Floats, top: int, hides: Hides) -> TopK:
    """Return the best candidates by cosine. Queries must have length 1."""
    best = TopK(len(queries), min(top, len(candidates)), hides)
    for block in candidate_blocks(len(candidates)):
        for rows in query_blocks(len(queries)):
            best.offer(rows.start, block.start, cosines(queries[rows], candidates[block]))
    return best
