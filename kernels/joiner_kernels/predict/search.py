"""Find the entities that the vectors score highest for some queries, and keep no other score."""

from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy.typing import NDArray

from joiner_kernels.compiling import inlined, serial_entry
from joiner_kernels.products import score_group
from joiner_kernels.row import GROUP, above, load, nonzero, preview, store
from joiner_kernels.tables import LANES, Floats, Ids, Sparse

MOST_QUERIES = 64  # Each has one bit of an entity's mark.


@serial_entry
def search(
    metric: Any, queries: Floats, points: Floats, biases: Floats, scanned: Ids,
    excluded: Sparse, marks: NDArray[np.int64], best: Ids, best_scores: Floats,
) -> None:  # fmt: skip
    """Fill each query's row of `best` with its best entities among the `scanned`, in no order.

    `queries` has a row for each 16 queries: dimensions × lanes. `best_scores` must come as -inf,
    and `marks` as 0.
    """
    for query in range(len(best)):
        for entity in excluded.columns[excluded.starts[query] : excluded.starts[query + 1]]:
            marks[entity] |= 1 << query
    rows, scores = np.zeros(GROUP, np.int32), np.zeros(GROUP * LANES, np.float32)
    floors = np.zeros(MOST_QUERIES, np.float32)  # the score that an entity must beat
    for query in range(MOST_QUERIES):
        floors[query] = -np.inf if query < len(best) else np.inf
    for first in range(0, len(scanned), GROUP):
        for j in range(GROUP):
            rows[j] = scanned[min(first + j, len(scanned) - 1)]
            upcoming = points[scanned[min(first + j + 2 * GROUP, len(scanned) - 1)]]
            for k in range(0, len(upcoming) + LANES - 1, LANES):
                preview(upcoming, k)
        for tile in range(len(queries)):
            score_group(metric, queries[tile], points.shape[1], points, rows, 0, scores)
            for j in range(min(GROUP, len(scanned) - first)):
                biased = load(scores, LANES * j) + biases[rows[j]]
                lanes = nonzero(above(biased, load(floors, LANES * tile)))
                if lanes:
                    store(scores, LANES * j, biased)
                    lanes &= ~(marks[rows[j]] >> LANES * tile)
                while lanes:
                    lane = trailing_zeros(lanes)
                    lanes, query = lanes & (lanes - 1), LANES * tile + lane
                    _replace_least(
                        best[query], best_scores[query], rows[j], scores[LANES * j + lane]
                    )
                    floors[query] = best_scores[query, 0]
    for entity in excluded.columns:
        marks[entity] = 0


@inlined
def _replace_least(entities: Ids, heap: Floats, entity: int, score: float) -> None:
    """Put a score in the place of a binary min-heap's root, and sift it down."""
    place = 0
    while 2 * place + 1 < len(heap):
        child = 2 * place + 1
        child += heap[min(child + 1, len(heap) - 1)] < heap[child]
        if heap[child] >= score:
            break
        heap[place], entities[place], place = heap[child], entities[child], child
    heap[place], entities[place] = score, entity
