"""Score every entity by the vectors, and describe the candidates that are worth a second look."""

import threading
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np

from joiner.base.arrays import Counts, Ids, Mask, Vectors
from joiner.base.threads import Result, thread_map
from joiner.predict.evidence import MOST_THREADS, Evidence, frozen
from joiner_eval.ranking import Tiles
from joiner_eval.scorer import Scorer
from joiner_kernels.predict import features
from joiner_kernels.predict.features import Entities, Label, Queries

# A batch streams every entity from memory, which fewer queries would have to wait for.
BATCH, BATCH_SCORES = (32, 64), 4_000_000  # queries, and scores of all entities for them


class Asked(NamedTuple):
    """Queries of the form (asker, label, ?)."""

    askers: Entities
    rows: Ids
    labels: Ids
    own: Ids  # the asker's entity, or -1
    masked: Mask  # it asks by its text alone


class Shortlists(NamedTuple):
    """Those of some queries with one label, end to end."""

    queries: Counts
    label: int
    starts: Counts
    candidates: Ids
    features: Vectors
    scores: Vectors  # a row for each query: of all entities, with -inf for those left out


class Shortlister:
    def __init__(
        self, evidence: Evidence, scorer: Scorer, described: Vectors, worded: Vectors
    ) -> None:
        self.evidence, self.scorer = evidence, scorer
        parts = evidence.edges, evidence.index.bags, scorer.entities, described, worded
        self.entities = frozen(Entities(*parts, evidence.counts))
        self._local = threading.local()

    def ask(self, entities: Ids, labels: Ids, masked: Mask | None = None) -> Asked:
        masked = np.zeros(len(labels), bool) if masked is None else masked
        return Asked(self.entities, entities, labels, entities, masked)

    def map(
        self, asked: Asked, use: Callable[[Shortlists], Result], threads: int, widen: bool = True
    ) -> Iterator[Result]:
        """Unless they `widen`, shortlists hold the vectors' best alone."""
        size = int(np.clip(BATCH_SCORES // len(self.scorer.entities), *BATCH))
        order = np.argsort(asked.labels, kind="stable")
        groups = np.split(order, 1 + np.flatnonzero(np.diff(asked.labels[order])))
        jobs, waiting = [], size
        for some in (group[i : i + size] for group in groups for i in range(0, len(group), size)):
            # Rare labels share a pass over the entities, unless relations see them differently.
            if waiting + len(some) > size or self.scorer.relation_extras is not None:
                jobs.append(list[Counts]())
                waiting = 0
            jobs[-1].append(some)
            waiting += len(some)

        def work(job: list[Counts]) -> list[Result]:
            return list(map(use, self._draw(asked, job, widen)))

        with closing(thread_map(work, jobs, min(threads, MOST_THREADS), ahead=len(jobs))) as done:
            yield from chain.from_iterable(done)

    def _draw(self, asked: Asked, job: list[Counts], widen: bool) -> Iterator[Shortlists]:
        """Each batch of the job has one label."""
        local, relation = self._local, int(asked.labels[job[0][0]]) >> 1
        if not hasattr(local, "scratch"):
            terms = len(self.evidence.index.counts)
            local.scratch = features.make_scratch(len(self.scorer.entities), terms)
            local.label = local.relation = None
        if local.relation != relation:
            local.relation, local.tiles = relation, self._tiles_for(relation)
        points = [self._points(asked, queries) for queries in job]
        scores = local.tiles.scores(np.concatenate(points)[:, 3])
        parts = np.split(scores, np.cumsum([len(queries) for queries in job]))
        for queries, own_points, own_scores in zip(job, points, parts, strict=False):
            yield self._describe(asked, queries, own_points, own_scores, widen)

    def _describe(
        self, asked: Asked, queries: Counts, points: Vectors, scores: Vectors, widen: bool
    ) -> Shortlists:
        local, number = self._local, int(asked.labels[queries[0]])
        if not local.label or local.label.number != number:
            local.label = self.label(number)
        rows, own = asked.rows[queries].astype(np.int32), asked.own[queries].astype(np.int32)
        stops = np.zeros(len(queries), np.int64)
        candidates = np.empty(len(queries) * features.LONGEST, np.int32)
        described = np.empty((len(candidates), features.FEATURES), np.float32)
        features.shortlist(
            self.entities, self.evidence.index, asked.askers, local.label,
            Queries(rows, own, asked.masked[queries], points, scores), features.BY_SIGNAL * widen,
            local.scratch, stops, candidates, described,
        )  # fmt: skip
        end, scores = stops[-1], scores[:, : len(self.scorer.entities)]
        return Shortlists(
            queries, number, np.append(0, stops), candidates[:end], described[:end], scores
        )

    def label(self, number: int) -> Label:
        evidence = self.evidence
        (askers, spans), (answers, theirs) = evidence.askers(number), evidence.askers(number ^ 1)
        commonest = answers[np.argsort(theirs[:, 0] - theirs[:, 1], kind="stable")]
        parts = *evidence.rules.of(number), askers, spans, commonest
        return frozen(
            Label(number, *parts, int(np.diff(spans).sum()), bool(evidence.reflexive[number >> 1]))
        )

    def _points(self, asked: Asked, queries: Counts) -> Vectors:
        askers, rows, label = asked.askers, asked.rows[queries], int(asked.labels[queries[0]])
        own, masked = asked.own[queries].astype(np.int32), asked.masked[queries]
        points = np.zeros((len(rows), 5, askers.vectors.shape[1]), np.float32)
        for place, table in enumerate((askers.vectors, askers.described, askers.worded)):
            points[:, place, : table.shape[1]] = table[rows]
        points[masked, 0] = points[masked, 1]
        relations = np.full(len(rows), label >> 1, np.int32)
        for place in range(2):
            seen = self.scorer.with_stand_ins(points[:, place], own).points(label >> 1)
            points[:, 3 + place] = self.scorer.queries(seen, relations, -1 if label & 1 else 1)
        return points

    def _tiles_for(self, relation: int) -> Tiles:
        scorer = self.scorer
        if scorer.relation_extras is None:
            return self._tiles
        return Tiles(scorer.metric, scorer.points(relation), scorer.entity_biases)

    @cached_property
    def _tiles(self) -> Tiles:
        return Tiles(self.scorer.metric, self.scorer.entities, self.scorer.entity_biases)
