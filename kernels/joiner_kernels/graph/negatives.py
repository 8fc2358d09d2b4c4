"""A batch's queries: each true answer is scored against the same sampled negatives."""

from typing import Any, NamedTuple

import numpy as np

from joiner_kernels.compiling import inlined
from joiner_kernels.formulas import NEVER, ZERO, Real, Row
from joiner_kernels.graph.losses import Loss, differentiate, loss_values
from joiner_kernels.graph.metrics import finish, gradients, terms
from joiner_kernels.graph.transe import query, query_back
from joiner_kernels.products import lay_out
from joiner_kernels.row import first_lanes, fold, load, matches, store, total, totals
from joiner_kernels.tables import LANES, Floats, Ids, Table, aligned, for_workers, padded, table

# The columns that describe a query. For (h, r, ?) they are the slots of h, r and t, and 1. For (?,
# r, t) they are the slots of t, r and h, and -1.
KNOWN, VIA, ANSWER, DIRECTION = range(4)


class Slots(NamedTuple):
    """The vectors of a batch's true triples, each in a slot of its own."""

    rows: Ids  # each vector's row in the table
    points: Table  # the vectors, projected for the batch's relation
    gradients: Table  # minus the gradient of the loss with respect to each point
    biases: Floats  # what `score` coupling adds to any score that the vector is part of
    weights: Floats  # the sum of the coefficients of those scores


class Queries(NamedTuple):
    """Working memory for a batch's queries, which are scored in tiles of 16."""

    points: Table
    gradients: Table
    folded: Table  # partial sums of each true answer's score; see `row.fold`
    packed: Table  # 16 rows of half the width
    columns: Floats  # for each tile: its points, transposed, and one spare block
    answers: Ids  # the rows of the true answers
    biases: Floats  # the summed biases of the two given vectors
    shares: Floats  # each query's weight in the loss
    true_scores: Floats
    true_biases: Floats
    pulls: Floats  # the true answers' coefficients
    pushes: Floats  # the sums of the negatives' coefficients


class Negatives(NamedTuple):
    """Working memory for the negatives that a batch's queries share."""

    rows: Ids  # this worker's rows for them, followed by the next batch's first rows
    projected: Table  # their projections, if the model has any
    biases: Floats
    scores: Floats  # for each tile: negatives × lanes
    coefficients: Floats


def make_slots(workers: int, count: int, dim: int) -> Slots:
    rows, points, floats = aligned(count, dtype=np.int32), table(count, dim), aligned(count)
    return Slots._make(for_workers(workers, a) for a in (rows, points, points, floats, floats))


