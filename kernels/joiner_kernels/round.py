"""One round of training: each worker alternates between the two objectives, lock-free."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numba import prange, types

from joiner_kernels.closures import Closure, call, learn
from joiner_kernels.compiling import entry, inlined, kernel
from joiner_kernels.formulas import Real, version_of
from joiner_kernels.penalties import AlignmentPenalty, PriorPenalty, apply_alignment, apply_prior
from joiner_kernels.replicas import merge_replicas, take_replicas
from joiner_kernels.sampling import Key, derive
from joiner_kernels.simd import Builder, Value, primitive
from joiner_kernels.space import Space
from joiner_kernels.tables import Offsets

# The learning rate falls linearly to this share of its initial value, as in word2vec.
MIN_DECAY = 1e-4
# A worker takes at most this multiple of an even share of a round's steps, because its replicas
# grow stale while it works.
MAX_SHARE = 1.5
PENALISE, LEARN, MERGE = range(3)  # the phases of a round
TEXT, GRAPH, UPKEEP = range(3)  # rows of a table of closures
CODE, DATA, STEPS = range(3)  # the columns of that table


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


class Upkeep(NamedTuple):
    """The work around the training steps: applying penalties, and copying and merging replicas.

    It is called through a closure as an objective is, with the phase in the place of the step.
    """

    alignment: AlignmentPenalty
    prior: PriorPenalty
    workers: int
    steps: int = 3


def run_round(job: Job, first: int, last: int, workers: int, merges: int = 1) -> None:
    """Take the steps from `first` up to `last`, on as many threads as Numba is set to.

    The penalties act once, and the replicas are merged `merges` times.
    """
    parts = job.text, job.graph, Upkeep(job.alignment, job.prior, workers)
    closures = {n: Closure.of(p, job.space) for n, p in enumerate(parts) if type(p) is not Absent}
    table = np.zeros((len(parts), 3), np.int64)
    for number, (code, data) in closures.items():
        table[number] = code, data.ctypes.data, parts[number].steps
    for start, stop in pairwise(first + (last - first) * n // merges for n in range(merges + 1)):
        opening, counter = PENALISE if start == first else LEARN, np.array([start], np.int64)
        _round(table, job.steps, job.seed, start, stop, workers, counter, opening)


@entry
def _round(
    parts: Offsets,
    steps: int,
    seed: int,
    first: int,
    last: int,
    workers: int,
    counter: Offsets,
    opening: int,
) -> None:
    # All workers end a phase before any starts the next.
    for phase in range(opening, 3 if first < last else 0):
        for worker in prange(workers):
            _work(parts, steps, seed, first, last, workers, counter, phase, np.int64(worker))


@kernel
def _work(
    parts: Offsets,
    steps: int,
    seed: int,
    first: int,
    last: int,
    workers: int,
    counter: Offsets,
    phase: int,
    worker: Any,
) -> None:
    call(parts[UPKEEP, CODE], parts[UPKEEP, DATA], worker, phase, 0, 1 - first / steps)
    for _ in range(int(MAX_SHARE * (last - first) / workers) + 1 if phase == LEARN else 0):
        step = fetch_add(counter)
        if step >= last:
            break
        decay = max(1 - step / steps, MIN_DECAY)
        for side in range(UPKEEP):
            # Map the job's step to a range of this objective's steps. Dividing first avoids
            # overflow.
            whole, rest = parts[side, STEPS] // steps, parts[side, STEPS] % steps
            start = whole * step + rest * step // steps
            for own_step in range(start, whole * (step + 1) + rest * (step + 1) // steps):
                call(
                    parts[side, CODE],
                    parts[side, DATA],
                    worker,
                    own_step,
                    derive(seed, side),
                    decay,
                )


@version_of(learn, Upkeep)
def _run_phase(
    upkeep: Upkeep, space: Space, worker: int, phase: int, key: Key, decay: Real
) -> None:
    vectors, squares, replicas = space.vectors, space.squares, space.replicas
    if phase == PENALISE:
        start, stop = _share(len(upkeep.prior.pulls), worker, upkeep.workers)
        apply_prior(upkeep.prior, vectors, start, stop, decay)
        start, stop = _share(len(upkeep.alignment.words), worker, upkeep.workers)
        apply_alignment(upkeep.alignment, vectors, start, stop, decay)
    elif phase == LEARN:
        take_replicas(replicas, vectors, squares, worker)
    else:
        start, stop = _share(len(replicas.originals), worker, upkeep.workers)
        merge_replicas(replicas, vectors, squares, start, stop, upkeep.workers)


@inlined
def _share(size: int, worker: int, workers: int) -> tuple[int, int]:
    return size * worker // workers, size * (worker + 1) // workers


@primitive
def fetch_add(typing: Any, counter: Any) -> Any:
    """Take the next step from the shared counter, so that a slow core delays nobody."""

    def emit(context: Any, builder: Builder, signature: Any, values: list[Value]) -> Value:
        address = context.make_array(counter)(context, builder, values[0]).data
        return builder.atomic_rmw("add", address, context.get_constant(types.int64, 1), "monotonic")

    return types.int64(counter), emit
