"""The text objective on one window, which is one small batch.

    s(w, v) = b - |w - v|² / 2   if Euclidean, and otherwise   b + w · v

Each word of the window is drawn towards the centre's context vector and pushed from the same
negatives, so that a row is written once, not once a pair.
"""

from typing import NamedTuple

import numpy as np

from joiner_kernels.compiling import inlined, kernel
from joiner_kernels.formulas import HALF, NEVER, ONE, ZERO, Real
from joiner_kernels.row import fold, load, sigmoid, softplus, store, total, totals, zero
from joiner_kernels.space import Space, anchor_gradient, anchor_score
from joiner_kernels.tables import LANES, Floats, Ids, Table, aligned, padded, table


class Score(NamedTuple):
    euclidean: bool
    bias: Real


class WindowScratch(NamedTuple):
    """Working memory. From `make_scratch`, each array has one more axis in front: the worker."""

    before: Table  # the window's words as they were scored
    folded: Table
    scores: Floats  # words × targets
    coefficients: Floats
    biases: Floats  # for each target, the part of its scores that no word changes
    labels: Floats
    weights: Floats  # for each target, the sum of its coefficients
    kept: Floats  # for each word, the share of itself that its update keeps


def make_scratch(workers: int, dim: int, words: int, targets: int) -> WindowScratch:
    labels, biases = aligned(workers, targets), aligned(workers, targets)
    labels[:, 0], biases[:] = 1, NEVER
    return WindowScratch(
        before=table(workers, words, dim),
        folded=table(workers, (words + 1) * padded(targets), LANES),
        scores=aligned(workers, words, targets),
        coefficients=aligned(workers, words, targets),
        biases=biases,
        labels=labels,
        weights=aligned(workers, targets),
        kept=aligned(workers, words),
    )


@inlined
def scratch_of(s: WindowScratch, i: int) -> WindowScratch:
    return WindowScratch(
        s.before[i], s.folded[i], s.scores[i], s.coefficients[i],
        s.biases[i], s.labels[i], s.weights[i], s.kept[i],
    )  # fmt: skip


@inlined
def learn_window(
    space: Space, score: Score, words: Ids, targets: Ids, rate: Real, scratch: WindowScratch
) -> None:
    """Draw `words` towards targets[0] and away from the other targets."""
    vectors = space.vectors
    before, folded, scores, coefficients, biases, labels, weights, kept = scratch
    size, count, width = len(words), len(targets), len(biases)
    curve = ONE if score.euclidean else ZERO
    if score.euclidean:  # or a wide window would pull the centre past its words, ever further
        rate = min(rate, ONE / np.float32(size))

    # b - |w - v|²/2 = (b - |v|²/2) + w·v - |w|²/2, which leaves one dot product a pair.
    for j in range(count):
        v = load(vectors, targets[j])
        store(folded, size * width + j, fold(v * v))
        biases[j] = NEVER if j and targets[j] == targets[0] else score.bias
    if space.score_beta:
        for j in range(count):
            biases[j] += anchor_score(space, targets[j])
    for i in range(size):
        w = load(vectors, words[i])
        store(before, i, w)
        kept[i] = total(w * w)
        for j in range(count):
            store(folded, i * width + j, fold(w * load(vectors, targets[j])))

    for j in range(0, width, LANES):
        bias = load(biases, j) - HALF * curve * totals(folded, size * width + j)
        weight = zero(weights)
        for i in range(size):
            s = bias + totals(folded, i * width + j) - HALF * curve * kept[i]
            coefficient = rate * (load(labels, j) - sigmoid(s))
            store(scores[i], j, s)
            store(coefficients[i], j, coefficient)
            weight += coefficient
        store(weights, j, weight)

    # w += Σ coefficient (v - w), or Σ coefficient v for the dot product; and then the same for v.
    for i in range(size):
        weight = zero(weights)
        for j in range(0, width, LANES):
            weight += load(coefficients[i], j)
        w = load(vectors, words[i])
        for j in range(count):
            w += coefficients[i, j] * load(vectors, targets[j])
        store(vectors, words[i], w - curve * total(weight) * load(before, i))
    for j in range(count):
        v = (ONE - curve * weights[j]) * load(vectors, targets[j])
        if space.score_beta:
            v += weights[j] * anchor_gradient(space, targets[j])
        for i in range(size):
            v += coefficients[i, j] * load(before, i)
        store(vectors, targets[j], v)


@kernel
def window_loss(scratch: WindowScratch, size: int) -> Real:
    """Return the loss that the last window had, summed over its pairs."""
    loss = np.float32(0)
    for i in range(size):
        for j in range(0, len(scratch.labels), LANES):
            loss += total(softplus((1 - 2 * load(scratch.labels, j)) * load(scratch.scores[i], j)))
    return loss
