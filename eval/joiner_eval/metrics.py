"""Score queries against candidates under each metric, without importing Numba for a few."""

import numpy as np

from joiner_kernels.tables import Floats

_WORTH_A_KERNEL = 32  # queries; Numba takes a third of a second to import


def similarities(metric: str, queries: Floats, candidates: Floats) -> Floats:
    """Score every candidate for every query. For "cosine", queries must have length 1."""
    if metric == "l1":  # the one that is no matrix product
        return _negative_l1(queries, candidates)
    scores: Floats = queries @ candidates.T
    if metric == "cosine":
        scores *= 1 / np.maximum(np.sqrt(_squares(candidates)), np.float32(1e-30))
    elif metric != "dot":
        scores -= _squares(candidates) / 2
        scores -= _squares(queries)[:, None] / 2
        if metric == "l2":
            scores *= -2
            np.negative(np.sqrt(np.abs(scores, out=scores), out=scores), out=scores)
    return scores


def _negative_l1(queries: Floats, candidates: Floats) -> Floats:
    if len(queries) >= _WORTH_A_KERNEL:
        from joiner_eval.ranking import score_all

        return score_all("l1", queries, candidates)
    ones = np.ones(queries.shape[1], np.float32)
    return -np.array([np.abs(candidates - query) @ ones for query in queries])


def _squares(vectors: Floats) -> Floats:
    lengths: Floats = np.einsum("ij,ij->i", vectors, vectors)
    return lengths
