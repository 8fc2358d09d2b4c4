"""Score queries against candidates, by cosine or by one of the kernels' metrics."""

from collections.abc import Callable

import numpy as np

from joiner_kernels.graph.metrics import METRICS, finish, terms
from joiner_kernels.tables import Floats

WORTH_A_KERNEL = 32  # queries; Numba takes a third of a second to import
BLOCK = 4096  # candidates that NumPy scores at once, so that its temporary arrays stay small


def unit(vectors: Floats) -> Floats:
    """Scale rows to length 1. A zero row stays zero."""
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors, dtype=np.float64))
    scaled: Floats = vectors / np.where(lengths > 0, lengths, 1).astype(np.float32)[:, None]
    return scaled


def cosines(queries: Floats, candidates: Floats) -> Floats:
    """Score every candidate for every query. Queries must have length 1."""
    lengths = np.sqrt(np.einsum("ij,ij->i", candidates, candidates))
    scores: Floats = queries @ candidates.T
    scores *= 1 / np.maximum(lengths, np.float32(1e-30))
    return scores


def paired(metric: str, queries: Floats, candidates: Floats) -> Floats:
    """Score each candidate for the query in the same row."""
    ones = np.ones(candidates.shape[-1], np.float32)  # a product sums faster than `sum` does
    scores: Floats = finish(METRICS[metric], terms(METRICS[metric], queries, candidates) @ ones)
    return scores


def scoring_against(
    metric: str, candidates: Floats, biases: Floats | None, compiled: bool
) -> Callable[[Floats], Floats]:
    """Return a function that scores every candidate for each query. Its rows may be padded."""
    if compiled:
        from joiner_eval.ranking import Tiles  # loads Numba

        return Tiles(metric, candidates, biases).scores

    def score(queries: Floats) -> Floats:
        blocks = np.split(candidates, range(BLOCK, len(candidates), BLOCK))
        scores = np.array([np.concatenate([paired(metric, q, x) for x in blocks]) for q in queries])
        return scores if biases is None else scores + biases

    return score


def similarities(metric: str, queries: Floats, candidates: Floats) -> Floats:
    """Score every candidate for every query."""
    score = scoring_against(metric, candidates, None, compiled=len(queries) >= WORTH_A_KERNEL)
    return score(queries)[:, : len(candidates)]
