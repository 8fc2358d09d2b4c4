"""One step of graph training: a few triples of one relation, which share their negatives.

With a single relation, each entity is projected once and the relation's row is written once.
Slots hold the relation, its inverse, and then the head and the tail of each triple.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from joiner_kernels.closures import learn
from joiner_kernels.compiling import inlined
from joiner_kernels.formulas import HALF, ONE, TWO, ZERO, Lengths, Real, Row, version_of, wide
from joiner_kernels.graph.losses import Loss
from joiner_kernels.graph.negatives import (
    Negatives,
    Queries,
    Slots,
    ask,
    ask_back,
    negatives_of,
    pull_answers,
    queries_of,
    slots_of,
    weigh_all,
)
from joiner_kernels.graph.transe import constrain, magnitudes, project, project_back
from joiner_kernels.optimiser import Optimiser, update
from joiner_kernels.products import pass_back, score_group
from joiner_kernels.replicas import own
from joiner_kernels.row import GROUP, load, nonzero, prefetch, preview, store, total, zero
from joiner_kernels.sampling import Key, below, derive, uniform
from joiner_kernels.space import Space, anchor_gradient, anchor_score
from joiner_kernels.tables import LANES, Floats, Ids, Offsets

OWN = 2  # slots of the batch's relation
AHEAD = 16  # negatives to fetch by
PERIOD = 2048  # batches that draw from one shuffle
REPORT_EVERY = 61  # batches; a prime, so that the sample moves on from epoch to epoch


class Kind(NamedTuple):
    """How entities, or relations, are drawn and kept."""

    is_entity: bool
    noise: Ids  # shuffles of its rows, end to end
    size: int  # of one
    parts: int  # of a shuffle, each for its own workers
    negatives: int
    questions: Ids  # that have such an answer, for a full batch
    weight: Real  # of their loss
    lengths: Lengths
    extra: int  # from a row to its extra row; 0 where the model has none
    extra_lengths: Lengths


class Batches(NamedTuple):
    steps: int
    model: Any
    metric: Any
    dim: int
    loss: Loss
    optimiser: Optimiser
    triples: Ids  # as rows of the space, sorted by relation
    bounds: Offsets  # for each batch: its first triple, and the one after its last
    head_shares: Floats  # for each batch: how much of the corruption falls on heads
    penalty: Real  # the weight of Σ |x|³ / 3 over the vectors of each true triple
    entities: Kind
    relations: Kind
    inverse: int  # from a relation's row to the one that asks for heads; 0 if that is the same
    counting: Ids  # 0, 1, 2 and so on, for each negative
    slots: Slots
    queries: Queries
    negatives: Negatives
    tally: NDArray[np.float64]  # for each worker: a sample of the loss, and the triples in it


def make_questions(batch: int, reciprocal: bool) -> tuple[Ids, Ids]:
    """Return those that ask for each triple's tail and head in turn, and for its relation."""
    heads = range(OWN, OWN + 2 * batch, 2)
    ends = [row for h in heads for row in ((h, 0, h + 1, 1), (h + 1, int(reciprocal), h, -1))]
    return np.array(ends, np.int32), np.array([(h + 1, h, 0, -1) for h in heads], np.int32)


