"""Fit a run's reranker during training, on triples that the vectors have not learnt yet."""

import gc
from dataclasses import replace
from typing import Any

import numpy as np
from msgspec import structs
from numpy.typing import NDArray

from joiner.base import progress
from joiner.base.arrays import Ids, Rows, frozen
from joiner.base.blas import one_blas_thread
from joiner.config.settings import Settings
from joiner.learn.network import Network
from joiner.predict.corpus import LinkedCorpus
from joiner.predict.evidence import Evidence, Rules, gather
from joiner.predict.fitting import Fold, fit_ranker
from joiner.predict.known import KnownFacts
from joiner.predict.missing import fit_missing_answers
from joiner.predict.shortlists import Shortlister
from joiner.predict.standouts import fit_standouts
from joiner.predict.stored import Models, StoredReranker
from joiner.predict.text_evidence import TextEvidence, read_text
from joiner.predict.vectors import VectorStage
from joiner.store.dataset import RELATIONS, Dataset
from joiner.store.graph import are_among, no_triples
from joiner.store.nested import arrays_of, restored
from joiner.store.run import HELD_BACK, RERANKER, Arrays, RerankerSummary, Run, make_scorer
from joiner.text.encoded_texts import TextVectors
from joiner.text.entity_tokens import EntityTokens
from joiner.text.mentions import mentions_of
from joiner.training.compile_ahead import CompilingAhead
from joiner.training.holdout import extra_folds, hold_back
from joiner.training.model import Model
from joiner.training.start import Start
from joiner_kernels.predict.shortlist import TextPoints

# Unless the validation split is large, some training triples are held back. Training pauses to fit
# the reranker on them, and then goes on with those triples too.
PAUSE_AT = 0.6
# An update fits its own reranker only if this share of the triples has changed since the earlier
# one was fitted, and it has this share as many triples to fit on as that one had.
STALE_SHARE, REFIT_SHARE = 0.15, 0.9


def _suitable(run: Run, settings: Settings, has_encoder: bool) -> RerankerSummary | None:
    """Return the summary of a run's reranker, if that reads the same features as the new one."""
    then = run.manifest.settings.rerank_text, bool(run.manifest.pretrained)
    suits = settings.rerank and then == (settings.rerank_text, has_encoder)
    return run.manifest.reranker if suits else None


def _changes(start: Start, dataset: Dataset, added: int) -> int:
    """Count the triples that came or went. A new relation or rejection counts as a new graph.

    The network has weights for each relation, and learns from the false facts.
    """
    assert start.run
    then, now = start.run.sizes, dataset.sizes
    if not start.has(RELATIONS).all() or then.false != now.false:
        return now.triples["train"]
    return added + max(then.triples["train"] + added - now.triples["train"], 0)


def inherit(run: Run, relations: Ids) -> Models:
    """Return a run's models for renumbered relations. `relations` has each one's old row, or -1."""
    ranker, missing, standouts = restored(
        Models, lambda name: run.array(f"{RERANKER}/models.{name}.npy")
    )
    directed = (2 * relations[:, None] + np.arange(2)).ravel()
    known = directed >= 0

    def renumbered(network: Network) -> Network:
        if not network.members:
            return network
        return network._replace(
            task_bias=network.task_bias[:, directed] * known[:, None],
            task_outer=network.task_outer[:, directed] * known[:, None],
        )

    counts = np.where(known, missing.counts[directed], missing.counts.min())
    totals = np.where(known, missing.totals[directed], np.nan)
    return Models(
        ranker._replace(network=renumbered(ranker.network)),
        missing._replace(network=renumbered(missing.network), counts=counts, totals=totals),
        standouts,
    )


