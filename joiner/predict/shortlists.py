"""Choose each query's candidates, and compute their features."""

import threading
from collections.abc import Callable, Iterator
from functools import lru_cache, partial, reduce
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from joiner.base.arrays import Ids, Mask, Offsets, Rows, Vectors, find, frozen, spans
from joiner.base.sparse import cells_of, rows_of, sparse, sparse_rows
from joiner.base.threads import Result, thread_map
from joiner.predict.encoded import EncodedEvidence
from joiner.predict.evidence import Evidence
from joiner.predict.queries import Queries
from joiner.predict.rejections import Rejections
from joiner.predict.search import VectorSearch
from joiner.predict.types import TypeConstraints
from joiner.predict.vectors import VectorStage, by_relation
from joiner.text.encoded_texts import Whitened
from joiner_kernels.graph.metrics import METRICS, finish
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
from joiner_kernels.predict.search import MOST_QUERIES
from joiner_kernels.predict.shortlist import Entities, Relation, TextPoints
from joiner_kernels.tables import Sparse

MOST_VOTING_TRIPLES = 20_000  # on a larger relation, the votes by TF-IDF say enough
# The features of a vote and of a rule are log(1 + x / floor), so that their weights in the linear
# model act as exponents. Below its floor, either is hardly better than a guess.
VOTE_FLOOR, RULE_FLOOR = np.float32(0.001), np.float32(0.02)