@version_of(learn, Batches)
def _learn_batch(
    graph: Batches, space: Space, worker: int, step: int, key: Key, decay: Real
) -> None:
    slots, queries = slots_of(graph.slots, worker), queries_of(graph.queries, worker)
    negatives, batch = negatives_of(graph.negatives, worker), step % len(graph.bounds)
    triples = graph.triples[graph.bounds[batch, 0] : graph.bounds[batch, 1]]
    r_extra_row = own(space.replicas, worker, triples[0, 1] + graph.relations.extra)
    r_extra, by_r_extra = load(space.vectors, r_extra_row), zero(space.vectors)
    for slot in range(OWN + 2 * len(triples)):
        row = _row_of(graph, triples, slot)
        slots.rows[slot] = at = own(space.replicas, worker, row)
        x = _project(graph, space, worker, row, r_extra) if slot >= OWN else load(space.vectors, at)
        store(slots.points, slot, x)
        store(slots.gradients, slot, zero(space.vectors))
        slots.weights[slot] = ZERO
        slots.biases[slot] = anchor_score(space, at) if space.score_beta else ZERO

    report, head_share = step % REPORT_EVERY == 0, TWO * graph.head_shares[batch]
    for number in range(2 if graph.relations.negatives else 1):
        kind = graph.relations if number else graph.entities
        questions = kind.questions[: len(triples) * (2 - number)]
        for i in range(len(questions)):
            queries.shares[i] = kind.weight if number else head_share if i % 2 else TWO - head_share
        drawn = kind.noise[_draw(kind, worker, step, key, number) :]
        following = kind.noise[_draw(kind, worker, step + 1, key, number) :]
        ask(graph.model, graph.metric, questions, slots, queries)
        _score(
            graph,
            kind,
            space,
            worker,
            len(questions),
            drawn,
            following,
            r_extra,
            queries,
            negatives,
        )
        chance = uniform(derive(key, step), 2 + number)
        graph.tally[worker, 0] += weigh_all(
            graph.loss, len(questions), kind.negatives, queries, negatives, chance, report
        )
        pull_answers(graph.metric, questions, slots, queries)
        by_r_extra += _push(
            graph, kind, space, worker, len(questions), drawn, r_extra, decay, queries, negatives
        )
        ask_back(graph.model, questions, slots, queries)
    graph.tally[worker, 1] += len(triples) * report

    batch = (step + 1) % len(graph.bounds)
    upcoming = graph.triples[graph.bounds[batch, 0] : graph.bounds[batch, 1]]
    for slot in range(OWN + 2 * max(len(triples), len(upcoming))):
        kind = graph.entities if slot >= OWN else graph.relations
        if slot < OWN + 2 * len(upcoming):  # one at a time, as a burst would stall
            _fetch(space, worker, _row_of(graph, upcoming, slot), kind.extra)
        if slot < OWN + 2 * len(triples) and (slot != 1 or graph.inverse):
            uses = (
                ONE if slot >= OWN else np.float32(len(triples)) * (HALF if graph.inverse else ONE)
            )
            row, gradient = _row_of(graph, triples, slot), load(slots.gradients, slot)
            by_r_extra += _move(
                graph, kind, space, worker, row, gradient, slots.weights[slot], uses, r_extra, decay
            )
    if graph.relations.extra:
        update(
            graph.optimiser, space, r_extra_row, by_r_extra, decay, graph.relations.extra_lengths
        )


