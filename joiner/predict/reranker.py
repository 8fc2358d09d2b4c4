"""A fitted reranker. Its scores are the log-odds that an entity is a right answer."""

from collections.abc import Callable, Iterator

import numpy as np

from joiner.base.arrays import Counts, Ids, Integers, Reals, Vectors, find, spans
from joiner.base.blas import one_blas_thread
from joiner.base.machine import usable_cpus
from joiner.base.threads import Result
from joiner.learn import calibration
from joiner.predict.domains import Domains
from joiner.predict.evidence import frozen, gather, text_part
from joiner.predict.fitting import fold_of
from joiner.predict.known import KnownFacts
from joiner.predict.shortlists import Asked, Shortlister, Shortlists
from joiner.predict.stored import Stored, is_sound
from joiner.store import storage
from joiner.store.graph import are_reflexive
from joiner.store.nested import restored
from joiner.store.run import RERANKER, Run
from joiner_eval.votes import NeighbourVote, spread_of
from joiner_kernels.predict.features import GAP, KNOWN

CERTAIN = 40.0  # the score of a known fact, whose probability rounds to 1
BARRED = np.float32(10)  # log-odds
BELOW = 0.01  # from a shortlist's last candidate to the first of the rest
ENOUGH_FOR_NEWCOMERS = 2_000  # held-out answers, of which only a share are asked as newcomers


