"""The eigenproblem of a joint space: Z (μ L + Ls) Zᵀ ε = λ Z Ld Zᵀ ε.

As in Wang, Cao and Fan (2016), the two maps minimise (μ S₁ + S₂) / S₃. These are squared distances
in the joint space: S₁ between neighbours, S₂ over related pairs and S₃ over unrelated ones.

For any graph, Z L Zᵀ is the sum over its edges of δ δᵀ, where δ is the difference between the
two ends' columns of Z. So no Laplacian is built, and nothing is larger than (p + q) square.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import block_diag, eigh
from sklearn.neighbors import NearestNeighbors

from joiner.base.arrays import Ids, Vectors

Matrix = NDArray[np.float64]

BLOCK = 8192
# Beyond this many terms, S₁ is taken over the neighbours of a sample, to keep time linear.
NEIGHBOURHOODS = 2000


class Sums(NamedTuple):
    """Matrices M for which trace(γᵀ M γ) is a mean squared distance under γ = [f; g].

    They are means, so that μ and the ridge weigh the same however many pairs there are.
    """

    neighbourly: Matrix  # S₁
    related: Matrix  # S₂
    unrelated: Matrix  # S₃

    def solve(self, mu: float, ridge: float, tie: float = 0) -> tuple[Matrix, Matrix]:
        """Return the eigenvalues, smallest first, and their eigenvectors as columns.

        The ridge goes on both sides, so a direction that no pair varies in has λ = 1, like one
        that says nothing about the relation, and is never taken for a perfect match.
        The tie needs p = q. It adds imagined examples in which each vector is related to itself
        and to no other, which draws f and g together.
        """
        size = len(self.related)
        cost = mu * self.neighbourly + self.related + (ridge + tie) * np.eye(size)
        cost -= tie * (np.eye(size, k=size // 2) + np.eye(size, k=-(size // 2)))
        values, vectors = eigh(cost, self.unrelated + (ridge + tie) * np.eye(size))
        return values, vectors


def across(x: Vectors, y: Vectors, edges: Ids) -> Matrix:
    """Return Z L Zᵀ for edges from X to Y, as a sum."""
    total = np.zeros((x.shape[1] + y.shape[1],) * 2)
    for start in range(0, len(edges), BLOCK):
        first, second = edges[start : start + BLOCK].T
        differences = np.hstack([x[first], -y[second]], dtype=np.float64)
        total += differences.T @ differences
    return total


def within(x: Vectors, y: Vectors, neighbours: int) -> Matrix:
    """Return Z L Zᵀ for the neighbour graphs, as the mean within X plus the mean within Y."""
    parts = []
    for table in (x, y):
        edges = _neighbour_edges(table, neighbours)
        differences = table[edges[:, 0]].astype(np.float64) - table[edges[:, 1]]
        parts.append(differences.T @ differences / max(len(edges), 1))
    return np.asarray(block_diag(*parts))


def _neighbour_edges(table: Vectors, neighbours: int) -> Ids:
    """Return each pair of terms of which one is among the other's nearest, once."""
    count = min(neighbours + 1, len(table))  # a term finds itself too
    terms = np.linspace(0, len(table) - 1, min(len(table), NEIGHBOURHOODS)).round().astype(int)
    search = NearestNeighbors(n_neighbors=count, algorithm="brute").fit(table)
    nearest = search.kneighbors(table[terms], return_distance=False)
    edges = np.sort(np.column_stack([terms.repeat(count), nearest.ravel()]), axis=1)
    return np.unique(edges[edges[:, 0] != edges[:, 1]], axis=0).astype(np.int32)
