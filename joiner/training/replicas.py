"""Choose the rows of which each worker keeps a replica, and how often replicas are merged."""

import numpy as np

from joiner.base.arrays import Ids
from joiner.training.layout import FEWEST_WORKERS_FOR_REPLICAS, MOST_REPLICATED_ROWS, Layout
from joiner.training.objective import Objective
from joiner_kernels.replicas import Replicas
from joiner_kernels.tables import padded

# A row is replicated if one worker writes it this often between merges. Below that, copying it
# costs more than it saves.
FEWEST_WRITES = 8
# Stale replicas cost accuracy, so a run merges them at least this many times.
FEWEST_MERGES = 2000
# The first round has this many merges for each worker.
FIRST_MERGES = 4


def make_replicas(layout: Layout, sides: list[Objective], rounds: int, workers: int) -> Replicas:
    writes = np.zeros(len(layout.table))
    for side in sides:
        for rows, counts in side.writes:
            writes[rows] += counts
    hot = np.flatnonzero(writes >= FEWEST_WRITES * max(rounds, FEWEST_MERGES) * workers)
    hot = hot[np.argsort(-writes[hot], kind="stable")][
        : MOST_REPLICATED_ROWS if workers >= FEWEST_WORKERS_FOR_REPLICAS else 0
    ]
    replica_rows: Ids = np.arange(len(layout.table), dtype=np.int32)
    first = padded(len(replica_rows))  # so that no two workers' AdaGrad sums share a cache line
    replica_rows[hot] = first + np.arange(len(hot))
    return Replicas(hot.astype(np.int32), first, padded(len(hot)), replica_rows)


def merges_in(number: int, rounds: int, replicas: Replicas, workers: int) -> int:
    """Return the number of merges in a round. Replicas drift apart fastest early in a run."""
    if not len(replicas.originals):
        return 1
    return max(FIRST_MERGES * workers // (number + 1), FEWEST_MERGES // rounds, 1)
