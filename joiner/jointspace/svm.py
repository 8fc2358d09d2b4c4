"""The one linear SVM that every method uses: its features, and the threshold with the best F1."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import SGDClassifier
from sklearn.metrics import precision_recall_curve

from joiner.base.arrays import Ids, Vectors

Labels = NDArray[np.bool_]
Scores = NDArray[np.float64]
Features = Callable[[Ids], Vectors]  # a new array, with a row for each pair of ids

# To bound memory, training holds this many feature values at once, and scoring this many pairs.
CELLS = 2**25
SCORED = 8192
# Training takes this many epochs, or more if that is needed to reach this many steps.
EPOCHS = 6
STEPS = 150_000
RATE = 0.1


@dataclass(frozen=True)
class Hyperplane:
    weights: Vectors
    bias: float

    def score(self, features: Features, pairs: Ids) -> Scores:
        scores = np.empty(len(pairs))
        for start in range(0, len(pairs), SCORED):
            rows = slice(start, start + SCORED)
            scores[rows] = features(pairs[rows]) @ self.weights
        return scores + self.bias


def fit_svm(features: Features, pairs: Ids, labels: Labels, cost: float, seed: int) -> Hyperplane:
    """Minimise ½‖w‖² + cost · Σ hinge, by averaged SGD, in bounded memory.

    Features are centred and share one scale, so their sizes still say which matter most.
    """
    order = np.random.default_rng(seed).permutation(len(pairs))
    pairs, labels = pairs[order], labels[order]
    sample = features(pairs[:SCORED])
    centre = sample.mean(axis=0)
    scale = np.float32(math.sqrt(sample.var(axis=0).sum()) or 1)

    def blocks() -> Iterator[tuple[Vectors, Labels]]:
        for rows in np.array_split(np.arange(len(pairs)), -(-len(pairs) * len(centre) // CELLS)):
            block = features(pairs[rows])
            block -= centre
            block /= scale
            yield block, labels[rows]

    epochs = max(EPOCHS, STEPS // len(pairs))
    svm = SGDClassifier(
        loss="hinge",
        alpha=1 / (cost * len(pairs)),
        learning_rate="constant",
        eta0=min(RATE, cost * len(pairs) / 100),
        average=epochs * len(pairs) // 3 + 1,
        # Unweighted, the hinge's best answer to a rare class is often "never".
        class_weight={False: 1, True: math.sqrt((~labels).sum() / labels.sum())},
        max_iter=epochs,
        tol=None,
        random_state=seed,
    )
    if len(pairs) * len(centre) <= CELLS:
        svm.fit(*next(blocks()))
    else:
        for _ in range(epochs):
            for block, truth in blocks():
                svm.partial_fit(block, truth, classes=[False, True])
    weights = (svm.coef_[0] / scale).astype(np.float32)
    return Hyperplane(weights, float(svm.intercept_[0] - weights @ centre))


def best_threshold(
    scores: Scores, labels: Labels, weights: Scores | None = None
) -> tuple[float, float]:
    """Return the best F1 of `scores > threshold`, and that threshold."""
    precision, recall, cuts = precision_recall_curve(labels, scores, sample_weight=weights)
    f1s = (2 * precision * recall / np.maximum(precision + recall, 1e-12))[:-1]
    best = int(f1s.argmax())
    below = cuts[best - 1] if best else cuts[0] - 1
    return float(f1s[best]), float((cuts[best] + below) / 2)


Combine = Callable[[Vectors, Vectors], Vectors]

# The SVM's penalty restrains a large feature less. The three distance terms are scaled up, since
# they are few and reliable, and the products and differences in each dimension are scaled down.
TOTAL_WEIGHT = 3.0
DETAIL_WEIGHT = 0.5


def concatenated(u: Vectors, v: Vectors) -> Vectors:
    return np.hstack([u, v])


def with_distance(u: Vectors, v: Vectors) -> Vectors:
    """Both vectors, and the three terms of their squared distance."""
    return np.hstack([u, v, _distance_terms(u, v)])


def expanded(u: Vectors, v: Vectors) -> Vectors:
    """The same, and the vectors' products and differences in each dimension."""
    details = DETAIL_WEIGHT * (u * v), DETAIL_WEIGHT * np.abs(u - v)
    return np.hstack([u, v, _distance_terms(u, v), *details])


def _distance_terms(u: Vectors, v: Vectors) -> Vectors:
    uv, uu, vv = (np.einsum("ij,ij->i", a, b) for a, b in ((u, v), (u, u), (v, v)))
    return np.asarray(np.column_stack([uv, uu / 2, vv / 2]) * (TOTAL_WEIGHT / u.shape[1] ** 0.5))


def of_pairs(combine: Combine, first: Vectors, second: Vectors) -> Features:
    def features(pairs: Ids) -> Vectors:
        return combine(first[pairs[:, 0]], second[pairs[:, 1]])

    return features
