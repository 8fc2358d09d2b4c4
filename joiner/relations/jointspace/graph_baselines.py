"""RESCAL and TransE, which learn a vector for each term from the training pairs alone.

They use the logistic loss on the same negatives as every other method. Our graph kernels draw
their own, and so would not be comparable.
"""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit

from joiner.base.arrays import Counts, Ids, Vectors
from joiner.jointspace.svm import Labels, Scores

DIM = 32
BATCH = 2048
EPOCHS = 10
STEPS = 300  # Few pairs get more epochs, to reach this many batches.
RATE = 0.1
DECAYS = (0.3, 1.0, 3.0, 10.0)  # the four trials

Gradients = tuple[Vectors, Vectors, Vectors]  # for the heads, the tails and the relation


class TransE:
    """-‖h + r - t‖²"""

    @staticmethod
    def start() -> Vectors:
        return np.zeros(DIM, np.float32)

    @staticmethod
    def score(heads: Vectors, relation: Vectors, tails: Vectors) -> Vectors:
        return np.asarray(-np.square(heads + relation - tails).sum(axis=1))

    @staticmethod
    def gradients(heads: Vectors, relation: Vectors, tails: Vectors, errors: Vectors) -> Gradients:
        step = -2 * errors[:, None] * (heads + relation - tails)
        return step, -step, step.sum(axis=0)


class Rescal:
    """hᵀ R t, where each term also has a constant 1, which lets an object be common or rare."""

    @staticmethod
    def start() -> Vectors:
        return np.eye(DIM + 1, dtype=np.float32)

    @staticmethod
    def score(heads: Vectors, relation: Vectors, tails: Vectors) -> Vectors:
        return np.asarray((_with_one(heads) @ relation * _with_one(tails)).sum(axis=1))

    @staticmethod
    def gradients(heads: Vectors, relation: Vectors, tails: Vectors, errors: Vectors) -> Gradients:
        heads, tails = _with_one(heads), _with_one(tails) * errors[:, None]
        return tails @ relation[:-1].T, heads @ relation[:, :-1] * errors[:, None], heads.T @ tails


class PairModel:
    """One table of terms for all relations, trained by AdaGrad."""

    def __init__(self, kind: type[TransE | Rescal], terms: int, relations: int, seed: int) -> None:
        self._kind = kind
        self._random = np.random.default_rng(seed)
        self._terms = self._random.normal(0, 0.02, (terms, DIM)).astype(np.float32)
        self._relations = np.stack([kind.start()] * relations)
        self._biases = np.zeros(relations, np.float32)

    def fit(self, examples: Sequence[tuple[Ids, Labels]], decay: float) -> None:
        """Train on each relation's pairs. `decay` is the L2 penalty on a term's vector."""
        uses = np.bincount(np.concatenate([pairs.ravel() for pairs, _ in examples]))
        terms, relations, biases = map(_AdaGrad, (self._terms, self._relations, self._biases))
        batches = []
        for number, (pairs, labels) in enumerate(examples):
            order = self._random.permutation(len(pairs))
            for rows in np.array_split(order, len(pairs) // BATCH + 1):
                batches.append((number, pairs[rows], labels[rows]))
        for _ in range(max(EPOCHS, STEPS // len(batches))):
            for batch in self._random.permutation(len(batches)):
                number, pairs, labels = batches[batch]
                parts = self._parts(number, pairs)
                errors = labels - expit(self._kind.score(*parts) + self._biases[number])
                heads, tails, relation = self._kind.gradients(*parts, errors)
                ids, counts, steps = _sum_by_id(pairs.T.ravel(), np.vstack([heads, tails]))
                steps -= (decay * counts / uses[ids])[:, None] * self._terms[ids]
                terms.step(ids, steps)
                relations.step(np.array([number]), relation[None])
                biases.step(np.array([number]), errors.sum()[None])

    def score(self, relation: int, pairs: Ids) -> Scores:
        return self._kind.score(*self._parts(relation, pairs)).astype(np.float64)

    def _parts(self, relation: int, pairs: Ids) -> tuple[Vectors, Vectors, Vectors]:
        return self._terms[pairs[:, 0]], self._relations[relation], self._terms[pairs[:, 1]]


class _AdaGrad:
    """Updates a table in place, with one rate for each row."""

    def __init__(self, table: Vectors) -> None:
        self._table, self._squares = table, np.full(len(table), 1e-8, np.float32)

    def step(self, rows: Ids, gradients: Vectors) -> None:
        self._squares[rows] += np.square(gradients).reshape(len(rows), -1).mean(axis=1)
        self._table[rows] += (gradients.T * (RATE / np.sqrt(self._squares[rows]))).T


def _sum_by_id(ids: Ids, rows: Vectors) -> tuple[Ids, Counts, Vectors]:
    """Return each id once, how often it occurs, and the sum of its rows."""
    distinct, places, counts = np.unique(ids, return_inverse=True, return_counts=True)
    adder = csr_array((np.ones(len(ids), np.float32), (places, np.arange(len(ids)))))
    return distinct, counts, adder @ rows


def _with_one(vectors: Vectors) -> Vectors:
    return np.hstack([vectors, np.ones((len(vectors), 1), vectors.dtype)])
