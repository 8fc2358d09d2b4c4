"""A model during training: its table of vectors, its objectives, and how to run a round."""

import math
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from joiner.base.arrays import Ids, Vectors
from joiner.base.threads import by_block
from joiner.config.settings import Settings
from joiner.store.anchors import Anchors
from joiner.store.dataset import TOKENS, Dataset
from joiner.store.graph import Graph
from joiner.store.nested import arrays_of
from joiner.store.run import ARRAYS, ArrayName
from joiner.text.entity_tokens import EntityTokens
from joiner.training.coupling import (
    anchor_biases,
    beta_of,
    has_samples,
    make_alignment,
    make_space,
    name_rows,
    word_scale,
)
from joiner.training.glove import glove_objective
from joiner.training.graph import graph_objective, initialise_graph
from joiner.training.layout import Layout
from joiner.training.objective import Objective
from joiner.training.prior import REVISIONS, PriorMeans, TextPriorMeans, make_prior
from joiner.training.regression import read_entities
from joiner.training.replicas import make_replicas, merges_in
from joiner.training.text import text_objective
from joiner_kernels.compiling import set_threads
from joiner_kernels.penalties import AlignmentPenalty, PriorPenalty
from joiner_kernels.round import Job, run_round
from joiner_kernels.text.corpus import Windows

# In a round, each worker computes about this many scores × dimensions: a tenth of a second.
ROUND_WORK = 2e9
# The penalties act once a round, so even a small job needs this many rounds.
FEWEST_ROUNDS = 200
# A run without text has at most this many rounds for each triple that an average entity is trained
# on.
ROUNDS_A_TRIPLE = 4
# Healthy values stay below about 10, so one above this means that training has diverged.
LARGEST_VALUE = 1e4


