"""Choose the hot rows, of which each worker keeps a replica."""

import numpy as np

from joiner.base.arrays import Ids
from joiner.training.layout import CROWD, MOST_HOT, Layout
from joiner.training.objective import Objective
from joiner_kernels.replicas import Replicas
from joiner_kernels.tables import padded

FEWEST_WRITES = 8  # by one worker in one round; below that, copying costs more than it saves


def make_replicas(layout: Layout, sides: list[Objective], rounds: int, workers: int) -> Replicas:
    writes = np.zeros(len(layout.table))
    for side in sides:
        for rows, counts in side.writes:
            writes[rows] += counts
    hot = np.flatnonzero(writes >= FEWEST_WRITES * rounds * workers)
    hot = hot[np.argsort(-writes[hot], kind="stable")][: MOST_HOT if workers >= CROWD else 0]
    replica_rows: Ids = np.arange(len(layout.table), dtype=np.int32)
    first = padded(len(replica_rows))  # so that no two workers' AdaGrad sums share a cache line
    replica_rows[hot] = first + np.arange(len(hot))
    return Replicas(hot.astype(np.int32), first, padded(len(hot)), replica_rows)
