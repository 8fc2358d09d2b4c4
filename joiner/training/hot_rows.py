"""Choose the rows that each worker keeps a copy of."""

import numpy as np

from joiner.base.arrays import Ids
from joiner.training.layout import CROWD, MOST_HOT, Layout
from joiner.training.objective import Side
from joiner_kernels.copies import Copies
from joiner_kernels.tables import padded

FEWEST_WRITES = 8  # by one worker in one round; below that, copying costs more than it saves


def make_copies(layout: Layout, sides: list[Side], rounds: int, workers: int) -> Copies:
    writes = np.zeros(len(layout.table))
    for side in sides:
        for rows, counts in side.writes:
            writes[rows] += counts
    hot = np.flatnonzero(writes >= FEWEST_WRITES * rounds * workers)
    hot = hot[np.argsort(-writes[hot], kind="stable")][: MOST_HOT if workers >= CROWD else 0]
    seats: Ids = np.arange(len(layout.table), dtype=np.int32)
    first = padded(len(seats))  # so that no two workers' AdaGrad sums share a cache line
    seats[hot] = first + np.arange(len(hot))
    return Copies(hot.astype(np.int32), first, padded(len(hot)), seats)
