"""Sparse matrices in CSR form, as the plain arrays that kernels take."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from joiner.base.arrays import Counts, Integers, Numbers, spans
from joiner_kernels.tables import Sparse


def heaviest(rows: Integers, columns: Integers, values: Numbers, most: int) -> tuple[Any, Any, Any]:
    """Keep so many cells of each row, and sort them by row, the heaviest first."""
    order = np.argsort(rows + 1 / (2 + values.astype(np.float64)), kind="stable")
    sizes = np.bincount(rows)
    order = order[spans(np.cumsum(sizes) - sizes, np.minimum(sizes, most))]
    return rows[order], columns[order], values[order]


def sparse(rows: Integers, columns: Integers, values: NDArray[Any], count: int) -> Sparse:
    """The cells must be sorted by row."""
    starts = np.searchsorted(rows, np.arange(count + 1))
    return Sparse(starts, columns.astype(np.int32), values.astype(np.float32))


def rows_of(cells: Sparse) -> Counts:
    return np.repeat(np.arange(len(cells.starts) - 1), np.diff(cells.starts))


def cells_of(starts: Counts, rows: Integers) -> tuple[Counts, Counts]:
    """Return the cells of some rows, and which of those rows each is in."""
    sizes = starts[rows + 1] - starts[rows]
    return spans(starts[rows], sizes), np.repeat(np.arange(len(rows)), sizes)
