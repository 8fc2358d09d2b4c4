"""Score 16 queries against many rows as a matrix product in registers, and backpropagate.

Each query has one SIMD lane, so a score needs no horizontal sum, and a loss is computed for 16
queries at once. `quantise` rounds most coefficients to 0, and the backward pass skips those.
"""

from typing import Any

from numba.cpython.unsafe.numbers import trailing_zeros

from joiner_kernels.compiling import in_kernels, inlined
from joiner_kernels.formulas import Lanes, Row, by_type
from joiner_kernels.graph.metrics import finish, gradients, terms
from joiner_kernels.row import (
    column_of,
    floor,
    load,
    nonzero,
    repeated,
    store,
    transpose_block,
    zero,
)
from joiner_kernels.tables import LANES, Floats, Ids, Table

# Rows are padded to a multiple of this, which is a multiple of `GROUP` on any machine.
ALL_GROUPS = 8
# A quantisation step this small has no practical effect.
FINEST_STEP = 1e-4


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
    sums = repeated(zero(columns))
    for d in range(dim):
        sums += terms(metric, repeated(load(columns, LANES * d)), column_of(points, rows, first, d))
    store(scores, LANES * first, finish(metric, sums))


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
