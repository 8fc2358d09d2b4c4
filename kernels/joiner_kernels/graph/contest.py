"""One kind of corruption on one batch: each true answer against the same negatives."""

from typing import Any, NamedTuple

import numpy as np

from joiner_kernels.compiling import inlined, kernel
from joiner_kernels.graph.losses import Loss, measure, weigh
from joiner_kernels.graph.metrics import finish, slopes, terms
from joiner_kernels.graph.scorer import query, query_back
from joiner_kernels.row import Row, fold, load, matches, store, totals
from joiner_kernels.scalars import NEVER, ONE, ZERO, Real
from joiner_kernels.tables import LANES, Floats, Ids, Table, aligned, padded, table

NEGLIGIBLE = np.float32(1e-4)  # most negatives end up with less gain, and are not worth a step
CACHED = 32  # negatives whose points and slopes fit in the first-level cache together


class Slots(NamedTuple):
    """The vectors that a batch uses, each in a slot of its own."""

    rows: Ids  # where each lives in the space
    points: Table  # as the batch's relation sees them
    slopes: Table  # minus the gradient of the loss by each point
    biases: Floats  # what each adds to any score that it takes part in
    weights: Floats  # the summed gains of those scores


class Contest(NamedTuple):
    """Slot numbers: triple `i` asks with `known[i]` and `via[i]`, and `answers[i]` is true."""

    known: Ids
    via: Ids
    answers: Ids
    direction: Real
    first_negative: int
    negatives: int


class Scratch(NamedTuple):
    queries: Table
    by_queries: Table  # minus the gradient of the loss by each query
    folded: Table
    true_scores: Floats
    scores: Floats  # triples × negatives
    biased: Floats
    gains: Floats  # triples × negatives
    true_gains: Floats  # and later the sum of all gains of each query
    active: Ids


def make_slots(workers: int, count: int, dim: int) -> Slots:
    lanes = count + LANES  # the last negatives are read as whole blocks
    points, moves = table(workers, count, dim), table(workers, count, dim)
    rows = aligned(workers, lanes, dtype=np.int32)
    return Slots(rows, points, moves, aligned(workers, lanes), aligned(workers, lanes))


def make_scratch(workers: int, batch: int, negatives: int, dim: int) -> Scratch:
    return Scratch(
        queries=table(workers, batch, dim),
        by_queries=table(workers, batch, dim),
        folded=table(workers, padded(batch) * LANES, LANES),
        true_scores=aligned(workers, batch),
        scores=aligned(workers, batch, negatives),
        biased=aligned(workers, negatives),
        gains=aligned(workers, batch, negatives),
        true_gains=aligned(workers, batch),
        active=aligned(workers, negatives, dtype=np.int32),
    )


@inlined
def slots_of(s: Slots, i: int) -> Slots:
    return Slots(s.rows[i], s.points[i], s.slopes[i], s.biases[i], s.weights[i])


@inlined
def scratch_of(s: Scratch, i: int) -> Scratch:
    return Scratch(
        s.queries[i], s.by_queries[i], s.folded[i], s.true_scores[i], s.scores[i],
        s.biased[i], s.gains[i], s.true_gains[i], s.active[i],
    )  # fmt: skip


@inlined
def score_all(model: Any, metric: Any, contest: Contest, slots: Slots, scratch: Scratch) -> None:
    points, queries, folded = slots.points, scratch.queries, scratch.folded
    size = len(contest.known)
    for i in range(size):
        known, via = load(points, contest.known[i]), load(points, contest.via[i])
        q = query(model, known, via, contest.direction)
        store(queries, i, q)
        store(folded, i, fold(terms(metric, q, load(points, contest.answers[i]))))
    for i in range(0, size, LANES):
        store(scratch.true_scores, i, finish(metric, totals(folded, i)))

    for block in range(0, contest.negatives, LANES):  # a block of negatives stays in the cache
        first = contest.first_negative + block
        for i in range(size):
            q = load(queries, i)
            for j in range(min(LANES, contest.negatives - block)):
                store(folded, i * LANES + j, fold(terms(metric, q, load(points, first + j))))
        for i in range(size):
            store(scratch.scores[i], block, finish(metric, totals(folded, i * LANES)))


