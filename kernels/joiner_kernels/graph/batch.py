"""One step of graph training: a few triples of one relation, which share their negatives.

With a single relation, each entity is projected once and the relation's row is written once.
Slots hold, in order: the relation, its inverse, the negative relations, the negative entities,
and then the head and the tail of each triple.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from joiner_kernels.compiling import inlined, kernel
from joiner_kernels.formulas import HALF, ONE, TWO, ZERO, Lengths, Real, version_of
from joiner_kernels.graph.losses import Loss
from joiner_kernels.graph.negatives import (
    Batch,
    BatchScratch,
    Slots,
    add_gradients,
    score_all,
    scratch_of,
    slots_of,
    weigh_all,
)
from joiner_kernels.graph.transe import project, project_back
from joiner_kernels.optimiser import Optimiser, update
from joiner_kernels.replicas import own
from joiner_kernels.round import learn
from joiner_kernels.row import load, prefetch, store, zero
from joiner_kernels.sampling import Key, derive, draw
from joiner_kernels.space import Space, anchor_gradient, anchor_score
from joiner_kernels.tables import Floats, Ids, Offsets

OWN = 2  # slots of the batch's relation
REPORT_EVERY = 61  # batches; a prime, so that the sample moves on from epoch to epoch


class Kind(NamedTuple):
    """How entities, or relations, are drawn and kept."""

    noise: Ids
    negatives: int
    lengths: Lengths
    extra: int  # from a row to its extra row; 0 where the model has none
    extra_lengths: Lengths


class Batches(NamedTuple):
    steps: int
    model: Any
    metric: Any
    loss: Loss
    optimiser: Optimiser
    triples: Ids  # as rows of the space, sorted by relation
    bounds: Offsets  # for each batch: its first triple, and the one after its last
    head_shares: Floats  # for each batch: how much of the corruption falls on heads
    penalty: Real  # the weight of Σ |x|³ / 3 over the vectors of each true triple
    entities: Kind
    relations: Kind
    inverse: int  # from a relation's row to the one that asks for heads; 0 if that is the same
    places: Ids  # the slots of the heads, the relation, the tails and the inverse, for each triple
    slots: Slots
    upcoming: Ids  # for each worker: the rows of its next batch
    scratch: BatchScratch
    tally: NDArray[np.float64]  # for each worker: a sample of the loss, and the triples in it


def make_places(batch: int, negatives: int, reciprocal: bool) -> Ids:
    """`negatives` counts the entities and the relations."""
    heads = OWN + negatives + 2 * np.arange(batch, dtype=np.int32)
    return np.stack([heads, np.zeros_like(heads), heads + 1, np.full_like(heads, reciprocal)])


@version_of(learn, Batches)
def _learn_batch(
    graph: Batches, space: Space, worker: int, step: int, key: Key, decay: Real
) -> None:
    slots = slots_of(graph.slots, worker)
    scratch = scratch_of(graph.scratch, worker)
    used = _choose_rows(graph, step, key, slots.rows)
    _gather(graph, space, worker, slots, used)
    _choose_rows(graph, step + 1, key, graph.upcoming[worker])

    first_entity = OWN + graph.relations.negatives
    size = (used - graph.places[0, 0]) // 2
    heads, relation, tails = graph.places[0, :size], graph.places[1, :size], graph.places[2, :size]
    inverse = graph.places[3, :size]
    head_share = TWO * graph.head_shares[step % len(graph.bounds)]
    report = step % REPORT_EVERY == 0
    for side in range(3 if graph.relations.negatives else 2):
        if side == 0:
            asked = Batch(heads, relation, tails, ONE, first_entity, graph.entities.negatives)
            share = TWO - head_share
        elif side == 1:
            asked = Batch(tails, inverse, heads, -ONE, first_entity, graph.entities.negatives)
            share = head_share
        else:
            asked = Batch(tails, heads, relation, -ONE, OWN, graph.relations.negatives)
            share = ONE
        score_all(graph.model, graph.metric, asked, slots, scratch)
        graph.tally[worker, 0] += share * weigh_all(graph.loss, asked, slots, scratch, report)
        add_gradients(graph.model, graph.metric, asked, share, slots, scratch)
    graph.tally[worker, 1] += size * report
    _scatter(graph, space, worker, slots, used, decay)


@kernel
def _choose_rows(graph: Batches, step: int, key: Key, rows: Ids) -> int:
    """Give each slot its row, and return how many slots the batch uses."""
    batch, own_key = step % len(graph.bounds), derive(key, step)
    start, stop = graph.bounds[batch, 0], graph.bounds[batch, 1]
    rows[0], rows[1] = graph.triples[start, 1], graph.triples[start, 1] + graph.inverse
    used = OWN
    for number, kind in enumerate((graph.relations, graph.entities)):
        first = draw(kind.noise, own_key, number, kind.negatives)
        for j in range(kind.negatives):
            rows[used] = kind.noise[first + j]
            used += 1
    for i in range(start, stop):
        rows[used], rows[used + 1] = graph.triples[i, 0], graph.triples[i, 2]
        used += 2
    return used


@inlined
def _gather(graph: Batches, space: Space, worker: int, slots: Slots, used: int) -> None:
    vectors, replicas, rows = space.vectors, space.replicas, slots.rows
    r_extra = load(vectors, own(replicas, worker, rows[0] + graph.relations.extra))
    for slot in range(used):
        row = own(replicas, worker, rows[slot])
        x = load(vectors, row)
        if slot >= OWN + graph.relations.negatives:
            e_extra = load(vectors, own(replicas, worker, rows[slot] + graph.entities.extra))
            x = project(graph.model, x, e_extra, r_extra)
        store(slots.points, slot, x)
        store(slots.gradients, slot, zero(vectors))
        slots.weights[slot] = ZERO
        slots.biases[slot] = anchor_score(space, row) if space.score_beta else ZERO


@inlined
def _scatter(
    graph: Batches, space: Space, worker: int, slots: Slots, used: int, decay: Real
) -> None:
    vectors, replicas, rows = space.vectors, space.replicas, slots.rows
    optimiser, entities, relations = graph.optimiser, graph.entities, graph.relations
    r_extra_row = own(replicas, worker, rows[0] + relations.extra)
    r_extra, by_r_extra = load(vectors, r_extra_row), zero(vectors)
    first_head = graph.places[0, 0]
    for slot in range(OWN + relations.negatives, used):
        _fetch(space, worker, graph.upcoming[worker, slot], entities)  # a burst would stall
        row = own(replicas, worker, rows[slot])
        extra_row = own(replicas, worker, rows[slot] + entities.extra)
        e, e_extra = load(vectors, row), load(vectors, extra_row)
        by_e, by_e_extra, more = project_back(
            graph.model, load(slots.gradients, slot), e, e_extra, r_extra
        )
        by_r_extra += more
        if graph.penalty and slot >= first_head:
            by_e -= graph.penalty * abs(e) * e
        if space.score_beta:
            by_e += slots.weights[slot] * anchor_gradient(space, row)
        update(optimiser, space, row, by_e, decay, entities.lengths)
        if entities.extra:
            update(optimiser, space, extra_row, by_e_extra, decay, entities.extra_lengths)
    penalty = HALF * graph.penalty * np.float32((used - first_head) // 2)
    for slot in (graph.places[1, 0], graph.places[3, 0]):  # half for each direction
        r = load(slots.points, slot)
        store(slots.gradients, slot, load(slots.gradients, slot) - penalty * abs(r) * r)
    for slot in range(OWN + relations.negatives):
        _fetch(space, worker, graph.upcoming[worker, slot], relations)
        row = own(replicas, worker, rows[slot])
        update(optimiser, space, row, load(slots.gradients, slot), decay, relations.lengths)
    if relations.extra:
        update(optimiser, space, r_extra_row, by_r_extra, decay, relations.extra_lengths)


@inlined
def _fetch(space: Space, worker: int, row: int, kind: Kind) -> None:
    """Sixteen rows' squares share a cache line, so another core has often written it last."""
    for offset in range(0, kind.extra + 1, max(kind.extra, 1)):
        replica_row = own(space.replicas, worker, row + offset)
        prefetch(space.vectors, replica_row)
        prefetch(space.squares, replica_row)
