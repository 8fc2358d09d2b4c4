"""A trained graph model as arrays. It knows nothing about training."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from joiner_eval.distances import paired
from joiner_kernels.graph.models import GRAPH_MODELS
from joiner_kernels.graph.transe import project, query
from joiner_kernels.tables import Floats, Ids

BLOCK = 20_000  # triples whose vectors are gathered at once


@dataclass(frozen=True)
class Scorer:
    model: str
    metric: str
    entities: Floats
    relations: Floats
    entity_extras: Floats | None = None
    relation_extras: Floats | None = None
    relation_inverses: Floats | None = None
    entity_biases: Floats | None = None

    def with_stand_ins(self, vectors: Floats, entities: Ids) -> "Scorer":
        """Put `vectors` in the entities' place. Each takes its entity's extra row, or 0 for -1."""
        extras = self.entity_extras
        if extras is not None:
            extras = extras[entities] * (entities >= 0)[:, None]
        return replace(self, entities=vectors, entity_extras=extras, entity_biases=None)

    def points(self, relation: int) -> Floats:
        """Return every entity as the relation sees it."""
        if self.relation_extras is None:
            return self.entities
        formulas, extra = GRAPH_MODELS[self.model].formulas, self.relation_extras[relation]
        points: Floats = project(formulas, self.entities, self.entity_extras, extra)
        return points

    def queries(self, known: Floats, relations: Ids, direction: int) -> Floats:
        """Return where the tails of known heads should lie (1), or the heads of tails (-1)."""
        inverses = self.relation_inverses if direction < 0 else None
        via = (self.relations if inverses is None else inverses)[relations]
        found: Floats = query(GRAPH_MODELS[self.model].formulas, known, via, np.float32(direction))
        return found


def score_relations(
    scorer: Scorer, vectors: Floats, entities: Ids, pairs: Ids, relations: Sequence[int]
) -> Floats:
    """Return a row for each of `pairs`, which index `vectors`, and a column for each relation.

    `entities` is the entity that each vector stands for, or -1; it supplies the extra row.
    Entities' biases are the same under every relation, and are left out.
    """
    scorer = scorer.with_stand_ins(vectors, entities)
    scores = np.empty((len(pairs), len(relations)), np.float32)
    for column, relation in enumerate(relations):
        points, via = scorer.points(relation), np.full(len(pairs), relation, np.int32)
        heads, tails = points[pairs[:, 0]], points[pairs[:, 1]]
        scores[:, column] = paired(scorer.metric, scorer.queries(heads, via, 1), tails)
        if scorer.relation_inverses is not None:  # such a model has two opinions
            scores[:, column] += paired(scorer.metric, scorer.queries(tails, via, -1), heads)
            scores[:, column] /= 2
    return scores


def triple_scores(scorer: Scorer, triples: Ids) -> Floats:
    """Score each triple, with the biases of its two entities."""
    scores, order = np.empty(len(triples), np.float32), np.argsort(triples[:, 1], kind="stable")
    starts = np.flatnonzero(np.diff(triples[order, 1])) + 1
    for rows in np.split(order, np.union1d(starts, np.arange(BLOCK, len(order), BLOCK))):
        ends, relations = triples[rows, ::2].ravel(), triples[rows[:1], 1].tolist()
        pairs = np.arange(len(ends), dtype=np.int32).reshape(-1, 2)
        scores[rows] = score_relations(
            scorer, scorer.entities[ends], ends, pairs, relations
        ).ravel()
    if scorer.entity_biases is not None:
        scores += scorer.entity_biases[triples[:, ::2]].sum(axis=1)
    return scores
