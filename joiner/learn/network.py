"""A small network that scores the rows of a list, fitted by the list's cross-entropy."""

from typing import NamedTuple

import numpy as np

from joiner.base.arrays import Counts, Ids, Mask, Numbers, Vectors

EVENING = np.float32(0.5)  # added to each spread, so that a rare feature is not magnified
HIDDEN = 64
EPOCHS, BATCH, FEWEST_STEPS = 6, 64, 700
RATE, EPSILON = 0.01, 0.1
DECAY = 50  # over the root of the number of lists


class Scaling(NamedTuple):
    """Turns features into inputs: each as a logarithm, and as a share of the list's highest."""

    columns: Counts  # the features that vary
    units: Vectors
    centres: Vectors
    spreads: Vectors

    @classmethod
    def of(cls, features: Vectors, starts: Counts) -> "Scaling":
        sample = features[:: len(features) // 20_000 + 1]
        columns = np.flatnonzero(np.ptp(sample, axis=0))
        units = np.array(
            [np.median(values[values > 0]) for values in sample.T[columns]], np.float32
        )
        unit = np.ones(2 * len(columns), np.float32)
        inputs = cls(columns, units, 0 * unit, unit).inputs(features, starts)
        return cls(columns, units, inputs.mean(axis=0), inputs.std(axis=0) + EVENING)

    def inputs(
        self, features: Vectors, starts: Counts, rows: Counts | slice = slice(None)
    ) -> Vectors:
        """Return the inputs of some rows. List `i` is the features from `starts[i]` on."""
        sizes = np.diff(starts)
        highest = np.maximum.reduceat(features, starts[:-1][sizes > 0])[:, self.columns]
        lists = np.repeat(np.arange(len(highest)), sizes[sizes > 0])[rows]
        values, width = features[rows].take(self.columns, axis=1), len(self.columns)
        inputs = np.empty((len(values), 2 * width), np.float32)
        np.divide(values, (highest + np.float32(1e-12))[lists], out=inputs[:, width:])
        values /= self.units
        values += 1
        np.log(values, out=inputs[:, :width])
        inputs -= self.centres
        inputs /= self.spreads
        return inputs


class Lists(NamedTuple):
    """Each list has one right row, then wrong ones that stand for all the others."""

    inputs: Numbers  # in half precision, where there are many
    rows: Ids
    weights: Vectors  # how many rows each stands for; 0 pads a short list
    labels: Ids

    def inputs_of(self, chosen: Counts) -> Vectors:
        return self.inputs.take(self.rows[chosen], axis=0).astype(np.float32)

    def where(self, chosen: Mask) -> "Lists":
        return Lists(self.inputs, self.rows[chosen], self.weights[chosen], self.labels[chosen])


class Network(NamedTuple):
    """The first axis of each array is the members of an ensemble, whose scores are averaged."""

    linear: Vectors
    inner: Vectors
    bias: Vectors
    outer: Vectors
    label_bias: Vectors
    label_outer: Vectors

    def member(self, number: int) -> "Network":
        return Network(*(array[number : number + 1] for array in self))

    def scores(self, inputs: Vectors, labels: Ids | int) -> Vectors:
        """`labels` has one for all rows, or one for each list of them."""
        total = np.zeros(inputs.shape[:-1], np.float32)
        for weights in zip(*self, strict=True):
            total += _forward(Network(*weights), inputs, labels)[0]
        return total / np.float32(len(self.linear))

    def list_scores(self, lists: Lists) -> Vectors:
        blocks = np.array_split(np.arange(len(lists.rows)), len(lists.rows) // BATCH + 1)
        return np.concatenate([self.scores(lists.inputs_of(b), lists.labels[b]) for b in blocks])


def no_scaling() -> Scaling:
    return Scaling(np.empty(0, np.int64), *np.empty((3, 0), np.float32))


def no_network() -> Network:
    return Network(*np.empty((len(Network._fields), 0), np.float32))


def _forward(
    member: Network, inputs: Vectors, labels: Ids | int
) -> tuple[Vectors, Vectors, Vectors]:
    rows = inputs.reshape(-1, inputs.shape[-1])
    hidden = (rows @ member.inner).reshape(*inputs.shape[:-1], member.inner.shape[1])
    hidden += (member.bias + member.label_bias[labels])[..., None, :]
    np.maximum(hidden, 0, out=hidden)
    outer = (member.outer + member.label_outer[labels])[..., None]
    scores = (rows @ member.linear).reshape(inputs.shape[:-1]) + (hidden @ outer)[..., 0]
    return scores, hidden, outer


def softmax(scores: Vectors, weights: Vectors) -> Vectors:
    """Return each row's chance, where a row stands for `weights` of its like."""
    scores = np.where(weights > 0, scores, np.float32(-1e30))
    powers = np.exp(scores - scores.max(axis=-1, keepdims=True))
    chances: Vectors = powers / (powers * weights).sum(axis=-1, keepdims=True)
    return chances


def gradients(member: Network, inputs: Vectors, weights: Vectors, labels: Ids) -> Network:
    """Return those of the lists' summed cross-entropy."""
    scores, hidden, outer = _forward(member, inputs, labels)
    errors = softmax(scores, weights) * weights
    errors[:, 0] -= 1
    by_outer = (errors[:, None, :] @ hidden)[:, 0]
    back = errors[..., None] * outer.transpose(0, 2, 1)
    back *= hidden > 0
    by_bias, rows = back.sum(axis=1), inputs.reshape(errors.size, -1)
    by_label = np.zeros((2, *member.label_bias.shape), np.float32)
    np.add.at(by_label[0], labels, by_bias)
    np.add.at(by_label[1], labels, by_outer)
    by_inner = rows.T @ back.reshape(errors.size, -1)
    return Network(errors.ravel() @ rows, by_inner, by_bias.sum(0), by_outer.sum(0), *by_label)


def fit_member(lists: Lists, labels: int, seed: int, hidden: int = HIDDEN) -> Network:
    """By AdamW, with a rate that falls to nothing."""
    random, width = np.random.default_rng(seed), lists.inputs.shape[1]
    shapes = [width], [width, hidden], [hidden], [hidden], [labels, hidden], [labels, hidden]
    scales = 0, 0.5 / np.sqrt(width), 0, 0.1, 0, 0
    member = Network(
        *(
            random.normal(0, x, shape).astype(np.float32)
            for x, shape in zip(scales, shapes, strict=True)
        )
    )
    means, squares = ([np.zeros_like(array) for array in member] for _ in range(2))
    count = len(lists.rows)
    passes = max(EPOCHS, min(FEWEST_STEPS * BATCH // max(count, 1), 2 * EPOCHS))
    order = np.concatenate([random.permutation(count) for _ in range(passes)])
    for step, start in enumerate(range(0, len(order), BATCH), 1):
        some, rate = order[start : start + BATCH], RATE * (1 - start / len(order))
        inputs = lists.inputs_of(some)
        found = gradients(
            member,
            inputs,
            lists.weights[some],
            lists.labels[some],
        )
        unbiased = rate * (1 - 0.99**step) ** 0.5 / (1 - 0.9**step)
        for array, gradient, mean, square in zip(member, found, means, squares, strict=True):
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient * gradient - square)
            array *= 1 - rate * DECAY / count**0.5
            array -= unbiased * mean / (np.sqrt(square) + EPSILON)
    return Network(*(array[None] for array in member))
