"""The model that scores a text's shortlist: a linear model of a few features, plus a network."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from joiner.base.arrays import Reals, Vectors
from joiner.learn.network import Network, Scaling, no_network, no_scaling, softmax
from joiner.text.matcher.shortlists import Shortlists
from joiner_kernels.matching.features import COLUMNS

# The weights before any example, which are all that a vocabulary with no synonyms gets.
# `scripts/fit_matcher.py` fits them again.
PRIOR = {
    "exact_recall": -1.4,
    "spelt_recall": -6.0,
    "soft_recall": 0.0,
    "exact_precision": -0.7,
    "spelt_precision": -2.3,
    "soft_precision": 4.3,
    "missing": 0.3,
    "most_missing": -0.6,
    "missing_decisive": -2.6,
    "missing_codes": -0.1,
    "extra": -0.1,
    "most_extra": 0.3,
    "extra_decisive": -2.4,
    "extra_codes": 0.0,
    "other_prefix": 1.2,
    "derived": -1.5,
    "expanded": -1.3,
    "contrast": -1.5,
    "inversions": -0.5,
    "is_swapped": -4.7,
    "is_main": 0.3,
    "is_bare": -0.2,
    "is_inexact": -0.1,
    "trigrams": 2.1,
    "best_exact": -1.3,
    "best_soft": 6.2,
    "same_letters": 4.4,
    "identical": 0.3,
    "reviewed": 10.0,
    "mean_trigrams": 1.3,
    "mean_soft": 0.7,
    "description_recall": 0.7,
    "recall_by_aliases": 2.4,
    "recall_with_description": 2.2,
    "recall_with_parents": 3.4,
    "is_none": 8.1,
}


class Model(NamedTuple):
    linear_names: NDArray[np.str_] = np.array([*PRIOR])
    linear_weights: Reals = np.array([*PRIOR.values()])
    scaling: Scaling = no_scaling()
    network: Network = no_network()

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
