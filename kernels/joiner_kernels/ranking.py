"""Rank true answers among all candidates, by a matrix product in blocks that fit the cache.

Each candidate has one SIMD lane, so every score sums its terms in the same order. Equal vectors
therefore tie exactly, which BLAS does not promise.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import prange
from numpy.typing import NDArray

from joiner_kernels.compiling import entry, kernel, serial_entry
from joiner_kernels.graph.metrics import finish, terms
from joiner_kernels.row import HAS_AVX512, above, keep_rolled, load, store, total, zero
from joiner_kernels.tables import Floats, Ids, Offsets, Table

TILE = 64 if HAS_AVX512 else 16  # candidates that are scored together
GROUP = 4  # queries that share each load of a tile; their sums fill half of the registers
BLOCK = 256  # the most queries that are scored on a tile while it is in the cache


class Candidates(NamedTuple):
    tiles: Table  # `tiles[t, d]` is dimension d of a tile's candidates
    biases: Table


@entry
def count_competitors(
    metric: Any,
    queries: Floats,
    candidates: Candidates,
    answers: Ids,
    known: Ids,
    known_spans: Offsets,
    scores: Table,
    flat_scores: Floats,
    competitors: NDArray[np.float64],
) -> None:
    """For each query, count the other candidates that score above its answer. A tie counts half.

    The count over all candidates is added to `competitors[i, 0]`, and the count over the query's
    known answers to `competitors[i, 1]`. `known_spans[i]` gives the start and stop of those in
    `known`, where they must be sorted. This function overwrites the starts.

    `queries` is padded to whole groups. `scores` is each worker's scratch memory, and `flat_scores`
    is the same memory as plain floats.
    """
    workers, true = len(scores), np.empty(len(answers), np.float32)
    share = min(max(-(-len(answers) // (workers * GROUP)), 1) * GROUP, BLOCK)
    for worker in prange(workers):
        for first in range(np.int64(worker) * share, len(answers), workers * share):
            last = first + share
            _count_block(
                metric, queries[first:last], candidates, answers[first:last], known,
                known_spans[first:last], scores[worker], flat_scores[worker], true[first:last],
                competitors[first:last],
            )  # fmt: skip


@kernel
def _count_block(
    metric: Any,
    queries: Floats,
    candidates: Candidates,
    answers: Ids,
    known: Ids,
    spans: Offsets,
    scores: Table,
    flat: Floats,
    true: Floats,
    competitors: NDArray[np.float64],
) -> None:
    column: Any = np.int64(0)  # a literal would compile the kernel a second time
    for i in range(len(answers)):
        group = queries[i - i % GROUP :][:GROUP]
        _score_tile(metric, group, candidates, answers[i] // TILE, scores, column)
        true[i] = flat[i % GROUP, answers[i] % TILE]
        competitors[i, 0] -= 0.5  # the answer ties with itself
    for t in range(len(candidates.tiles)):
        _score_tile(metric, queries, candidates, t, scores, column)
        for i in range(len(answers)):
            s = load(scores[i], column)
            competitors[i, 0] += (TILE + total(above(s, true[i]) - above(true[i], s))) / 2
            while spans[i, 0] < spans[i, 1] and known[spans[i, 0]] < (t + 1) * TILE:
                other = known[spans[i, 0]]
                if other != answers[i]:
                    score = flat[i, other % TILE]
                    competitors[i, 1] += (score > true[i]) + 0.5 * (score == true[i])
                spans[i, 0] += 1


@serial_entry
def score_tiles(metric: Any, queries: Floats, candidates: Candidates, scores: Table) -> None:
    for t in range(len(candidates.tiles)):
        _score_tile(metric, queries, candidates, t, scores, t)


@kernel
def _score_tile(
    metric: Any, queries: Floats, candidates: Candidates, t: int, scores: Table, column: int
) -> None:
    tile = candidates.tiles[t]
    for i in range(0, len(queries), GROUP):
        a = b = c = d = zero(tile)
        for k in range(queries.shape[1]):
            values = load(tile, k)
            a += terms(metric, queries[i, k], values)
            b += terms(metric, queries[i + 1, k], values)
            c += terms(metric, queries[i + 2, k], values)
            d += terms(metric, queries[i + 3, k], values)
            keep_rolled()
        bias = load(candidates.biases, t)
        store(scores[i], column, finish(metric, a) + bias)
        store(scores[i + 1], column, finish(metric, b) + bias)
        store(scores[i + 2], column, finish(metric, c) + bias)
        store(scores[i + 3], column, finish(metric, d) + bias)
