"""Each worker's own replicas of the hot rows, which all would otherwise write at once.

Replicas are taken when a round starts, and merged when it ends.
"""

from typing import NamedTuple

import numpy as np

from joiner_kernels.compiling import inlined, kernel
from joiner_kernels.formulas import ONE, TINY, ZERO, dot
from joiner_kernels.row import load, store, zero
from joiner_kernels.tables import Floats, Ids, Table


class Replicas(NamedTuple):
    """Worker `k` keeps its replica of `originals[i]` in row `first + k * stride + i`."""

    originals: Ids
    first: int
    stride: int
    rows: Ids  # for each row: the first worker's replica of it, or else the row itself


@inlined
def own(replicas: Replicas, worker: int, row: int) -> int:
    """Return where a worker reads and writes a row."""
    return moved(replicas, worker, replicas.rows[row]) if replicas.stride else row


@inlined
def moved(replicas: Replicas, worker: int, replica_row: int) -> int:
    """Do as `own` does, for a row whose first replica has been looked up."""
    return replica_row + (replica_row >= replicas.first) * worker * replicas.stride


@kernel
def take_replicas(replicas: Replicas, vectors: Table, squares: Floats, worker: int) -> None:
    for i in range(len(replicas.originals)):
        row = replicas.originals[i]
        replica = own(replicas, worker, row)
        store(vectors, replica, load(vectors, row))
        squares[replica] = squares[row]


@kernel
def merge_replicas(
    replicas: Replicas, vectors: Table, squares: Floats, first: int, last: int, workers: int
) -> None:
    """Move each row by Σd · min(1, Σ|d|² / |Σd|²), where d is the way that a replica went.

    Workers that went the same way found the same thing, and their sum would overshoot: that gives
    their mean. Workers that went unrelated ways each found something new: that gives their sum.
    """
    for i in range(first, last):
        row = replicas.originals[i]
        start, summed, apart, grown = load(vectors, row), zero(vectors), ZERO, ZERO
        for worker in range(workers):
            replica = own(replicas, worker, row)
            way = load(vectors, replica) - start
            summed += way
            apart += dot(way, way)
            grown += squares[replica] - squares[row]
        share = np.float32(min(ONE, apart / (dot(summed, summed) + TINY)))
        store(vectors, row, start + share * summed)
        squares[row] += grown
