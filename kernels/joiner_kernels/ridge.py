"""Ridge regression from sparse features to vectors: one pass of its solver, and its prediction."""

from typing import Any

import numpy as np

from joiner_kernels.compiling import inlined, serial_entry
from joiner_kernels.formulas import ONE, Row
from joiner_kernels.row import load, prefetch, store, zero
from joiner_kernels.tables import Floats, Sparse, Table

# The weights of the feature this many cells ahead are prefetched, to hide the memory's latency.
AHEAD = 12


@serial_entry
def dual_descent(
    features: Sparse,
    penalties: Floats,
    targets: Table,
    duals: Table,
    weights: Table,
    part: int,
    parts: int,
) -> None:
    """Take one pass of dual coordinate descent. Each row of `features` must have length 1.

    An example's penalty is the ridge penalty divided by its weight, so infinity leaves it out.
    `weights` stays equal to `features.T @ duals`. Each dimension is a regression of its own, so
    threads can take different parts of the vectors: a vector is `parts` rows of these tables.
    """
    for i in range(len(penalties)):
        if penalties[i] < np.inf:
            row, penalty = i * parts + part, penalties[i]
            dual, fitted = load(duals, row), _row_product(features, i, weights, part, parts)
            step = (load(targets, row) - fitted - penalty * dual) * (ONE / (ONE + penalty))
            store(duals, row, dual + step)
            for cell in range(features.starts[i], features.starts[i + 1]):
                column = features.columns[cell] * parts + part
                store(weights, column, load(weights, column) + features.values[cell] * step)


@serial_entry
def add_product(features: Sparse, weights: Table, sums: Table) -> None:
    """Add the first rows of `features @ weights` to `sums`."""
    for i in range(len(sums)):
        store(sums, i, load(sums, i) + _row_product(features, i, weights, 0, 1))


@inlined
def _row_product(features: Sparse, i: Any, weights: Table, part: int, parts: int) -> Row:
    summed, columns = zero(weights), features.columns
    for cell in range(features.starts[i], features.starts[i + 1]):
        prefetch(weights, columns[min(cell + AHEAD, len(columns) - 1)] * parts + part)
        summed += features.values[cell] * load(weights, columns[cell] * parts + part)
    return summed
