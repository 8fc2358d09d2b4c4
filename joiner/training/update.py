"""Continue from earlier vectors: learn what is new, and keep the space aligned with the old one.

replay.py explains effort and novelty.
"""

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
from joiner.text.word_bags import frequency_weights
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

# An unchanged vector starts with the AdaGrad sum of this many full runs, so it moves slowly.
ADAGRAD_AGE = 8
# An AdaGrad sum this large makes a vector's learning rate 0 in effect.
FROZEN = 1e30
# At the least effort, text is learnt at this share of a full run's rate.
TEXT_RATE = 0.5
# The strength, summed over a run, with which a word is pulled towards its earlier vector. Words
# from a file of vectors are held harder than those from a run.
PULL_TO_EARLIER = {"run": 1.0, "vectors": 30.0}
# That pull is applied this many times in a run.
PULLS_PER_RUN = 50
# If the source has no context vectors, words are held still for this share of the run while those
# are learnt.
WARM_UP = 0.3
# The prior means are fitted iteratively, so they are revised this many times before training.
FIRST_REVISIONS = 3
# A new word is initialised from this many tokens on each side of its occurrences.
NEW_WORD_WINDOW = 2
# A neighbour that makes up this share of the corpus says little about the word, and counts half.
COMMON_NEIGHBOUR = 1e-4
# Long arrays are handled this many values at a time, to bound memory.
BLOCK = 1 << 22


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
            ENTITIES: _new_shares(graph.train[:, ::2], new, start.has(ENTITIES)),
            RELATIONS: _new_shares(graph.train[:, 1:2], new, start.has(RELATIONS)),
        }
        self._text_effort = effort_for(float(self._word_novelty @ counts) / max(counts.sum(), 1))
        self._graph_effort = effort_for(new.sum() / max(len(new), 1))
        self._text_rate = float(np.interp(self._text_effort, [effort_for(0), 1], [TEXT_RATE, 1]))
        self.effort = max(
            self._text_effort * bool(settings.text), self._graph_effort * bool(settings.graph)
        )
        super().__init__(settings, dataset, anchors, scratch)
        self._old_words = np.flatnonzero(start.has(WORDS))
        self._warm_up = WARM_UP if start.contexts() is None else 0

    def run_round(self, number: int) -> None:
        if number == 0:
            self.use_threads()
            self._begin()
        super().run_round(number)
        if self._frozen:
            self._place_graph()
        if WORDS in self._start.arrays and self.is_due(number, PULLS_PER_RUN):
            self._pull_words_to_earlier(number / self.rounds)

    def vectors(self, last: bool = False) -> dict[ArrayName, Vectors]:
        vectors = super().vectors(last)
        # Undoing the training scale adds rounding errors, so frozen words are copied instead.
        if self._frozen and WORDS in self._start.arrays:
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
        """Also store the triples that earlier runs learnt and that are no longer training triples.

        The vectors still reflect them, so a later update must know if they leak into its test
        split.
        """
        learnt = self._start.learnt
        earlier = learnt[~are_among(learnt, self._dataset.graph.train)]
        return super().for_updates() | {"earlier": earlier}

    def _text_objective(self, scratch: Path, random: np.random.Generator) -> Objective:
        whole, text = super()._text_objective(scratch, random), self.settings.text
        assert text is not None
        self._whole_text = whole
        # The seed includes the earlier run, so that successive updates sample different passages.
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
        return (
            prior._replace(pulls=prior.pulls * self._relative_rates())
            if len(prior.pulls)
            else prior
        )

    def _alignment(self, scores: float) -> AlignmentPenalty:
        """Scale the penalty down as the objectives are, to keep the balance of a full run."""
        if not (self.settings.text and self.settings.graph):
            return super()._alignment(scores)
        whole = super()._alignment(
            self.text.scores / self._text_effort + self.graph.scores / self._graph_effort
        )
        relative_rates = self._relative_rates()[whole.entities - self.layout.starts[ENTITIES]]
        return whole._replace(
            word_pulls=whole.word_pulls * np.float32(self._text_effort * self._text_rate),
            entity_pulls=whole.entity_pulls * relative_rates,
        )

    def _relative_rates(self) -> Vectors:
        """Return the sum of each entity's learning rates, as a share of that in a full run."""
        novelty, effort = self._novelty[ENTITIES], self._graph_effort
        ages, passes = _ages(novelty), effort + (1 - effort) * novelty
        if self.settings.graph and self.settings.graph.optimiser == "sgd":
            return passes
        return np.asarray(np.sqrt(ages + passes) - np.sqrt(ages), np.float32)

    def _begin(self) -> None:
        """Initialise the vectors. A resumed run skips this, as its checkpoint has them."""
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
        self._estimate_adagrad_sums()

    def _graph_arrays(self) -> Iterator[ArrayName]:
        return (name for name in self._start.arrays if name in self.layout.counts and name != WORDS)

    def _place_graph(self) -> None:
        for name in self._graph_arrays():
            self.layout[name][self._start.has(ARRAYS[name][0])] = self._start.vectors(name)

    def _place_new_entities(self) -> None:
        """Start a new entity at the mean of its prior mean and its neighbours' predictions."""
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
        # BREAK is -1, so it indexes the appended value.
        is_new = np.append(~start.has(WORDS), False)
        counts = self._dataset.vocabulary.counts
        by_frequency = frequency_weights(counts / counts.sum(), COMMON_NEIGHBOUR)
        weights = np.append(by_frequency * start.has(WORDS), np.float32(0))
        beside = coo_array((size, size), dtype=np.float32).tocsr()
        for first in range(0, len(tokens), BLOCK):
            places = first + np.flatnonzero(is_new[tokens[first : first + BLOCK]])
            around = tokens.take(
                places[:, None] + np.arange(-NEW_WORD_WINDOW, NEW_WORD_WINDOW + 1), mode="clip"
            )
            cells = np.repeat(tokens[places], 2 * NEW_WORD_WINDOW + 1), around.ravel().clip(0)
            beside += coo_array((weights[around].ravel(), cells), (size, size)).tocsr()
        masses = beside.sum(axis=1)
        placed = np.flatnonzero(masses)
        for kind in WORDS, "contexts":
            layout[kind][placed] = beside[placed] @ layout[kind] / masses[placed, None]

    @property
    def _keeps_mean(self) -> bool:
        return bool(self.settings.text and self.settings.text.vectors == "mean")

    def _pull_words_to_earlier(self, done: float) -> None:
        """Pull each old word's exported vector towards its earlier value.

        If that is the mean of the word and context vectors, their difference is left free.
        """
        start, words, contexts = self._start, self.layout[WORDS], self.layout["contexts"]
        pull = PULL_TO_EARLIER[start.origin.kind] * (1 - done) / min(PULLS_PER_RUN, self.rounds)
        for some in np.array_split(self._old_words, 1 + words.size // (BLOCK // 16)):
            kept = (words[some] + contexts[some]) / 2 if self._keeps_mean else words[some]
            shift = np.float32(start.scale) * start.arrays[WORDS][start.rows[WORDS][some]] - kept
            if not (self._frozen or done < self._warm_up):
                known = 1 - self._word_novelty[some, None] * bool(start.run)
                shift *= -np.expm1(-pull * known)
            words[some] += shift
            if self._keeps_mean:
                contexts[some] += shift

    def _estimate_adagrad_sums(self) -> None:
        """Estimate the AdaGrad sums, which runs do not store.

        With sums of 0, the first step would be large enough to wipe a vector out. One epoch at a
        rate of 0 measures how fast each sum grows.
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
            # A vector that satisfies all its margins has no gradient yet, but still needs a sum.
            sums = np.maximum(sums, np.quantile(sums[sums > 0], 0.1) if sums.any() else 1)
            sums *= 1 + count * _ages(novelties[table])
            sums[start.has(table) & (self._frozen and table != WORDS)] = FROZEN
            job.space.squares[rows] = sums


def _ages(novelty: Vectors) -> Vectors:
    return np.asarray(ADAGRAD_AGE * (1 - novelty) ** 4, np.float32)


def _new_shares(ids: Ids, new: Mask, old: Mask) -> Vectors:
    """Return the share of each key's triples that are new. `ids` has a row for each triple."""
    every: Counts = np.bincount(ids.ravel(), minlength=len(old))
    shares = np.bincount(ids[new].ravel(), minlength=len(old)) / np.maximum(every, 1)
    return np.where(old, shares, 1).astype(np.float32)
