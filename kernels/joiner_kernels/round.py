"""One round of training: each worker alternates between the two objectives, lock-free."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numba import types

from joiner_kernels.compiling import compiled_for, in_kernels, inlined, kernel, serial_entry
from joiner_kernels.formulas import Real, by_type
from joiner_kernels.penalties import AlignmentPenalty, PriorPenalty, draw_to_means, draw_together
from joiner_kernels.replicas import merge_replicas, take_replicas
from joiner_kernels.sampling import Key, derive
from joiner_kernels.simd import Builder, Value, primitive
from joiner_kernels.space import Space
from joiner_kernels.tables import Offsets

LAST_RATE = 1e-4  # of the first rate
GREED = 1.5  # even shares of a round that one worker may take; its replicas go stale meanwhile
PULL, LEARN, MERGE = range(3)

Spread = Callable[[Callable[[int], None], range], Iterable[None]]


class Absent(NamedTuple):
    """The objective of a side that the model does not have."""

    steps: int = 0


class Job(NamedTuple):
    """A whole training run. Each objective's own steps are spread evenly over the job's."""

    space: Space
    text: Any
    graph: Any
    alignment: AlignmentPenalty
    prior: PriorPenalty
    steps: int
    seed: int


@in_kernels
@by_type
def learn(objective: Any, space: Space, worker: int, step: int, key: Key, decay: Real) -> None:
    """Take one of an objective's steps, at `decay` times its first rate."""


def run_round(job: Job, first: int, last: int, workers: int, spread: Spread = map) -> None:
    """Take the steps from `first` up to `last`. `spread` is a thread pool's `map`.

    With `prange` in place of a pool, Numba would compile every kernel four times over.
    """
    counter = np.array([first], np.int64)
    work = compiled_for(_work, job, PULL, first, last, counter, workers, 0)
    for phase in (PULL, LEARN, MERGE) if first < last else ():
        for _ in spread(partial(work, job, phase, first, last, counter, workers), range(workers)):
            pass  # every worker ends a phase before any starts the next


@serial_entry
def _work(
    job: Job, phase: int, first: int, last: int, counter: Offsets, workers: int, worker: int
) -> None:
    vectors, squares, replicas = job.space.vectors, job.space.squares, job.space.replicas
    if phase == PULL:
        start, stop = _share(0, len(job.prior.pulls), worker, workers)
        draw_to_means(job.prior, vectors, start, stop, 1 - first / job.steps)
        start, stop = _share(0, len(job.alignment.words), worker, workers)
        draw_together(job.alignment, vectors, start, stop, 1 - first / job.steps)
    elif phase == LEARN:
        take_replicas(replicas, vectors, squares, worker)
        text_key, graph_key = derive(job.seed, 0), derive(job.seed, 1)
        for _ in range(int(GREED * (last - first) / workers) + 1):
            step = fetch_add(counter)
            if step >= last:
                break
            decay = np.float32(max(1 - step / job.steps, LAST_RATE))
            for own in _share_of(job.text.steps, step, job.steps):
                learn(job.text, job.space, worker, own, text_key, decay)
            for own in _share_of(job.graph.steps, step, job.steps):
                learn(job.graph, job.space, worker, own, graph_key, decay)
    else:
        start, stop = _share(0, len(replicas.originals), worker, workers)
        merge_replicas(replicas, vectors, squares, start, stop, workers)


@inlined
def _share(first: int, last: int, worker: int, workers: int) -> tuple[int, int]:
    size = last - first
    return first + size * worker // workers, first + size * (worker + 1) // workers


@kernel
def _share_of(own: int, step: int, steps: int) -> range:
    whole, rest = own // steps, own % steps  # so that the products stay within 64 bits
    return range(
        whole * step + rest * step // steps, whole * (step + 1) + rest * (step + 1) // steps
    )


@primitive
def fetch_add(typing: Any, counter: Any) -> Any:
    """Take the next step from the shared counter, so that a slow core delays nobody."""

    def emit(context: Any, builder: Builder, signature: Any, values: list[Value]) -> Value:
        address = context.make_array(counter)(context, builder, values[0]).data
        return builder.atomic_rmw("add", address, context.get_constant(types.int64, 1), "monotonic")

    return types.int64(counter), emit
