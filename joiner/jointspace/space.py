"""From training pairs to a joint space: two maps and an SVM, and the choice of their settings."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import orthogonal_procrustes

from joiner.base.arrays import Ids, Rows, Vectors
from joiner.jointspace.eigenmaps import Matrix, Sums, across, within
from joiner.jointspace.svm import (
    Combine,
    Hyperplane,
    Labels,
    Scores,
    best_threshold,
    fit_svm,
    of_pairs,
    with_distance,
)
from joiner.learn.folds import NEVER_HELD_OUT, cross_fit, random_folds
from joiner_eval.distances import unit

# A word vector's length mostly tells its frequency. So vectors are normalised, unless they have
# fewer dimensions than this, in which case the length is too much of their information to lose.
UNIT_LENGTH_FROM = 16


@dataclass(frozen=True)
class Map:
    centre: Vectors
    matrix: Vectors

    def __call__(self, vectors: Vectors) -> Vectors:
        return (directions(vectors) - self.centre) @ self.matrix

    def then(self, matrix: Vectors) -> "Map":
        return Map(self.centre, self.matrix @ matrix)


def directions(vectors: Vectors) -> Vectors:
    return unit(vectors) if vectors.shape[1] >= UNIT_LENGTH_FROM else vectors


def standardiser(table: Vectors, ids: Ids, labels: Labels) -> Map:
    """Give the training terms a mean variance of 1, and centre them on the related pairs.

    About that centre, the best constant term of either map is zero.
    """
    centre = directions(table[ids[labels]]).mean(axis=0, dtype=np.float64)
    spread = directions(table[np.unique(ids)]).var(axis=0, dtype=np.float64).mean() ** 0.5
    return Map(centre.astype(np.float32), (np.eye(len(centre)) / (spread or 1)).astype(np.float32))


FOLDS = 5
# With few terms, the best directions may have no variance at all. This avoids dividing by zero.
LEAST_SPREAD = np.float32(1e-3)


class Hyperparameters(NamedTuple):
    mu: float
    dim: int
    ridge: float
    tie: float
    cost: float


class FittedSpace(NamedTuple):
    first: Map
    second: Map
    combine: Combine
    svm: Hyperplane

    def score(self, x: Vectors, y: Vectors, pairs: Ids) -> Scores:
        return self.svm.score(of_pairs(self.combine, self.first(x), self.second(y)), pairs)


class SpaceProblem:
    """The sums over one relation's pairs, which all choices of hyperparameters share."""

    def __init__(
        self, x: Vectors, y: Vectors, pairs: Ids, labels: Labels, seed: int, neighbours: int = 10
    ) -> None:
        self._labels, self._seed = labels, seed
        self._scalers, self._tables, columns = [], [], []
        for table, column in ((x, pairs[:, 0]), (y, pairs[:, 1])):
            used, ids = np.unique(column, return_inverse=True)
            self._scalers.append(standardiser(table, column, labels))
            self._tables.append(self._scalers[-1](table[used]))
            columns.append(ids)
        self._pairs = np.column_stack(columns)
        random = np.random.default_rng(seed)
        self._folds = random_folds(np.arange(len(pairs)), FOLDS, random, labels)
        neighbourly = within(self._tables[0], self._tables[1], neighbours)
        self._whole, *self._without_fold = (
            Sums(neighbourly, related, unrelated)
            for related, unrelated in zip(self._means(labels), self._means(~labels), strict=True)
        )

    def fit(self, settings: Hyperparameters, combine: Combine) -> FittedSpace:
        """Solve for the maps, and train the SVM on pairs mapped as if they were new.

        Maps fit their own pairs too well, and an SVM that saw those would trust them too much.
        So it gets each fold through maps solved without it, rotated to match the final ones.
        """
        x, y = self._tables
        p = x.shape[1]
        gamma = self._gamma(self._whole, settings)
        spread = np.sqrt(((x @ gamma[:p]).var(0).mean() + (y @ gamma[p:]).var(0).mean()) / 2)
        spread = max(spread, LEAST_SPREAD)
        others = [self._gamma(sums, settings) for sums in self._without_fold]
        rotated = [other @ orthogonal_procrustes(other, gamma)[0] / spread for other in others]
        u, firsts = self._map_by_fold(0, [other[:p] for other in rotated])
        v, seconds = self._map_by_fold(1, [other[p:] for other in rotated])
        pairs = np.column_stack([firsts, seconds])
        svm = fit_svm(of_pairs(combine, u, v), pairs, self._labels, settings.cost, self._seed)
        first, second = self._scalers
        return FittedSpace(
            first.then(gamma[:p] / spread), second.then(gamma[p:] / spread), combine, svm
        )

    def _means(self, chosen: Labels) -> list[Matrix]:
        """Return the mean over the chosen pairs, and then the mean without each fold."""
        folds = [self._pairs[chosen & (self._folds == fold)] for fold in range(FOLDS)]
        parts = [across(self._tables[0], self._tables[1], edges) for edges in folds]
        total, count = np.sum(parts, axis=0), chosen.sum()
        return [total / count] + [
            (total - part) / max(count - len(edges), 1)
            for part, edges in zip(parts, folds, strict=True)
        ]

    def _gamma(self, sums: Sums, settings: Hyperparameters) -> Vectors:
        """Weigh each eigenvector by how much better it is than the first that is left out."""
        x, y = self._tables
        tie = settings.tie if x.shape[1] == y.shape[1] else 0
        values, vectors = sums.solve(settings.mu, settings.ridge, tie)
        dim = min(settings.dim, len(values))
        merit = np.append(1 / values, 0)
        return np.asarray(vectors[:, :dim] * np.sqrt(merit[:dim] - merit[dim]), np.float32)

    def _map_by_fold(self, side: int, matrices: list[Vectors]) -> tuple[Vectors, Ids]:
        """Map each term once for each fold that holds it. Return those, and each pair's row."""
        table = self._tables[side]
        keys, rows = np.unique(self._folds * len(table) + self._pairs[:, side], return_inverse=True)
        folds, terms = np.divmod(keys, len(table))
        mapped = np.empty((len(keys), matrices[0].shape[1]), np.float32)
        for fold, matrix in enumerate(matrices):
            mapped[folds == fold] = table[terms[folds == fold]] @ matrix
        return mapped, rows.astype(np.int32)


