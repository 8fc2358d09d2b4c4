"""One round of training: each worker alternates between the two objectives, lock-free."""

from typing import Any, NamedTuple

import numpy as np
from numba import prange

from joiner_kernels.compiling import by_type, entry, inlined, kernel
from joiner_kernels.pulls import Leashes, Springs, draw_to_guesses, draw_together
from joiner_kernels.sampling import Key, derive
from joiner_kernels.scalars import Real
from joiner_kernels.space import Space

LAST_RATE = 1e-4  # of the first rate


class Absent(NamedTuple):
    """The objective of a side that the model does not have."""

    steps: int = 0


class Job(NamedTuple):
    """A whole training run. Each objective's steps are spread evenly over the turns."""

    space: Space
    text: Any
    graph: Any
    springs: Springs
    leashes: Leashes
    turns: int
    seed: int


@by_type
def learn(objective: Any, space: Space, worker: int, step: int, key: Key, decay: Real) -> None:
    """Take one of an objective's steps, at `decay` times its first rate."""


@entry
def run_round(job: Job, first: int, last: int, workers: int) -> None:
    """Take the turns from `first` up to `last`."""
    boxed = [job]  # prange cannot pass a nested tuple to its threads, but it can pass a list
    for worker in prange(workers):
        _work(boxed[0], first, last, np.int64(worker), workers)


@kernel
def _work(job: Job, first: int, last: int, worker: Any, workers: int) -> None:
    if first < last:
        start, stop = _share(0, len(job.leashes.pulls), worker, workers)
        draw_to_guesses(job.leashes, job.space.vectors, start, stop, 1 - first / job.turns)
        start, stop = _share(0, len(job.springs.words), worker, workers)
        draw_together(job.springs, job.space.vectors, start, stop, 1 - first / job.turns)

    text_key, graph_key = derive(job.seed, 0), derive(job.seed, 1)
    start, stop = _share(first, last, worker, workers)
    for turn in range(start, stop):
        decay = np.float32(max(1 - turn / job.turns, LAST_RATE))
        for step in _steps(job.text.steps, turn, job.turns):
            learn(job.text, job.space, worker, step, text_key, decay)
        for step in _steps(job.graph.steps, turn, job.turns):
            learn(job.graph, job.space, worker, step, graph_key, decay)


@inlined
def _share(first: int, last: int, worker: int, workers: int) -> tuple[int, int]:
    size = last - first
    return first + size * worker // workers, first + size * (worker + 1) // workers


@kernel
def _steps(steps: int, turn: int, turns: int) -> range:
    whole, rest = steps // turns, steps % turns  # so that the products stay within 64 bits
    return range(
        whole * turn + rest * turn // turns, whole * (turn + 1) + rest * (turn + 1) // turns
    )
