"""Each entity's prior mean, which needs none of its triples. Training holds the entity near it."""

import numpy as np

from joiner.base.arrays import Counts, Mask, Vectors
from joiner.base.blas import one_blas_thread
from joiner.base.threads import by_block
from joiner.config.settings import GraphSettings, Settings
from joiner.store.anchors import Anchors
from joiner.text.encoder import Encoder, WordMap, stretched
from joiner.text.entity_tokens import EntityTokens
from joiner.text.term_vectors import TermRegression, load_term_kernels
from joiner.training.coupling import beta_of, word_scale
from joiner.training.layout import Layout
from joiner_kernels.bags import Bags, average
from joiner_kernels.formulas import TINY
from joiner_kernels.penalties import PriorPenalty
from joiner_kernels.tables import matrix, table

REVISIONS = 20  # in a run
RIDGE = 0.002  # over β, for descriptions of variance 1
TERM_RIDGE = 0.0003  # over β
HALFWAY = 0.002  # the β at which a prior mean lies halfway to the entity's own word
HALF_KNOWN = 2  # triples, at which an entity counts half as an example
BLOCK = 20_000  # entities, and the most that a map is fitted on


def make_prior(
    graph: GraphSettings | None, degrees: Counts, layout: Layout, rounds: int
) -> PriorPenalty:
    if not (graph and graph.prior):
        return PriorPenalty(0, 0, np.empty(0, np.float32))
    # The prior's rate is AdaGrad's: it falls with the root of the steps that an entity takes.
    pulls = graph.prior * np.sqrt(int(graph.epochs) / (degrees + 1)) / rounds
    pulls[degrees == 0] = np.inf
    return PriorPenalty(
        layout.starts["entities"], layout.starts["prior_means"], pulls.astype(np.float32)
    )


def ridge_regression(features: Vectors, targets: Vectors, ridge: Vectors) -> Vectors:
    """Solve for as many unknowns as there are features or examples, whichever are fewer.

    `ridge` has a penalty for each feature. Cholesky could fail here: the products are float32.
    """
    coefficients: Vectors
    if len(features) < len(ridge):
        scaled = features.T / ridge[:, None].astype(np.float64)
        coefficients = scaled @ np.linalg.solve(features @ scaled + np.eye(len(features)), targets)
    else:
        moments = (features.T @ features).astype(np.float64)
        coefficients = np.linalg.solve(moments + np.diag(ridge), features.T @ targets)
    return coefficients.astype(np.float32)


def _own_words(anchors: Anchors, layout: Layout) -> Bags:
    order = np.argsort(anchors.entities, kind="stable")
    starts = anchors.entities[order].searchsorted(np.arange(layout.counts["entities"] + 1))
    spans, weights = (
        np.column_stack([starts[:-1], starts[1:]]),
        np.ones(layout.counts["words"], np.float32),
    )
    return Bags(spans, anchors.words[order].astype(np.int32), weights, TINY)


