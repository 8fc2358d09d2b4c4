"""Rank true answers among all candidates, as a blocked product that never leaves the cache.

Candidates lie across the lanes, so every score sums its terms in the same order. Equal vectors
therefore tie exactly, and distances suffer no cancellation, as they would through BLAS.
"""

from typing import Any

import numpy as np
from numba import prange

from joiner_kernels.compiling import entry, inlined, kernel, serial_entry
from joiner_kernels.graph.metrics import finish, terms
from joiner_kernels.row import Row, above, load, store, total, zero
from joiner_kernels.tables import Floats, Ids, Offsets, Table

TILE = 64  # candidates in a row
GROUP = 4  # queries that share each load of a tile; their sums fill half of AVX-512's registers
BLOCK = 16  # queries that a worker takes at a time


@entry
def count_rivals(
    metric: Any,
    queries: Floats,
    tiles: Table,
    biases: Table,
    answers: Ids,
    known: Ids,
    known_spans: Offsets,
    scores: Table,
    flat_scores: Floats,
    rivals: Floats,
) -> None:
    """For each query, count the other candidates that beat its answer, a tie as a half.

    `tiles[t, d]` is dimension d of 64 candidates, and `queries` is padded to whole blocks.
    `rivals[i]` gets the count over all candidates, and the part of it that is in `known`.
    `scores` is each worker's scratch, and `flat_scores` the same memory as plain floats.
    """
    workers = len(scores)
    for worker in prange(workers):
        for first in range(np.int64(worker) * BLOCK, len(answers), workers * BLOCK):
            _score_block(metric, queries[first : first + BLOCK], tiles, biases, scores[worker])
            for i in range(first, min(first + BLOCK, len(answers))):
                others = known[known_spans[i, 0] : known_spans[i, 1]]
                row, flat = scores[worker, i - first], flat_scores[worker, i - first]
                rivals[i, 0], rivals[i, 1] = _count(row, flat, answers[i], others)


@serial_entry
def score_blocks(metric: Any, queries: Floats, tiles: Table, biases: Table, scores: Table) -> None:
    for i in range(0, len(queries), BLOCK):
        _score_block(metric, queries[i : i + BLOCK], tiles, biases, scores[i : i + BLOCK])


@kernel
def _score_block(metric: Any, queries: Floats, tiles: Table, biases: Table, scores: Table) -> None:
    for t in range(len(tiles)):
        for i in range(0, BLOCK, GROUP):
            a = b = c = d = zero(biases)
            for k in range(queries.shape[1]):
                candidates = load(tiles[t], k)
                a += terms(metric, queries[i, k], candidates)
                b += terms(metric, queries[i + 1, k], candidates)
                c += terms(metric, queries[i + 2, k], candidates)
                d += terms(metric, queries[i + 3, k], candidates)
            _keep(metric, a, biases, t, scores[i])
            _keep(metric, b, biases, t, scores[i + 1])
            _keep(metric, c, biases, t, scores[i + 2])
            _keep(metric, d, biases, t, scores[i + 3])


@inlined
def _keep(metric: Any, sums: Row, biases: Table, tile: int, scores: Table) -> None:
    store(scores, tile, finish(metric, sums) + load(biases, tile))


@kernel
def _count(scores: Table, flat: Floats, answer: int, known: Ids) -> tuple[float, float]:
    true, lead = flat[answer], zero(scores)
    for t in range(len(scores)):
        lead += above(load(scores, t), true) - above(true, load(scores, t))
    among_known = 0.0
    for other in known:
        if other != answer:
            among_known += (flat[other] > true) + 0.5 * (flat[other] == true)
    return (total(lead) + len(flat) - 1) / 2, among_known