class Reranker(Shortlister):
    def __init__(self, run: Run, known: KnownFacts) -> None:
        """`known` has the facts to take as evidence."""
        stored = restored(Stored, lambda name: run.array(f"{RERANKER}/{name}.npy", mapped=True))
        if not is_sound(stored, run.scorer.entities):
            raise storage.damaged(run.path / RERANKER, "its arrays do not agree")
        evidence, relations, triples = stored.evidence, run.sizes.relations, known.triples
        if evidence.counts[:, 0].sum(dtype=np.int64) != 2 * len(triples):
            text = text_part(evidence)
            evidence = gather(triples, relations, text, usable_cpus(), evidence.rules)
        evidence = frozen(evidence._replace(reflexive=are_reflexive(triples, relations)))
        super().__init__(evidence, run.scorer, stored.described, stored.worded)
        self.ranker, self.gaps = stored.learnt
        self.known, self.domains = known, Domains(evidence)

    @classmethod
    def of(cls, run: Run) -> "Reranker":
        """Return one that knows every fact that the user gave."""
        return run.once(RERANKER, lambda: cls(run, KnownFacts.of(run)))

    @classmethod
    def for_evaluation(cls, run: Run) -> "Reranker":
        """Return one that knows only the training split."""
        if len(run.triples("train")) == len(run.facts):
            return cls.of(run)
        return run.once(
            "reranker for evaluation", lambda: cls(run, KnownFacts(run, run.triples("train")))
        )

    def rank(
        self, asked: Asked, use: Callable[[Counts, Vectors], Result], unseeing: bool = False
    ) -> Iterator[Result]:
        """Call `use` with some of the queries, and a row of every entity's scores for each.

        With `unseeing`, a query is scored by the member that was fitted without it.
        """

        def rerank(some: Shortlists) -> Result:
            own = asked.own[some.queries]
            scores = self._score(some, own, unseeing)
            if not len(self.ranker.network.linear) or self.ranker.outcome[0] < ENOUGH_FOR_NEWCOMERS:
                self._mix_in_votes(asked, some, scores)
            self._bar_contradictions(some, own, scores)
            return use(some.queries, self._rerank(some, own, scores))

        with one_blas_thread():
            yield from self.map(
                asked, rerank, usable_cpus(), widen=len(self.ranker.network.linear) > 0
            )

    def lacking(self, askers: Integers, labels: Ids) -> Reals:
        """Return the chance that each query has an answer that training did not see."""
        chances = np.empty(len(labels))
        for label in np.unique(labels).tolist():
            distinct, places = np.unique(askers[labels == label], return_inverse=True)
            chances[labels == label] = self.gaps.chances(self.evidence, label, distinct)[places]
        return chances

    def _score(self, some: Shortlists, own: Ids, unseeing: bool) -> Vectors:
        scaling, network = self.ranker.scaling, self.ranker.network
        if not (len(network.linear) and len(some.features)):
            return np.asarray(-self.ranker.sharpness[0] * some.features[:, GAP])
        inputs = scaling.inputs(some.features, some.starts)
        if not unseeing:
            return network.scores(inputs, some.label)
        folds, scores = (
            np.repeat(fold_of(own, some.label), np.diff(some.starts)),
            inputs[:, 0].copy(),
        )
        for fold in range(len(network.linear)):
            scores[folds == fold] = network.member(fold).scores(inputs[folds == fold], some.label)
        return scores

    def _mix_in_votes(self, asked: Asked, some: Shortlists, scores: Vectors) -> None:
        """For an asker with no triples, a vote of the entities near it has half the say."""
        rows, (voters, bounds) = asked.rows[some.queries], self.evidence.askers(some.label)
        new = np.flatnonzero(asked.askers.counts[rows, 0] == 0)
        if not (len(new) and len(voters)):
            return
        sizes, entities = np.diff(bounds)[:, 0], self.scorer.entities
        answers = self.evidence.edges.ends[spans(bounds[:, 0], sizes)]
        vote = NeighbourVote(np.column_stack([voters.repeat(sizes), 0 * answers, answers]), 0)
        votes = vote.shares(entities, asked.askers.vectors[rows[new]], spread_of(entities))
        for query, shares in zip(new, votes, strict=True):
            listed = slice(*some.starts[query : query + 2])
            voted = np.append(shares, 0)[find(vote.answers, some.candidates[listed])]
            logs = scores[listed] - np.logaddexp.reduce(scores[listed])
            scores[listed] = np.logaddexp(logs, np.log(voted + 1e-30))

    def _bar_contradictions(self, some: Shortlists, own: Ids, scores: Vectors) -> None:
        """Held-out triples seldom show the network such a candidate, so it cannot learn this."""
        for query, entity in enumerate(own.tolist()):
            if barred := self.known.contradicting(entity, some.label):
                listed = slice(*some.starts[query : query + 2])
                scores[listed] -= BARRED * np.isin(some.candidates[listed], barred)

    def _rerank(self, some: Shortlists, own: Ids, scores: Vectors) -> Vectors:
        """Those off the shortlist follow it, in the vectors' order."""
        sizes, every = np.diff(some.starts), some.scores
        listed = np.arange(sizes.max()) < sizes[:, None]
        padded, known = np.zeros((2, *listed.shape), np.float32)
        padded[listed], known[listed] = scores, some.features[:, KNOWN]
        terms = calibration.terms(padded, listed.astype(np.float32), known.max(axis=1, initial=0))
        odds = np.minimum(terms @ self.ranker.calibration, CERTAIN - 1)
        # The calibration assumes that both entities are of the kinds that the relation joins.
        fits = np.zeros(listed.shape, np.float32)
        fits[listed] = self.domains.log_fits(some.label ^ 1)[some.candidates]
        odds = calibration.scaled(odds, fits)
        order = np.where(listed, odds, -np.inf)
        odds = calibration.scaled(odds, self.domains.log_fits(some.label)[own, None])
        odds = calibration.in_order_of(order, odds)
        cells = np.repeat(np.arange(len(sizes)), sizes), some.candidates
        every[cells] = -np.inf
        floors = odds.min(axis=1, where=listed, initial=CERTAIN) - BELOW
        every += (floors - every.max(axis=1, initial=-1e30))[:, None].astype(np.float32)
        every[cells] = odds[listed]
        for row, entity in zip(every, own.tolist(), strict=True):
            row[self.evidence.answers(entity, some.label)] = CERTAIN
        return every
