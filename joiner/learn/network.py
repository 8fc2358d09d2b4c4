"""A small network for listwise ranking, fitted by the cross-entropy of a softmax over each list.

Lists belong to tasks, such as the directed relations of a graph. All tasks share the hidden layer,
and each has its own bias and output weights on top of the shared ones.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from joiner.base.arrays import Ids, Numbers, Offsets, Reals, Vectors
from joiner.learn.logistic import minimise

SPREAD_FLOOR = np.float32(0.5)  # added to each standard deviation, so as not to magnify rare inputs
SCALING_SAMPLE = 20_000  # rows


class Scaling(NamedTuple):
    """Turns each feature into two standardised inputs.

    One is its logarithm, and the other is its share of the highest value in its list.
    """

    names: NDArray[np.str_]  # of the features that are used, which are those that vary
    units: Vectors  # the median of each one's positive values
    centres: Vectors
    spreads: Vectors

    @classmethod
    def of(cls, features: Vectors, names: Sequence[str], starts: Offsets) -> "Scaling":
        sample = features[:: len(features) // SCALING_SAMPLE + 1]
        varying = np.flatnonzero((sample != sample[:1]).any(axis=0))
        if not len(varying):
            return no_scaling()
        units = np.array([np.median(x[x > 0]) for x in sample.T[varying]], np.float32)
        ones, used = np.ones(2 * len(varying), np.float32), np.array(names)[varying]
        columns = {name: column for column, name in enumerate(names)}
        inputs = cls(used, units, 0 * ones, ones).inputs(features, columns, starts)
        return cls(used, units, inputs.mean(axis=0), inputs.std(axis=0) + SPREAD_FLOOR)

    def inputs(self, features: Vectors, columns: Mapping[str, int], starts: Offsets) -> Vectors:
        """`columns` gives each feature's column by name. List `i` starts at row `starts[i]`."""
        used = np.array([columns[name] for name in self.names.tolist()], np.int64)
        sizes, values, width = np.diff(starts), features.take(used, axis=1), len(used)
        highest = np.maximum.reduceat(values, starts[:-1][sizes > 0]) + np.float32(1e-12)
        inputs = np.empty((len(values), 2 * width), np.float32)
        np.divide(values, np.repeat(highest, sizes[sizes > 0], axis=0), out=inputs[:, width:])
        values /= self.units
        values += 1
        np.log(values, out=inputs[:, :width])
        inputs -= self.centres
        inputs /= self.spreads
        return inputs


class Network(NamedTuple):
    """An ensemble, whose scores are averaged. The first axis of each array is its members."""

    linear: Vectors  # a skip connection from the inputs to the score
    inner: Vectors
    bias: Vectors
    outer: Vectors
    task_bias: Vectors
    task_outer: Vectors

    @property
    def members(self) -> int:
        return len(self.linear)

    def member(self, number: int) -> "Network":
        return Network(*(array[number : number + 1] for array in self))

    def scores(self, inputs: Vectors, tasks: Ids | int) -> Vectors:
        """Give one task for a matrix of inputs, or a task for each list in a stack of them."""
        rows, shape = inputs.reshape(-1, inputs.shape[-1]), inputs.shape[:-1]
        total = (rows @ self.linear.sum(axis=0)).reshape(shape)
        for _, inner, bias, outer, task_bias, task_outer in zip(*self, strict=True):
            hidden = (rows @ inner).reshape(*shape, len(bias))
            hidden += (bias + task_bias[tasks])[..., None, :]
            np.maximum(hidden, 0, out=hidden)
            total += (hidden @ (outer + task_outer[tasks])[..., None])[..., 0]
        return np.asarray(total / np.float32(self.members))


def no_scaling() -> Scaling:
    return Scaling(np.empty(0, np.str_), *np.empty((3, 0), np.float32))


def no_network() -> Network:
    return Network(*np.empty((len(Network._fields), 0), np.float32))


def softmax(scores: Numbers, weights: Vectors) -> Vectors:
    """Return each row's probability in its list, where a row stands for `weights` such rows."""
    scores = np.where(weights > 0, scores, np.float32(-1e30))
    powers = np.exp(scores - scores.max(axis=-1, keepdims=True))
    chances: Vectors = powers / (powers * weights).sum(axis=-1, keepdims=True)
    return chances


def fit_linear(inputs: Vectors, weights: Vectors, prior: Reals, precisions: Reals) -> Reals:
    """Fit a linear model on lists whose first row is right, with a Gaussian prior."""

    def objective(coefficients: Reals) -> tuple[float, Reals, Reals]:
        scores, shift = inputs @ coefficients, coefficients - prior
        chances = softmax(scores, weights) * weights
        means = np.einsum("lr,lrk->lk", chances, inputs)
        deviations = (inputs - means[:, None]).reshape(-1, len(prior))
        loss = precisions @ shift**2 / 2 - np.log(chances[:, 0] + 1e-300).sum()
        gradient = precisions * shift + (means - inputs[:, 0]).sum(axis=0)
        return loss, gradient, np.diag(precisions) + (deviations.T * chances.ravel()) @ deviations

    return minimise(objective, prior)
