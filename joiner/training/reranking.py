"""Fit a run's reranker on triples that the vectors have not learnt yet."""

from dataclasses import replace
from typing import Any

import numpy as np
from msgspec import structs
from numpy.typing import NDArray

from joiner.base import progress
from joiner.base.arrays import Ids, Mask
from joiner.base.blas import one_blas_thread
from joiner.config.settings import Settings
from joiner.learn.network import Network
from joiner.predict.corpus import AnchoredCorpus
from joiner.predict.evidence import Rules, gather
from joiner.predict.fitting import fit_ranker
from joiner.predict.gaps import fit_gaps
from joiner.predict.shortlists import Shortlister
from joiner.predict.stored import Learnt, Stored
from joiner.predict.text_evidence import TextEvidence, read_text
from joiner.preprocess.graph.splits import draw_by_pair
from joiner.store.dataset import RELATIONS, Dataset
from joiner.store.graph import are_among, couple_keys, no_triples
from joiner.store.nested import arrays_of, restored
from joiner.store.run import RERANKER, Arrays, RerankerSummary, Run, make_scorer
from joiner.text.entity_tokens import EntityTokens
from joiner.text.tokeniser import Tokens
from joiner.training.model import Model
from joiner.training.start import Start

PAUSE = 0.8  # of the training; the rest learns the held-back triples too
SHARE, MOST = 0.08, 8_000  # of the training triples, to fit on
ENOUGH = 500  # validation triples
LINKED = 0.02  # of the triples; if fewer share their pair, that is not worth a pause
SINGLES = 3  # a pair has two triples or more, and the pairs that are held out argue the other way
FEWEST = 300  # training triples, to spare any
AS_MANY = 0.9  # of the triples that an earlier reranker had, to fit another in its place


