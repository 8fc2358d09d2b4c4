"""The prior penalty, which holds each entity near a prior mean that is predicted from its text."""

import numpy as np

from joiner.base.arrays import Counts, Vectors
from joiner.base.blas import one_blas_thread
from joiner.base.sparse import sparse
from joiner.base.threads import by_block
from joiner.config.settings import GraphSettings, Settings
from joiner.store.anchors import Anchors
from joiner.text.encoder import Encoder
from joiner.text.word_bags import averaging
from joiner.training.coupling import beta_of, word_scale
from joiner.training.layout import Layout
from joiner.training.regression import (
    EntityBags,
    Regression,
    WordVectors,
    example_weights,
    load_regression_kernels,
)
from joiner_kernels.penalties import PriorPenalty
from joiner_kernels.predict.shortlist import TextPoints
from joiner_kernels.tables import matrix, table

# The prior means are refitted this many times in a run, as the vectors move.
REVISIONS = 20
# At this β, an anchored entity's prior mean is half its prediction and half its anchored words.
HALFWAY_BETA = 0.002


def make_prior(
    graph: GraphSettings | None, degrees: Counts, layout: Layout, rounds: int
) -> PriorPenalty:
    if not (graph and graph.prior):
        return PriorPenalty(0, 0, np.empty(0, np.float32))
    # Like AdaGrad's rate, the pull falls with the square root of the steps that an entity takes.
    pulls = graph.prior * np.sqrt(int(graph.epochs) / (degrees + 1)) / rounds
    pulls[degrees == 0] = np.inf
    return PriorPenalty(
        layout.starts["entities"], layout.starts["prior_means"], pulls.astype(np.float32)
    )


class PriorMeans:
    """Every prior mean is the mean entity. That is the case with no text, or at β = 0."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        # The encoder's dense parameters as of the last revision, for checkpoints.
        self.fitted: dict[str, Vectors] = {}

    def weigh(self, degrees: Counts) -> None:
        """Set the number of triples that each entity is trained on."""
        self._degrees = degrees

    def revise(self) -> None:
        """Refit the prior means. An entity with no triples is placed on its own."""
        with one_blas_thread():  # Idle BLAS threads would keep spinning through the next round.
            self._predict()
        unseen = self._degrees == 0
        self._layout["entities"][unseen] = self._layout["prior_means"][unseen]

    def load_kernels(self) -> None:
        """This is done at β = 0 too, so that a later run with another β has nothing to compile."""
        if "words" in self._layout.counts:
            load_regression_kernels(self._layout.dim)

    def state(self) -> dict[str, Vectors]:
        return {}

    def encoder(self) -> Encoder | None:
        return None

    def text_vectors(self) -> TextPoints | None:
        """Return where each entity would lie by its text alone, and the mean of its words."""
        return None

    def _predict(self) -> None:
        weights = example_weights(self._degrees)
        self._layout["prior_means"][:] = weights @ self._layout["entities"] / weights.sum()


class TextPriorMeans(PriorMeans):
    """An entity's prior mean is the encoder's vector for its text."""

    def __init__(
        self,
        settings: Settings,
        bags: EntityBags,
        anchors: Anchors,
        layout: Layout,
    ) -> None:
        super().__init__(layout)
        assert settings.text and settings.coupling
        kinds = ["words", "contexts"] if settings.text.vectors == "mean" else ["words"]
        self._words = WordVectors([*map(layout.part, kinds)], word_scale(settings), layout.dim)
        beta, term_weight = beta_of(settings, "term"), settings.coupling.terms
        self._regression = Regression(bags, self._words, beta, term_weight, layout.threads)
        self._anchor_share = np.float32(beta / (beta + HALFWAY_BETA))
        order, count = np.argsort(anchors.entities, kind="stable"), len(self._regression.entities)
        rows = self._regression.rows[anchors.entities[order]]
        cells = rows, anchors.words[order], np.ones(len(order))
        self._predictions = table(count, layout.dim)
        self._anchored_words = averaging(sparse(*cells, count))

    def weigh(self, degrees: Counts) -> None:
        super().weigh(degrees)
        self._regression.weigh(degrees)

    def state(self) -> dict[str, Vectors]:
        return self._regression.state()

    def encoder(self) -> Encoder:
        """Return the encoder of the last revision, or fit one if there has been none."""
        if not self.fitted:
            with one_blas_thread():
                self.fitted |= self._regression.fit_word_map(self._layout["entities"])
        return self._regression.encoder(self.fitted)

    def text_vectors(self) -> TextPoints:
        with one_blas_thread():
            return self._regression.text_vectors(self.encoder())

    def _predict(self) -> None:
        layout, regression = self._layout, self._regression
        self.fitted |= regression.fit_word_map(layout["entities"])
        encoder = self.encoder()
        regression.fit_terms(encoder, layout["entities"], self._predictions)
        # Mixing in the anchored words keeps the two spaces aligned, word by word. An entity with
        # no triples is left out, so that it gets the very vector that its text gets in a query.
        is_mixed = (np.diff(self._anchored_words.starts) > 0) & (
            self._degrees[regression.entities] > 0
        )
        predicted = matrix(self._predictions, layout.dim)

        def finish(rows: slice) -> None:
            means, words = (
                predicted[rows],
                self._words.means(self._anchored_words, rows),
            )
            mixed, has_text = is_mixed[rows], regression.has_text[rows]
            means[mixed] += self._anchor_share * (words[mixed] - means[mixed])
            means[has_text] = encoder.rescale(means[has_text])

        def hand_out(rows: slice) -> None:
            layout["prior_means"][rows] = predicted[regression.rows[rows]]

        by_block(finish, len(is_mixed), layout.threads)
        by_block(hand_out, len(regression.rows), layout.threads)
