"""The model that scores a text's shortlist: a linear model of a few features, plus a network."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from joiner.base.arrays import Reals, Vectors
from joiner.learn.network import Network, Scaling, no_network, no_scaling, softmax
from joiner.text.matcher.cosines import COSINE_NAMES
from joiner.text.matcher.shortlists import Shortlists
from joiner_kernels.matching.features import NAMES

FEATURES = [*NAMES, *COSINE_NAMES]
COLUMNS = {name: column for column, name in enumerate(FEATURES)}

# The weights before any example, which are all that a vocabulary with no synonyms gets.
# `scripts/fit_matcher.py` fits them again.
PRIOR = {
    "exact_recall": -1.5,
    "spelt_recall": -5.7,
    "soft_recall": -0.1,
    "exact_precision": -0.8,
    "spelt_precision": -2.0,
    "soft_precision": 4.2,
    "missing": 0.2,
    "most_missing": -0.5,
    "missing_decisive": -2.6,
    "missing_codes": 0.0,
    "extra": -0.1,
    "most_extra": 0.3,
    "extra_decisive": -2.4,
    "extra_codes": 0.1,
    "other_prefix": 1.7,
    "derived": -1.8,
    "expanded": -0.6,
    "contrast": -1.6,
    "inversions": -0.5,
    "is_swapped": -4.7,
    "is_main": 0.3,
    "is_bare": -0.4,
    "is_inexact": -0.1,
    "trigrams": 2.0,
    "best_exact": -1.7,
    "best_soft": 6.2,
    "same_letters": 0.5,
    "identical": 0.0,
    "reviewed": 10.0,
    "same_but_number": 6.6,
    "outranked": -6.0,
    "mean_trigrams": 1.1,
    "mean_soft": 1.0,
    "description_recall": 0.7,
    "recall_by_aliases": 2.5,
    "recall_with_description": 2.3,
    "recall_with_parents": 3.4,
    "is_none": 8.1,
}
# The same, for a run that has a pretrained encoder.
ENCODER_PRIOR = {
    "exact_recall": -1.2,
    "spelt_recall": -6.3,
    "soft_recall": 0.0,
    "exact_precision": -1.1,
    "spelt_precision": -3.1,
    "soft_precision": 3.4,
    "missing": 0.1,
    "most_missing": -0.6,
    "missing_decisive": -2.1,
    "missing_codes": -0.1,
    "extra": -0.1,
    "most_extra": 0.1,
    "extra_decisive": -2.2,
    "extra_codes": 0.1,
    "other_prefix": 2.1,
    "derived": -2.4,
    "expanded": 1.3,
    "contrast": -1.7,
    "inversions": -0.3,
    "is_swapped": -4.7,
    "is_main": 0.1,
    "is_bare": -0.3,
    "is_inexact": -0.1,
    "trigrams": 2.4,
    "best_exact": -1.8,
    "best_soft": 6.5,
    "same_letters": 0.5,
    "identical": 0.1,
    "reviewed": 10.0,
    "same_but_number": 6.6,
    "outranked": -6.0,
    "mean_trigrams": -0.3,
    "mean_soft": 0.7,
    "description_recall": 0.6,
    "recall_by_aliases": 2.4,
    "recall_with_description": 1.0,
    "recall_with_parents": 2.5,
    "is_none": 3.1,
    "best_cosine": 1.3,
    "mean_cosine": -1.6,
    "main_cosine": -1.5,
    "whole_cosine": 3.9,
    "whitened_cosine": 0.7,
    "centroid_cosine": 5.6,
    "cosine_beyond_words": 1.8,
    "highest_cosine": 3.5,
    "rivals_cosine": 5.5,
}


class Model(NamedTuple):
    linear_names: NDArray[np.str_]
    linear_weights: Reals
    scaling: Scaling = no_scaling()
    network: Network = no_network()

    @classmethod
    def prior(cls, lists: Shortlists) -> "Model":
        """Return the prior for the features that some lists have."""
        weights = ENCODER_PRIOR if lists.features.shape[2] > len(NAMES) else PRIOR
        return cls(np.array([*weights]), np.array([*weights.values()]))

    def linear_inputs(self, lists: Shortlists) -> Vectors:
        return lists.features.take([COLUMNS[name] for name in self.linear_names.tolist()], axis=2)

    def network_inputs(self, lists: Shortlists) -> Vectors:
        count, width, columns = lists.features.shape
        return self.scaling.inputs(
            lists.features.reshape(-1, columns), COLUMNS, width * np.arange(count + 1)
        )

    def probabilities(self, lists: Shortlists) -> Vectors:
        scores = self.linear_inputs(lists) @ self.linear_weights.astype(np.float32)
        if self.network.members:
            scores += self.network.scores(self.network_inputs(lists), 0).reshape(scores.shape)
        return softmax(scores, lists.weights) * lists.weights
