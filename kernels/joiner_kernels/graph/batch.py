"""One step of graph training: a few triples of one relation, which share their negatives.

Because a batch has a single relation, each entity is projected once and the relation's row is
written once. The batch's vectors are copied into numbered slots: first the relation, then its
inverse, and then the head and the tail of each triple.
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
    backpropagate_answers,
    backpropagate_queries,
    differentiate_all,
    form_queries,
    negatives_of,
    queries_of,
    slots_of,
)
from joiner_kernels.graph.transe import constrain, magnitudes, project, project_back
from joiner_kernels.optimiser import Optimiser, update
from joiner_kernels.products import pass_back, score_tiles
from joiner_kernels.replicas import worker_row
from joiner_kernels.row import GROUP, load, nonzero, prefetch, preview, store, total, zero
from joiner_kernels.sampling import Key, below, derive, uniform
from joiner_kernels.space import Space, anchor_gradient, anchor_score
from joiner_kernels.tables import LANES, Floats, Ids, Offsets

# The first two slots hold the batch's relation and its inverse.
RELATION_SLOTS = 2
# A negative's row is prefetched this many negatives before it is scored.
PREFETCH_DISTANCE = 16
# This many consecutive batches draw their negatives from the same shuffle of the rows.
BATCHES_PER_SHUFFLE = 2048
# The loss is computed for one batch in this many. It is a prime, so that each epoch samples other
# batches.
REPORT_EVERY = 61


class RowKind(NamedTuple):
    """How entities, or relations, are sampled as negatives and constrained in length."""

    is_entity: bool
    noise: Ids  # several shuffles of these rows, end to end
    size: int  # the length of one shuffle
    parts: int  # a shuffle is divided into this many parts, each used by other workers
    negatives: int
    query_slots: Ids  # the queries of a full batch whose answer is of this kind
    weight: Real  # the weight of those queries in the loss
    lengths: Lengths
    extra: int  # the distance from a row to its extra row, or 0 if the model has none
    extra_lengths: Lengths


class Batches(NamedTuple):
    """The graph objective: its settings, its triples and each worker's working memory."""

    steps: int
    model: Any
    metric: Any
    dim: int
    loss: Loss
    optimiser: Optimiser
    triples: Ids  # as rows of the space, sorted by relation
    bounds: Offsets  # for each batch: its first triple, and the one after its last
    head_shares: Floats  # for each batch: the share of the loss that comes from corrupted heads
    penalty: Real  # the weight of Σ |x|³ / 3 over the vectors of each true triple
    entities: RowKind
    relations: RowKind
    inverse: int  # the distance from a relation's row to its reciprocal's, or 0 if it has none
    counting: Ids  # 0, 1, 2 and so on: the row numbers of the projected negatives
    slots: Slots
    queries: Queries
    negatives: Negatives
    loss_sums: NDArray[np.float64]  # for each worker: the sampled loss, and its number of triples


def make_query_slots(batch: int, reciprocal: bool) -> tuple[Ids, Ids]:
    """Return a batch's queries for entities, and its queries for relations.

    Each row has the columns `KNOWN`, `VIA`, `ANSWER` and `DIRECTION` of negatives.py. The queries
    for entities predict the tail and then the head of each triple in turn.
    """
    heads = range(RELATION_SLOTS, RELATION_SLOTS + 2 * batch, 2)
    ends = [row for h in heads for row in ((h, 0, h + 1, 1), (h + 1, int(reciprocal), h, -1))]
    return np.array(ends, np.int32), np.array([(h + 1, h, 0, -1) for h in heads], np.int32)


