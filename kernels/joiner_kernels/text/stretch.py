"""The text objective on a stretch of 16 tokens, which share their negatives.

    s(w, v) = b - |w - v|² / 2   if Euclidean, and otherwise   b + w · v

The loss is word2vec's in expectation. A neighbour is weighted by the chance that a window of
random width reaches it, and the negatives stand for all that a token's pairs would have drawn.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from joiner_kernels.compiling import inlined
from joiner_kernels.formulas import ONE, ZERO, Lanes, Real
from joiner_kernels.products import rounded, score_group, transpose
from joiner_kernels.row import (
    GROUP,
    first_lanes,
    load,
    matches,
    nonzero,
    prefetch,
    sigmoid,
    softplus,
    store,
    total,
    transpose_block,
    zero,
)
from joiner_kernels.space import Space, anchor_gradient, anchor_score
from joiner_kernels.tables import LANES, Floats, Ids, Table, aligned, for_workers, padded, table

BITS = 64  # targets in a mask


class Score(NamedTuple):
    metric: Any
    dim: int
    bias: Real
    curve: Real  # 1 if Euclidean, and otherwise 0
    window: int
    beyond: int  # neighbours that are scored on each side of a stretch
    reach: Floats  # a neighbour's weight by its distance, which is 0 in the middle
    negatives: int  # that a stretch shares
    weight: Real  # of each, for each pair that a token is in
    grain: Real  # of coefficients


class Line(NamedTuple):
    """Subsampled tokens, with a window of padding on each side."""

    words: Ids  # where the worker has their vectors
    contexts: Ids
    paces: Floats  # of the context vectors
    numbers: Ids  # of their lines, which no window leaves; the padding is on none


class StretchScratch(NamedTuple):
    """Working memory. From `make_scratch`, each array has one more axis in front: the worker."""

    words: Table  # as they were scored
    columns: Floats
    targets: Ids  # the neighbours' context rows, and then the negatives'
    paces: Floats  # of those
    upcoming: Ids  # rows that the next stretch needs
    coefficients: Floats  # targets × lanes; at first their scores
    turned: Floats  # the same, with each 16 targets across the lanes


def reach_of(window: int, beyond: int) -> Floats:
    """The pairs that a stretch's ends cut off are made up for by the others of that distance."""
    distances = abs(np.arange(-window - 2 * LANES, window + 2 * LANES + 1))
    reached = (window + 1 - distances).clip(0) * (distances > 0) / window
    uncut = 1 - (distances - beyond).clip(0, window - beyond) / LANES
    return np.asarray(reached / uncut, np.float32)


def make_scratch(workers: int, dim: int, targets: int) -> StretchScratch:
    own = StretchScratch(
        words=table(LANES, dim),
        columns=aligned(1, padded(dim) * LANES),  # one tile
        targets=aligned(targets, dtype=np.int32),
        paces=aligned(targets),
        upcoming=aligned(targets + 2 * LANES, dtype=np.int32),
        coefficients=aligned((targets + BITS) * LANES),
        turned=aligned((targets + BITS) * LANES),
    )
    return StretchScratch._make(for_workers(workers, array) for array in own)


@inlined
def scratch_of(s: StretchScratch, i: int) -> StretchScratch:
    return StretchScratch(
        s.words[i], s.columns[i, 0], s.targets[i], s.paces[i],
        s.upcoming[i], s.coefficients[i], s.turned[i],
    )  # fmt: skip


@inlined
def learn_stretch(
    space: Space,
    score: Score,
    line: Line,
    first: int,
    count: int,
    rate: Real,
    chance: Real,
    report: bool,
    scratch: StretchScratch,
) -> tuple[Real, Real]:
    """Learn from `count` tokens. The caller has put the rows in `scratch.targets`.

    `chance` is random. Return the loss if asked, and its pairs.
    """
    vectors = space.vectors
    words, columns, targets, paces, upcoming, coefficients, turned = scratch
    start, neighbours = first - score.beyond, LANES + 2 * score.beyond
    size, fetched = neighbours + score.negatives, 2 * LANES + score.negatives
    for i in range(LANES):
        store(words, i, load(vectors, line.words[np.uint64(first + i)]))
    transpose(words, 0, columns)
    each = -(-fetched * GROUP // size)
    for group in range(size // GROUP):
        for ahead in range(group * each, min((group + 1) * each, fetched)):  # a burst would stall
            prefetch(vectors, upcoming[np.uint64(ahead)])
        score_group(score.metric, columns, score.dim, vectors, targets, GROUP * group, coefficients)

    live, running = first_lanes(count), zero(turned) + chance
    pairs, loss = zero(turned), zero(turned)
    for j in range(size):
        s = load(coefficients, LANES * j) + score.bias
        if space.score_beta:
            s += anchor_score(space, targets[j])
        if j < neighbours:
            s, weight = -s, live * _nearness(score, line, first, start + j)
            pairs += weight
            store(coefficients, LANES * j, rate * weight * sigmoid(s))
        else:
            weight = pairs * score.weight
            grains, running = rounded(weight * sigmoid(s) * (ONE / score.grain), running)
            store(coefficients, LANES * j, -rate * score.grain * grains)
        if report:
            loss += weight * softplus(s)

    # w += Σ coefficient (v - w), or Σ coefficient v for the dot product; and then the same for v.
    for j in range(0, size, LANES):
        transpose_block(coefficients, LANES * j, 0, turned[LANES * j :])
    for i in range(count):
        w, summed = zero(words), ZERO
        for block in range(0, size, BITS):
            chosen, own, rows = 0, coefficients[LANES * block + i :], targets[block:]
            for j in range(0, BITS, LANES):
                chosen |= nonzero(load(turned, LANES * (block + j + i))) << j
            while chosen:
                bit = np.uint64(trailing_zeros(chosen))
                chosen &= chosen - 1
                w += own[np.uint64(LANES) * bit] * load(vectors, rows[bit])
                summed += own[np.uint64(LANES) * bit]
        row = line.words[np.uint64(first + i)]
        # A word that recurs in the stretch has moved already. Neither term may compound that.
        pull, push = score.curve * max(summed, ZERO), score.curve * min(summed, ZERO)
        store(vectors, row, w + (ONE - pull) * load(vectors, row) - push * load(words, i))
    for j in range(size):
        chosen = nonzero(load(coefficients, LANES * j))
        if not chosen:
            continue
        v, summed = zero(words), ZERO
        while chosen:
            i = trailing_zeros(chosen)
            chosen &= chosen - 1
            v += coefficients[np.uint64(LANES * j + i)] * load(words, i)
            summed += coefficients[np.uint64(LANES * j + i)]
        if space.score_beta:
            v += summed * anchor_gradient(space, targets[j])
        kept = ONE - score.curve * paces[j] * summed
        store(vectors, targets[j], paces[j] * v + kept * load(vectors, targets[j]))
    return total(loss), total(pairs)


@inlined
def _nearness(score: Score, line: Line, first: int, place: int) -> Lanes:
    weights = load(score.reach, len(score.reach) // 2 + first - place)
    return weights * matches(line.numbers, first, line.numbers[place])
