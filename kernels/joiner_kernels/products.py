"""Score 16 queries against many rows as a matrix product in registers, and backpropagate.

Each query has one SIMD lane, so a score needs no horizontal sum, and a loss is computed for 16
queries at once. `quantise` rounds most coefficients to 0, and the backward pass skips those.
"""

from typing import Any

from numba.cpython.unsafe.numbers import trailing_zeros

from joiner_kernels.compiling import in_kernels, inlined
from joiner_kernels.formulas import Lanes, Row, by_type, version_of
from joiner_kernels.graph.metrics import L1, finish, gradients, terms
from joiner_kernels.row import (
    GROUP,
    broadcasts,
    floor,
    keep_rolled,
    load,
    nonzero,
    store,
    total,
    transpose_block,
    zero,
)
from joiner_kernels.tables import LANES, Floats, Ids, Table

# Rows are padded to a multiple of this, which is a multiple of `GROUP` on any machine.
ALL_GROUPS = 8
# A quantisation step this small has no practical effect.
FINEST_STEP = 1e-4
# A group takes each step a quarter at a time. All at once, it would run out of registers.
QUARTER = GROUP // 4
repeated, column_of = broadcasts(QUARTER)


@inlined
def transpose(queries: Table, first: int, columns: Floats) -> None:
    """Lay 16 queries out so that `load(columns, LANES * d)` has dimension d of each."""
    for block in range(len(columns) // (LANES * LANES)):
        transpose_block(queries, first, block, columns)


@inlined
def score_group(
    metric: Any,
    columns: Floats,
    dim: int,
    points: Table,
    rows: Ids | None,
    first: int,
    scores: Floats,
) -> None:
    """Score the points of `rows[first:first + GROUP]`. Row j's go to `scores[LANES * j:]`."""
    a = b = c = d = repeated(zero(columns))
    for k in range(dim):
        queries = repeated(load(columns, LANES * k))
        a += terms(metric, queries, column_of(points, rows, first, k))
        b += terms(metric, queries, column_of(points, rows, first + QUARTER, k))
        c += terms(metric, queries, column_of(points, rows, first + 2 * QUARTER, k))
        d += terms(metric, queries, column_of(points, rows, first + 3 * QUARTER, k))
        keep_rolled()
    store(scores, LANES * first, finish(metric, a))
    store(scores, LANES * (first + QUARTER), finish(metric, b))
    store(scores, LANES * (first + 2 * QUARTER), finish(metric, c))
    store(scores, LANES * (first + 3 * QUARTER), finish(metric, d))


@in_kernels
@by_type
def lay_out(metric: Any, queries: Table, first: int, packed: Table, columns: Floats) -> None:
    """Prepare 16 queries for `score_tiles`. `packed` is working memory for `bfloat16.py`."""
    transpose(queries, first, columns)


@in_kernels
@by_type
def score_tiles(
    metric: Any, columns: Floats, dim: int, points: Table, rows: Ids, first: int, packed: Table,
    scores: Floats,
) -> None:  # fmt: skip
    """Score a group of points for each tile of 16 queries, which has a row of either matrix."""
    for tile in range(len(columns)):
        score_group(metric, columns[tile], dim, points, rows, first, scores[tile])


@version_of(lay_out, L1)
def _lay_out_for_maxima(
    metric: Any, queries: Table, first: int, packed: Table, columns: Floats
) -> None:
    """The last block of `columns` is spare, and takes each query's Σq."""
    transpose(queries, first, columns)
    sums, last = zero(columns), len(columns) - LANES
    for place in range(0, last, LANES):
        sums += load(columns, place)
    store(columns, last, sums)


@version_of(score_tiles, L1)
def _score_tiles_by_maxima(
    metric: Any, columns: Floats, dim: int, points: Table, rows: Ids, first: int, packed: Table,
    scores: Floats,
) -> None:  # fmt: skip
    for tile in range(len(columns)):
        score_group(metric.maxima, columns[tile], dim, points, rows, first, scores[tile])
    for j in range(first, first + GROUP):
        own = total(load(points, rows[j]))
        for tile in range(len(columns)):
            parts = load(columns[tile], columns.shape[1] - LANES) + own
            store(scores[tile], LANES * j, load(scores[tile], LANES * j) + parts)


@inlined
def quantise(quanta: Lanes, running: Lanes) -> tuple[Lanes, Lanes]:
    """Round coefficients, given in quantisation steps, to whole steps by systematic sampling.

    Return them with the new running sum. If that sum starts at random in [0, 1), each coefficient
    keeps its expected value, and most become 0. A plain threshold would lose a softmax over many
    negatives, whose coefficients are all small.
    """
    return floor(running + quanta) - floor(running), running + quanta


@inlined
def pass_back(
    metric: Any,
    point: Row,
    queries: Table,
    by_queries: Table,
    scores: Floats,
    coefficients: Floats,
    j: int,
) -> Row:
    """Add row j's share to the gradients of 16 queries, and return the gradient of its point."""
    by_point, lanes = zero(queries), nonzero(load(coefficients, LANES * j))
    while lanes:
        i = trailing_zeros(lanes)
        lanes &= lanes - 1
        by_query, more = gradients(
            metric, load(queries, i), point, scores[LANES * j + i], coefficients[LANES * j + i]
        )
        store(by_queries, i, load(by_queries, i) + by_query)
        by_point += more
    return by_point
