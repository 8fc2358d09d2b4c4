"""Choose each query's candidates, and compute their features."""

import threading
from typing import NamedTuple

import numpy as np

from joiner.base.arrays import Ids, Mask, Offsets, Rows, Vectors, find, frozen, spans
from joiner.base.sparse import cells_of, rows_of, sparse, sparse_rows
from joiner.predict.encoded import EncodedEvidence
from joiner.predict.evidence import Evidence
from joiner.predict.queries import Queries
from joiner.predict.rejections import Rejections
from joiner.predict.types import TypeConstraints
from joiner.predict.vectors import Batch, VectorStage
from joiner.text.encoded_texts import Bytes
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
from joiner_kernels.tables import Sparse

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

    def answer_counts(self) -> tuple[Mask, Vectors]:
        """Say which query entities have no triples, and how many answers each query has.

        An entity with no triples is taken to have as many as is usual for the relation.
        """
        firsts = np.zeros((len(self.sizes), len(NAMES)), np.float32)
        firsts[self.sizes > 0] = self.features[self.starts[:-1][self.sizes > 0]]
        is_new = firsts[:, Feature.QUERY_DEGREE] == 0
        usual, known = firsts[:, [Feature.ANSWERS_PER_ENTITY, Feature.KNOWN_ANSWERS]].T
        return is_new, np.where(is_new, usual, known)


class Shortlister:
    def __init__(
        self,
        evidence: Evidence,
        stage: VectorStage,
        text_vectors: Vectors,
        word_means: Vectors,
        encoded: Bytes | None = None,
    ) -> None:
        """`encoded` has the entities' vectors from a pretrained encoder, if there was one."""
        self.evidence, self.stage, self.types = evidence, stage, TypeConstraints(evidence)
        vectors = stage.scorer.entities, text_vectors, word_means
        self.entities = frozen(
            Entities(evidence.edges, evidence.index.bags, *vectors, evidence.counts)
        )
        self._rejections = Rejections(stage.known, stage.scorer.entities)
        self._encoded = None if encoded is None else EncodedEvidence(encoded, self.entities)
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
        required = _rows_of(queries.required or sparse_rows([]), batch.rows)
        if encoded := self._encoded:
            own = encoded.vectors[entities] if queries.encoded is None else queries.encoded[rows]
            similar, proposed = encoded.similar(own, entities, inductive, local.relation)
            required = _side_by_side(required, proposed)
        preferred = frozen(np.empty(0, bool) if queries.allowed is None else queries.allowed)
        longest = kernel.LONGEST * (2 if len(preferred) else 1)
        candidates = np.empty(len(rows) * longest + len(required.columns), np.int32)
        features = np.empty((len(candidates), len(NAMES)), np.float32)
        asked = kernel.Batch(
            rows, entities, inductive, points, batch.padded_scores, required, preferred
        )
        kernel.shortlist(
            self.entities, self.evidence.index, asking, local.relation,
            asked,
            local.scratch, stops, candidates, features,
        )  # fmt: skip
        lists = Shortlists(np.append(0, stops), candidates[: stops[-1]], features[: stops[-1]])

        features = lists.features
        features[:, Feature.ENCODED_COSINE :] = 0
        if encoded:
            encoded.describe(similar, local.relation, *lists)
        features[:, Feature.TYPE_MISFIT] = -self.types.log_fits(batch.directed ^ 1)[
            lists.candidates
        ]
        best_rules = features[:, PATHS + PathScore.BEST_RULE : VOTES : PATH_SCORES]
        features[:, Feature.STRONGEST_RULE] = np.log1p(best_rules.max(axis=1) / RULE_FLOOR)
        self._add_votes(queries, batch, lists, inductive | (asking.counts[rows, Count.DEGREE] == 0))
        vectors, every = self.stage.vectors_of(queries, batch.rows), np.arange(len(rows))
        rejected, counts, cosines = self._rejections.against(batch.directed, entities, vectors)
        features[:, Feature.TIMES_REJECTED] = _look_up(lists, every, rejected, counts)
        features[:, Feature.NEAREST_REJECTION] = _look_up(lists, every, rejected, cosines)
        return lists

    def _add_votes(self, queries: Queries, batch: Batch, lists: Shortlists, voting: Mask) -> None:
        lists.features[:, Feature.VECTOR_VOTE] = 0
        if len(places := np.flatnonzero(voting)):
            votes = self.stage.votes(
                queries, batch.rows[places], batch.directed, MOST_VOTING_TRIPLES
            )
            cells, shares = (
                spans(lists.starts[places], lists.sizes[places]),
                _look_up(lists, places, *votes),
            )
            lists.features[cells, Feature.VECTOR_VOTE] = np.log1p(shares / VOTE_FLOOR)

    def _relation(self, directed: int) -> Relation:
        evidence = self.evidence
        sources, bounds = evidence.sources(directed)
        answers, their_bounds = evidence.sources(directed ^ 1)
        commonest = answers[np.argsort(their_bounds[:, 0] - their_bounds[:, 1], kind="stable")]
        rules, triples = evidence.rules.of(directed), int(np.diff(bounds).sum())
        return frozen(
            Relation(directed, *rules, sources, bounds, commonest, triples, self.stage.known.upward)
        )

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


def _look_up(lists: Shortlists, places: Rows, answers: Ids, values: Vectors) -> Vectors | float:
    """Return a value for each candidate of some queries. `values` has a column for each answer."""
    if not len(answers):
        return 0.0
    cells, rows = cells_of(lists.starts, places)
    columns = find(answers, lists.candidates[cells])
    return np.asarray(values[rows, columns] * (columns >= 0))


def _side_by_side(*matrices: Sparse) -> Sparse:
    rows = np.concatenate([*map(rows_of, matrices)])
    order = np.argsort(rows, kind="stable")
    columns = np.concatenate([matrix.columns for matrix in matrices])[order]
    return sparse(rows[order], columns, columns, len(matrices[0].starts) - 1)


def _rows_of(matrix: Sparse, rows: Rows) -> Sparse:
    """A matrix with no rows stands for one whose rows are all empty."""
    cells, owners = cells_of(matrix.starts, rows if len(matrix.starts) > 1 else rows[:0])
    return sparse(owners, matrix.columns[cells], matrix.values[cells], len(rows))
