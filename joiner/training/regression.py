"""Fit the encoder: one ridge regression from the entities' texts to their vectors.

The solver alternates between the two groups of features. The few dense ones, the mean word vectors,
are solved exactly. The many sparse ones, the TF-IDF terms, take one pass of coordinate descent.
The targets keep moving while the model trains, so each pass continues from the last.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from joiner.base.arrays import Counts, Ids, Integers, Mask, Vectors
from joiner.base.blas import one_blas_thread
from joiner.base.sparse import cells_of, rows_of, sparse
from joiner.base.threads import by_block, thread_map
from joiner.config.settings import CouplingSettings, Settings
from joiner.learn.ridge import ridge_regression
from joiner.store.anchors import Anchors
from joiner.store.dataset import Dataset
from joiner.text.encoder import Encoder, word_features
from joiner.text.entity_tokens import EntityTokens
from joiner.text.tfidf import Lexicons, first_terms
from joiner.text.word_bags import (
    WordBags,
    folded_index,
    frequency_weights,
    mean_weights,
)
from joiner_kernels.predict.shortlist import TextPoints
from joiner_kernels.ridge import add_product, dual_descent
from joiner_kernels.tables import LANES, Sparse, Table, matrix, padded, table

# The ridge penalties are these numbers divided by β, so that a higher β trusts the text more.
WORD_RIDGE = 0.01  # for a mean word vector whose variances add up to 1
TERM_RIDGE = 0.0003
# An entity with this many triples counts as half an example, because its vector is uncertain.
HALF_WEIGHT_DEGREE = 2
# The word map has few parameters, so a sample of this many entities is enough to fit it.
MOST_EXAMPLES = 20_000
# Targets that no longer move need only this many passes of coordinate descent.
PASSES_AFTER_TRAINING = 3


class EntityBags(NamedTuple):
    """Each matrix has a row for each entity. Those of words have the vocabulary's columns."""

    names: Sparse
    descriptions: Sparse
    terms: Sparse
    lexicons: Lexicons

    def taken(self, rows: Integers) -> "EntityBags":
        def take(bags: Sparse) -> Sparse:
            cells, owners = cells_of(bags.starts, rows)
            return sparse(owners, bags.columns[cells], bags.values[cells], len(rows))

        return EntityBags(
            take(self.names), take(self.descriptions), take(self.terms), self.lexicons
        )


def read_entities(
    settings: Settings, dataset: Dataset, anchors: Anchors, text: EntityTokens
) -> EntityBags:
    # Only the prior reads the terms.
    if settings.graph and settings.graph.prior and settings.coupling and settings.coupling.terms:
        lexicons, terms = Lexicons.fit(text)
    else:
        lexicons = Lexicons.empty()
        terms = lexicons.bags(text)
    return EntityBags(*read_words(dataset, anchors, text), terms, lexicons)


def read_words(dataset: Dataset, anchors: Anchors, text: EntityTokens) -> tuple[Sparse, Sparse]:
    """Return the weighted words of each entity's names, and those of its description."""
    index, counts = (
        folded_index(dataset.vocabulary.words, dataset.tokeniser),
        dataset.vocabulary.counts,
    )
    bags = WordBags.of(
        text, dataset.tokeniser, lambda some: np.array([index.get(w, -1) for w in some], np.int64)
    )
    weights = frequency_weights(counts / counts.sum())
    names, descriptions = bags.weighted(weights[bags.rows] * (bags.rows >= 0), bags.rows)
    return _with_anchors(names, anchors, weights), descriptions


def _with_anchors(names: Sparse, anchors: Anchors, weights: Vectors) -> Sparse:
    """Where an entity's names have no known word, as an id has none, use its anchored words."""
    added = anchors.where(np.diff(names.starts)[anchors.entities] == 0)
    rows = np.concatenate([rows_of(names), added.entities], dtype=np.int64)
    order = np.argsort(rows, kind="stable")
    words = np.append(names.columns, added.words)[order]
    return sparse(rows[order], words, weights[words], len(names.starts) - 1)


