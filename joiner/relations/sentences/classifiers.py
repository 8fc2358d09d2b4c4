"""The extractor, the embeddings' classifier, and the α that mixes them."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from joiner.base.arrays import Ids, Keys, Vectors
from joiner.relations.sentences.embeddings import PairEvidence
from joiner.relations.sentences.features import Lexical, negative_labels
from joiner_eval.relations import Mask, assign_folds, best_alpha

Matrix = Any  # dense or sparse, with a row for each pair

_NEVER = -1e4  # the bias of a label that training did not see


@dataclass(frozen=True)
class Logistic:
    weights: Vectors  # a row for each feature, then one of biases; a column for each label

    def probabilities(self, features: Matrix, candidates: Mask | bool = True) -> Vectors:
        logits = np.where(candidates, features @ self.weights[:-1] + self.weights[-1], -np.inf)
        return np.asarray(softmax(logits, axis=1), np.float32)


def fit_logistic(features: Matrix, truth: Mask, c: float) -> Logistic:
    """A pair with k labels is k examples, each of weight 1 / k. `c` is the inverse penalty."""
    from sklearn.exceptions import ConvergenceWarning  # slow to import, and only fitting needs it
    from sklearn.linear_model import LogisticRegression

    rows, labels = np.nonzero(truth)
    seen = np.unique(labels)
    weights = np.zeros((features.shape[1] + 1, truth.shape[1]), np.float32)
    weights[-1] = _NEVER
    weights[-1, seen] = 0
    used = np.flatnonzero(abs(features).sum(axis=0))
    if len(seen) > 1 and len(used):
        model = LogisticRegression(C=c, solver="newton-cg", tol=5e-4)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            warnings.filterwarnings("ignore", "The number of unique classes")
            model.fit(features[rows][:, used], labels, 1 / truth.sum(axis=1)[rows])
        fitted = seen[-len(model.coef_) :]  # two labels get one row of coefficients
        weights[np.ix_(used, fitted)] = model.coef_.T
        weights[-1, fitted] = model.intercept_
    return Logistic(weights)


FOLDS = 3
EXTRACTOR_C = 5.0
EMBEDDINGS_C = 2.0
CANDIDATE_ODDS = 0.05  # against the extractor's likeliest label

Rows = NDArray[np.intp]


@dataclass(frozen=True)
class Examples:
    """Pairs as both classifiers see them."""

    lexical: Lexical
    evidence: PairEvidence

    def inputs(self, rows: Rows, features: Keys) -> "PairFeatures":
        lexical = self.lexical.columns(rows, features)
        return PairFeatures(lexical, self.evidence.features[rows], self.evidence.covered[rows])


@dataclass(frozen=True)
class PairFeatures:
    lexical: Matrix
    embedded: Vectors
    covered: Mask

    def __getitem__(self, rows: Mask) -> "PairFeatures":
        return PairFeatures(self.lexical[rows], self.embedded[rows], self.covered[rows])


@dataclass(frozen=True)
class Classifiers:
    extractor: Logistic
    embeddings: Logistic

    def probabilities(self, inputs: PairFeatures) -> tuple[Vectors, Vectors]:
        """The embeddings choose among the extractor's candidates. With no vector, it decides."""
        lexical = self.extractor.probabilities(inputs.lexical)
        candidates = lexical >= CANDIDATE_ODDS * lexical.max(axis=1, keepdims=True)
        embedded = self.embeddings.probabilities(inputs.embedded, candidates)
        return lexical, np.where(inputs.covered[:, None], embedded, lexical)


@dataclass(frozen=True)
class MixedClassifier:
    features: Keys
    negative: Mask  # the labels that a negation may state
    classifiers: Classifiers
    alpha: float

    def probabilities(self, examples: Examples, rows: Rows) -> tuple[Vectors, Vectors]:
        """What a pair's sentences deny goes to NA."""
        both = np.stack(self.classifiers.probabilities(examples.inputs(rows, self.features)))
        denied = both * examples.lexical.denied[rows, None] * ~self.negative
        both -= denied
        both[..., 0] += denied.sum(axis=-1)
        return both[0], both[1]


def fit_model(
    examples: Examples, rows: Rows, truth: Mask, couples: Ids, random: np.random.Generator
) -> MixedClassifier:
    """Fit on `rows` alone. `truth` and `couples` are those of these rows."""
    keys, matrix, denied = examples.lexical
    features = keys[np.bincount(matrix[rows].indices, minlength=len(keys)) > 1]
    inputs, folds = examples.inputs(rows, features), assign_folds(couples, FOLDS, random)
    # A classifier is too sure of the pairs that it was fitted on, so α is chosen on others.
    unseen = np.zeros((2, *truth.shape), np.float32)
    for fold in range(FOLDS):
        held = folds == fold
        unseen[:, held] = _fit(inputs[~held], truth[~held]).probabilities(inputs[held])
    # So are the embeddings of pairs that the graph links, and new pairs are not like those.
    new = ~examples.evidence.linked[rows]
    alpha = best_alpha(unseen[0, new], unseen[1, new], truth[new])
    return MixedClassifier(
        features, negative_labels(denied[rows], truth), _fit(inputs, truth), alpha
    )


def _fit(inputs: PairFeatures, truth: Mask) -> Classifiers:
    return Classifiers(
        fit_logistic(inputs.lexical, truth, EXTRACTOR_C),
        fit_logistic(inputs.embedded[inputs.covered], truth[inputs.covered], EMBEDDINGS_C),
    )
