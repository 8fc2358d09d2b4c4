"""A batch with its negatives: each true answer is scored against the same corrupted ones."""

from typing import Any, NamedTuple

import numpy as np

from joiner_kernels.compiling import inlined, kernel
from joiner_kernels.formulas import NEVER, ONE, ZERO, Real, Row
from joiner_kernels.graph.losses import Loss, measure, weigh
from joiner_kernels.graph.metrics import finish, gradients, terms
from joiner_kernels.graph.transe import query, query_back
from joiner_kernels.row import fold, load, matches, store, totals
from joiner_kernels.tables import LANES, Floats, Ids, Table, aligned, padded, table

NEGLIGIBLE = np.float32(1e-4)  # most negatives get a smaller coefficient, and are skipped
CACHED = 32  # negatives whose points and gradients fit in the first-level cache together


class Slots(NamedTuple):
    """The vectors that a batch uses, each in a slot of its own."""

    rows: Ids  # where each lives in the space
    points: Table  # as the batch's relation sees them
    gradients: Table  # minus the gradient of the loss by each point
    biases: Floats  # what each adds to any score that it takes part in
    weights: Floats  # the summed coefficients of those scores


class Batch(NamedTuple):
    """Slot numbers: triple `i` asks with `known[i]` and `via[i]`, and `answers[i]` is true."""

    known: Ids
    via: Ids
    answers: Ids
    direction: Real
    first_negative: int
    negatives: int


class BatchScratch(NamedTuple):
    queries: Table
    by_queries: Table  # minus the gradient of the loss by each query
    folded: Table
    true_scores: Floats
    scores: Floats  # triples × negatives
    biased: Floats
    coefficients: Floats  # triples × negatives
    true_coefficients: Floats  # and later the sum of all coefficients of each query
    active: Ids


def make_slots(workers: int, count: int, dim: int) -> Slots:
    lanes = count + LANES  # the last negatives are read as whole blocks
    points, moves = table(workers, count, dim), table(workers, count, dim)
    rows = aligned(workers, lanes, dtype=np.int32)
    return Slots(rows, points, moves, aligned(workers, lanes), aligned(workers, lanes))


def make_scratch(workers: int, batch: int, negatives: int, dim: int) -> BatchScratch:
    return BatchScratch(
        queries=table(workers, batch, dim),
        by_queries=table(workers, batch, dim),
        folded=table(workers, padded(batch) * LANES, LANES),
        true_scores=aligned(workers, batch),
        scores=aligned(workers, batch, negatives),
        biased=aligned(workers, negatives),
        coefficients=aligned(workers, batch, negatives),
        true_coefficients=aligned(workers, batch),
        active=aligned(workers, negatives, dtype=np.int32),
    )


@inlined
def slots_of(s: Slots, i: int) -> Slots:
    return Slots(s.rows[i], s.points[i], s.gradients[i], s.biases[i], s.weights[i])


@inlined
def scratch_of(s: BatchScratch, i: int) -> BatchScratch:
    return BatchScratch(
        s.queries[i], s.by_queries[i], s.folded[i], s.true_scores[i], s.scores[i],
        s.biased[i], s.coefficients[i], s.true_coefficients[i], s.active[i],
    )  # fmt: skip


@inlined
def score_all(model: Any, metric: Any, batch: Batch, slots: Slots, scratch: BatchScratch) -> None:
    points, queries, folded = slots.points, scratch.queries, scratch.folded
    size = len(batch.known)
    for i in range(size):
        known, via = load(points, batch.known[i]), load(points, batch.via[i])
        q = query(model, known, via, batch.direction)
        store(queries, i, q)
        store(folded, i, fold(terms(metric, q, load(points, batch.answers[i]))))
    for i in range(0, size, LANES):
        store(scratch.true_scores, i, finish(metric, totals(folded, i)))

    for block in range(0, batch.negatives, LANES):  # a block of negatives stays in the cache
        first = batch.first_negative + block
        for i in range(size):
            q = load(queries, i)
            for j in range(min(LANES, batch.negatives - block)):
                store(folded, i * LANES + j, fold(terms(metric, q, load(points, first + j))))
        for i in range(size):
            store(scratch.scores[i], block, finish(metric, totals(folded, i * LANES)))