class Model:
    effort = 1.0  # the share of a full run's work that this training does; an update does less

    def __init__(
        self, settings: Settings, dataset: Dataset, anchors: Anchors, scratch: Path
    ) -> None:
        """`settings` must have been through `plan.settle`. `scratch` is for working files."""
        self.settings, self.anchors, self._dataset = settings, anchors, dataset
        self._degrees = degrees = dataset.graph.degrees
        self.threads = self.workers = workers = int(settings.threads)
        self.layout = layout = Layout(settings, dataset.manifest.sizes)
        if settings.text:  # compute the corpus's checksum while the names are read
            dataset.check_early(TOKENS)
        bags = None
        if beta_of(settings, "term") and (len(anchors) or dataset.sizes.descriptions):
            bags = read_entities(settings, dataset, anchors, self.entity_tokens)
        self._descriptions = bags.descriptions if bags and dataset.sizes.descriptions else None

        # The text and the graph have separate random streams, so that at β = 0 each trains as it
        # would alone.
        text_random, graph_random = np.random.default_rng(settings.seed).spawn(2)
        self.text = self.graph = Objective()
        if settings.text:
            self.text = self._text_objective(scratch, text_random)
        if settings.graph:
            initialise_graph(settings.graph, layout, graph_random)
            self.graph = self._graph_objective(dataset.graph, graph_random)

        self.prior_means: PriorMeans | None = None
        if settings.graph and settings.graph.prior:
            self.prior_means = (
                TextPriorMeans(settings, bags, anchors, layout) if bags else PriorMeans(layout)
            )
            self.prior_means.weigh(degrees)

        scores = self.text.scores + self.graph.scores
        work = scores * max(settings.dim, 64)  # a score costs no less with fewer than 64 dimensions
        fewest: float = FEWEST_ROUNDS
        # Each round applies the prior to every entity, which is wasted if few have been updated.
        if not settings.text:
            fewest = min(fewest, max(ROUNDS_A_TRIPLE * self.graph.items / len(degrees), REVISIONS))
        self.rounds = math.ceil(max(work / (ROUND_WORK * workers), self.effort * fewest))
        replicas = make_replicas(layout, [self.text, self.graph], self.rounds, workers)
        if isinstance(self.text.kernel, Windows):
            self.text.kernel.rate_factors[replicas.rows] = self.text.kernel.rate_factors[
                : len(replicas.rows)
            ].copy()
            self.text.kernel.noise[:] = replicas.rows[self.text.kernel.noise]
        self.job = Job(
            space=make_space(settings, anchors, layout, replicas),
            text=self.text.kernel,
            graph=self.graph.kernel,
            alignment=self._alignment(scores),
            prior=self._prior(),
            steps=max(self.text.kernel.steps, 64 * self.rounds * workers),
            seed=settings.seed,
        )

    def learn_from(self, graph: Graph) -> None:
        """Continue training on another set of triples over the same entities."""
        self.graph = self._graph_objective(graph, np.random.default_rng(self.settings.seed))
        self._degrees = graph.degrees
        self.job = self.job._replace(graph=self.graph.kernel, prior=self._prior())
        if self.prior_means:
            self.prior_means.weigh(graph.degrees)

    def _text_objective(self, scratch: Path, random: np.random.Generator) -> Objective:
        text, dataset, layout = self.settings.text, self._dataset, self.layout
        assert text is not None
        if text.model == "glove":
            return glove_objective(text, dataset, scratch, layout, self.workers, random)
        links = has_samples(self.settings, "aa")
        return text_objective(text, dataset, links, layout, self.workers, random)

    def _graph_objective(self, graph: Graph, random: np.random.Generator) -> Objective:
        settings, names = self.settings.graph, self._names()
        assert settings is not None
        return graph_objective(settings, graph.train, names, self.layout, self.workers, random)

    def _names(self) -> Ids | None:
        return name_rows(self.anchors, self.layout) if has_samples(self.settings, "an") else None

    def _prior(self) -> PriorPenalty:
        return make_prior(self.settings.graph, self._degrees, self.layout, self.rounds)

    def _alignment(self, scores: float) -> AlignmentPenalty:
        return make_alignment(
            self.settings,
            self.anchors,
            self._descriptions,
            self._degrees,
            self.layout,
            scores,
            self.rounds,
        )

    def run_round(self, number: int) -> None:
        """Run one round. Its `number` decides its steps, its random draws and its learning rate."""
        first, last = (self.job.steps * n // self.rounds for n in (number, number + 1))
        self.use_threads()
        merges = merges_in(number, self.rounds, self.job.space.replicas, self.workers)
        run_round(self.job, first, last, self.workers, merges)
        if self.prior_means and self.is_due(number, math.ceil(self.effort * REVISIONS)):
            self.prior_means.revise()

    def use_threads(self) -> None:
        set_threads(self.threads)

    def is_due(self, number: int, times: int) -> bool:
        """Say whether a task that recurs `times` in a run is due. It is after the last round."""
        return (number + 1) * times % self.rounds < times

    @cached_property
    def entity_tokens(self) -> EntityTokens:
        return EntityTokens.of_folder(self._dataset)

    def load_kernels(self) -> None:
        """Load or compile the kernels, by running a round that changes nothing."""
        run_round(self.job, 0, 0, self.workers)
        if self.prior_means:
            self.prior_means.load_kernels()

    def items(self, done: float) -> tuple[int, int]:
        """Return the tokens and the triples that have been processed."""
        return round(done * self.text.items), round(done * self.graph.items)

    def state(self) -> dict[str, Vectors]:
        """Return the arrays that training changes."""
        table = self.layout.table
        state = {"vectors": table["row"], "squares": self.job.space.squares[: len(table)]}
        return state | self.text.state | (self.prior_means.state() if self.prior_means else {})

    def is_sound(self) -> bool:
        values = self.layout.table["row"]

        def is_small(rows: slice) -> bool:
            return bool(np.abs(values[rows]).max() < LARGEST_VALUE)  # NaN fails

        return all(by_block(is_small, len(values), self.threads))

    def vectors(self, last: bool = False) -> dict[ArrayName, Vectors]:
        """Return the arrays that a run stores. If `last`, this may overwrite the table."""
        layout, text, vectors = self.layout, self.settings.text, self.graph_vectors()
        if not text:
            return vectors
        words = layout["words"] if last else layout["words"].copy()
        if text.vectors == "mean":
            words += layout["contexts"]
            words /= 2
        words /= np.float32(word_scale(self.settings))
        return {"words": words, **vectors}

    def for_updates(self) -> dict[str, NDArray[Any]]:
        """Return the context vectors, which `--init` needs. Half precision is enough for that."""
        return (
            {"contexts": self.layout["contexts"].astype(np.float16)} if self.settings.text else {}
        )

    def encoder(self) -> dict[str, Vectors]:
        encoder = self.prior_means and self.prior_means.encoder()
        # The terms' vectors are most of the encoder, and half precision is enough for them.
        return (
            arrays_of(encoder._replace(terms=encoder.terms.astype(np.float16))) if encoder else {}
        )

    def graph_vectors(self) -> dict[ArrayName, Vectors]:
        layout, graph = self.layout, self.settings.graph
        vectors: dict[ArrayName, Vectors] = {
            kind: layout[kind] for kind in ARRAYS if kind in layout.counts and kind != "words"
        }
        if beta_of(self.settings, "score"):
            vectors["entity_biases"] = anchor_biases(self.settings, self.anchors, layout)
        if graph and graph.popularity:
            biases = (graph.popularity * np.log1p(self._degrees)).astype(np.float32)
            # An entity with a description and no triples is new rather than rare, so it gets the
            # mean bias.
            if self.prior_means and self._descriptions:
                described = self.entity_tokens.descriptions.lines
                biases[described[self._degrees[described] == 0]] = biases[self._degrees > 0].mean()
            vectors["entity_biases"] = biases + vectors.get("entity_biases", np.float32(0))
        return vectors
