"""A batch's questions: each true answer is scored against the same corrupted ones."""

from typing import Any, NamedTuple

import numpy as np

from joiner_kernels.compiling import inlined
from joiner_kernels.formulas import NEVER, ZERO, Real, Row
from joiner_kernels.graph.losses import Loss, measure, weigh
from joiner_kernels.graph.metrics import finish, gradients, terms
from joiner_kernels.graph.transe import query, query_back
from joiner_kernels.products import transpose
from joiner_kernels.row import first_lanes, fold, load, matches, store, total, totals
from joiner_kernels.tables import LANES, Floats, Ids, Table, aligned, for_workers, padded, table

KNOWN, VIA, ANSWER, DIRECTION = range(4)  # a question's slots, and 1 or -1


class Slots(NamedTuple):
    """The vectors of a batch's true triples, each in a slot of its own."""

    rows: Ids  # where each lives in the space
    points: Table  # as the batch's relation sees them
    gradients: Table  # minus the gradient of the loss by each point
    biases: Floats  # what each adds to any score that it takes part in
    weights: Floats  # the summed coefficients of those scores


class Queries(NamedTuple):
    """Working memory for questions, which are scored in tiles of 16."""

    points: Table
    gradients: Table
    folded: Table
    columns: Floats  # for each tile
    answers: Ids  # their rows
    biases: Floats  # of their known parts
    shares: Floats  # of the loss
    true_scores: Floats
    true_biases: Floats
    pulls: Floats  # the true answers' coefficients
    pushes: Floats  # the sums of the negatives'


class Negatives(NamedTuple):
    rows: Ids  # where the worker has them; those of the next batch follow
    projected: Table  # under a model that projects them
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
        aligned(count // LANES, padded(dim) * LANES),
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
        q.points[i], q.gradients[i], q.folded[i], q.columns[i], q.answers[i], q.biases[i],
        q.shares[i], q.true_scores[i], q.true_biases[i], q.pulls[i], q.pushes[i],
    )  # fmt: skip


@inlined
def negatives_of(n: Negatives, i: int) -> Negatives:
    return Negatives(n.rows[i], n.projected[i], n.biases[i], n.scores[i], n.coefficients[i])


@inlined
def ask(model: Any, metric: Any, questions: Ids, slots: Slots, queries: Queries) -> None:
    """Form each question's query, and score its true answer."""
    for i in range(len(questions)):
        known, via, answer = questions[i, KNOWN], questions[i, VIA], questions[i, ANSWER]
        direction = np.float32(questions[i, DIRECTION])
        q = query(model, load(slots.points, known), load(slots.points, via), direction)
        store(queries.points, i, q)
        store(queries.folded, i, fold(terms(metric, q, load(slots.points, answer))))
        queries.answers[i], queries.true_biases[i] = slots.rows[answer], slots.biases[answer]
        queries.biases[i] = slots.biases[known] + slots.biases[via]
    for i in range(0, len(questions), LANES):
        store(queries.true_scores, i, finish(metric, totals(queries.folded, i)))
        transpose(queries.points, i, queries.columns[i // LANES])


@inlined
def weigh_all(
    loss: Loss,
    asked: int,
    drawn: int,
    queries: Queries,
    negatives: Negatives,
    chance: Real,
    report: bool,
) -> Real:
    """Turn scores into coefficients. Return the summed loss if `report` is set."""
    summed = ZERO
    for i in range(0, asked, LANES):
        scores = negatives.scores[i // LANES, : drawn * LANES]
        biased, bias = negatives.coefficients[i // LANES, : drawn * LANES], load(queries.biases, i)
        for j in range(drawn):
            void = NEVER * matches(queries.answers, i, negatives.rows[j])  # it is the true answer
            store(biased, LANES * j, load(scores, LANES * j) + bias + negatives.biases[j] + void)
        true = load(queries.true_scores, i) + bias + load(queries.true_biases, i)
        shares = load(queries.shares, i) * first_lanes(asked - i)
        if report:
            summed += total(shares * measure(loss, true, biased))
        pulls, pushes = weigh(loss, true, scores, shares, chance, biased)
        store(queries.pulls, i, pulls)
        store(queries.pushes, i, pushes)
    return summed


@inlined
def pull_answers(metric: Any, questions: Ids, slots: Slots, queries: Queries) -> None:
    for i in range(len(questions)):
        answer, pull = questions[i, ANSWER], queries.pulls[i]
        q, c = load(queries.points, i), load(slots.points, answer)
        by_q, by_c = gradients(metric, q, c, queries.true_scores[i], pull)
        _add(slots, answer, by_c, pull)
        store(queries.gradients, i, by_q)


@inlined
def ask_back(model: Any, questions: Ids, slots: Slots, queries: Queries) -> None:
    """Pass each query's gradient on to the points that formed it."""
    for i in range(len(questions)):
        known, via, weight = (
            questions[i, KNOWN],
            questions[i, VIA],
            queries.pulls[i] + queries.pushes[i],
        )
        by_known, by_via = query_back(
            model,
            load(queries.gradients, i),
            load(slots.points, known),
            load(slots.points, via),
            np.float32(questions[i, DIRECTION]),
        )
        _add(slots, known, by_known, weight)
        _add(slots, via, by_via, weight)


@inlined
def _add(slots: Slots, slot: int, gradient: Row, coefficient: Real) -> None:
    store(slots.gradients, slot, load(slots.gradients, slot) + gradient)
    slots.weights[slot] += coefficient
