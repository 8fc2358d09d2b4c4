"""Find the entities that the vectors score highest for some queries, and keep no other score."""

from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy.typing import NDArray

from joiner_kernels.compiling import allocating_entry, kernel
from joiner_kernels.formulas import HALF, NEVER, Real
from joiner_kernels.products import score_group
from joiner_kernels.row import GROUP, above, load, nonzero, preview, store, total, zero
from joiner_kernels.tables import LANES, Floats, Ids, Sparse

MOST_QUERIES = 64  # Each has one bit of an entity's mark.
BISECTIONS = 64  # Scores that these cannot tell apart count as tied.


@allocating_entry
def search(
    metric: Any, queries: Floats, points: Floats, biases: Floats, scanned: Ids, wanted: int,
    excluded: Sparse, marks: NDArray[np.int64], best: Ids, best_scores: Floats,
) -> None:  # fmt: skip
    """Collect each query's `wanted` best among the `scanned` entities, and others, in no order.

    `queries` has a row for each 16 queries: dimensions × lanes. `biases` are those of the scanned.
    The rows of `best` are whole blocks, and longer than `wanted`. `best_scores` must come as
    `NEVER`, which stays where a row has no entity, and `marks` as 0.
    """
    for query in range(len(best)):
        for entity in excluded.columns[excluded.starts[query] : excluded.starts[query + 1]]:
            marks[entity] |= 1 << query
    rows, scores = np.zeros(GROUP, np.int32), np.zeros(GROUP * LANES, np.float32)
    counts = np.zeros(MOST_QUERIES, np.int32)
    floors = np.zeros(MOST_QUERIES, np.float32)  # the score that an entity must beat
    for query in range(MOST_QUERIES):
        floors[query] = NEVER if query < len(best) else np.inf
    for first in range(0, len(scanned), GROUP):
        for j in range(GROUP):
            rows[j] = scanned[min(first + j, len(scanned) - 1)]
            upcoming = points[scanned[min(first + j + 2 * GROUP, len(scanned) - 1)]]
            for k in range(0, len(upcoming) + LANES - 1, LANES):
                preview(upcoming, k)
        for tile in range(len(queries)):
            score_group(metric, queries[tile], points.shape[1], points, rows, 0, scores)
            for j in range(min(GROUP, len(scanned) - first)):
                biased = load(scores, LANES * j) + biases[first + j]
                store(scores, LANES * j, biased)
                lanes = nonzero(above(biased, load(floors, LANES * tile)))
                lanes &= ~(marks[rows[j]] >> LANES * tile)
                while lanes:
                    lane = trailing_zeros(lanes)
                    lanes, query = lanes & (lanes - 1), LANES * tile + lane
                    best[query, counts[query]] = rows[j]
                    best_scores[query, counts[query]] = scores[LANES * j + lane]
                    counts[query] += 1
                    if counts[query] == best.shape[1]:
                        floors[query] = _keep_best(best[query], best_scores[query], wanted)
                        counts[query] = wanted
    for entity in excluded.columns:
        marks[entity] = 0


@kernel
def _keep_best(entities: Ids, scores: Floats, wanted: int) -> Real:
    """Move the `wanted` best to the front, clear the rest, and return the next score to beat.

    That score is found by bisection, whose counting has no branch to mispredict, unlike a heap.
    """
    low, high = scores[0], scores[0]
    for score in scores:
        low, high = min(low, score), max(high, score)
    # More than `wanted` scores reach `low`, and at most `wanted` are `higher` than `high`.
    higher = 0
    for _ in range(BISECTIONS):
        middle, flags = HALF * low + HALF * high, zero(scores)
        for first in range(0, len(scores), LANES):
            flags += above(load(scores, first), middle)
        if total(flags) > wanted:
            low = middle
        else:
            high, higher = middle, int(total(flags))
        if higher == wanted:
            break
    kept, ties = 0, wanted - higher
    for place in range(len(scores)):
        score = scores[place]
        is_tie = (ties > 0) & (low <= score) & (score <= high)
        entities[kept], scores[kept] = entities[place], score
        kept, ties = kept + ((score > high) | is_tie), ties - is_tie
    scores[wanted:] = NEVER
    return high
