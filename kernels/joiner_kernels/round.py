"""One round of training: each worker alternates between the two objectives, lock-free."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from joiner_kernels.compiling import by_type, compiled_for, inlined, kernel, serial_entry
from joiner_kernels.copies import merge_copies, take_copies
from joiner_kernels.pulls import Leashes, Springs, draw_to_guesses, draw_together
from joiner_kernels.sampling import Key, derive
from joiner_kernels.scalars import Real
from joiner_kernels.space import Space
from joiner_kernels.tables import Offsets
from joiner_kernels.tickets import take_ticket

LAST_RATE = 1e-4  # of the first rate
GREED = 1.5  # even shares of a round that one worker may take; its copies go stale meanwhile
PULL, LEARN, MERGE = range(3)

Spread = Callable[[Callable[[int], None], range], Iterable[None]]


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


def run_round(job: Job, first: int, last: int, workers: int, spread: Spread = map) -> None:
    """Take the turns from `first` up to `last`. `spread` is a thread pool's `map`.

    With `prange` in place of a pool, Numba would compile every kernel four times over.
    """
    next_turn = np.array([first], np.int64)
    work = compiled_for(_work, job, PULL, first, last, next_turn, workers, 0)
    for phase in (PULL, LEARN, MERGE) if first < last else ():
        for _ in spread(partial(work, job, phase, first, last, next_turn, workers), range(workers)):
            pass  # every worker ends a phase before any starts the next


@serial_entry
def _work(
    job: Job, phase: int, first: int, last: int, next_turn: Offsets, workers: int, worker: int
) -> None:
    vectors, squares, copies = job.space.vectors, job.space.squares, job.space.copies
    if phase == PULL:
        start, stop = _share(0, len(job.leashes.pulls), worker, workers)
        draw_to_guesses(job.leashes, vectors, start, stop, 1 - first / job.turns)
        start, stop = _share(0, len(job.springs.words), worker, workers)
        draw_together(job.springs, vectors, start, stop, 1 - first / job.turns)
    elif phase == LEARN:
        take_copies(copies, vectors, squares, worker)
        text_key, graph_key = derive(job.seed, 0), derive(job.seed, 1)
        for _ in range(int(GREED * (last - first) / workers) + 1):
            turn = take_ticket(next_turn)
            if turn >= last:
                break
            decay = np.float32(max(1 - turn / job.turns, LAST_RATE))
            for step in _steps(job.text.steps, turn, job.turns):
                learn(job.text, job.space, worker, step, text_key, decay)
            for step in _steps(job.graph.steps, turn, job.turns):
                learn(job.graph, job.space, worker, step, graph_key, decay)
    else:
        start, stop = _share(0, len(copies.originals), worker, workers)
        merge_copies(copies, vectors, squares, start, stop, workers)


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
