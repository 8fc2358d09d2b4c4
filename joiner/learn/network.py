"""A small network for listwise ranking, fitted by the cross-entropy of a softmax over each list.

Lists belong to tasks, such as the directed relations of a graph. All tasks share the hidden layer,
and each has its own bias and output weights on top of the shared ones.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from joiner.base.arrays import Ids, Mask, Numbers, Offsets, Reals, Rows, Vectors
from joiner.learn.logistic import minimise

HIDDEN = 64
EPOCHS, BATCH = 6, 64
FEWEST_STEPS = 700  # a small sample gets up to twice the epochs, to reach this
RATE, EPSILON = 0.01, 0.1  # of Adam
DECAY = 50  # the weight decay is this over the square root of the number of lists
SPREAD_FLOOR = np.float32(0.5)  # added to each standard deviation, so as not to magnify rare inputs
TOLERATED = np.float32(0.01)  # the probability below which a rejected row costs little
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


class Lists(NamedTuple):
    """Examples to fit on. A list has one right row, and then a weighted sample of wrong ones."""

    inputs: Numbers  # may be in half precision, to save memory
    rows: Rows  # for each list: its rows of `inputs`
    weights: Vectors  # how many rows each one stands for; 0 pads a short list
    tasks: Ids  # for each list
    offsets: Vectors  # scores from another model, to which the network's are added
    rejected: Mask  # for each list: its first row is known to be wrong, instead of right

    def inputs_of(self, chosen: Rows) -> Vectors:
        return self.inputs.take(self.rows[chosen], axis=0).astype(np.float32)

    def where(self, chosen: Mask) -> "Lists":
        columns = self.rows[chosen], self.weights[chosen], self.tasks[chosen], self.offsets[chosen]
        return Lists(self.inputs, *columns, self.rejected[chosen])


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
        total = np.zeros(inputs.shape[:-1], np.float32)
        for weights in zip(*self, strict=True):
            total += _forward(Network(*weights), inputs, tasks)[0]
        return total / np.float32(self.members)

    def list_scores(self, lists: Lists) -> Vectors:
        blocks = np.array_split(np.arange(len(lists.rows)), len(lists.rows) // BATCH + 1)
        scores = [self.scores(lists.inputs_of(block), lists.tasks[block]) for block in blocks]
        return np.asarray(lists.offsets + np.concatenate(scores))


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


def _forward(
    member: Network, inputs: Vectors, tasks: Ids | int
) -> tuple[Vectors, Vectors, Vectors]:
    rows = inputs.reshape(-1, inputs.shape[-1])
    hidden = (rows @ member.inner).reshape(*inputs.shape[:-1], member.inner.shape[1])
    hidden += (member.bias + member.task_bias[tasks])[..., None, :]
    np.maximum(hidden, 0, out=hidden)
    outer = (member.outer + member.task_outer[tasks])[..., None]
    scores = (rows @ member.linear).reshape(inputs.shape[:-1]) + (hidden @ outer)[..., 0]
    return scores, hidden, outer


def gradients(
    member: Network, inputs: Vectors, weights: Vectors, tasks: Ids, offsets: Vectors, rejected: Mask
) -> Network:
    """Return the gradients of the summed loss.

    With p as the probability of a list's first row, its loss is -log p. For a rejected row it is
    log(1 + p / TOLERATED), which pushes p down until it is small.
    """
    scores, hidden, outer = _forward(member, inputs, tasks)
    errors = softmax(scores + offsets, weights) * weights
    factors = np.where(rejected, -errors[:, 0] / (errors[:, 0] + TOLERATED), np.float32(1))
    errors[:, 0] -= 1
    errors *= factors[:, None]
    by_outer = (errors[:, None, :] @ hidden)[:, 0]
    back = errors[..., None] * outer.transpose(0, 2, 1)
    back *= hidden > 0
    by_bias, rows = back.sum(axis=1), inputs.reshape(errors.size, -1)
    by_task = np.zeros((2, *member.task_bias.shape), np.float32)
    np.add.at(by_task[0], tasks, by_bias)
    np.add.at(by_task[1], tasks, by_outer)
    by_inner = rows.T @ back.reshape(errors.size, -1)
    return Network(errors.ravel() @ rows, by_inner, by_bias.sum(0), by_outer.sum(0), *by_task)


def fit_member(lists: Lists, tasks: int, seed: int, hidden: int = HIDDEN) -> Network:
    """Fit one network by AdamW, with a learning rate that falls linearly to zero."""
    random, width = np.random.default_rng(seed), lists.inputs.shape[1]
    shapes = [width], [width, hidden], [hidden], [hidden], [tasks, hidden], [tasks, hidden]
    scales = 0, 0.5 / np.sqrt(width), 0, 0.1, 0, 0
    member = Network(
        *(
            random.normal(0, scale, shape).astype(np.float32)
            for scale, shape in zip(scales, shapes, strict=True)
        )
    )
    means, squares = ([np.zeros_like(array) for array in member] for _ in range(2))
    count = len(lists.rows)
    epochs = max(EPOCHS, min(FEWEST_STEPS * BATCH // max(count, 1), 2 * EPOCHS))
    order = np.concatenate([random.permutation(count) for _ in range(epochs)])
    for step, start in enumerate(range(0, len(order), BATCH), 1):
        some, rate = order[start : start + BATCH], RATE * (1 - start / len(order))
        batch = lists.weights[some], lists.tasks[some], lists.offsets[some], lists.rejected[some]
        found = gradients(member, lists.inputs_of(some), *batch)
        corrected = rate * (1 - 0.99**step) ** 0.5 / (1 - 0.9**step)
        for array, gradient, mean, square in zip(member, found, means, squares, strict=True):
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient * gradient - square)
            array *= 1 - rate * DECAY / count**0.5
            array -= corrected * mean / (np.sqrt(square) + EPSILON)
    return Network(*(array[None] for array in member))
