"""The methods that work on terms' vectors. Each yields one scorer for each of its four trials."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from scipy.linalg import eigh
from sklearn.linear_model import Ridge
from sklearn.metrics.pairwise import rbf_kernel

from joiner.base.arrays import Ids, Vectors
from joiner.jointspace.space import Map, SpaceProblem, standardiser, trials
from joiner.jointspace.svm import Combine, Features, Hyperplane, Scores, fit_svm, of_pairs
from joiner.relations.jointspace.splits import LabelledPairs
from joiner_eval.distances import unit

PairScorer = Callable[[Ids], Scores]

COSTS = (0.1, 0.3, 1.0, 3.0)
AFFINE_TRIALS = ((0.3, 0.3), (3.0, 0.1), (3.0, 1.0), (30.0, 0.3))  # the map's ridge, and the cost
RBF_TRIALS = ((0.5, (0.3, 1.0)), (1.0, (0.3, 1.0)))  # γ, and its costs
OFFSET_LENGTHS = (1.0, 2.0)
LANDMARKS = 768


@dataclass(frozen=True)
class TrainingPairs:
    """All that a method may learn from."""

    x: Vectors
    y: Vectors
    train: LabelledPairs
    seed: int

    @cached_property
    def problem(self) -> SpaceProblem:
        return SpaceProblem(self.x, self.y, *self.train, self.seed)

    @cached_property
    def standardised(self) -> tuple[Vectors, Vectors]:
        return self.scaled(centred=True)

    def scaled(self, centred: bool) -> tuple[Vectors, Vectors]:
        """Both sides as the joint space gets them."""
        sides = []
        for table, column in zip((self.x, self.y), self.train.pairs.T, strict=True):
            scaler = standardiser(table, column, self.train.labels)
            sides.append(Map(scaler.centre * centred, scaler.matrix)(table))
        return padded(*sides)

    def svm(self, features: Features, cost: float) -> PairScorer:
        return partial(fit_svm(features, *self.train, cost, self.seed).score, features)


def padded(x: Vectors, y: Vectors) -> tuple[Vectors, Vectors]:
    """Zeros pad the narrower side, so that the two add."""
    x, y = (np.pad(t, ((0, 0), (0, max(x.shape[1], y.shape[1]) - t.shape[1]))) for t in (x, y))
    return x, y


def joint(mu: float, combine: Combine, task: TrainingPairs) -> Iterator[PairScorer]:
    for settings in trials(mu, task.x.shape[1] + task.y.shape[1]):
        yield partial(task.problem.fit(settings, combine).score, task.x, task.y)


def combined(combine: Combine, task: TrainingPairs) -> Iterator[PairScorer]:
    for cost in COSTS:
        yield task.svm(of_pairs(combine, *task.standardised), cost)


def product(task: TrainingPairs) -> Iterator[PairScorer]:
    """Centring changes a product: without it, the product also tells how likely each term is."""
    for centred in (True, False):
        for cost in COSTS[1::2]:
            yield task.svm(of_pairs(np.multiply, *task.scaled(centred)), cost)


def offset(task: TrainingPairs) -> Iterator[PairScorer]:
    """The cosine between y and x plus the related pairs' mean offset, as in word analogies."""
    first, second = task.train.pairs[task.train.labels].T
    plain = padded(unit(task.x), unit(task.y))
    centre = np.vstack([plain[0][first], plain[1][second]]).mean(axis=0)
    for x, y in plain, (unit(plain[0] - centre), unit(plain[1] - centre)):
        for length in OFFSET_LENGTHS:
            yield partial(_cosines, unit(x + length * (y[second] - x[first]).mean(axis=0)), y)


def _cosines(x: Vectors, y: Vectors, pairs: Ids) -> Scores:
    return Hyperplane(np.ones(x.shape[1], np.float32), 0).score(of_pairs(np.multiply, x, y), pairs)


def affine(combine: Combine, task: TrainingPairs) -> Iterator[PairScorer]:
    """Map x to y by least squares over the related pairs."""
    x, y = task.standardised
    first, second = task.train.pairs[task.train.labels].T
    for ridge, cost in AFFINE_TRIALS:
        mapped = Ridge(ridge * len(first)).fit(x[first], y[second]).predict(x).reshape(len(x), -1)
        yield task.svm(
            of_pairs(combine, mapped / (mapped[first].var(axis=0).mean() ** 0.5 or 1), y), cost
        )


def rbf(task: TrainingPairs) -> Iterator[PairScorer]:
    """An RBF kernel on the concatenation, by Nyström's approximation."""
    x, y = task.standardised
    pairs, labels = task.train
    random = np.random.default_rng(task.seed)
    groups = [random.permutation(pairs[rows])[: LANDMARKS // 2] for rows in (labels, ~labels)]
    first, second = np.concatenate(groups).T
    for gamma, costs in RBF_TRIALS:
        # The kernel of a pair is the product of its two terms' kernels.
        width = gamma / (2 * x.shape[1])
        near_x, near_y = rbf_kernel(x, x[first], width), rbf_kernel(y, y[second], width)
        values, vectors = eigh((near_x[first] * near_y[second]).astype(np.float64))
        basis = (vectors / np.sqrt(np.maximum(values, 1e-4))).astype(np.float32)
        features = of_pairs(partial(_in_basis, basis), near_x, near_y)
        for cost in costs:
            yield task.svm(features, cost)


def _in_basis(basis: Vectors, near_x: Vectors, near_y: Vectors) -> Vectors:
    return (near_x * near_y) @ basis
