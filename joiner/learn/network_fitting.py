"""Fit one member of the ensemble of `network.py`, in kernels."""

import math

import numpy as np
from numpy.typing import NDArray

from joiner.base.arrays import Mask, Rows, Vectors
from joiner.learn.network import Network
from joiner_kernels.network import INPUT_STEP, Scratch, Weights, adamw_step, find_gradients
from joiner_kernels.network import Examples as Examples
from joiner_kernels.tables import LANES, aligned, padded

HIDDEN = 64  # Any such number must be a multiple of `LANES`.
EPOCHS, BATCH = 6, 64
FEWEST_STEPS = 2_000  # a small sample gets up to twice the epochs, to reach this
RATE, EPSILON = 0.01, 0.1  # of Adam
DECAY = 50  # the weight decay is this over the square root of the number of lists
QUANTA = 8  # At most this many of a list's wrong rows take part in a backward pass.


def packed(inputs: Vectors) -> NDArray[np.int16]:
    """Return a network's inputs as `Examples` holds them."""
    return np.asarray(np.rint(inputs / INPUT_STEP).clip(-32767, 32767), np.int16)


def some_of(examples: Examples, chosen: Mask | Rows) -> Examples:
    return Examples._make([examples.inputs, *(column[chosen] for column in examples[1:])])


def list_scores(network: Network, examples: Examples) -> Vectors:
    blocks = np.array_split(np.arange(len(examples.rows)), len(examples.rows) // BATCH + 1)
    scores = [
        network.scores(examples.inputs[examples.rows[block]] * INPUT_STEP, examples.tasks[block])
        for block in blocks
    ]
    return np.asarray(examples.offsets + np.concatenate(scores))


class Trainer:
    """One network's parameters, gradients and moments, laid out for the kernels."""

    def __init__(self, examples: Examples, tasks: int, hidden: int) -> None:
        self._examples, self._width = examples, examples.inputs.shape[1]
        width, blocks, rows = padded(self._width), hidden // LANES, examples.rows.shape[1]
        shapes = [width], [blocks, width * LANES], [hidden], [hidden], *[[tasks, hidden]] * 2
        stops = np.cumsum([*map(math.prod, shapes)])
        self._state = aligned(4, int(stops[-1]))
        self.weights, self.gradients = (
            Weights(*map(np.reshape, np.split(row, stops[:-1]), shapes)) for row in self._state[:2]
        )
        # An odd number of cache lines keeps the rows of `kept_inputs` out of each other's way.
        most = BATCH * rows + LANES
        self._scratch = Scratch(
            aligned(padded(rows), width),
            aligned(blocks, padded(rows) * LANES),
            aligned(rows),
            aligned(width, most),
            aligned(blocks, most * LANES),
        )

    def find_gradients(self, chosen: Rows, dithers: Vectors, quanta: int = QUANTA) -> None:
        find_gradients(
            self._examples, chosen, dithers, quanta, self.weights, self.gradients, self._scratch
        )

    def step(self, rate: float, kept_share: float) -> None:
        adamw_step(self._state, *map(np.float32, (rate, kept_share, EPSILON)))

    def network(self) -> Network:
        linear, inner, *others = self.weights
        inner = inner.reshape(len(inner), -1, LANES).transpose(1, 0, 2).reshape(len(linear), -1)
        arrays = linear[: self._width], inner[: self._width], *others
        return Network(*(array[None].copy() for array in arrays))


def fit_member(examples: Examples, tasks: int, seed: int, hidden: int = HIDDEN) -> Network:
    """Fit one network by AdamW, with a learning rate that falls linearly to zero."""
    random, trainer = np.random.default_rng(seed), Trainer(examples, tasks, hidden)
    inner, outer, count = trainer.weights.inner, trainer.weights.outer, len(examples.rows)
    inner[:] = random.normal(0, 0.5 / np.sqrt(examples.inputs.shape[1]), inner.shape)
    outer[:] = random.normal(0, 0.1, hidden)
    epochs = max(EPOCHS, min(FEWEST_STEPS * BATCH // max(count, 1), 2 * EPOCHS))
    order = np.concatenate([random.permutation(count) for _ in range(epochs)])
    dithers = random.random(len(order), np.float32)
    for step, start in enumerate(range(0, len(order), BATCH), 1):
        some, rate = slice(start, start + BATCH), RATE * (1 - start / len(order))
        trainer.find_gradients(order[some], dithers[some])
        unbiased = rate * (1 - 0.99**step) ** 0.5 / (1 - 0.9**step)
        trainer.step(unbiased, 1 - rate * DECAY / count**0.5)
    return trainer.network()