class PriorMeans:
    """Fits them by ridge regression on what the text says. At β = 0 that leaves the mean entity."""

    def __init__(
        self,
        settings: Settings,
        bags: list[Bags],
        wording: EntityTokens | None,
        anchors: Anchors,
        layout: Layout,
    ) -> None:
        self._layout, self._scale, self._threads = layout, word_scale(settings), layout.threads
        self._own_words = _own_words(anchors, layout) if bags else None
        self._beta, self._bags = beta_of(settings, "term"), bags
        self._terms, self.described = None, np.zeros(layout.counts["entities"], bool)
        if wording and settings.coupling and settings.coupling.terms:
            self.described[wording.descriptions.lines] = True
            self._terms = TermRegression(
                wording, TERM_RIDGE / (self._beta * settings.coupling.terms), layout.dim
            )

    def weigh(self, degrees: Counts) -> None:
        """Say how many triples each entity has."""
        known, self._unknown = np.flatnonzero(degrees), degrees == 0
        self._examples = known[:: -(-len(known) // BLOCK)]
        self._all_weights = (degrees / (degrees + HALF_KNOWN)).astype(np.float32)
        self._weights = self._all_weights[self._examples]

    def state(self) -> dict[str, Vectors]:
        return self._terms.state() if self._terms else {}

    def load_kernels(self) -> None:
        """At β = 0 too, so that another β compiles nothing."""
        if "words" in self._layout.counts:
            none = np.empty(0, np.float32)
            self._average(
                Bags(np.empty((0, 2), np.int64), none.view(np.int32), none, TINY), slice(0)
            )
            load_term_kernels(self._layout.dim)

    def revise(self) -> None:
        entities, means = self._layout["entities"], self._layout["prior_means"]
        examples, terms, length = entities[self._examples], self._terms, self._usual_length()
        missed = table(len(means) if terms else 0, self._layout.dim)

        def by_words(rows: slice) -> None:
            means[rows] = word_map.apply(self._describe(rows)) if word_map else centre
            self._lean_to_words(rows, True)
            if terms and word_map:
                word_map.soften(means[rows], self.described[rows])
                matrix(missed, self._layout.dim)[rows] = entities[rows] - means[rows]

        def by_terms(rows: slice) -> None:
            assert terms
            described = self.described[rows]
            terms.add_to(self._layout.part("prior_means")[rows], rows.start)
            # The terms have all but undone that, and would keep these entities from their words.
            self._lean_to_words(rows, described & ~self._unknown[rows])
            means[rows][described] = stretched(means[rows][described], length)

        # Idle BLAS threads would spin through the next round.
        with one_blas_thread():
            centre = self._mean(examples)
            word_map = WordMap(centre, *self._fit(examples - centre)) if self._bags else None
            by_block(by_words, len(means), self._threads)
        if terms:
            terms.refit(missed, self._all_weights, self._threads)
            by_block(by_terms, len(means), self._threads)
        entities[self._unknown] = means[self._unknown]

    def encoder(self) -> Encoder | None:
        """The map is fitted anew, since a resumed run may have no revision left."""
        if not self._terms:
            return None
        examples = self._layout["entities"][self._examples]
        with one_blas_thread():
            centre = self._mean(examples)
            word_map = WordMap(centre, *self._fit(examples - centre))
        length = np.array([self._usual_length()], np.float32)
        return Encoder(
            word_map, self._terms.lexicons, self._terms.vectors(), length, self._usual_words()
        )

    def _usual_words(self) -> Vectors:
        sample = np.arange(len(self.described))[:: len(self.described) // BLOCK + 1]
        return np.asarray(
            self._describe(sample).mean(axis=0).reshape(len(self._bags), -1).sum(axis=0)
        )

    def _usual_length(self) -> float:
        return float(np.linalg.norm(self._layout["entities"][self._examples], axis=1).mean())

    def text_vectors(self) -> tuple[Vectors, Vectors]:
        """Return where each entity would lie by its text alone, and the mean of its words."""
        means = self._layout["prior_means"]
        if not self._bags:
            return means[:, :0], means[:, :0]
        means = means.copy()
        if self._terms:
            means -= self._terms.own_shares()
            means[self.described] = stretched(means[self.described], self._usual_length())
        worded = np.zeros_like(means)

        def add_up(rows: slice) -> None:
            worded[rows] = sum(np.hsplit(self._describe(rows), len(self._bags)))

        by_block(add_up, len(means), self._threads)
        worded -= self._usual_words()
        return means, worded

    def _lean_to_words(self, rows: slice, chosen: Mask | bool) -> None:
        """The map knows what kind of thing a word names. This adds which one."""
        if not self._own_words:
            return
        starts, stops = self._own_words.spans[rows].T
        entities = rows.start + np.flatnonzero((starts < stops) & chosen)
        means, lean = self._layout["prior_means"], self._beta / (self._beta + HALFWAY)
        words = self._average(self._own_words, entities)
        means[entities] = (1 - lean) * means[entities] + lean / self._scale * words

    def _fit(self, targets: Vectors) -> tuple[Vectors, Vectors]:
        """Return the mean description, and the map from a departure from it."""
        examples = self._examples
        described = np.vstack(
            by_block(lambda rows: self._describe(examples[rows]), len(examples), self._threads)
        )
        usual = self._mean(described)
        described -= usual
        roots = np.sqrt(self._weights)[:, None]
        described *= roots
        # Each kind of bag is held back by its own variance, so the text's scale does not matter.
        squares = np.einsum("ij,ij->j", described, described)
        variances = squares.reshape(len(self._bags), -1).sum(1) / self._weights.sum()
        ridge = np.repeat(RIDGE / self._beta * variances + 1e-6, self._layout.dim)
        return usual, ridge_regression(described, roots * targets, ridge)

    def _describe(self, entities: Counts | slice) -> Vectors:
        return np.hstack([self._average(bags, entities) for bags in self._bags])

    def _average(self, bags: Bags, entities: Counts | slice) -> Vectors:
        layout, chosen = self._layout, bags._replace(spans=bags.spans[entities])
        means = table(len(chosen.spans), layout.dim)
        average(chosen, layout.part("words"), layout.part("contexts"), means)
        return matrix(means, layout.dim)

    def _mean(self, rows: Vectors) -> Vectors:
        mean: Vectors = self._weights @ rows / self._weights.sum()
        return mean
