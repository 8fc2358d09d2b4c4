"""The second stage of a prediction: score a shortlist again, as the log-odds of being right."""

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
from joiner.predict.vectors import Batch, VectorStage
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
        encoded = TextVectors.of(run) if run.manifest.settings.rerank_text else None
        texts = stored.text_vectors, stored.word_means, encoded.entities if encoded else None
        self.shortlister = Shortlister(evidence, stage, *texts)

    def rescore(
        self,
        queries: Queries,
        batch: Batch,
        out_of_fold: bool,
        only_shortlist: bool,
        assume_missing: bool,
    ) -> None:
        """Replace the batch's scores with the reranker's log-odds.

        Entities outside a query's shortlist rank below all those on it, and keep their order.
        """
        lists, entities = self.shortlister.draw(queries, batch), queries.entities[batch.rows]
        scores = self._ranker.scores(lists, batch.directed, entities if out_of_fold else None)
        fits: Numbers = self.shortlister.types.log_fits(batch.directed)[entities]
        if not assume_missing and queries.texts is None:  # a text surely lacks its answers
            prior = self.missing.chances(self.evidence, batch.directed, entities)
            evidence = standouts.inputs_of(lists, scores) @ self._standouts
            fits = fits - np.logaddexp(0, -calibration.log_odds(prior) - evidence)
        log_odds = self._log_odds(lists, scores, fits)

        every = batch.scores
        cells = np.repeat(np.arange(len(every)), lists.sizes), lists.candidates
        if only_shortlist:
            every[:] = -np.inf
        else:
            floors = np.full(len(every), calibration.CERTAIN, np.float32)
            np.minimum.at(floors, cells[0], log_odds - np.float32(STEP_DOWN))
            every[cells] = -np.inf
            every += (floors - every.max(axis=1, initial=-1e30))[:, None]
        every[cells] = log_odds
        for row, entity in zip(every, entities.tolist(), strict=True):
            row[self.evidence.answers(entity, batch.directed)] = calibration.CERTAIN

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
        listed = np.arange(lists.sizes.max()) < lists.sizes[:, None]
        padded, ranker = np.full(listed.shape, -np.inf, np.float32), self._ranker
        padded[listed] = scores
        is_new, counts = lists.answer_counts()
        inputs = calibration.inputs(padded, listed.astype(np.float32), counts)
        weights = np.where(is_new[:, None], ranker.unseen_calibration, ranker.calibration)
        log_odds = np.minimum((inputs @ weights[:, :, None])[..., 0], calibration.CERTAIN - 1)
        log_odds = calibration.scaled(log_odds, log_chances[:, None])
        return calibration.in_order_of(padded, log_odds)[listed]