def hold_back(dataset: Dataset, settings: Settings, valid: Ids, unseen: Mask) -> Mask:
    """Choose the training triples to fit on, beside `valid`, from those that are `unseen`."""
    train = dataset.graph.train
    held, random = np.zeros(len(train), bool), np.random.default_rng(settings.seed)
    # Stopping early might come before the vectors had learnt them.
    if not (settings.rerank and settings.graph) or settings.graph.patience or len(train) < FEWEST:
        return held
    wanted = min(round(SHARE * len(train)), MOST)
    spare = int(unseen.sum()) // 2  # an update is there to learn them
    if len(valid) < min(wanted / 2, ENOUGH):
        lots = random.integers(2**63, size=len(dataset.graph.entities), dtype=np.uint64)
        _, pairs, sizes = np.unique(couple_keys(*train.T[::2]), False, True, True)
        free = unseen & (sizes[pairs] <= wanted)  # or one pair might take all the triples
        (held,) = draw_by_pair(train, lots, [min(wanted - len(valid), spare)], free)
    elif not dataset.manifest.settings.graph.valid_share:
        return held
    # Whole pairs cannot show that one triple predicts another between the same entities.
    order = random.permutation(np.flatnonzero(~held))
    _, firsts, counts = np.unique(couple_keys(*train[order].T[::2]), True, return_counts=True)
    linked = order[np.sort(firsts[counts > 1])]
    if len(linked) >= LINKED * len(train) or held.any():
        count = min(SINGLES * (held.sum() + len(valid)) * len(linked) // len(train), spare)
        held[linked[unseen[linked]][:count]] = True
    return held


def inherit(run: Run, relations: Ids) -> Learnt:
    """Return a run's networks for other relations. `relations` has each one's row there, or -1."""
    ranker, gaps = restored(Learnt, lambda name: run.array(f"{RERANKER}/learnt.{name}.npy"))
    labels = (2 * relations[:, None] + np.arange(2)).ravel()
    known = labels >= 0

    def relabelled(network: Network) -> Network:
        if not len(network.linear):
            return network
        return network._replace(
            label_bias=network.label_bias[:, labels] * known[:, None],
            label_outer=network.label_outer[:, labels] * known[:, None],
        )

    missing = np.where(known, gaps.missing[labels], gaps.missing.min())
    return Learnt(
        ranker._replace(network=relabelled(ranker.network)),
        gaps._replace(network=relabelled(gaps.network), missing=missing),
    )


class Reranking:
    def __init__(self, settings: Settings, dataset: Dataset, start: Start | None) -> None:
        self._settings, self._dataset = settings, dataset
        graph, seen = dataset.graph, start.learnt if start else no_triples()
        self._valid = graph.valid[~are_among(graph.valid, seen)]
        held = hold_back(dataset, settings, self._valid, ~are_among(graph.train, seen))
        self._inherited: tuple[Learnt, RerankerSummary] | None = None
        if (
            settings.rerank
            and start
            and start.run
            and (earlier := start.run.manifest.reranker)
            and start.run.manifest.settings.rerank_text == settings.rerank_text
            and len(self._valid) + held.sum() < AS_MANY * (earlier.valid + earlier.train)
        ):
            self._inherited = inherit(start.run, start.rows[RELATIONS]), earlier
            held[:] = False
        self._held, self._waiting = graph.train[held], bool(held.any())
        self.shown = (
            dataset.but(graph=replace(graph, train=graph.train[~held])) if held.any() else dataset
        )
        self.learnt: dict[str, NDArray[Any]] = {}  # a checkpoint keeps it
        self.arrays: dict[str, NDArray[Any]] = {}
        self.summary: RerankerSummary | None = None
        self._text: TextEvidence | None = None

    def before_round(self, model: Model, done: float) -> None:
        if self._waiting and done >= PAUSE:
            if not self.learnt:
                self._fit(self._shortlister(model, {}, self.shown.graph.train), model.threads)
            model.learn_from(self._dataset.graph)
            self._waiting = False

    def finish(self, model: Model, best: Arrays) -> None:
        if not self._settings.rerank:
            return
        graph = self._dataset.graph
        if not self.learnt:
            self._fit(self._shortlister(model, best, graph.train), model.threads)
        # Queries take every fact as evidence. Evaluation hides the held-out ones again.
        facts = np.concatenate([graph.train, graph.valid, graph.test])
        shortlister = self._shortlister(model, best, facts)
        learnt, entities = restored(Learnt, self.learnt.__getitem__), shortlister.entities
        self.arrays = arrays_of(
            Stored(shortlister.evidence, entities.described, entities.worded, learnt)
        )
        if self._inherited:
            self.summary = structs.replace(self._inherited[1], inherited=True)
            progress.note("Too few triples are unseen to fit a reranker, so the earlier one stays.")
            return
        answers, before, after = learnt.ranker.outcome.tolist()
        self.summary = RerankerSummary(
            valid=len(self._valid),
            train=len(self._held),
            vectors_mrr=before if answers else None,
            mrr=after if answers else None,
            helps=len(learnt.ranker.network.linear) > 0,
        )
        if self.summary.helps:
            progress.note(
                f"The reranker lifts MRR on held-out triples from {before:.3f} to {after:.3f}"
            )
        else:
            cause = (
                "does not clearly help on this graph"
                if answers
                else "has too few triples to learn from"
            )
            progress.note(f"The reranker {cause}, so answers are in the vectors' order.")

    def _fit(self, shortlister: Shortlister, threads: int) -> None:
        held, seed = np.concatenate([self._valid, self._held]), self._settings.seed
        if self._inherited:
            learnt = self._inherited[0]
        else:
            with one_blas_thread():
                ranker = fit_ranker(shortlister, held, seed, threads)
                learnt = Learnt(ranker, fit_gaps(shortlister.evidence, held, seed))
        self.learnt |= arrays_of(learnt)
        self.learnt |= arrays_of(shortlister.evidence.rules, "rules.")

    def _shortlister(self, model: Model, best: Arrays, triples: Ids) -> Shortlister:
        progress.advance("Learning rules")
        scorer = make_scorer(self._settings, best or model.graph_vectors())
        self._text = self._text or self._read_text(model)
        rules = restored(Rules, self.learnt.__getitem__, "rules.") if self.learnt else None
        evidence = gather(triples, len(scorer.relations), self._text, model.threads, rules)
        if model.prior_means and self._settings.rerank_text:
            return Shortlister(evidence, scorer, *model.prior_means.text_vectors())
        return Shortlister(evidence, scorer, scorer.entities[:, :0], scorer.entities[:, :0])

    def _read_text(self, model: Model) -> TextEvidence:
        dataset, degrees, corpus = self.shown, self.shown.graph.degrees, None
        if not self._settings.rerank_text:
            blank = EntityTokens.of([[]] * len(degrees), [], 0, dataset.tokeniser)
            return read_text(blank, None, degrees)
        if any(each.role == "text" for each in dataset.manifest.inputs):  # not descriptions alone
            anchored = model.anchors.by_word(dataset.sizes.words)
            words = Tokens.of(dataset.vocabulary.words, dataset.tokeniser)
            corpus = AnchoredCorpus(dataset.tokens, words, anchored, dataset.hyperlinks)
        return read_text(model.wording, corpus, degrees, model.threads)