@inlined
def _draw(kind: Kind, worker: int, step: int, key: Key, number: int) -> Any:
    """Return where a batch's negatives start. Workers that shared them would fight for the rows."""
    shuffle = below(key, -1 - step // PERIOD, (len(kind.noise) - kind.negatives) // kind.size)
    place = worker % kind.parts * kind.size + below(derive(key, step), number, kind.size)
    return shuffle * kind.size + place // kind.parts


@inlined
def _row_of(graph: Batches, triples: Ids, slot: int) -> Any:
    if slot < OWN:
        return triples[0, 1] + slot * graph.inverse
    return wide(triples[(slot - OWN) >> 1, 2 * (slot & 1)])


@inlined
def _project(graph: Batches, space: Space, worker: int, row: Any, r_extra: Row) -> Row:
    e = load(space.vectors, own(space.replicas, worker, row))
    e_extra = load(space.vectors, own(space.replicas, worker, row + graph.entities.extra))
    return project(graph.model, e, e_extra, r_extra)


@inlined
def _score(
    graph: Batches,
    kind: Kind,
    space: Space,
    worker: int,
    asked: int,
    drawn: Ids,
    following: Ids,
    r_extra: Row,
    queries: Queries,
    negatives: Negatives,
) -> None:
    """Negatives are read where they lie, unless the relation sees them otherwise."""
    count, points, rows = kind.negatives, space.vectors, negatives.rows
    for j in range(count):
        rows[j] = own(space.replicas, worker, wide(drawn[j]))
    for j in range(count, count + GROUP + AHEAD):
        rows[j] = own(space.replicas, worker, wide(following[min(j - count, count - 1)]))
    for j in range(count if space.score_beta else 0):
        negatives.biases[j] = anchor_score(space, rows[j])
    for j in range(count if graph.relations.extra else 0):
        preview(space.vectors, negatives.rows[j + AHEAD])
        store(negatives.projected, j, _project(graph, space, worker, wide(drawn[j]), r_extra))
        points, rows = negatives.projected, graph.counting
    for first in range(0, count, GROUP):
        for j in range(first + AHEAD, first + AHEAD + GROUP):
            preview(space.vectors, negatives.rows[np.uint64(j)])
            preview(space.squares, negatives.rows[np.uint64(j)])
        for tile in range((asked + LANES - 1) // LANES):
            columns, scores = queries.columns[tile], negatives.scores[tile]
            score_group(graph.metric, columns, graph.dim, points, rows, first, scores)


@inlined
def _push(
    graph: Batches,
    kind: Kind,
    space: Space,
    worker: int,
    asked: int,
    drawn: Ids,
    r_extra: Row,
    decay: Real,
    queries: Queries,
    negatives: Negatives,
) -> Row:
    """Move each negative that has a coefficient, and return the gradient of `r_extra`."""
    tiles, by_r_extra = (asked + LANES - 1) // LANES, zero(space.vectors)
    for j in range(kind.negatives):
        weights = zero(queries.pulls)
        for tile in range(tiles):
            weights += load(negatives.coefficients[tile], LANES * j)
        if not nonzero(weights):
            continue
        projected = graph.relations.extra != 0
        point = (
            load(negatives.projected, j) if projected else load(space.vectors, negatives.rows[j])
        )
        gradient = zero(space.vectors)
        for tile in range(tiles):
            gradient += pass_back(
                graph.metric,
                point,
                queries.points[LANES * tile :],
                queries.gradients[LANES * tile :],
                negatives.scores[tile],
                negatives.coefficients[tile],
                j,
            )
        row = wide(drawn[j])
        by_r_extra += _move(
            graph, kind, space, worker, row, gradient, total(weights), ZERO, r_extra, decay
        )
    return by_r_extra


@inlined
def _move(
    graph: Batches,
    kind: Kind,
    space: Space,
    worker: int,
    row: Any,
    gradient: Row,
    weight: Real,
    uses: Real,
    r_extra: Row,
    decay: Real,
) -> Row:
    """Update a row from its point's gradient, and return the gradient of `r_extra`.

    `weight` is the sum of its coefficients, and `uses` the true triples that it is in.
    """
    vectors, at = space.vectors, own(space.replicas, worker, row)
    x, by_r_extra = load(vectors, at), zero(vectors)
    if kind.is_entity and graph.relations.extra:
        extra_row = own(space.replicas, worker, row + kind.extra)
        gradient, by_extra, by_r_extra = project_back(
            graph.model, gradient, x, load(vectors, extra_row), r_extra
        )
        if kind.extra:
            update(graph.optimiser, space, extra_row, by_extra, decay, kind.extra_lengths)
    if graph.penalty * uses:
        gradient -= graph.penalty * uses * magnitudes(graph.model, x) * x
    if space.score_beta:
        gradient += weight * anchor_gradient(space, at)
    update(graph.optimiser, space, at, gradient, decay, kind.lengths)
    if not kind.is_entity:
        store(vectors, at, constrain(graph.model, load(vectors, at)))
    return by_r_extra


@inlined
def _fetch(space: Space, worker: int, row: Any, extra: int) -> None:
    """Sixteen rows' squares share a cache line, so another core has often written it last."""
    for offset in range(0, extra + 1, max(extra, 1)):
        replica_row = own(space.replicas, worker, row + offset)
        prefetch(space.vectors, replica_row)
        prefetch(space.squares, replica_row)
