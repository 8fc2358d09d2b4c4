"""Score 16 queries against many rows as a matrix product in registers, and pass gradients back.

The queries lie across the lanes, so a score needs no horizontal sum, and a loss is computed for
16 queries at once. Few scores matter, so the way back visits only those: see `rounded`.
"""

from typing import Any

from numba.cpython.unsafe.numbers import trailing_zeros

from joiner_kernels.compiling import inlined
from joiner_kernels.formulas import Lanes, Row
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

ALL_GROUPS = 8  # rows; a multiple of `GROUP` on any machine
FINEST = 1e-4  # a grain that changes nothing that matters


@inlined
def transpose(queries: Table, first: int, columns: Floats) -> None:
    """Lay 16 queries out so that `load(columns, LANES * d)` has dimension d of each."""
    for block in range(len(columns) // (LANES * LANES)):
        transpose_block(queries, first, block, columns)


@inlined
def score_group(
    metric: Any, columns: Floats, dim: int, points: Table, rows: Ids, first: int, scores: Floats
) -> None:
    """Score the points of `rows[first:first + GROUP]`. Row j's go to `scores[LANES * j:]`."""
    sums = repeated(zero(columns))
    for d in range(dim):
        sums += terms(metric, repeated(load(columns, LANES * d)), column_of(points, rows, first, d))
    store(scores, LANES * first, finish(metric, sums))


@inlined
def rounded(grains: Lanes, running: Lanes) -> tuple[Lanes, Lanes]:
    """Round a coefficient, counted in grains, so that the running sum loses less than one.

    If that starts at random in [0, 1), each coefficient keeps its expected value, and most become
    0. A plain cut-off would lose a softmax over many negatives, whose coefficients are all small.
    """
    return floor(running + grains) - floor(running), running + grains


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
