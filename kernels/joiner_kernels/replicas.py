"""Each worker's private replicas of the most often updated rows.

Without them, all workers would write those rows at once, and the cores would keep taking the cache
lines from one another. Replicas are copied when a round starts, and merged when it ends.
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
def worker_row(replicas: Replicas, worker: int, row: int) -> int:
    """Return where a worker reads and writes a row."""
    return worker_replica(replicas, worker, replicas.rows[row]) if replicas.stride else row


@inlined
def worker_replica(replicas: Replicas, worker: int, replica_row: int) -> int:
    """Like `worker_row`, for a row that has already been looked up in `replicas.rows`."""
    return replica_row + (replica_row >= replicas.first) * worker * replicas.stride


@kernel
def take_replicas(replicas: Replicas, vectors: Table, squares: Floats, worker: int) -> None:
    for i in range(len(replicas.originals)):
        row = replicas.originals[i]
        replica = worker_row(replicas, worker, row)
        store(vectors, replica, load(vectors, row))
        squares[replica] = squares[row]


@kernel
def merge_replicas(
    replicas: Replicas, vectors: Table, squares: Floats, first: int, last: int, workers: int
) -> None:
    """Move each row by Σd · min(1, Σ|d|² / |Σd|²), where d is the change in one replica.

    If the changes are equal, their sum would overshoot, and this formula gives their mean. If they
    are orthogonal, each worker has learnt something different, and it gives their sum.
    """
    for i in range(first, last):
        row = replicas.originals[i]
        start, summed, squared_changes, grown = load(vectors, row), zero(vectors), ZERO, ZERO
        for worker in range(workers):
            replica = worker_row(replicas, worker, row)
            change = load(vectors, replica) - start
            summed += change
            squared_changes += dot(change, change)
            grown += squares[replica] - squares[row]
        share = np.float32(min(ONE, squared_changes / (dot(summed, summed) + TINY)))
        store(vectors, row, start + share * summed)
        squares[row] += grown
