"""The extractor, the embeddings' classifier, and the α that mixes them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from joiner.arrays import Ids, Vectors
from joiner.relations.evidence import Evidence
from joiner.relations.features import Features, feature_matrix
from joiner.relations.logistic import Logistic, Matrix, fit_logistic
from joiner_eval.relations import Mask, assign_folds, best_alpha

FOLDS = 3
EXTRACTOR_C = 5.0
EMBEDDINGS_C = 2.0
CANDIDATE_ODDS = 0.05  # against the extractor's likeliest label

Rows = NDArray[np.intp]


@dataclass(frozen=True)
class Examples:
    """Pairs as both classifiers see them."""

    lexical: Sequence[Features]
    evidence: Evidence

    def inputs(self, rows: Rows, features: Sequence[str]) -> "Inputs":
        lexical = feature_matrix([self.lexical[row] for row in rows], features)
        return Inputs(lexical, self.evidence.features[rows], self.evidence.covered[rows])


@dataclass(frozen=True)
class Inputs:
    lexical: Matrix
    embedded: Vectors
    covered: Mask

    def __getitem__(self, rows: Mask) -> "Inputs":
        return Inputs(self.lexical[rows], self.embedded[rows], self.covered[rows])


@dataclass(frozen=True)
class Classifiers:
    extractor: Logistic
    embeddings: Logistic

    def probabilities(self, inputs: Inputs) -> tuple[Vectors, Vectors]:
        """The embeddings choose among the extractor's candidates. With no vector, it decides."""
        lexical = self.extractor.probabilities(inputs.lexical)
        candidates = lexical >= CANDIDATE_ODDS * lexical.max(axis=1, keepdims=True)
        embedded = self.embeddings.probabilities(inputs.embedded, candidates)
        return lexical, np.where(inputs.covered[:, None], embedded, lexical)


@dataclass(frozen=True)
class Model:
    features: list[str]
    classifiers: Classifiers
    alpha: float

    def probabilities(self, examples: Examples, rows: Rows) -> tuple[Vectors, Vectors]:
        return self.classifiers.probabilities(examples.inputs(rows, self.features))


def fit_model(
    examples: Examples, rows: Rows, truth: Mask, couples: Ids, random: np.random.Generator
) -> Model:
    """Fit on `rows` alone. `truth` and `couples` are those of these rows."""
    counts = Counter(feature for row in rows for feature in examples.lexical[row])
    features = sorted(feature for feature, count in counts.items() if count > 1)
    inputs, folds = examples.inputs(rows, features), assign_folds(couples, FOLDS, random)
    # A classifier is too sure of the pairs that it was fitted on, so α is chosen on others.
    unseen = np.zeros((2, *truth.shape), np.float32)
    for fold in range(FOLDS):
        held = folds == fold
        unseen[:, held] = _fit(inputs[~held], truth[~held]).probabilities(inputs[held])
    # So are the embeddings of pairs that the graph links, and new pairs are not like those.
    new = ~examples.evidence.linked[rows]
    alpha = best_alpha(unseen[0, new], unseen[1, new], truth[new])
    return Model(features, _fit(inputs, truth), alpha)


def _fit(inputs: Inputs, truth: Mask) -> Classifiers:
    return Classifiers(
        fit_logistic(inputs.lexical, truth, EXTRACTOR_C),
        fit_logistic(inputs.embedded[inputs.covered], truth[inputs.covered], EMBEDDINGS_C),
    )