@version_of(learn, Batches)
def _learn_batch(
    graph: Batches, space: Space, worker: int, step: int, key: Key, decay: Real
) -> None:
    slots, queries = slots_of(graph.slots, worker), queries_of(graph.queries, worker)
    negatives, batch = negatives_of(graph.negatives, worker), step % len(graph.bounds)
    triples = graph.triples[graph.bounds[batch, 0] : graph.bounds[batch, 1]]
    r_extra_row = worker_row(space.replicas, worker, triples[0, 1] + graph.relations.extra)
    r_extra, by_r_extra = load(space.vectors, r_extra_row), zero(space.vectors)
    for slot in range(RELATION_SLOTS + 2 * len(triples)):
        row = _row_of(graph, triples, slot)
        slots.rows[slot] = at = worker_row(space.replicas, worker, row)
        x = (
            _project(graph, space, worker, row, r_extra)
            if slot >= RELATION_SLOTS
            else load(space.vectors, at)
        )
        store(slots.points, slot, x)
        store(slots.gradients, slot, zero(space.vectors))
        slots.weights[slot] = ZERO
        slots.biases[slot] = anchor_score(space, at) if space.score_beta else ZERO

    report, head_share = step % REPORT_EVERY == 0, TWO * graph.head_shares[batch]
    # The first pass corrupts entities. The second, if there is one, corrupts relations.
    for number in range(2 if graph.relations.negatives else 1):
        kind = graph.relations if number else graph.entities
        query_slots = kind.query_slots[: len(triples) * (2 - number)]
        for i in range(len(query_slots)):
            queries.shares[i] = kind.weight if number else head_share if i % 2 else TWO - head_share
        drawn = kind.noise[_first_negative(kind, worker, step, key, number) :]
        following = kind.noise[_first_negative(kind, worker, step + 1, key, number) :]
        form_queries(graph.model, graph.metric, query_slots, slots, queries)
        _score_negatives(
            graph,
            kind,
            space,
            worker,
            len(query_slots),
            drawn,
            following,
            r_extra,
            queries,
            negatives,
        )
        dither = uniform(derive(key, step), 2 + number)
        graph.loss_sums[worker, 0] += differentiate_all(
            graph.loss, len(query_slots), kind.negatives, queries, negatives, dither, report
        )
        backpropagate_answers(graph.metric, query_slots, slots, queries)
        by_r_extra += _update_negatives(
            graph, kind, space, worker, len(query_slots), drawn, r_extra, decay, queries, negatives
        )
        backpropagate_queries(graph.model, query_slots, slots, queries)
    graph.loss_sums[worker, 1] += len(triples) * report

    # Update the rows of this batch's triples, and prefetch those of the next batch.
    batch = (step + 1) % len(graph.bounds)
    upcoming = graph.triples[graph.bounds[batch, 0] : graph.bounds[batch, 1]]
    for slot in range(RELATION_SLOTS + 2 * max(len(triples), len(upcoming))):
        kind = graph.entities if slot >= RELATION_SLOTS else graph.relations
        # Rows are prefetched one at a time, because a burst of prefetches would stall the core.
        if slot < RELATION_SLOTS + 2 * len(upcoming):
            _prefetch_row(space, worker, _row_of(graph, upcoming, slot), kind.extra)
        if slot < RELATION_SLOTS + 2 * len(triples) and (slot != 1 or graph.inverse):
            uses = (
                ONE
                if slot >= RELATION_SLOTS
                else np.float32(len(triples)) * (HALF if graph.inverse else ONE)
            )
            row, gradient = _row_of(graph, triples, slot), load(slots.gradients, slot)
            by_r_extra += _update_row(
                graph, kind, space, worker, row, gradient, slots.weights[slot], uses, r_extra, decay
            )
    if graph.relations.extra:
        update(
            graph.optimiser, space, r_extra_row, by_r_extra, decay, graph.relations.extra_lengths
        )


@inlined
def _first_negative(kind: RowKind, worker: int, step: int, key: Key, number: int) -> Any:
    """Return where a batch's negatives start in `kind.noise`.

    Workers draw from different parts of a shuffle, so that they seldom write the same rows.
    """
    shuffle = below(
        key, -1 - step // BATCHES_PER_SHUFFLE, (len(kind.noise) - kind.negatives) // kind.size
    )
    place = worker % kind.parts * kind.size + below(derive(key, step), number, kind.size)
    return shuffle * kind.size + place // kind.parts


