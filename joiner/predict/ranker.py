"""The model that scores a shortlist: a linear model of a few features, plus a network on all."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from joiner.base.arrays import Ids, Reals, Vectors
from joiner.learn import calibration
from joiner.learn.folds import fold_of
from joiner.learn.network import Network, Scaling, no_network, no_scaling
from joiner.predict.shortlists import Shortlists
from joiner_kernels.predict.features import COLUMNS, NAMES, Feature

# The linear model is all that a graph gets if it is too small to fit a network on. Each of its
# features has a Gaussian prior on its weight: a mean, which holds if there is nothing to fit on,
# and a precision. The gap's is low because graph models differ in the scale of their scores.
# The vote's is high because it matters most for entities that no path reaches, and held-out triples
# have hardly any of those.
LINEAR_PRIOR = {
    Feature.VECTOR_GAP: (-1.0, 0.1),
    Feature.TYPE_MISFIT: (-1.0, 10.0),
    Feature.VECTOR_VOTE: (1.0, 10_000.0),
    Feature.STRONGEST_RULE: (1.0, 4.0),
    Feature.ENCODED_SHARP_VOTE: (1.0, 4.0),
}
LINEAR_COLUMNS = [int(feature) for feature in LINEAR_PRIOR]
PRIOR_WEIGHTS, PRIOR_PRECISIONS = np.array([*LINEAR_PRIOR.values()]).T


class Ranker(NamedTuple):
    linear_names: NDArray[np.str_] = np.array(NAMES)[LINEAR_COLUMNS]
    linear_weights: Reals = PRIOR_WEIGHTS
    scaling: Scaling = no_scaling()
    network: Network = no_network()
    # An entity with no triples lacks all its answers, and any other only some.
    unseen_calibration: Reals = calibration.PRIOR
    calibration: Reals = calibration.PRIOR
    # The number of held-out answers, and their MRR by the vectors and by this model, out of fold.
    outcome: Reals = np.zeros(3)

    def scores(self, lists: Shortlists, folds_by: Ids | None = None) -> Vectors:
        """Score each candidate.

        `folds_by` may give the query entities. Each query is then scored by the member of the
        ensemble that was not fitted on it, and not by the mean of all members.
        """
        directed = lists.directed
        columns = [COLUMNS[name] for name in self.linear_names.tolist()]
        scores: Vectors = lists.features[:, columns] @ self.linear_weights.astype(np.float32)
        if not (self.network.members and len(scores)):
            return scores
        inputs = self.scaling.inputs(lists.features, COLUMNS, lists.starts)
        if folds_by is None:
            return scores + self.network.scores(inputs, directed)
        folds = np.repeat(fold_of(folds_by, directed, count=self.network.members), lists.sizes)
        for fold in range(self.network.members):
            scores[folds == fold] += self.network.member(fold).scores(
                inputs[folds == fold], directed
            )
        return scores