class WordVectors(NamedTuple):
    """The word vectors as a run will store them: the mean of `tables`, divided by `scale`."""

    tables: Sequence[Table]
    scale: float
    dim: int

    def means(self, bags: Sparse, rows: slice) -> Vectors:
        sums = _product(bags, rows, self.tables, self.dim)
        return sums / np.float32(len(self.tables) * self.scale)


class Regression:
    """Its predictions have a row for each of `entities`. `rows` gives every entity's row."""

    def __init__(
        self,
        bags: EntityBags,
        words: WordVectors,
        beta: float,
        term_weight: float,
        threads: int,
    ) -> None:
        """`term_weight` divides the penalty on the terms' vectors."""
        names, descriptions = mean_weights(bags.names, bags.descriptions)
        has_text = np.diff(names.starts + descriptions.starts + bags.terms.starts) > 0
        # Entities with no text all get the same prediction, so the first stands for them all.
        is_kept = has_text | (np.arange(len(has_text)) == has_text.argmin())
        self.entities, numbers = np.flatnonzero(is_kept), np.cumsum(is_kept, dtype=np.int32) - 1
        self.rows: Ids = np.where(is_kept, numbers, numbers[has_text.argmin()])
        self.has_text: Mask = has_text[is_kept]
        self._bags = bags._replace(names=names, descriptions=descriptions).taken(self.entities)
        self._words, self._dim, self._threads = words, words.dim, threads
        self._word_ridge, self._term_ridge = (
            WORD_RIDGE / beta,
            TERM_RIDGE / (beta * (term_weight or 1)),
        )
        self._terms = table(first_terms(bags.lexicons)[-1], words.dim)
        self._duals = table(len(self.entities), words.dim)

    def state(self) -> dict[str, Vectors]:
        return (
            {"terms": self._terms["row"], "duals": self._duals["row"]} if len(self._terms) else {}
        )

    def weigh(self, degrees: Counts) -> None:
        """Weigh the examples by their numbers of triples."""
        weights = example_weights(degrees)
        with np.errstate(divide="ignore"):
            has_terms = np.diff(self._bags.terms.starts) > 0
            self._penalties = np.float32(self._term_ridge) / (weights[self.entities] * has_terms)
        linked = np.flatnonzero(degrees)
        stride = -(-len(linked) // MOST_EXAMPLES)
        self._sample = linked[::stride]
        self._sample_weights = weights[self._sample] * np.float32(stride)
        self._sample_bags = self._bags.taken(self.rows[self._sample])

    def encoder(self, fitted: dict[str, Vectors]) -> Encoder:
        """Join the result of `fit_word_map` to a view of the terms' vectors."""
        return Encoder(lexicons=self._bags.lexicons, terms=matrix(self._terms, self._dim), **fitted)

    def fit_word_map(self, entities: Vectors) -> dict[str, Vectors]:
        """Fit the encoder's dense parameters to what the terms' vectors leave unexplained."""
        bags, weights, targets = self._sample_bags, self._sample_weights, entities[self._sample]
        length = np.linalg.norm(targets, axis=1).mean(keepdims=True)
        # The intercept is the mean entity, so that no group of features has to explain that.
        intercept = weights @ targets / weights.sum()

        def read(rows: slice) -> Vectors:
            targets[rows] -= intercept + self._term_sums(bags.terms, rows)
            return self._features(bags, rows)

        features = np.vstack(by_block(read, len(targets), self._threads))
        feature_means, roots = weights @ features / weights.sum(), np.sqrt(weights)[:, None]
        features -= feature_means
        features *= roots
        # Each half is penalised by its own variance, so the word vectors' scale does not matter.
        variances = np.einsum("ij,ij->j", features, features).reshape(2, -1).sum(1) / weights.sum()
        ridge = np.repeat(self._word_ridge * variances + 1e-6, self._dim)
        return {
            "intercept": intercept,
            "feature_means": feature_means,
            "word_map": ridge_regression(features, roots * targets, ridge),
            "length": length,
        }

    def fit_terms(self, encoder: Encoder, entities: Vectors, predictions: Table) -> None:
        """Refit the terms to what the word map leaves unexplained, and fill in `predictions`."""
        residuals, predicted = table(len(predictions), self._dim), matrix(predictions, self._dim)

        def predict_from_words(rows: slice) -> None:
            predicted[rows] = encoder.predict_from_words(self._features(self._bags, rows))
            matrix(residuals, self._dim)[rows] = entities[self.entities[rows]] - predicted[rows]

        # A thread takes one cache line of every vector, so that no two write to the same line.
        line, parts = table(1, LANES).dtype, padded(self._dim) // LANES
        targets, duals, terms = (each.view(line) for each in (residuals, self._duals, self._terms))

        def descend(part: int) -> None:
            dual_descent(self._bags.terms, self._penalties, targets, duals, terms, part, parts)

        def add_terms(rows: slice) -> None:
            add_product(_sliced(self._bags.terms, rows), self._terms, predictions[rows])

        by_block(predict_from_words, len(predictions), self._threads)
        list(thread_map(descend, range(parts), self._threads))
        by_block(add_terms, len(predictions), self._threads)

    def text_vectors(self, encoder: Encoder) -> TextPoints:
        """Return each entity's encoded text as if it were unseen, and its centred word mean."""
        encoded, word_means = np.empty((2, len(self._duals), self._dim), np.float32)

        def encode(rows: slice) -> None:
            features = self._features(self._bags, rows)
            # Approximate a leave-one-out prediction. A TF-IDF bag has unit norm, so an entity's
            # contribution to its own prediction equals its dual coefficients. Subtract them.
            by_others = (
                self._term_sums(self._bags.terms, rows) - matrix(self._duals, self._dim)[rows]
            )
            encoded[rows] = encoder.rescale(encoder.predict_from_words(features) + by_others)
            word_means[rows] = encoder.centred_word_means(features)

        by_block(encode, len(encoded), self._threads)
        return TextPoints(self.rows, encoded, word_means)

    def _features(self, bags: EntityBags, rows: slice) -> Vectors:
        words = self._words
        return word_features(words.means(bags.names, rows), words.means(bags.descriptions, rows))

    def _term_sums(self, bags: Sparse, rows: slice) -> Vectors:
        return _product(bags, rows, [self._terms], self._dim)


def fit_to_names(
    coupling: CouplingSettings, text: EntityTokens, entities: Vectors, degrees: Counts, threads: int
) -> Encoder:
    """Fit an encoder of terms alone to trained entities, for a run that has no word vectors."""
    dim, (lexicons, terms) = entities.shape[1], Lexicons.fit(text)
    no_words = Lexicons.empty().bags(text)
    regression = Regression(
        EntityBags(no_words, no_words, terms, lexicons),
        WordVectors([table(0, dim)], 1, dim),
        coupling.beta,
        coupling.terms,
        threads,
    )
    regression.weigh(degrees)
    with one_blas_thread():
        encoder, predictions = (
            regression.encoder(regression.fit_word_map(entities)),
            table(len(regression.entities), dim),
        )
        for _ in range(PASSES_AFTER_TRAINING):
            regression.fit_terms(encoder, entities, predictions)
    return encoder


def example_weights(degrees: Counts) -> Vectors:
    return (degrees / (degrees + HALF_WEIGHT_DEGREE)).astype(np.float32)


def load_regression_kernels(dim: int) -> None:
    """Compile them if need be, by calls that have nothing to do."""
    none, lines, rows = np.empty(0, np.float32), table(0, LANES), table(0, dim)
    empty = Sparse(np.zeros(1, np.int64), none.view(np.int32), none)
    dual_descent(empty, none, lines, lines, lines, 0, 1)
    add_product(empty, rows, rows)


def _product(bags: Sparse, rows: slice, tables: Sequence[Table], dim: int) -> Vectors:
    """Return `bags[rows] @ sum(tables)`."""
    some = _sliced(bags, rows)
    sums = table(len(some.starts) - 1, dim)
    for vectors in tables:
        add_product(some, vectors, sums)
    return matrix(sums, dim)


def _sliced(bags: Sparse, rows: slice) -> Sparse:
    """Return a view of some rows, whose `starts` still point into all the cells."""
    return bags._replace(starts=bags.starts[rows.start : rows.stop + 1])
