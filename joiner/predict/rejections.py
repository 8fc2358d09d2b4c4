"""What the facts that were given as false say of a candidate."""

from functools import lru_cache

import numpy as np

from joiner.base.arrays import Ids, Vectors
from joiner.predict.known import KnownFacts
from joiner_eval.distances import unit

MOST_COMPARED = 5_000  # false facts of one relation; any more are sampled


class Rejections:
    def __init__(self, known: KnownFacts, entities: Vectors) -> None:
        self._known, self._entities = known, entities
        self._of = lru_cache(64)(self._prepare)

    def against(
        self, directed: int, entities: Ids, vectors: Vectors
    ) -> tuple[Ids, Vectors, Vectors]:
        """Return the answers that were rejected for some entity, and two matrices about them.

        For each query and answer, these are the number of entities that it was rejected for, and
        the highest cosine of one of those with the query entity. A query's own rejections are left
        out, or the network would learn nothing from them.
        """
        answers, firsts, sources, source_vectors = self._of(directed)
        if not len(answers):
            none = np.empty((len(entities), 0), np.float32)
            return answers, none, none
        is_other = (entities[:, None] != sources).astype(np.float32)
        cosines = np.maximum(unit(vectors) @ source_vectors.T, 0) * is_other
        return (
            answers,
            np.add.reduceat(is_other, firsts, 1),
            np.maximum.reduceat(cosines, firsts, 1),
        )

    def _prepare(self, directed: int) -> tuple[Ids, Ids, Ids, Vectors]:
        triples = self._known.false_of(directed >> 1)
        sources, ends = triples[:: len(triples) // MOST_COMPARED + 1].T[
            :: -2 if directed & 1 else 2
        ]
        order = np.argsort(ends, kind="stable")
        answers, firsts = np.unique(ends[order], return_index=True)
        return (
            answers,
            firsts.astype(np.int32),
            sources[order],
            unit(self._entities[sources[order]]),
        )
