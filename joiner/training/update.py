"""A model that starts from earlier vectors, learns what is new, and stays in their frame."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from msgspec import structs
from numpy.typing import NDArray

from joiner.base.arrays import Counts, Ids, Mask, Vectors
from joiner.config.settings import Settings
from joiner.store.anchors import Anchors
from joiner.store.dataset import ENTITIES, RELATIONS, WORDS, Dataset
from joiner.store.graph import Graph, are_among
from joiner.store.run import ARRAYS, ArrayName
from joiner.training.descriptions import COMMON_AROUND, rarity
from joiner.training.graph import graph_objective
from joiner.training.model import Model
from joiner.training.objective import Objective
from joiner.training.replay import effort_for, replay_text, replay_triples
from joiner.training.start import Start
from joiner_kernels.graph.models import GRAPH_MODELS
from joiner_kernels.graph.transe import query
from joiner_kernels.penalties import AlignmentPenalty, PriorPenalty
from joiner_kernels.round import run_round
from joiner_kernels.text.corpus import Windows

AGE = 8  # full runs, whose AdaGrad sums an old vector starts with
FROZEN = 1e30  # an AdaGrad sum that stops a vector
TEXT_RATE = 0.5  # of a full run's, at the least effort
TETHERS = {"run": 1.0, "vectors": 30.0}  # the pull of a word's earlier vector, over a run
HOLDS = 50  # times in a run that it acts
SETTLING = 0.3  # of a run, for which words stay while missing context vectors are learnt
FIRST_REVISIONS = 3  # of the prior means, whose term vectors take one pass each time
REACH = 2  # tokens on each side that place a new word
BLOCK = 1 << 22  # values


class Update(Model):
    def __init__(
        self, settings: Settings, dataset: Dataset, anchors: Anchors, scratch: Path, start: Start
    ) -> None:
        self._start, self._frozen, graph = start, start.origin.frozen, dataset.graph
        counts, earlier = dataset.vocabulary.counts, np.zeros(dataset.sizes.words)
        if start.run and WORDS in start.arrays:
            earlier[start.has(WORDS)] = start.run.vocabulary.counts[
                start.rows[WORDS][start.has(WORDS)]
            ]
        # A key's novelty is the share of its tokens or triples that is new.
        self._word_novelty = (1 - earlier / np.maximum(counts, 1)).clip(0).astype(np.float32)
        new = ~are_among(graph.train, start.learnt)
        self._novelty = {
            ENTITIES: _shares(graph.train[:, ::2], new, start.has(ENTITIES)),
            RELATIONS: _shares(graph.train[:, 1:2], new, start.has(RELATIONS)),
        }
        self._text_effort = effort_for(float(self._word_novelty @ counts) / max(counts.sum(), 1))
        self._graph_effort = effort_for(new.sum() / max(len(new), 1))
        self._text_rate = float(np.interp(self._text_effort, [effort_for(0), 1], [TEXT_RATE, 1]))
        self.effort = max(
            self._text_effort * bool(settings.text), self._graph_effort * bool(settings.graph)
        )
        super().__init__(settings, dataset, anchors, scratch)
        self._old_words = np.flatnonzero(start.has(WORDS))
        self._settling = SETTLING if start.contexts() is None else 0

    def run_round(self, number: int) -> None:
        if number == 0:
            self.use_threads()
            self._begin()
        super().run_round(number)
        if self._frozen:
            self._place_graph()
        if WORDS in self._start.arrays and self.is_due(number, HOLDS):
            self._hold_words(number / self.rounds)

    def vectors(self, last: bool = False) -> dict[ArrayName, Vectors]:
        vectors = super().vectors(last)
        if self._frozen and WORDS in self._start.arrays:  # scaling them back rounds
            vectors[WORDS][self._old_words] = self._start.vectors(WORDS)
        return vectors

    def graph_vectors(self) -> dict[ArrayName, Vectors]:
        vectors = super().graph_vectors()
        if self._frozen and "entity_biases" in vectors.keys() & self._start.arrays.keys():
            vectors["entity_biases"][self._start.has(ENTITIES)] = self._start.vectors(
                "entity_biases"
            )
        return vectors

    def for_updates(self) -> dict[str, NDArray[Any]]:
        """Vectors remember a triple after it has left the training split."""
        learnt = self._start.learnt
        earlier = learnt[~are_among(learnt, self._dataset.graph.train)]
        return super().for_updates() | {"earlier": earlier}

    def _text_objective(self, scratch: Path, random: np.random.Generator) -> Objective:
        whole, text = super()._text_objective(scratch, random), self.settings.text
        assert text is not None
        self._whole_text = whole
        # Each update of a chain must draw other passages.
        random = np.random.default_rng(
            [self.settings.seed, int(self._start.origin.fingerprint, 16)]
        )
        part = replay_text(
            whole, self._word_novelty, self._text_effort, int(text.epochs), scratch, random
        )
        if isinstance(part.kernel, Windows):
            rate = part.kernel.rate * np.float32(self._text_rate)
            return replace(part, kernel=part.kernel._replace(rate=rate))
        return part

    def _graph_objective(self, graph: Graph, random: np.random.Generator) -> Objective:
        assert self.settings.graph is not None
        new = ~are_among(graph.train, self._start.learnt)
        triples, epochs = replay_triples(
            graph.train, new, self._graph_effort, int(self.settings.graph.epochs)
        )
        return self._passes(triples, epochs, random)

    def _passes(self, triples: Ids, epochs: int, random: np.random.Generator) -> Objective:
        assert self.settings.graph is not None
        settings = structs.replace(self.settings.graph, epochs=epochs)
        return graph_objective(settings, triples, self._names(), self.layout, self.workers, random)

    def _prior(self) -> PriorPenalty:
        prior = super()._prior()
        return prior._replace(pulls=prior.pulls * self._mobility()) if len(prior.pulls) else prior

    def _alignment(self, scores: float) -> AlignmentPenalty:
        """Penalties slow down as the objectives do, so that the balance stays a full run's."""
        if not (self.settings.text and self.settings.graph):
            return super()._alignment(scores)
        whole = super()._alignment(
            self.text.scores / self._text_effort + self.graph.scores / self._graph_effort
        )
        mobility = self._mobility()[whole.entities - self.layout.starts[ENTITIES]]
        return whole._replace(
            word_pulls=whole.word_pulls * np.float32(self._text_effort * self._text_rate),
            entity_pulls=whole.entity_pulls * mobility,
        )

    def _mobility(self) -> Vectors:
        """Return the sum of each entity's learning rates, as a share of that in a full run."""
        novelty, effort = self._novelty[ENTITIES], self._graph_effort
        ages, passes = _ages(novelty), effort + (1 - effort) * novelty
        if self.settings.graph and self.settings.graph.optimiser == "sgd":
            return passes
        return np.asarray(np.sqrt(ages + passes) - np.sqrt(ages), np.float32)

    def _begin(self) -> None:
        """All that this sets is in a checkpoint, so a resumed run need not do it again."""
        if WORDS in self._start.arrays:
            self._place_words()
        self._place_graph()
        known = self._degrees * self._start.has(ENTITIES)
        if self.prior_means and known.any():
            self.prior_means.weigh(known)
            for _ in range(FIRST_REVISIONS):
                self.prior_means.revise()
            self.prior_means.weigh(self._degrees)
            self._place_graph()
        if self.settings.graph and known.any():
            self._place_new_entities()
        self._restore_sums()

    def _graph_arrays(self) -> Iterator[ArrayName]:
        return (name for name in self._start.arrays if name in self.layout.counts and name != WORDS)

    def _place_graph(self) -> None:
        for name in self._graph_arrays():
            self.layout[name][self._start.has(ARRAYS[name][0])] = self._start.vectors(name)

    def _place_new_entities(self) -> None:
        """Each starts where its old neighbours would have it, and its prior mean counts as one."""
        assert self.settings.graph is not None
        entities, old = self.layout[ENTITIES], self._start.has(ENTITIES)
        train, sums = self._dataset.graph.train, entities.copy()
        counts = np.ones(len(entities), np.float32)
        for own, other, sign in (0, 2, -1), (2, 0, 1):
            some = train[~old[train[:, own]] & old[train[:, other]]]
            ends, via = entities[some[:, other]], self.layout[RELATIONS][some[:, 1]]
            places = query(GRAPH_MODELS[self.settings.graph.model].formulas, ends, via, sign)
            if self.settings.graph.metric == "dot":  # the query gives only a direction
                places *= np.linalg.norm(ends, axis=1, keepdims=True) / (
                    np.linalg.norm(places, axis=1, keepdims=True) + 1e-12
                )
            np.add.at(sums, some[:, own], places)
            np.add.at(counts, some[:, own], 1)
        entities[~old] = sums[~old] / counts[~old, None]

    def _place_words(self) -> None:
        """A new word starts at the mean of the old words beside it."""
        from scipy.sparse import coo_array  # slow to import

        layout, old, start = self.layout, self._old_words, self._start
        kept, contexts = np.float32(start.scale) * start.vectors(WORDS), start.contexts()
        layout["contexts"][old] = kept if contexts is None else contexts
        layout[WORDS][old] = 2 * kept - layout["contexts"][old] if self._keeps_mean else kept
        tokens, size = self._dataset.tokens, len(start.has(WORDS))
        is_new = np.append(~start.has(WORDS), False)  # a break reads the last
        weights = np.append(
            rarity(self._dataset.vocabulary.counts, COMMON_AROUND) * start.has(WORDS), np.float32(0)
        )
        beside = coo_array((size, size), dtype=np.float32).tocsr()
        for first in range(0, len(tokens), BLOCK):
            places = first + np.flatnonzero(is_new[tokens[first : first + BLOCK]])
            around = tokens.take(places[:, None] + np.arange(-REACH, REACH + 1), mode="clip")
            cells = np.repeat(tokens[places], 2 * REACH + 1), around.ravel().clip(0)
            beside += coo_array((weights[around].ravel(), cells), (size, size)).tocsr()
        masses = beside.sum(axis=1)
        placed = np.flatnonzero(masses)
        for kind in WORDS, "contexts":
            layout[kind][placed] = beside[placed] @ layout[kind] / masses[placed, None]

    @property
    def _keeps_mean(self) -> bool:
        return bool(self.settings.text and self.settings.text.vectors == "mean")

    def _hold_words(self, done: float) -> None:
        """Draw what a run keeps of each old word towards what it was. The rest of it is free."""
        start, words, contexts = self._start, self.layout[WORDS], self.layout["contexts"]
        pull = TETHERS[start.origin.kind] * (1 - done) / min(HOLDS, self.rounds)
        for some in np.array_split(self._old_words, 1 + words.size // (BLOCK // 16)):
            kept = (words[some] + contexts[some]) / 2 if self._keeps_mean else words[some]
            way = np.float32(start.scale) * start.arrays[WORDS][start.rows[WORDS][some]] - kept
            if not (self._frozen or done < self._settling):
                known = 1 - self._word_novelty[some, None] * bool(start.run)
                way *= -np.expm1(-pull * known)
            words[some] += way
            if self._keeps_mean:
                contexts[some] += way

    def _restore_sums(self) -> None:
        """Runs keep no AdaGrad sums, and without them the first step would wipe a vector out.

        One epoch at a rate of 0 measures how fast each grows.
        """
        job, settings, start = self.job, self.settings, self._start
        text, graph = job.text._replace(steps=0), job.graph._replace(steps=0)
        epochs: dict[str, int] = {}
        if settings.graph and settings.graph.optimiser == "adagrad":
            random = np.random.default_rng(settings.seed)
            graph = self._passes(self._dataset.graph.train, 1, random).kernel
            graph = graph._replace(optimiser=graph.optimiser._replace(rate=np.float32(0)))
            epochs |= dict.fromkeys(self._graph_arrays(), int(settings.graph.epochs))
        if settings.text and settings.text.model == "glove" and WORDS in start.arrays:
            text = text._replace(
                steps=self._whole_text.kernel.steps // int(settings.text.epochs),
                optimiser=text.optimiser._replace(rate=np.float32(0)),
            )
            epochs |= dict.fromkeys((WORDS, "contexts"), int(settings.text.epochs))
        if not epochs:
            return
        idle = job._replace(
            text=text,
            graph=graph,
            prior=job.prior._replace(pulls=job.prior.pulls[:0]),
            alignment=job.alignment._replace(words=job.alignment.words[:0]),
        )
        run_round(idle, 0, job.steps, self.workers)
        novelties = self._novelty | {WORDS: self._word_novelty}
        tables = {"contexts": WORDS} | {name: table for name, (table, _) in ARRAYS.items()}
        for kind, count in epochs.items():
            rows, table = self.layout.rows(kind), tables[kind]
            sums = job.space.squares[rows]
            # A vector that meets its margins has no gradient, for now.
            sums = np.maximum(sums, np.quantile(sums[sums > 0], 0.1) if sums.any() else 1)
            sums *= 1 + count * _ages(novelties[table])
            sums[start.has(table) & (self._frozen and table != WORDS)] = FROZEN
            job.space.squares[rows] = sums


def _ages(novelty: Vectors) -> Vectors:
    return np.asarray(AGE * (1 - novelty) ** 4, np.float32)


def _shares(ids: Ids, new: Mask, old: Mask) -> Vectors:
    """Return the share of each key's triples that are new. `ids` has a row for each triple."""
    every: Counts = np.bincount(ids.ravel(), minlength=len(old))
    shares = np.bincount(ids[new].ravel(), minlength=len(old)) / np.maximum(every, 1)
    return np.where(old, shares, 1).astype(np.float32)