class Reranking:
    """The reranker's part in a training run. The training loop calls its two public methods."""

    def __init__(
        self,
        settings: Settings,
        dataset: Dataset,
        start: Start | None,
        encoded: TextVectors | None,
        ahead: CompilingAhead,
    ) -> None:
        self._settings, self._dataset, self._encoded = settings, dataset, encoded
        self._ahead = ahead
        graph, seen = dataset.graph, start.learnt if start else no_triples()
        self._valid = graph.valid[~are_among(graph.valid, seen)]
        unseen = ~are_among(graph.train, seen)
        held = hold_back(dataset, settings, self._valid, unseen)
        # The first fold is hidden from the paths and votes together with the validation triples.
        self._folds = [
            np.flatnonzero(held),
            *extra_folds(dataset, settings, self._valid, held, unseen),
        ]
        held[np.concatenate(self._folds)] = True
        self._inherited: tuple[Models, RerankerSummary] | None = None
        self._changed = 0  # triples and false facts, since the models were fitted
        if start and start.run and (earlier := _suitable(start.run, settings, bool(encoded))):
            self._changed = earlier.changed + _changes(start, dataset, int(unseen.sum()))
            is_fresh = self._changed <= STALE_SHARE * len(graph.train) and earlier.helps
            if is_fresh or len(self._valid) + held.sum() < REFIT_SHARE * (
                earlier.valid + earlier.train
            ):
                self._inherited = inherit(start.run, start.rows[RELATIONS]), earlier
        if self._inherited:
            held[:], self._folds = False, [self._folds[0][:0]]
        self._held_rows, self._waiting = np.flatnonzero(held), bool(held.any())
        # This is the dataset that training starts on.
        self.shown = (
            dataset.but(graph=replace(graph, train=graph.train[~held])) if held.any() else dataset
        )
        self.learnt: dict[str, NDArray[Any]] = {}  # the models and the rules; checkpoints keep them
        self.arrays: dict[str, NDArray[Any]] = {}  # what the finished run stores
        self.summary: RerankerSummary | None = None
        self._text: TextEvidence | None = None

    def before_round(self, model: Model, done: float) -> None:
        if self._waiting and done >= PAUSE_AT:
            if not self.learnt:
                self._fit(model, {})
            model.learn_from(self._dataset.graph)
            self._waiting = False

    def finish(self, model: Model, best: Arrays) -> None:
        """`best` has the vectors to use, if early stopping chose others than the last."""
        if not self._settings.rerank:
            return
        graph = self._dataset.graph
        if not self.learnt:
            self._fit(model, best)
        # Queries take every fact as evidence. Evaluation hides the held-out ones again.
        progress.advance("Indexing the graph")
        facts = np.concatenate([graph.train, graph.valid, graph.test])
        rules = restored(Rules, self.learnt.__getitem__, "rules.")
        evidence = gather(facts, len(graph.relations), self._text_of(model), model.threads, rules)
        rows, *points = self._text_points(model)
        # Half precision is enough for features that are distances.
        texts = TextPoints._make([rows, *(some.astype(np.float16) for some in points)])
        models = restored(Models, self.learnt.__getitem__)
        self.arrays = arrays_of(StoredReranker(evidence, texts, models))
        self.arrays[HELD_BACK] = self._held_rows
        if self._inherited:
            self.summary = structs.replace(
                self._inherited[1], inherited=True, changed=self._changed
            )
            progress.note("The earlier run's reranker stays. To fit another, train without --init.")
            return
        answers, before, after = models.ranker.outcome.tolist()
        self.summary = RerankerSummary(
            valid=len(self._valid),
            train=len(self._held_rows),
            vectors_mrr=before if answers else None,
            mrr=after if answers else None,
            helps=models.ranker.network.members > 0,
        )
        if self.summary.helps:
            progress.note(
                f"The reranker lifts MRR on held-out triples from {before:.3f} to {after:.3f}"
            )
        else:
            progress.note(
                "The reranker's network is no clear gain on this graph, so a linear model of the "
                "vectors and the rules ranks the answers."
            )

    def _fit(self, model: Model, best: Arrays) -> None:
        progress.advance("Learning rules")
        train, text = self.shown.graph.train, self._text_of(model)
        self._ahead.wait_for_reranker()
        evidence = gather(train, self._dataset.sizes.relations, text, model.threads)
        models = self._inherited[0] if self._inherited else self._fit_models(model, best, evidence)
        self.learnt |= arrays_of(models) | arrays_of(evidence.rules, "rules.")
        del evidence
        gc.collect()  # Shortlisters hold themselves in their caches, along with much of the memory.

    def _fit_models(self, model: Model, best: Arrays, without_folds: Evidence) -> Models:
        train, seed, threads = self._dataset.graph.train, self._settings.seed, model.threads
        # Rows with their padding of zeros score the same, and are contiguous with no copy.
        vectors = best or {
            name: model.layout.part(name)["row"] if array.ndim == 2 else array
            for name, array in model.graph_vectors().items()
        }
        scorer = make_scorer(self._settings, {name: frozen(x) for name, x in vectors.items()})
        text, texts, rules = self._text_of(model), self._text_points(model), without_folds.rules
        encoded = (
            self._encoded.stored.whitened if self._encoded and self._settings.rerank_text else None
        )

        def hiding(rows: Rows) -> Shortlister:
            shown, evidence = np.delete(train, rows, 0), without_folds
            if len(self._folds) > 1:
                evidence = gather(shown, len(scorer.relations), text, threads, rules)
            known = KnownFacts(self._dataset, shown, rule_out="contradictions")
            return Shortlister(evidence, VectorStage(scorer, known), texts, encoded)

        first, *others = self._folds
        shortlister, held = hiding(first), np.concatenate([self._valid, train[first]])
        folds = [Fold(shortlister, held), *(Fold(hiding(rows), train[rows]) for rows in others)]
        with one_blas_thread():
            ranker = fit_ranker(folds, seed, threads)
            missing = fit_missing_answers(shortlister.evidence, held, seed)
            standouts = fit_standouts(shortlister, ranker, missing, held, seed, threads)
        return Models(ranker, missing, standouts)

    def _text_points(self, model: Model) -> TextPoints:
        reads_text, none = self._settings.rerank_text, np.empty((1, 0), np.float32)
        texts = model.prior_means.text_vectors() if model.prior_means and reads_text else None
        return texts or TextPoints(np.zeros(self._dataset.sizes.entities, np.int32), none, none)

    def _text_of(self, model: Model) -> TextEvidence:
        self._text = self._text or self._read_text(model)
        return self._text

    def _read_text(self, model: Model) -> TextEvidence:
        dataset, degrees, corpus = self.shown, self.shown.graph.degrees, None
        if not self._settings.rerank_text:
            blank = EntityTokens.of([[]] * len(degrees), [], 0, dataset.tokeniser)
            return read_text(blank, None, degrees)
        if any(each.role == "text" for each in dataset.manifest.inputs):  # not descriptions alone
            corpus = LinkedCorpus(dataset.tokens, mentions_of(dataset, model.anchors))
        return read_text(model.entity_tokens, corpus, degrees, model.threads)
