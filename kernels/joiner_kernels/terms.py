"""A vector for each term, such that an entity is near the weighted sum of its terms' vectors."""

from typing import Any

import numpy as np

from joiner_kernels.compiling import inlined, serial_entry
from joiner_kernels.formulas import ONE, Row
from joiner_kernels.row import load, prefetch, store, zero
from joiner_kernels.tables import Floats, Sparse, Table

AHEAD = 12  # terms


@serial_entry
def fit_terms(
    bags: Sparse, ridges: Floats, targets: Table, duals: Table, terms: Table, part: int, parts: int
) -> None:
    """Take one pass of dual coordinate descent on a ridge regression. Bags have length 1.

    An entity whose ridge is infinite is no example. `terms` stays the bags' sum of the `duals`.
    Each dimension is a regression of its own, so threads can take different parts of the vectors:
    a vector is `parts` rows of these tables.
    """
    for i in range(len(ridges)):
        if ridges[i] < np.inf:
            row = i * parts + part
            dual, fitted = load(duals, row), _sum(bags, i, terms, part, parts)
            step = (load(targets, row) - fitted - ridges[i] * dual) * (ONE / (ONE + ridges[i]))
            store(duals, row, dual + step)
            for place in range(bags.starts[i], bags.starts[i + 1]):
                term = bags.columns[place] * parts + part
                store(terms, term, load(terms, term) + bags.values[place] * step)


@serial_entry
def add_terms(bags: Sparse, terms: Table, sums: Table) -> None:
    for i in range(len(sums)):
        store(sums, i, load(sums, i) + _sum(bags, i, terms, 0, 1))


@inlined
def _sum(bags: Sparse, i: Any, terms: Table, part: int, parts: int) -> Row:
    summed = zero(terms)
    for place in range(bags.starts[i], bags.starts[i + 1]):
        prefetch(terms, bags.columns[min(place + AHEAD, len(bags.columns) - 1)] * parts + part)
        summed += bags.values[place] * load(terms, bags.columns[place] * parts + part)
    return summed
