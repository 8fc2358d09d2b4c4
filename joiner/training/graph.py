"""Prepare the graph objective, which sees only the training triples."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from joiner.base.arrays import Counts, Ids, Offsets, firsts_of, spans
from joiner.base.threads import by_block
from joiner.config.settings import GraphSettings
from joiner.training.layout import Layout
from joiner.training.objective import Objective, make_loss_sums
from joiner_kernels import bfloat16
from joiner_kernels.formulas import ANY_LENGTH, UNIT_BALL, UNIT_SPHERE, Lengths
from joiner_kernels.graph.batch import (
    PREFETCH_DISTANCE,
    RELATION_SLOTS,
    Batches,
    RowKind,
    make_query_slots,
)
from joiner_kernels.graph.losses import LOSSES, Loss
from joiner_kernels.graph.metrics import METRICS
from joiner_kernels.graph.models import GRAPH_MODELS
from joiner_kernels.graph.negatives import make_negatives, make_queries, make_slots
from joiner_kernels.graph.transe import constrain
from joiner_kernels.optimiser import make_optimiser
from joiner_kernels.products import FINEST_STEP
from joiner_kernels.tables import Floats, padded

CONSTRAINTS = {"none": ANY_LENGTH, "ball": UNIT_BALL, "sphere": UNIT_SPHERE}
# Negatives are read from a pool of about this many rows, which holds several shuffles of them.
POOL_ROWS = 1 << 19
FEWEST_SHUFFLES = 4
# A shuffle is divided among workers only while each part holds this many batches of negatives.
BATCHES_PER_PART = 8
# Quantisation steps for the negatives' coefficients; see `_quantisation_step`.
FINE_STEP = 1 / 32
COARSE_STEP = 1 / 2
FEW_NEGATIVES = 256


def _allowed_lengths(graph: GraphSettings) -> dict[str, Any]:
    model = GRAPH_MODELS[graph.model]
    lengths = {**model._asdict(), "entities": CONSTRAINTS[graph.constraint]}
    return lengths | {"relation_inverses": model.relations if graph.reciprocal else None}


def initialise_graph(graph: GraphSettings, layout: Layout, random: np.random.Generator) -> None:
    for kind in "entities", "relations", "entity_extras", "relation_extras", "relation_inverses":
        if allowed := _allowed_lengths(graph)[kind]:
            _initialise(layout, kind, graph.start_length, allowed, random)
            if kind in ("relations", "relation_inverses"):
                layout[kind][:] = constrain(GRAPH_MODELS[graph.model].formulas, layout[kind])


def graph_objective(
    graph: GraphSettings,
    train: Ids,
    names: Ids | None,
    layout: Layout,
    workers: int,
    random: np.random.Generator,
) -> Objective:
    """Batch the triples, and prepare the pools of negatives.

    `names` is given for JointAS's name samples. It maps an entity's row to the row of its word.
    """
    model, lengths = GRAPH_MODELS[graph.model], _allowed_lengths(graph)
    firsts = [layout.starts[kind] for kind in ("entities", "relations", "entities")]
    triples, candidates = train + np.array(firsts, np.int32), layout.rows("entities")
    if names is not None:
        triples, candidates = _with_names(triples, names), np.union1d(candidates, names[candidates])
    triples, bounds = _batches(triples, graph.batch, random)
    head_shares = _head_shares(train, layout.counts["relations"], graph.corruption)

    def row_kind(
        kind: str, rows: Ids, wanted: int | str, query_slots: Ids, weight: float
    ) -> RowKind:
        count = len(rows) if wanted == "all" else int(wanted)
        shuffles = np.tile(
            rows, (1 if wanted == "all" else max(FEWEST_SHUFFLES, POOL_ROWS // len(rows)), 1)
        )
        pool = shuffles if wanted == "all" else random.permuted(shuffles, axis=1)
        extras = "entity_extras" if kind == "entities" else "relation_extras"
        return RowKind(
            is_entity=kind == "entities",
            noise=np.resize(pool, pool.size + count),
            size=len(rows),
            parts=int(np.clip(len(rows) // max(BATCHES_PER_PART * count, 1), 1, workers)),
            negatives=count,
            query_slots=query_slots,
            weight=np.float32(weight),
            lengths=lengths[kind],
            extra=layout.offset(kind, extras),
            extra_lengths=lengths[extras] or ANY_LENGTH,
        )

    entity_queries, relation_queries = make_query_slots(graph.batch, graph.reciprocal)
    entities = row_kind("entities", candidates.astype(np.int32), graph.negatives, entity_queries, 1)
    relations = row_kind(
        "relations",
        layout.rows("relations"),
        graph.relation_negatives,
        relation_queries,
        graph.relation_weight,
    )
    most, is_projected = max(entities.negatives, relations.negatives), bool(model.relation_extras)
    numbers = (
        graph.margin,
        graph.sharpness,
        _quantisation_step(graph.loss, entities.negatives),
    )
    is_packed = graph.metric == "dot" and bfloat16.IS_SUPPORTED
    batches = Batches(
        steps=len(bounds) * int(graph.epochs),
        model=model.formulas,
        metric=bfloat16.PackedDot() if is_packed else METRICS[graph.metric],
        dim=layout.dim,
        loss=Loss(LOSSES.index(graph.loss), *map(np.float32, numbers)),
        optimiser=make_optimiser(graph.rate, graph.optimiser == "adagrad", layout.dim),
        triples=triples,
        bounds=bounds,
        head_shares=head_shares[triples[bounds[:, 0], 1] - firsts[1]],
        penalty=np.float32(graph.penalty),
        entities=entities,
        relations=relations,
        inverse=layout.offset("relations", "relation_inverses"),
        counting=np.arange(padded(most) * is_projected, dtype=np.int32),
        slots=make_slots(workers, RELATION_SLOTS + 2 * graph.batch, layout.dim),
        queries=make_queries(workers, len(entity_queries), layout.dim),
        negatives=make_negatives(
            workers, len(entity_queries), most, PREFETCH_DISTANCE, layout.dim, is_projected
        ),
        loss_sums=make_loss_sums(workers),
    )
    count = len(triples) * int(graph.epochs)
    corruptions = [entities.negatives, entities.negatives, relations.negatives]
    scores = count * sum(size + 1 for size in corruptions if size)
    return Objective(batches, count, scores, writes=list(_writes(batches, int(graph.epochs))))


def _quantisation_step(loss: str, negatives: int) -> float:
    """Return the step that the negatives' coefficients are rounded to.

    Under the softmax and adversarial losses, a query's coefficients sum to 1 at most, so the
    backward pass visits at most 1 / step negatives. With many negatives, scoring them takes most of
    the time, and a fine step adds little.
    """
    if loss == "softmax" and negatives < FEW_NEGATIVES:
        return COARSE_STEP
    return FINE_STEP if loss in ("softmax", "adversarial") else FINEST_STEP


def _writes(batches: Batches, epochs: int) -> Iterator[tuple[Ids, Counts]]:
    """Estimate how often each row is updated in a run, in true triples and as a negative."""
    ends, relations = batches.triples[:, ::2].ravel(), batches.triples[batches.bounds[:, 0], 1]
    kinds = (batches.entities, ends, 0), (batches.relations, relations, batches.inverse)
    for kind, used, inverse in kinds:
        rows = np.flatnonzero(np.bincount(kind.noise)).astype(np.int32)
        counts = np.bincount(used, minlength=rows[-1] + 1)[rows]
        pushed = min(kind.negatives, round(len(kind.query_slots) / batches.loss.quantisation_step))
        counts += len(batches.bounds) * pushed // len(rows)
        for offset in {0, kind.extra, inverse}:
            yield rows + offset, counts * epochs


def _initialise(
    layout: Layout, kind: str, length: float, allowed: Lengths, random: np.random.Generator
) -> None:
    layout.initialise(kind, length * (3 / layout.dim) ** 0.5, random)
    if allowed == ANY_LENGTH:
        return

    def rescale(rows: slice) -> None:
        vectors = layout[kind][rows]
        lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors) + 1e-20)[:, None]
        vectors *= lengths.clip(*allowed) / lengths

    by_block(rescale, layout.counts[kind], layout.threads)


def _with_names(triples: Ids, names: Ids) -> Ids:
    """Add each triple again with its head, its tail, and both replaced by their words."""
    named = names[triples]
    has_word = named != triples
    copies = [triples]
    for ends in [True, False, False], [False, False, True], [True, False, True]:
        copies.append(np.where(ends, named, triples)[has_word[:, ends].all(axis=1)])
    return np.concatenate(copies)


def _head_shares(train: Ids, relations: int, corruption: str) -> Floats:
    """Return each relation's share of corrupted heads. Bernoulli's is tph / (tph + hpt)."""
    if corruption == "uniform":
        return np.full(relations, 0.5, np.float32)

    def distinct(ends: Ids) -> Counts:
        pairs = np.sort(ends.astype(np.int64) * relations + train[:, 1])
        return np.bincount(pairs[firsts_of(pairs)] % relations, minlength=relations)

    heads, tails = distinct(train[:, 0]), distinct(train[:, 2])
    shares: Floats = (tails / np.maximum(heads + tails, 1)).astype(np.float32)
    return shares


def _batches(triples: Ids, size: int, random: np.random.Generator) -> tuple[Ids, Offsets]:
    """Sort shuffled triples by relation, and cut them into batches that come in random order."""
    triples = triples.take(random.permutation(len(triples)), axis=0)
    counts = np.bincount(relations := triples[:, 1] - triples[:, 1].min())
    narrow = relations.astype(np.min_scalar_type(len(counts)))  # NumPy sorts 16 bits by radix
    triples = triples.take(np.argsort(narrow, kind="stable"), axis=0)
    batches = -(-counts // size)
    starts = np.repeat(np.cumsum(counts) - counts, batches) + size * spans(0 * batches, batches)
    bounds = np.column_stack([starts, np.append(starts[1:], len(triples))])
    return triples, bounds[random.permutation(len(bounds))]