class Shortlists(NamedTuple):
    """The shortlists of some queries with one directed relation, end to end."""

    rows: Rows  # among the queries
    directed: int
    starts: Offsets
    candidates: Ids
    features: Vectors

    def padded(self, values: NDArray[Any], filler: float) -> NDArray[Any]:
        """Turn a value for each candidate into a matrix, with a row for each query."""
        listed = np.arange(max(self.sizes.max(), 1)) < self.sizes[:, None]
        matrix = np.full(listed.shape, filler, values.dtype)
        matrix[listed] = values
        return matrix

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
        texts: TextPoints,
        encoded: Whitened | None = None,
    ) -> None:
        """`encoded` has the entities' vectors from a pretrained encoder, if there was one."""
        self.evidence, self.stage, self.types = evidence, stage, TypeConstraints(evidence)
        vectors = stage.scorer.entities
        self.entities = frozen(
            Entities(evidence.edges, evidence.index.bags, vectors, texts, evidence.counts)
        )
        self._metric = METRICS[stage.scorer.metric]
        self._search = VectorSearch(stage.scorer, evidence, self.types)
        self._rejections = Rejections(stage.known, vectors)
        self.has_encoder = encoded is not None
        self._encoded = None if encoded is None else EncodedEvidence(encoded, self.entities)
        self._relation, self._local = lru_cache(8)(self._describe_relation), threading.local()

    def map(
        self, queries: Queries, use: Callable[[Shortlists], Result], threads: int
    ) -> Iterator[Result]:
        """Draw up the queries' shortlists, and call `use` with each batch in a worker thread."""
        parts = by_relation(queries.directed, MOST_QUERIES)
        return thread_map(lambda rows: use(self.draw(queries, rows)), parts, threads, len(parts))

    def asking(self, queries: Queries) -> tuple[Entities, Ids]:
        """Return the table that describes the query entities, and each query's row in it."""
        if queries.texts is None:
            return self.entities, queries.entities
        return queries.texts, np.arange(len(queries.entities), dtype=np.int32)

    def draw(self, queries: Queries, rows: Rows) -> Shortlists:
        """`rows` are at most `MOST_QUERIES` queries, which have one directed relation."""
        directed, (asking, own) = int(queries.directed[rows[0]]), self.asking(queries)
        relation, scratch = self._loaded(directed)
        own, entities = own[rows].astype(np.int32), queries.entities[rows].astype(np.int32)
        inductive, vectors = queries.are_inductive(rows), self.stage.vectors_of(queries, rows)
        points = self._points(vectors, entities, directed, asking.texts, own)

        excluded = self._excluded(entities, inductive, directed)
        search = partial(self._search.best, points[:, kernel.MOVED_VECTOR], directed, excluded)
        required = _rows_of(queries.required or sparse_rows([]), rows)
        if encoded := self._encoded:
            texts = None if queries.encoded is None else queries.encoded[own]
            similar, proposed = encoded.similar(entities, texts, inductive, relation)
            required = _side_by_side(required, proposed)
        preferred = np.empty(0, bool) if queries.allowed is None else queries.allowed
        if len(preferred):
            allowed = self._search.among(np.flatnonzero(preferred).astype(np.int32), directed)
            required = _side_by_side(required, sparse_rows([*search(allowed)]))
        batch = kernel.Batch(
            own, entities, inductive, points, self._search.points(directed >> 1),
            search(self._search.plausible(directed)), excluded, required, preferred,
        )  # fmt: skip

        room = len(rows) * kernel.LONGEST * (2 if len(preferred) else 1) + len(required.columns)
        starts, candidates = np.zeros(len(rows) + 1, np.int64), np.empty(room, np.int32)
        features = np.empty((room, len(NAMES)), np.float32)
        kernel.shortlist(
            self._metric, self.entities, self.evidence.index, asking, relation,
            frozen(batch), scratch, starts[1:], candidates, features,
        )  # fmt: skip
        lists = Shortlists(rows, directed, starts, candidates[: starts[-1]], features[: starts[-1]])

        lists.features[:, Feature.TYPE_MISFIT :] = 0
        if encoded:
            encoded.describe(similar, relation, *lists[2:])
        self._add_scores(lists)
        self._add_votes(queries, lists, inductive | (asking.counts[own, Count.DEGREE] == 0))
        self._add_rejections(lists, entities, vectors)
        return lists

    def _excluded(self, entities: Ids, inductive: Mask, directed: int) -> Sparse:
        """Return each query's known answers, unless they are hidden, and its impossible ones."""
        impossible = self.stage.known.impossible_answers
        known = [
            self.evidence.answers(-1 if is_inductive else entity, directed)
            for entity, is_inductive in zip(entities.tolist(), inductive.tolist(), strict=True)
        ]
        return _side_by_side(
            sparse_rows(known), sparse_rows([impossible(x, directed) for x in entities.tolist()])
        )

    def _add_scores(self, lists: Shortlists) -> None:
        features, candidates, search = lists.features, lists.candidates, self._search
        scores = finish(self._metric, features[:, Feature.VECTOR_DISTANCE])
        scores = scores + search.biases[candidates]
        best = lists.padded(scores, -np.inf).max(axis=1)
        features[:, Feature.VECTOR_GAP] = np.repeat(best, lists.sizes) - scores
        features[:, Feature.VECTOR_DISTANCE] = np.maximum(-scores, 0)
        features[:, Feature.TYPE_MISFIT] = -self.types.log_fits(lists.directed ^ 1)[candidates]
        best_rules = features[:, PATHS + PathScore.BEST_RULE : VOTES : PATH_SCORES].T
        features[:, Feature.STRONGEST_RULE] = np.log1p(reduce(np.maximum, best_rules) / RULE_FLOOR)

    def _add_votes(self, queries: Queries, lists: Shortlists, voting: Mask) -> None:
        if len(places := np.flatnonzero(voting)):
            answers, shares = self.stage.votes(
                queries, lists.rows[places], lists.directed, MOST_VOTING_TRIPLES
            )
            cells = spans(lists.starts[places], lists.sizes[places])
            found = _look_up(lists, places, answers, shares)
            lists.features[cells, Feature.VECTOR_VOTE] = np.log1p(found / VOTE_FLOOR)

    def _add_rejections(self, lists: Shortlists, entities: Ids, vectors: Vectors) -> None:
        rejected, counts, cosines = self._rejections.against(lists.directed, entities, vectors)
        if len(rejected):
            features, every = lists.features, np.arange(len(entities))
            features[:, Feature.TIMES_REJECTED] = _look_up(lists, every, rejected, counts)
            features[:, Feature.NEAREST_REJECTION] = _look_up(lists, every, rejected, cosines)

    def _loaded(self, directed: int) -> tuple[Relation, kernel.Scratch]:
        """Return this thread's working memory, which keeps one relation loaded between batches."""
        local, index = self._local, self.evidence.index
        if not hasattr(local, "scratch"):
            count, dim = self.entities.vectors.shape
            local.scratch = kernel.make_scratch(count, dim, len(index.counts))
            local.relation = None
        if not local.relation or local.relation.directed != directed:
            if local.relation:
                kernel.load_relation(index, local.relation, local.scratch, 0)
            local.relation = self._relation(directed)
            kernel.load_relation(index, local.relation, local.scratch, 1)
        return local.relation, local.scratch

    def _describe_relation(self, directed: int) -> Relation:
        evidence = self.evidence
        sources, bounds = evidence.sources(directed)
        answers, their_bounds = evidence.sources(directed ^ 1)
        commonest = answers[np.argsort(their_bounds[:, 0] - their_bounds[:, 1], kind="stable")]
        patterns, confidences = evidence.rules.of(directed)
        size = 2 << (2 * len(patterns)).bit_length()
        rules = np.zeros(size, np.int64), np.zeros((size, 2), np.float32)
        kernel.hash_rules(patterns, confidences, *rules)
        triples, upward = int(np.diff(bounds).sum()), self.stage.known.upward
        numbers = triples, upward, int(evidence.rules.breadth[0])
        return frozen(Relation(directed, *rules, sources, bounds, commonest, *numbers))

    def _points(
        self, vectors: Vectors, entities: Ids, directed: int, texts: TextPoints, rows: Ids
    ) -> Vectors:
        points, rows = np.zeros((len(vectors), 5, vectors.shape[1]), np.float32), texts.rows[rows]
        points[:, kernel.VECTOR] = vectors
        points[:, kernel.TEXT_VECTOR, : texts.vectors.shape[1]] = texts.vectors[rows]
        points[:, kernel.WORD_MEAN, : texts.word_means.shape[1]] = texts.word_means[rows]
        points[:, kernel.MOVED_VECTOR] = self.stage.moved(vectors, entities, directed)
        points[:, kernel.MOVED_TEXT_VECTOR] = self.stage.moved(
            points[:, kernel.TEXT_VECTOR], entities, directed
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
