"""The gradients of the small ranking network of `joiner.learn.network`, and a step of AdamW.

Sixteen hidden units take one SIMD lane each, so both passes are the product of `products.py`.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from joiner_kernels.compiling import inlined, kernel, serial_entry
from joiner_kernels.formulas import ONE, ZERO, Real, wide
from joiner_kernels.graph.metrics import Dot
from joiner_kernels.products import score_group
from joiner_kernels.row import GROUP, above, load, maximum, preview, store, total
from joiner_kernels.tables import LANES, Floats, Ids, Offsets

INPUT_STEP = np.float32(1 / 512)  # Inputs are held as whole numbers of this, to save memory.
TOLERATED = np.float32(0.01)  # the probability below which a rejected row costs little


class Examples(NamedTuple):
    """A list has one right row, and then a weighted sample of wrong ones."""

    inputs: NDArray[np.int16]
    rows: Offsets  # for each list: its rows of `inputs`
    weights: Floats  # how many rows each one stands for; 0 pads a short list
    tasks: Ids  # for each list
    offsets: Floats  # scores from another model, to which the network's are added
    rejected: NDArray[np.bool_]  # for each list: its first row is known to be wrong instead


class Weights(NamedTuple):
    """A network's parameters, or their gradients."""

    linear: Floats
    inner: Floats  # a row for each block of hidden units: inputs × lanes
    bias: Floats
    outer: Floats
    task_bias: Floats
    task_outer: Floats


class Scratch(NamedTuple):
    inputs: Floats  # of one list
    hidden: Floats  # for each block: the list's rows × lanes
    errors: Floats  # for each of its rows
    kept_inputs: Floats  # of the batch's rows whose errors are not 0, as columns
    kept_errors: Floats  # for each block: the gradients of their hidden units, as rows × lanes


@serial_entry
def find_gradients(
    examples: Examples, chosen: Offsets, dithers: Floats, quanta: int,
    weights: Weights, out: Weights, scratch: Scratch,
) -> None:  # fmt: skip
    """Fill `out`, which must be zero, with the gradients of the chosen lists' summed loss.

    With p as the probability of a list's first row, its loss is -log p. For a rejected row it is
    log(1 + p / TOLERATED), which pushes p down until it is small.
    """
    kept = wide(0)
    for place in range(len(chosen)):
        number, following = chosen[place], chosen[min(place + 1, len(chosen) - 1)]
        _unpack(examples.inputs, examples.rows[number], examples.rows[following], scratch.inputs)
        task, errors = wide(examples.tasks[number]), scratch.errors[: examples.rows.shape[1]]
        _forward(weights, task, examples.offsets[number], scratch, errors)
        _differentiate(
            errors, examples.weights[number], examples.rejected[number], dithers[place], quanta
        )
        kept = _backward(weights, task, errors, scratch, kept, out)
    for block in range(len(out.inner)):
        _multiply(scratch.kept_inputs, kept, scratch.kept_errors[block], out.inner[block])


@kernel
def _unpack(packed: NDArray[np.int16], rows: Offsets, following: Offsets, inputs: Floats) -> None:
    for place in range(len(rows)):
        row, upcoming, out = packed[rows[place]], packed[following[place]], inputs[place]
        for k in range(0, len(row), 2 * LANES):
            preview(upcoming, k)
        for k in range(len(row)):
            out[k] = INPUT_STEP * row[k]


@kernel
def _multiply(left: Floats, width: int, right: Floats, out: Floats) -> None:
    """Multiply the first `width` columns of a matrix by one that has a column in each lane."""
    for first in range(0, len(left), GROUP):
        score_group(Dot(), right, width, left, None, first, out)


@inlined
def _forward(weights: Weights, task: int, offsets: Floats, scratch: Scratch, out: Floats) -> None:
    for row in range(len(out)):
        inputs, score = scratch.inputs[row], offsets[row]
        for k in range(len(inputs)):
            score += weights.linear[k] * inputs[k]
        out[row] = score
    for block in range(len(weights.inner)):
        hidden, first = scratch.hidden[block], LANES * block
        _multiply(scratch.inputs, len(weights.linear), weights.inner[block], hidden)
        bias = load(weights.bias, first) + load(weights.task_bias[task], first)
        outer = load(weights.outer, first) + load(weights.task_outer[task], first)
        for row in range(len(out)):
            units = maximum(load(hidden, LANES * row) + bias, 0)
            store(hidden, LANES * row, units)
            out[row] += total(units * outer)


@kernel
def _differentiate(
    values: Floats, weights: Floats, is_rejected: bool, dither: Real, quanta: int
) -> None:
    """Replace a list's scores with the derivatives of its loss.

    The wrong rows share theirs in so many `quanta`, by systematic sampling. Each keeps its expected
    value, and the backward pass skips those that get none.
    """
    top, wrong = values[0], ZERO
    for row in range(1, len(values)):
        top = max(top, values[row] if weights[row] else top)
    for row in range(len(values)):
        values[row] = weights[row] * np.exp(min(values[row] - top, ZERO))
        wrong += values[row] if row else ZERO
    right = values[0] / (values[0] + wrong)
    error = (ONE - right) * (-right / (right + TOLERATED) if is_rejected else ONE)
    values[0], running = -error, np.float64(dither)
    for row in range(1, len(values)):
        before, running = running, running + quanta * values[row] / (wrong + 1e-30)
        values[row] = error * (np.floor(running) - np.floor(before)) / quanta


@inlined
def _backward(
    weights: Weights, task: int, errors: Floats, scratch: Scratch, kept: int, out: Weights
) -> int:
    """Add all gradients but those of `inner`, whose factors are kept for one product at the end."""
    for row in range(len(errors)):
        error, inputs = errors[row], scratch.inputs[row]
        if error == 0:
            continue
        for k in range(len(inputs)):
            out.linear[k] += error * inputs[k]
        for k in range(len(inputs)):
            scratch.kept_inputs[k, kept] = inputs[k]
        for block in range(len(weights.inner)):
            units, first = load(scratch.hidden[block], LANES * row), LANES * block
            outer = load(weights.outer, first) + load(weights.task_outer[task], first)
            by_units = error * outer * above(units, 0)
            store(scratch.kept_errors[block], LANES * kept, by_units)
            for array in out.bias, out.task_bias[task]:
                store(array, first, load(array, first) + by_units)
            for array in out.outer, out.task_outer[task]:
                store(array, first, load(array, first) + error * units)
        kept += 1
    return kept


@serial_entry
def adamw_step(state: Floats, rate: Real, kept_share: Real, epsilon: Real) -> None:
    """The rows are the parameters, their gradients and Adam's two moments. Gradients are reset."""
    values, gradients, means, squares = state[0], state[1], state[2], state[3]
    for i in range(len(values)):
        # A moment that is never refreshed would fade into the subnormal numbers, which are slow.
        gradient, gradients[i] = gradients[i] + np.float32(1e-15), 0
        means[i] += np.float32(0.1) * (gradient - means[i])
        squares[i] += np.float32(0.01) * (gradient * gradient - squares[i])
        values[i] = kept_share * values[i] - rate * means[i] / (np.sqrt(squares[i]) + epsilon)
