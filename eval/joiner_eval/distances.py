"""Score queries against candidates, by cosine or by one of the kernels' metrics."""

import numpy as np

from joiner_kernels.graph.metrics import METRICS, finish, terms
from joiner_kernels.tables import Floats

_WORTH_A_KERNEL = 32  # queries; Numba takes a third of a second to import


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


def similarities(metric: str, queries: Floats, candidates: Floats) -> Floats:
    """Score every candidate for every query."""
    if len(queries) < _WORTH_A_KERNEL:
        return np.array([paired(metric, query, candidates) for query in queries])
    from joiner_eval.ranking import Tiles

    return Tiles(metric, candidates).scores(queries)[:, : len(candidates)]