# To save time, tuning holds out only this many of the folds, and fewer once it has enough pairs.
MAX_FOLDS = 3
ENOUGH_HELD_OUT = 10_000
# With more pairs of one label than this, tuning uses a sample.
MAX_OF_A_LABEL = 100_000


def trials(mu: float, size: int, dim: int | None = None) -> list[Hyperparameters]:
    """Return the four sets of hyperparameters to try, where `size` is p + q."""
    return [
        Hyperparameters(mu, min(size, dim or max(1, int(share * size))), ridge, tie, cost)
        for share, ridge, tie, cost in (
            (0.75, 1.0, 1.0, 0.3),
            (0.5, 3.0, 3.0, 0.3),  # for few pairs
            (0.75, 1.0, 0.0, 1.0),  # for arguments from unrelated spaces
            (0.5, 0.1, 0.0, 3.0),  # for many pairs, or little noise
        )
    ]


def choose(
    x: Vectors,
    y: Vectors,
    pairs: Ids,
    labels: Labels,
    scored: Labels,
    mu: float | None,
    dim: int | None,
    seed: int,
) -> tuple[Hyperparameters, float, float]:
    """Return the hyperparameters with the best held-out F1, that F1, and its threshold.

    Only `scored` pairs are held out. The others are fitted on in every fold.
    """
    random = np.random.default_rng(seed)

    def sample(among: Labels) -> Rows:
        groups = [random.permutation(np.flatnonzero(among & rows)) for rows in (labels, ~labels)]
        share = MAX_OF_A_LABEL / max(MAX_OF_A_LABEL, *map(len, groups))
        return np.concatenate([rows[: max(FOLDS, round(share * len(rows)))] for rows in groups])

    rows, others = sample(scored), sample(~scored)
    mus = (0.0, 1.0) if mu is None else (mu,)
    candidates = [settings for mu in mus for settings in trials(mu, x.shape[1] + y.shape[1], dim)]
    folds = np.full(len(rows) + len(others), NEVER_HELD_OUT)
    folds[: len(rows)] = random_folds(rows, FOLDS, random, labels[rows])
    count = min(MAX_FOLDS, ENOUGH_HELD_OUT * FOLDS // len(rows) + 1)
    pairs, labels = pairs[np.append(rows, others)], labels[np.append(rows, others)]

    def fit(training: Labels, _: int) -> list[FittedSpace]:
        problem = SpaceProblem(x, y, pairs[training], labels[training], seed)
        return [problem.fit(settings, with_distance) for settings in candidates]

    def predict(spaces: list[FittedSpace], held_out: Labels) -> Scores:
        return np.column_stack([space.score(x, y, pairs[held_out]) for space in spaces])

    scores, held_out = cross_fit(folds, count, fit, predict)[1], (folds >= 0) & (folds < count)
    results = [best_threshold(column, labels[held_out]) for column in scores[held_out].T]
    best = int(np.argmax([f1 for f1, _ in results]))
    return candidates[best], *results[best]
