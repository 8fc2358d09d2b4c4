"""Link-prediction queries of the form (entity, directed relation, ?).

A directed relation is twice the relation's row when the tail is asked for, and one more than that
when the head is. So `directed >> 1` is the relation, and `directed ^ 1` is its inverse.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from joiner.base.arrays import Ids, Integers, Mask, Rows, Vectors, pair_keys
from joiner_kernels.tables import Sparse

if TYPE_CHECKING:
    from joiner.text.encoded_texts import Bytes
    from joiner_kernels.predict.shortlist import Entities


class Queries(NamedTuple):
    entities: Ids  # -1 for a word or a text that stands for no entity
    directed: Ids
    vectors: Vectors | None = None  # to use in place of the entities' own
    inductive: Mask | None = None  # which queries are to be answered from text alone
    texts: Entities | None = None  # what the reranker reads in their texts, if all are texts
    required: Sparse | None = None  # for each query: entities that must be on its shortlist
    allowed: Mask | None = None  # the only entities that may be answers
    encoded: Bytes | None = None  # the vectors of `texts`, if the run has a pretrained encoder

    def are_inductive(self, rows: Rows) -> Mask:
        return np.zeros(len(rows), bool) if self.inductive is None else self.inductive[rows]

    def triples(self, rows: Integers | int, answers: Integers) -> Ids:
        """Return the triples that some queries make with one answer each."""
        entities, directed = self.entities[rows], self.directed[rows]
        heads = np.where(directed & 1, answers, entities)
        tails = np.where(directed & 1, entities, answers)
        return np.stack(np.broadcast_arrays(heads, directed >> 1, tails), axis=1).astype(np.int32)


def queries_of(triples: Ids) -> tuple[Queries, list[Rows]]:
    """Return the distinct queries that some triples answer, and the places of each one's answers.

    Triple `i` has its head at place `2 * i`, and its tail at `2 * i + 1`.
    """
    directed = 2 * triples[:, 1:2] + np.array([1, 0], np.int64)
    keys = pair_keys(triples[:, ::-2], directed).ravel()
    order = np.argsort(keys, kind="stable")
    distinct, firsts = np.unique(keys[order], return_index=True)
    queries = Queries((distinct >> 32).astype(np.int32), distinct.astype(np.int32))
    return queries, np.split(order, firsts[1:])