def make_queries(workers: int, count: int, dim: int) -> Queries:
    count = padded(count)
    own = Queries(
        table(count, dim),
        table(count, dim),
        table(count, LANES),
        table(LANES, padded(dim) // 2),
        aligned(count // LANES, (padded(dim) + 1) * LANES),
        aligned(count, dtype=np.int32),
        *(aligned(count) for _ in range(6)),
    )
    return Queries._make(for_workers(workers, array) for array in own)


def make_negatives(
    workers: int, queries: int, count: int, ahead: int, dim: int, projected: bool
) -> Negatives:
    count, tiles = padded(count), padded(queries) // LANES
    own = Negatives(
        rows=aligned(count + LANES + ahead, dtype=np.int32),
        projected=table(count if projected else 1, dim),
        biases=aligned(count),
        scores=aligned(tiles, count * LANES),
        coefficients=aligned(tiles, count * LANES),
    )
    return Negatives._make(for_workers(workers, array) for array in own)


@inlined
def slots_of(s: Slots, i: int) -> Slots:
    return Slots(s.rows[i], s.points[i], s.gradients[i], s.biases[i], s.weights[i])


@inlined
def queries_of(q: Queries, i: int) -> Queries:
    return Queries(
        q.points[i], q.gradients[i], q.folded[i], q.packed[i], q.columns[i], q.answers[i],
        q.biases[i], q.shares[i], q.true_scores[i], q.true_biases[i], q.pulls[i], q.pushes[i],
    )  # fmt: skip


@inlined
def negatives_of(n: Negatives, i: int) -> Negatives:
    return Negatives(n.rows[i], n.projected[i], n.biases[i], n.scores[i], n.coefficients[i])


@inlined
def form_queries(model: Any, metric: Any, query_slots: Ids, slots: Slots, queries: Queries) -> None:
    """Compute each query's vector, and the score of its true answer."""
    for i in range(len(query_slots)):
        known, via, answer = query_slots[i, KNOWN], query_slots[i, VIA], query_slots[i, ANSWER]
        direction = np.float32(query_slots[i, DIRECTION])
        q = query(model, load(slots.points, known), load(slots.points, via), direction)
        store(queries.points, i, q)
        store(queries.folded, i, fold(terms(metric, q, load(slots.points, answer))))
        queries.answers[i], queries.true_biases[i] = slots.rows[answer], slots.biases[answer]
        queries.biases[i] = slots.biases[known] + slots.biases[via]
    for i in range(0, len(query_slots), LANES):
        store(queries.true_scores, i, finish(metric, totals(queries.folded, i)))
        lay_out(metric, queries.points, i, queries.packed, queries.columns[i // LANES])


@inlined
def differentiate_all(
    loss: Loss,
    query_count: int,
    drawn: int,
    queries: Queries,
    negatives: Negatives,
    dither: Real,
    report: bool,
) -> Real:
    """Turn scores into coefficients. Return the summed loss if `report` is set."""
    summed = ZERO
    for i in range(0, query_count, LANES):
        scores = negatives.scores[i // LANES, : drawn * LANES]
        biased, bias = negatives.coefficients[i // LANES, : drawn * LANES], load(queries.biases, i)
        for j in range(drawn):
            # A sampled negative that happens to be the true answer is masked out.
            mask = NEVER * matches(queries.answers, i, negatives.rows[j])
            store(biased, LANES * j, load(scores, LANES * j) + bias + negatives.biases[j] + mask)
        true = load(queries.true_scores, i) + bias + load(queries.true_biases, i)
        shares = load(queries.shares, i) * first_lanes(query_count - i)
        if report:
            summed += total(shares * loss_values(loss, true, biased))
        pulls, pushes = differentiate(loss, true, scores, shares, dither, biased)
        store(queries.pulls, i, pulls)
        store(queries.pushes, i, pushes)
    return summed


@inlined
def backpropagate_answers(metric: Any, query_slots: Ids, slots: Slots, queries: Queries) -> None:
    """Pass the gradient of each true score back to the answer and to the query."""
    for i in range(len(query_slots)):
        answer, pull = query_slots[i, ANSWER], queries.pulls[i]
        q, c = load(queries.points, i), load(slots.points, answer)
        by_q, by_c = gradients(metric, q, c, queries.true_scores[i], pull)
        _add(slots, answer, by_c, pull)
        store(queries.gradients, i, by_q)


@inlined
def backpropagate_queries(model: Any, query_slots: Ids, slots: Slots, queries: Queries) -> None:
    """Pass each query's gradient on to the points that formed it."""
    for i in range(len(query_slots)):
        known, via, weight = (
            query_slots[i, KNOWN],
            query_slots[i, VIA],
            queries.pulls[i] + queries.pushes[i],
        )
        by_known, by_via = query_back(
            model,
            load(queries.gradients, i),
            load(slots.points, known),
            load(slots.points, via),
            np.float32(query_slots[i, DIRECTION]),
        )
        _add(slots, known, by_known, weight)
        _add(slots, via, by_via, weight)


@inlined
def _add(slots: Slots, slot: int, gradient: Row, coefficient: Real) -> None:
    store(slots.gradients, slot, load(slots.gradients, slot) + gradient)
    slots.weights[slot] += coefficient
