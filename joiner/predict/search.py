"""The start of a shortlist: the vectors' best candidates among the plausible answers."""

import threading
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from joiner.base.arrays import Ids, Vectors, are_highest, frozen
from joiner.predict.evidence import Evidence
from joiner.predict.types import TypeConstraints
from joiner_eval.scorer import Scorer
from joiner_kernels.formulas import NEVER
from joiner_kernels.graph.metrics import for_scanning, own_parts
from joiner_kernels.predict.features import Count
from joiner_kernels.predict.search import search
from joiner_kernels.predict.shortlist import BY_VECTORS
from joiner_kernels.tables import LANES, Sparse, padded

# In a larger graph, a query scans only so many entities: those that suit its relation best. Paths
# and votes can still propose any other.
MOST_SCANNED = 50_000
LEAST_TYPE_FIT = 0.01


class Scanned(NamedTuple):
    entities: Ids  # in order
    biases: Vectors  # with each one's own part of its scores


class VectorSearch:
    def __init__(self, scorer: Scorer, evidence: Evidence, types: TypeConstraints) -> None:
        self._metric, self._evidence, self._types = scorer.metric, evidence, types
        biases = scorer.entity_biases
        self.biases = frozen(
            np.zeros(len(scorer.entities), np.float32) if biases is None else biases
        )
        self.points = lru_cache(4)(lambda relation: frozen(scorer.points(relation)))
        self.plausible, self._local = lru_cache(64)(self._choose_plausible), threading.local()

    def among(self, entities: Ids, directed: int) -> Scanned:
        points = self.points(directed >> 1)
        parts = own_parts(
            self._metric, points if len(entities) == len(points) else points[entities]
        )
        return frozen(Scanned(entities, self.biases[entities] + parts))

    def best(self, moved: Vectors, directed: int, excluded: Sparse, scanned: Scanned) -> Ids:
        """Return the best entities for each point such as h + r, in order, and then -1."""
        if not hasattr(self._local, "marks"):
            self._local.marks = np.zeros(len(self.biases), np.int64)
        count, dim = moved.shape
        tiles = np.zeros((padded(count), dim), np.float32)
        tiles[:count] = moved
        tiles = tiles.reshape(-1, LANES, dim).transpose(0, 2, 1).reshape(-1, dim * LANES).copy()
        best = np.empty((count, padded(2 * BY_VECTORS)), np.int32)
        scores = np.full(best.shape, NEVER, np.float32)
        search(
            for_scanning(self._metric), tiles, self.points(directed >> 1), scanned.biases,
            scanned.entities, BY_VECTORS, excluded, self._local.marks, best, scores,
        )  # fmt: skip
        best[scores == NEVER] = -1
        return np.take_along_axis(best, np.argsort(-scores, axis=1)[:, :BY_VECTORS], 1)

    def _choose_plausible(self, directed: int) -> Scanned:
        """Prefer entities that have often been answers, and then those of the right type."""
        if len(self.biases) <= MOST_SCANNED:
            return self.among(np.arange(len(self.biases), dtype=np.int32), directed)
        fits = self._types.log_fits(directed ^ 1)[:-1]
        priorities = fits + self._by_degree
        answers, bounds = self._evidence.sources(directed ^ 1)
        priorities[answers] += np.log1p(bounds[:, 1] - bounds[:, 0])
        fitting = np.flatnonzero(fits >= np.log(LEAST_TYPE_FIT))
        kept = fitting[are_highest(priorities[fitting], MOST_SCANNED)]
        return self.among(kept.astype(np.int32), directed)

    @cached_property
    def _by_degree(self) -> Vectors:
        return np.asarray(0.1 * np.log1p(self._evidence.counts[:, Count.DEGREE]))
