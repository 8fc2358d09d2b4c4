"""A trained graph model as arrays. It knows nothing about training.

The models' formulas come with Numba, whose import would take a third of a query's time. So they
are imported when needed, and plain translation does without them.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from joiner_kernels.tables import Floats, Ids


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
        from joiner_kernels.graph.scorer import project

        extra = self.relation_extras[relation]
        points: Floats = project(self._kernels(), self.entities, self.entity_extras, extra)
        return points

    def queries(self, known: Floats, relations: Ids, direction: int) -> Floats:
        """Return where the tails of known heads should lie (1), or the heads of tails (-1)."""
        inverses = self.relation_inverses if direction < 0 else None
        via = (self.relations if inverses is None else inverses)[relations]
        if self.model == "transe":
            return known + np.float32(direction) * via
        from joiner_kernels.graph.scorer import query

        queries: Floats = query(self._kernels(), known, via, np.float32(direction))
        return queries

    def _kernels(self) -> Any:
        from joiner_kernels.graph.models import GRAPH_MODELS

        return GRAPH_MODELS[self.model].kernels
