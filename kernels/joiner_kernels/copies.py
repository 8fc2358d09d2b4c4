"""Each worker's own copies of the hot rows, which all would otherwise write at once.

Copies are taken when a round starts, and merged when it ends.
"""

from typing import NamedTuple

import numpy as np

from joiner_kernels.compiling import inlined, kernel
from joiner_kernels.row import dot, load, store, zero
from joiner_kernels.scalars import ONE, TINY, ZERO
from joiner_kernels.tables import Floats, Ids, Table


class Copies(NamedTuple):
    """Worker `k` keeps its copy of `originals[i]` in row `first + k * stride + i`."""

    originals: Ids
    first: int
    stride: int
    seats: Ids  # for each row: the first worker's copy of it, or else the row itself


@inlined
def own(copies: Copies, worker: int, row: int) -> int:
    """Return where a worker reads and writes a row."""
    return moved(copies, worker, copies.seats[row]) if copies.stride else row


@inlined
def moved(copies: Copies, worker: int, seat: int) -> int:
    """Do as `own` does, for a row whose seat has been looked up."""
    return seat + (seat >= copies.first) * worker * copies.stride


@kernel
def take_copies(copies: Copies, vectors: Table, squares: Floats, worker: int) -> None:
    for i in range(len(copies.originals)):
        row = copies.originals[i]
        copy = own(copies, worker, row)
        store(vectors, copy, load(vectors, row))
        squares[copy] = squares[row]


@kernel
def merge_copies(
    copies: Copies, vectors: Table, squares: Floats, first: int, last: int, workers: int
) -> None:
    """Move each row by Σd · min(1, Σ|d|² / |Σd|²), where d is the way that a copy went.

    Workers that went the same way found the same thing, and their sum would overshoot: that gives
    their mean. Workers that went unrelated ways each found something new: that gives their sum.
    """
    for i in range(first, last):
        row = copies.originals[i]
        start, summed, apart, grown = load(vectors, row), zero(vectors), ZERO, ZERO
        for worker in range(workers):
            copy = own(copies, worker, row)
            way = load(vectors, copy) - start
            summed += way
            apart += dot(way, way)
            grown += squares[copy] - squares[row]
        share = np.float32(min(ONE, apart / (dot(summed, summed) + TINY)))
        store(vectors, row, start + share * summed)
        squares[row] += grown
