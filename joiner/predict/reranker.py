"""The second stage of a prediction: score a shortlist again, as the log-odds of being right."""

from functools import cache

import numpy as np

from joiner.base.arrays import Ids, Numbers, Reals, Vectors, frozen
from joiner.base.machine import usable_cpus
from joiner.learn import calibration
from joiner.predict import standouts
from joiner.predict.evidence import gather, text_part
from joiner.predict.known import KnownFacts
from joiner.predict.queries import Queries
from joiner.predict.shortlists import Shortlister, Shortlists
from joiner.predict.stored import open_reranker
from joiner.predict.types import Namespaces
from joiner.predict.vectors import Batch, VectorStage
from joiner.store.dataset import ENTITIES
from joiner.store.run import Run
from joiner.text.encoded_texts import TextVectors
from joiner_kernels.predict.features import Count

STEP_DOWN = 0.01  # in log-odds, from a shortlist's last candidate to the best entity outside it


class Reranker:
    def __init__(
        self, run: Run, known: KnownFacts, stage: VectorStage, revised: bool = False
    ) -> None:
        stored = open_reranker(run)
        evidence = frozen(stored.evidence)
        # A run stores the evidence of one set of triples, which are usually all that it was given.
        degrees = evidence.counts[:, Count.DEGREE].sum(dtype=np.int64)
        if revised or degrees != 2 * len(known.triples):
            text, relations = text_part(evidence), run.sizes.relations
            evidence = gather(known.triples, relations, text, usable_cpus(), evidence.rules)
        self.evidence, (self._ranker, self.missing, self._standouts) = evidence, stored.models
        self._namespaces = cache(lambda: Namespaces(run.keys(ENTITIES), evidence))
        encoded = TextVectors.of(run) if run.manifest.settings.rerank_text else None
        self.shortlister = Shortlister(
            evidence, stage, stored.texts, encoded.stored.whitened if encoded else None
        )

    def score(
        self, queries: Queries, lists: Shortlists, out_of_fold: bool, assume_missing: bool
    ) -> Batch:
        """Return the log-odds of the shortlisted candidates."""
        entities, directed = queries.entities[lists.rows], lists.directed
        scores = self._ranker.scores(lists, entities if out_of_fold else None)
        fits: Numbers = self.shortlister.types.log_fits(directed)[entities]
        if not assume_missing and queries.texts is None:  # a text surely lacks its answers
            is_bare = (entities >= 0) & (self.evidence.counts[entities, Count.DEGREE] == 0)
            if is_bare.any():
                fits[is_bare] = self._namespaces().log_fits(directed, entities[is_bare])
            prior = self.missing.chances(self.evidence, directed, entities)
            evidence = standouts.inputs_of(lists, scores) @ self._standouts
            fits = fits - np.logaddexp(0, -calibration.log_odds(prior) - evidence)
        log_odds = self._log_odds(lists, scores, fits)
        return Batch(lists.rows, directed, log_odds, lists.padded(lists.candidates, -1))

    def merge(self, queries: Queries, reranked: Batch, every: Vectors) -> None:
        """Turn the vectors' scores of `every` entity into log-odds, given those of the shortlists.

        Entities outside a query's shortlist rank below all those on it, and keep their order.
        """
        listed = np.nonzero(reranked.scores > -np.inf)
        cells, log_odds = (listed[0], reranked.entities_at(*listed)), reranked.scores[listed]
        floors = np.full(len(every), calibration.CERTAIN, np.float32)
        np.minimum.at(floors, cells[0], log_odds - np.float32(STEP_DOWN))
        every[cells] = -np.inf
        every += (floors - every.max(axis=1, initial=-1e30))[:, None]
        every[cells] = log_odds
        for row, entity in zip(every, queries.entities[reranked.rows].tolist(), strict=True):
            row[self.evidence.answers(entity, reranked.directed)] = calibration.CERTAIN

    def missing_chances(self, triples: Ids) -> Reals:
        """Return the chance that each tail lacks a head, and that each head lacks a tail."""
        entities = triples[:, ::-2].ravel()
        directed = (2 * triples[:, 1:2] + np.array([1, 0])).ravel()
        chances = np.empty(len(directed))
        for own in np.unique(directed).tolist():
            distinct, places = np.unique(entities[directed == own], return_inverse=True)
            chances[directed == own] = self.missing.chances(self.evidence, own, distinct)[places]
        return chances.reshape(-1, 2)

    def type_fits(self, triples: Ids) -> Reals:
        """Return the chance that both ends of each triple have the right type for its relation."""
        logs, log_fits = np.empty(len(triples)), self.shortlister.types.log_fits
        for relation in np.unique(triples[:, 1]).tolist():
            heads, _, tails = triples[own := triples[:, 1] == relation].T
            logs[own] = log_fits(2 * relation)[heads] + log_fits(2 * relation + 1)[tails]
        return np.exp(logs)

    def _log_odds(self, lists: Shortlists, scores: Vectors, log_chances: Numbers) -> Vectors:
        """The calibration holds for a query that lacks an answer, which has `log_chances`."""
        padded, ranker = lists.padded(scores, -np.inf), self._ranker
        listed = padded > -np.inf
        is_new, counts = lists.answer_counts()
        inputs = calibration.inputs(padded, listed.astype(np.float32), counts)
        weights = np.where(is_new[:, None], ranker.unseen_calibration, ranker.calibration)
        log_odds = np.minimum((inputs @ weights[:, :, None])[..., 0], calibration.CERTAIN - 1)
        log_odds = calibration.scaled(log_odds, log_chances[:, None])
        return np.where(listed, calibration.in_order_of(padded, log_odds), -np.inf)
