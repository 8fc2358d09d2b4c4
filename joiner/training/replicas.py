"""Choose the hot rows, of which each worker keeps a replica, and how often those are merged."""

import numpy as np

from joiner.base.arrays import Ids
from joiner.training.layout import CROWD, MOST_HOT, Layout
from joiner.training.objective import Objective
from joiner_kernels.replicas import Replicas
from joiner_kernels.tables import padded

FEWEST_WRITES = 8  # by one worker between merges; below that, copying costs more than it saves
FEWEST_MERGES = 2000  # in a run
FIRST_MERGES = 4  # in its first round, for each worker


def make_replicas(layout: Layout, sides: list[Objective], rounds: int, workers: int) -> Replicas:
    writes = np.zeros(len(layout.table))
    for side in sides:
        for rows, counts in side.writes:
            writes[rows] += counts
    hot = np.flatnonzero(writes >= FEWEST_WRITES * max(rounds, FEWEST_MERGES) * workers)
    hot = hot[np.argsort(-writes[hot], kind="stable")][: MOST_HOT if workers >= CROWD else 0]
    replica_rows: Ids = np.arange(len(layout.table), dtype=np.int32)
    first = padded(len(replica_rows))  # so that no two workers' AdaGrad sums share a cache line
    replica_rows[hot] = first + np.arange(len(hot))
    return Replicas(hot.astype(np.int32), first, padded(len(hot)), replica_rows)


def merges_in(number: int, rounds: int, replicas: Replicas, workers: int) -> int:
    """Replicas that part too far cost accuracy. They part fastest early in a run."""
    if not len(replicas.originals):
        return 1
    return max(FIRST_MERGES * workers // (number + 1), FEWEST_MERGES // rounds, 1)