@kernel
def weigh_all(loss: Loss, batch: Batch, slots: Slots, scratch: BatchScratch, report: bool) -> Real:
    """Turn scores into coefficients. Return the summed loss if `report` is set."""
    first, count, summed = batch.first_negative, np.float32(batch.negatives), ZERO
    biased = scratch.biased[: (batch.negatives + LANES - 1) // LANES * LANES]
    for i in range(len(batch.known)):
        answer = batch.answers[i]
        asked = slots.biases[batch.known[i]] + slots.biases[batch.via[i]]
        true = scratch.true_scores[i] + asked + slots.biases[answer]
        for j in range(0, len(biased), LANES):
            # A negative that is the true answer is no negative, and nor is the padding.
            void = matches(slots.rows, first + j, slots.rows[answer]) + load(_PAST, _end(batch, j))
            s = load(scratch.scores[i], j) + asked + load(slots.biases, first + j)
            store(biased, j, s + NEVER * void)
        scratch.true_coefficients[i] = weigh(loss, true, biased, count, scratch.coefficients[i])
        if report:
            summed += measure(loss, true, biased, count)
    return summed


_PAST = np.repeat([ZERO, ONE], LANES)


@inlined
def _end(batch: Batch, block: int) -> int:
    """Return where to read `_PAST` for a 1 in each lane beyond the last negative."""
    return max(block + LANES - batch.negatives, 0)


@inlined
def add_gradients(
    model: Any, metric: Any, batch: Batch, share: Real, slots: Slots, scratch: BatchScratch
) -> None:
    """Pass `share` times the coefficients back to the points that were scored."""
    points, size = slots.points, len(batch.known)
    for i in range(size):
        answer, coefficient = batch.answers[i], share * scratch.true_coefficients[i]
        q, c = load(scratch.queries, i), load(points, answer)
        by_q, by_c = gradients(metric, q, c, scratch.true_scores[i], coefficient)
        _add(slots, answer, by_c, coefficient)
        store(scratch.by_queries, i, by_q)
        scratch.true_coefficients[i] = coefficient

    for block in range(0, batch.negatives, CACHED):
        for i in range(size):
            _push_negatives(metric, batch, share, slots, scratch, i, block)

    for i in range(size):
        known, via = batch.known[i], batch.via[i]
        by_known, by_via = query_back(
            model,
            load(scratch.by_queries, i),
            load(points, known),
            load(points, via),
            batch.direction,
        )
        _add(slots, known, by_known, scratch.true_coefficients[i])
        _add(slots, via, by_via, scratch.true_coefficients[i])


@inlined
def _push_negatives(
    metric: Any, batch: Batch, share: Real, slots: Slots, scratch: BatchScratch, i: int, block: int
) -> None:
    count, active = 0, scratch.active
    for j in range(block, min(block + CACHED, batch.negatives)):
        active[count] = j
        count += scratch.coefficients[i, j] < -NEGLIGIBLE
    if count == 0:
        return
    q, by_q, summed = load(scratch.queries, i), load(scratch.by_queries, i), ZERO
    for j in active[:count]:
        slot, coefficient = batch.first_negative + j, share * scratch.coefficients[i, j]
        more, by_c = gradients(
            metric, q, load(slots.points, slot), scratch.scores[i, j], coefficient
        )
        _add(slots, slot, by_c, coefficient)
        by_q += more
        summed += coefficient
    store(scratch.by_queries, i, by_q)
    scratch.true_coefficients[i] += summed


@inlined
def _add(slots: Slots, slot: int, gradient: Row, coefficient: Real) -> None:
    store(slots.gradients, slot, load(slots.gradients, slot) + gradient)
    slots.weights[slot] += coefficient
