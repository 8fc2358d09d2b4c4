"""Sparse matrices in CSR form, as the plain arrays that kernels take."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from joiner.base.arrays import Ids, Integers, Numbers, Offsets, Rows, spans
from joiner_kernels.tables import Sparse


def heaviest(rows: Integers, columns: Integers, values: Numbers, most: int) -> tuple[Any, Any, Any]:
    """Keep the `most` largest values of each row. Sort by row, and then by falling value."""
    order = np.argsort(rows + 1 / (2 + values.astype(np.float64)), kind="stable")
    sizes = np.bincount(rows)
    order = order[spans(np.cumsum(sizes) - sizes, np.minimum(sizes, most))]
    return rows[order], columns[order], values[order]


def sparse(rows: Integers, columns: Integers, values: NDArray[Any], count: int) -> Sparse:
    """Build a CSR matrix of `count` rows from cells that are sorted by row."""
    starts = np.searchsorted(rows, np.arange(count + 1))
    return Sparse(starts, columns.astype(np.int32), values.astype(np.float32))


def rows_of(cells: Sparse) -> Rows:
    """Return the row of each stored cell."""
    return np.repeat(np.arange(len(cells.starts) - 1), np.diff(cells.starts))


def cells_of(starts: Offsets, rows: Integers) -> tuple[Offsets, Rows]:
    """Return the indices of the cells of `rows`, and the place in `rows` of each one's row."""
    sizes = starts[rows + 1] - starts[rows]
    return spans(starts[rows], sizes), np.repeat(np.arange(len(rows)), sizes)


def sparse_rows(rows: Sequence[Ids | list[int]]) -> Sparse:
    """Build a matrix of ones from the columns of each row."""
    columns = np.concatenate([[], *rows], dtype=np.int32, casting="unsafe")
    return Sparse(np.cumsum([0, *map(len, rows)]), columns, np.ones(len(columns), np.float32))
