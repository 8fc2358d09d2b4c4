"""The best candidates for many queries, from matrix products that are never held whole."""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray

from joiner.arrays import Vectors

Rows = NDArray[np.intp]
Mask = NDArray[np.bool_]

_QUERY_BLOCK, _CANDIDATE_BLOCK = 512, 4096
_WORTH_A_KERNEL = 32  # queries; Numba takes a third of a second to import


def query_blocks(count: int) -> Iterator[slice]:
    return (slice(start, start + _QUERY_BLOCK) for start in range(0, count, _QUERY_BLOCK))


def candidate_blocks(count: int) -> Iterator[slice]:
    """Blocks start small, so that each meets leaders that few of its candidates can beat."""
    start = 0
    while start < count:
        stop = min(start + min(max(start, 64), _CANDIDATE_BLOCK), count)
        yield slice(start, stop)
        start = stop


def squares(vectors: Vectors) -> Vectors:
    lengths: Vectors = np.einsum("ij,ij->i", vectors, vectors)
    return lengths


def similarities(metric: str, queries: Vectors, candidates: Vectors) -> Vectors:
    """Score every candidate for every query. For "cosine", queries must have length 1."""
    if metric == "l1":  # the one that is no matrix product
        return _negative_l1(queries, candidates)
    scores: Vectors = queries @ candidates.T
    if metric == "cosine":
        scores *= 1 / np.maximum(np.sqrt(squares(candidates)), np.float32(1e-30))
    elif metric != "dot":
        scores -= squares(candidates) / 2
        scores -= squares(queries)[:, None] / 2
        if metric == "l2":
            scores *= -2
            np.negative(np.sqrt(np.abs(scores, out=scores), out=scores), out=scores)
    return scores


def _negative_l1(queries: Vectors, candidates: Vectors) -> Vectors:
    if len(queries) >= _WORTH_A_KERNEL:
        from joiner_eval.ranking import score_all

        return score_all("l1", queries, candidates)
    ones = np.ones(queries.shape[1], np.float32)
    return -np.array([np.abs(candidates - query) @ ones for query in queries])


class Leaders:
    """Each query's best candidates so far. Of two that tie, the one offered first leads."""

    def __init__(self, queries: int, top: int, hides: Callable[[Rows, Rows], Mask] | None) -> None:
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
        if self._hides:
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
