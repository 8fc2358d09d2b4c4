"""Choose each query's candidates, and compute their features."""

import threading
from typing import NamedTuple

import numpy as np

from joiner.base.arrays import Ids, Offsets, Vectors, find, spans
from joiner.predict.evidence import Evidence, frozen
from joiner.predict.queries import Queries
from joiner.predict.types import TypeConstraints
from joiner.predict.vectors import Batch, VectorStage
from joiner_kernels.predict import shortlist as kernel
from joiner_kernels.predict.features import (
    NAMES,
    PATH_SCORES,
    PATHS,
    VOTES,
    Count,
    Feature,
    PathScore,
)
from joiner_kernels.predict.shortlist import Entities, Relation

MOST_VOTING_TRIPLES = 20_000  # on a larger relation, the votes by TF-IDF say enough
# The features of a vote and of a rule are log(1 + x / floor), so that their weights in the linear
# model act as exponents. Below its floor, either is hardly better than a guess.
VOTE_FLOOR, RULE_FLOOR = np.float32(0.001), np.float32(0.02)


class Shortlists(NamedTuple):
    """The shortlists of a batch of queries, end to end."""

    starts: Offsets
    candidates: Ids
    features: Vectors

    @property
    def sizes(self) -> Offsets:
        return np.diff(self.starts)


class Shortlister:
    def __init__(
        self, evidence: Evidence, stage: VectorStage, text_vectors: Vectors, word_means: Vectors
    ) -> None:
        self.evidence, self.stage, self.types = evidence, stage, TypeConstraints(evidence)
        vectors = stage.scorer.entities, text_vectors, word_means
        self.entities = frozen(
            Entities(evidence.edges, evidence.index.bags, *vectors, evidence.counts)
        )
        self._local = threading.local()

    def asking(self, queries: Queries) -> tuple[Entities, Ids]:
        """Return the table that describes the query entities, and each query's row in it."""
        if queries.texts is None:
            return self.entities, queries.entities
        return queries.texts, np.arange(len(queries.entities), dtype=np.int32)

    def draw(self, queries: Queries, batch: Batch) -> Shortlists:
        """This also sets the batch's scores of known answers to -inf."""
        local, (asking, rows) = self._local, self.asking(queries)
        if not hasattr(local, "scratch"):
            terms = len(self.evidence.index.counts)
            local.scratch = kernel.make_scratch(len(self.entities.vectors), terms)
            local.relation = None
        if not local.relation or local.relation.directed != batch.directed:
            local.relation = self._relation(batch.directed)

        rows = rows[batch.rows].astype(np.int32)
        entities = queries.entities[batch.rows].astype(np.int32)
        inductive = queries.are_inductive(batch.rows)
        points = self._points(queries, batch, asking.text_vectors[rows], asking.word_means[rows])
        stops = np.zeros(len(rows), np.int64)
        candidates = np.empty(len(rows) * kernel.LONGEST, np.int32)
        features = np.empty((len(candidates), len(NAMES)), np.float32)
        kernel.shortlist(
            self.entities, self.evidence.index, asking, local.relation,
            kernel.Batch(rows, entities, inductive, points, batch.padded_scores),
            local.scratch, stops, candidates, features,
        )  # fmt: skip
        lists = Shortlists(np.append(0, stops), candidates[: stops[-1]], features[: stops[-1]])

        features = lists.features
        features[:, Feature.TYPE_MISFIT] = -self.types.log_fits(batch.directed ^ 1)[
            lists.candidates
        ]
        best_rules = features[:, PATHS + PathScore.BEST_RULE : VOTES : PATH_SCORES]
        features[:, Feature.STRONGEST_RULE] = np.log1p(best_rules.max(axis=1) / RULE_FLOOR)
        features[:, Feature.VECTOR_VOTE] = 0
        if len(voting := np.flatnonzero(inductive | (asking.counts[rows, Count.DEGREE] == 0))):
            answers, shares = self.stage.votes(
                queries, batch.rows[voting], batch.directed, MOST_VOTING_TRIPLES
            )
            cells = spans(lists.starts[voting], lists.sizes[voting])
            voter = np.repeat(np.arange(len(voting)), lists.sizes[voting])
            padded = np.pad(shares, [(0, 0), (0, 1)])  # a candidate with no vote reads the last
            voted = padded[voter, find(answers, lists.candidates[cells])]
            features[cells, Feature.VECTOR_VOTE] = np.log1p(voted / VOTE_FLOOR)
        return lists

    def _relation(self, directed: int) -> Relation:
        evidence = self.evidence
        sources, bounds = evidence.sources(directed)
        answers, their_bounds = evidence.sources(directed ^ 1)
        commonest = answers[np.argsort(their_bounds[:, 0] - their_bounds[:, 1], kind="stable")]
        rules, triples = evidence.rules.of(directed), int(np.diff(bounds).sum())
        return frozen(Relation(directed, *rules, sources, bounds, commonest, triples))

    def _points(
        self, queries: Queries, batch: Batch, text_vectors: Vectors, word_means: Vectors
    ) -> Vectors:
        vectors, entities = self.stage.vectors_of(queries, batch.rows), queries.entities[batch.rows]
        points = np.zeros((len(vectors), 5, vectors.shape[1]), np.float32)
        points[:, kernel.VECTOR] = vectors
        points[:, kernel.TEXT_VECTOR, : text_vectors.shape[1]] = text_vectors
        points[:, kernel.WORD_MEAN, : word_means.shape[1]] = word_means
        points[:, kernel.MOVED_VECTOR] = self.stage.moved(vectors, entities, batch.directed)
        points[:, kernel.MOVED_TEXT_VECTOR] = self.stage.moved(
            points[:, kernel.TEXT_VECTOR], entities, batch.directed
        )
        return points