@kernel
def weigh_all(loss: Loss, contest: Contest, slots: Slots, scratch: Scratch, report: bool) -> Real:
    """Turn scores into gains. Return the summed loss if `report` is set."""
    first, count, summed = contest.first_negative, np.float32(contest.negatives), ZERO
    biased = scratch.biased[: (contest.negatives + LANES - 1) // LANES * LANES]
    for i in range(len(contest.known)):
        answer = contest.answers[i]
        asked = slots.biases[contest.known[i]] + slots.biases[contest.via[i]]
        true = scratch.true_scores[i] + asked + slots.biases[answer]
        for j in range(0, len(biased), LANES):
            # A negative that is the true answer is no negative, and nor is the padding.
            void = matches(slots.rows, first + j, slots.rows[answer]) + load(
                _PAST, _end(contest, j)
            )
            s = load(scratch.scores[i], j) + asked + load(slots.biases, first + j)
            store(biased, j, s + NEVER * void)
        scratch.true_gains[i] = weigh(loss, true, biased, count, scratch.gains[i])
        if report:
            summed += measure(loss, true, biased, count)
    return summed


_PAST = np.repeat([ZERO, ONE], LANES)


@inlined
def _end(contest: Contest, block: int) -> int:
    """Return where to read `_PAST` for a 1 in each lane beyond the last negative."""
    return max(block + LANES - contest.negatives, 0)


@inlined
def add_slopes(
    model: Any, metric: Any, contest: Contest, share: Real, slots: Slots, scratch: Scratch
) -> None:
    """Pass `share` times the gains back to the points that were scored."""
    points, size = slots.points, len(contest.known)
    for i in range(size):
        answer, gain = contest.answers[i], share * scratch.true_gains[i]
        q, c = load(scratch.queries, i), load(points, answer)
        by_q, by_c = slopes(metric, q, c, scratch.true_scores[i], gain)
        _add(slots, answer, by_c, gain)
        store(scratch.by_queries, i, by_q)
        scratch.true_gains[i] = gain

    for block in range(0, contest.negatives, CACHED):
        for i in range(size):
            _push_negatives(metric, contest, share, slots, scratch, i, block)

    for i in range(size):
        known, via = contest.known[i], contest.via[i]
        by_known, by_via = query_back(
            model,
            load(scratch.by_queries, i),
            load(points, known),
            load(points, via),
            contest.direction,
        )
        _add(slots, known, by_known, scratch.true_gains[i])
        _add(slots, via, by_via, scratch.true_gains[i])


@inlined
def _push_negatives(
    metric: Any, contest: Contest, share: Real, slots: Slots, scratch: Scratch, i: int, block: int
) -> None:
    count, active = 0, scratch.active
    for j in range(block, min(block + CACHED, contest.negatives)):
        active[count] = j
        count += scratch.gains[i, j] < -NEGLIGIBLE
    if count == 0:
        return
    q, by_q, summed = load(scratch.queries, i), load(scratch.by_queries, i), ZERO
    for j in active[:count]:
        slot, gain = contest.first_negative + j, share * scratch.gains[i, j]
        more, by_c = slopes(metric, q, load(slots.points, slot), scratch.scores[i, j], gain)
        _add(slots, slot, by_c, gain)
        by_q += more
        summed += gain
    store(scratch.by_queries, i, by_q)
    scratch.true_gains[i] += summed


@inlined
def _add(slots: Slots, slot: int, slope: Row, gain: Real) -> None:
    store(slots.slopes, slot, load(slots.slopes, slot) + slope)
    slots.weights[slot] += gain