@inlined
def _row_of(graph: Batches, triples: Ids, slot: int) -> Any:
    if slot < RELATION_SLOTS:
        return triples[0, 1] + slot * graph.inverse
    return wide(triples[(slot - RELATION_SLOTS) >> 1, 2 * (slot & 1)])


@inlined
def _project(graph: Batches, space: Space, worker: int, row: Any, r_extra: Row) -> Row:
    e = load(space.vectors, worker_row(space.replicas, worker, row))
    e_extra = load(space.vectors, worker_row(space.replicas, worker, row + graph.entities.extra))
    return project(graph.model, e, e_extra, r_extra)


@inlined
def _score_negatives(
    graph: Batches,
    kind: RowKind,
    space: Space,
    worker: int,
    query_count: int,
    drawn: Ids,
    following: Ids,
    r_extra: Row,
    queries: Queries,
    negatives: Negatives,
) -> None:
    """Score every query against every negative.

    Negatives are read straight from the table, unless the model first projects them.
    """
    count, points, rows = kind.negatives, space.vectors, negatives.rows
    for j in range(count):
        rows[j] = worker_row(space.replicas, worker, wide(drawn[j]))
    for j in range(count, count + GROUP + PREFETCH_DISTANCE):
        rows[j] = worker_row(space.replicas, worker, wide(following[min(j - count, count - 1)]))
    for j in range(count if space.score_beta else 0):
        negatives.biases[j] = anchor_score(space, rows[j])
    for j in range(count if graph.relations.extra else 0):
        preview(space.vectors, negatives.rows[j + PREFETCH_DISTANCE])
        store(negatives.projected, j, _project(graph, space, worker, wide(drawn[j]), r_extra))
        points, rows = negatives.projected, graph.counting
    columns = queries.columns[: (query_count + LANES - 1) // LANES]
    for first in range(0, count, GROUP):
        for j in range(first + PREFETCH_DISTANCE, first + PREFETCH_DISTANCE + GROUP):
            preview(space.vectors, negatives.rows[np.uint64(j)])
            preview(space.squares, negatives.rows[np.uint64(j)])
        score_tiles(
            graph.metric, columns, graph.dim, points, rows, first, queries.packed, negatives.scores
        )


@inlined
def _update_negatives(
    graph: Batches,
    kind: RowKind,
    space: Space,
    worker: int,
    query_count: int,
    drawn: Ids,
    r_extra: Row,
    decay: Real,
    queries: Queries,
    negatives: Negatives,
) -> Row:
    """Update each negative whose coefficients are not all 0. Return the gradient of `r_extra`."""
    tiles, by_r_extra = (query_count + LANES - 1) // LANES, zero(space.vectors)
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
        by_r_extra += _update_row(
            graph, kind, space, worker, row, gradient, total(weights), ZERO, r_extra, decay
        )
    return by_r_extra


@inlined
def _update_row(
    graph: Batches,
    kind: RowKind,
    space: Space,
    worker: int,
    row: Any,
    gradient: Row,
    weight: Real,
    uses: Real,
    r_extra: Row,
    decay: Real,
) -> Row:
    """Update a row from the gradient of its projected point. Return the gradient of `r_extra`.

    `weight` is the sum of the row's coefficients. `uses` is the number of true triples that it is
    in, which scales the N3 penalty.
    """
    vectors, at = space.vectors, worker_row(space.replicas, worker, row)
    x, by_r_extra = load(vectors, at), zero(vectors)
    if kind.is_entity and graph.relations.extra:
        extra_row = worker_row(space.replicas, worker, row + kind.extra)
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
def _prefetch_row(space: Space, worker: int, row: Any, extra: int) -> None:
    """Prefetch a row, its extra row and their AdaGrad sums.

    Sixteen sums share a cache line, so another core has often written that line last.
    """
    for offset in range(0, extra + 1, max(extra, 1)):
        replica_row = worker_row(space.replicas, worker, row + offset)
        prefetch(space.vectors, replica_row)
        prefetch(space.squares, replica_row)
