"""The first stage of a prediction: score every entity by the graph model's vectors."""

import threading
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

import numpy as np

from joiner.base.arrays import Ids, Integers, Rows, Vectors
from joiner.base.threads import Result, thread_map
from joiner.predict.known import KnownFacts
from joiner.predict.queries import Queries
from joiner_eval.distances import WORTH_A_KERNEL, paired, scoring_against
from joiner_eval.scorer import Scorer
from joiner_eval.votes import NeighbourVote, spread_of

# One pass reads every entity's vector from memory, so many queries share it. Their scores should
# still fit in the cache.
QUERIES_PER_PASS, SCORES_PER_PASS = (32, 64), 4_000_000
MOST_SCORES = 250_000_000  # that all threads hold at once


class Batch(NamedTuple):
    """Some queries with one directed relation, and a row of scores for each."""

    rows: Rows  # among the queries
    directed: int
    scores: Vectors  # -inf for an entity that cannot be the answer
    # If only shortlists are scored: the entity of each score. Otherwise that is its column.
    candidates: Ids | None = None

    def entities_at(self, places: Rows, columns: Rows) -> Rows:
        if self.candidates is None:
            return columns
        return self.candidates[places, columns].astype(np.int64)

    def scores_of(self, places: Rows | int, entities: Integers) -> Vectors:
        """An entity that is not on its query's shortlist, if only that is scored, gets -inf."""
        if self.candidates is None:
            return np.asarray(self.scores[places, entities])
        is_own = self.candidates[places] == entities[:, None]
        return np.asarray(np.where(is_own, self.scores[places], -np.inf).max(1, initial=-np.inf))

    def one(self, place: int) -> "Batch":
        own = slice(place, place + 1)
        candidates = None if self.candidates is None else self.candidates[own]
        return Batch(self.rows[own], self.directed, self.scores[own], candidates)


def by_relation(directed: Ids, most: int) -> list[Rows]:
    """Divide queries into parts of at most so many, which have one directed relation each."""
    order = np.argsort(directed, kind="stable")
    groups = np.split(order, 1 + np.flatnonzero(np.diff(directed[order])))
    return [group[i : i + most] for group in groups for i in range(0, len(group), most)]


class VectorStage:
    def __init__(self, scorer: Scorer, known: KnownFacts) -> None:
        self.scorer, self.known = scorer, known
        self._scoring = lru_cache(2)(self._prepare_scoring)
        self._vote = lru_cache(64)(self._prepare_vote)
        self._preparing, self._spread = threading.Lock(), 0.0

    def map(
        self, queries: Queries, use: Callable[[Batch], Result], threads: int
    ) -> Iterator[Result]:
        """Score the queries in batches, and call `use` with each batch in a worker thread."""
        compiled, count = len(queries.directed) >= WORTH_A_KERNEL, len(self.scorer.entities)
        size = int(np.clip(SCORES_PER_PASS // count, *QUERIES_PER_PASS))

        def work(parts: list[Rows]) -> list[Result]:
            return list(map(use, self._score(queries, parts, compiled)))

        passes = self._passes(queries.directed, size)
        threads = min(threads, MOST_SCORES // (size * count) + 1)
        with closing(thread_map(work, passes, threads, len(passes))) as done:
            yield from chain.from_iterable(done)

    def vectors_of(self, queries: Queries, rows: Rows) -> Vectors:
        if queries.vectors is None:
            return self.scorer.entities[queries.entities[rows]]
        return queries.vectors[rows]

    def moved(self, vectors: Vectors, entities: Ids, directed: int) -> Vectors:
        """Return the points at which the answers should lie, such as h + r under TransE."""
        points = self.scorer.with_stand_ins(vectors, entities).points(directed >> 1)
        relations = np.full(len(points), directed >> 1, np.int32)
        return self.scorer.queries(points, relations, -1 if directed & 1 else 1)

    def score_answers(
        self, queries: Queries, batch: Batch, vectors: Vectors, entities: Ids
    ) -> Vectors:
        """Score one answer for each query, or many for one. Each is a vector and its entity."""
        asking = queries.entities[batch.rows]
        moved = self.moved(self.vectors_of(queries, batch.rows), asking, batch.directed)
        points = self.scorer.with_stand_ins(vectors, entities).points(batch.directed >> 1)
        scores = paired(self.scorer.metric, moved, points)
        return scores + self.biases_of(entities) + self.biases_of(asking)

    def biases_of(self, entities: Ids) -> Vectors:
        biases = self.scorer.entity_biases
        if biases is None:
            return np.zeros(len(entities), np.float32)
        return np.asarray(biases[entities] * (entities >= 0))

    def votes(
        self, queries: Queries, rows: Rows, directed: int, most_triples: int | None = None
    ) -> tuple[Ids, Vectors]:
        """Return the relation's known answers, and each one's share of each query's vote.

        A vector that comes from text alone is too vague to be moved by a relation, but it shows
        which entities are similar. Their triples vote, or an even sample of `most_triples` do.
        """
        vote, entities = self._vote(directed, most_triples), self.scorer.entities
        self._spread = self._spread or spread_of(entities)
        if not len(vote.answers):
            return vote.answers, np.empty((len(rows), 0), np.float32)
        vectors, own = self.vectors_of(queries, rows), queries.entities[rows]
        return vote.answers, np.array([*vote.shares(entities, vectors, self._spread, own)])

    def _prepare_vote(self, directed: int, most_triples: int | None) -> NeighbourVote:
        triples = self.known.triples_of(directed >> 1)
        step = len(triples) // most_triples + 1 if most_triples else 1
        return NeighbourVote(triples[::step], given=2 * (directed & 1))

    def _passes(self, directed: Ids, size: int) -> list[list[Rows]]:
        """Divide the queries into passes over the entities. Each part has one directed relation."""
        passes, filled = list[list[Rows]](), size
        for part in by_relation(directed, size):
            # Relations can share a pass unless each projects the entities in its own way.
            if filled + len(part) > size or self.scorer.relation_extras is not None:
                passes.append([])
                filled = 0
            passes[-1].append(part)
            filled += len(part)
        return passes

    def _score(self, queries: Queries, parts: list[Rows], compiled: bool) -> Iterator[Batch]:
        directed = [int(queries.directed[rows[0]]) for rows in parts]
        moved = [
            self.moved(self.vectors_of(queries, rows), queries.entities[rows], own)
            for rows, own in zip(parts, directed, strict=True)
        ]
        with self._preparing:
            projection = 0 if self.scorer.relation_extras is None else directed[0] >> 1
            score = self._scoring(projection, compiled)
        blocks = np.split(score(np.concatenate(moved)), np.cumsum([len(rows) for rows in parts]))
        for rows, own, scores in zip(parts, directed, blocks, strict=False):
            for row, entity in zip(scores, queries.entities[rows].tolist(), strict=True):
                if impossible := self.known.impossible_answers(entity, own):
                    row[impossible] = -np.inf
            yield Batch(rows, own, scores[:, : len(self.scorer.entities)])

    def _prepare_scoring(self, relation: int, compiled: bool) -> Callable[[Vectors], Vectors]:
        scorer = self.scorer
        return scoring_against(
            scorer.metric, scorer.points(relation), scorer.entity_biases, compiled
        )
