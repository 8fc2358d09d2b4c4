"""The simplest rival of joint training: train apart, and map words to entities afterwards."""

from collections.abc import Callable

import numpy as np

from joiner.anchors import Anchors
from joiner.arrays import Vectors
from joiner.dataset import Dataset
from joiner.training.descriptions import COMMON_IN_NAMES, rarity, wording_of

RIDGE = 1.0  # in examples


def name_vectors(dataset: Dataset, anchors: Anchors, words: Vectors) -> Vectors:
    """Return the mean of the words in each entity's names, as joint training weighs them."""
    weights = rarity(dataset.vocabulary.counts, COMMON_IN_NAMES)
    vectors = np.zeros((len(dataset.graph.entities), words.shape[1]), np.float32)
    for entity, rows in enumerate(wording_of(dataset, anchors).words):
        if rows:
            vectors[entity] = weights[rows] @ words[rows] / weights[rows].sum()
    return vectors


def fit_map(sources: Vectors, targets: Vectors) -> Callable[[Vectors], Vectors]:
    """Fit an affine map by ridge regression."""
    padded = np.pad(sources.astype(np.float64), [(0, 0), (0, 1)], constant_values=1)
    moments = padded.T @ padded + RIDGE * np.eye(padded.shape[1])
    weights = np.linalg.solve(moments, padded.T @ targets).astype(np.float32)
    return lambda vectors: vectors @ weights[:-1] + weights[-1]
