"""The text objective on a stretch: 16 consecutive tokens, which share their negatives.

    s(w, v) = b - |w - v|² / 2   if Euclidean, and otherwise   b + w · v

The loss equals word2vec's in expectation. A neighbour is weighted by the chance that a window of
random width reaches it, and the shared negatives are weighted to stand for all those that a token's
pairs would have drawn.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from joiner_kernels.compiling import inlined
from joiner_kernels.formulas import ONE, ZERO, Lanes, Real
from joiner_kernels.products import quantise, score_group, transpose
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

# Targets whose coefficients are not 0 are found with a bit mask of this width.
BITS = 64


class Score(NamedTuple):
    metric: Any
    dim: int
    bias: Real
    is_euclidean: Real  # 1 or 0, so that the update needs no branch
    window: int
    overhang: int  # the number of neighbours that are scored beyond each end of a stretch
    window_weights: Floats  # a neighbour's weight by its offset; offset 0 is in the middle
    negatives: int  # the number that a stretch shares
    weight: Real  # the weight of each negative, for each pair that a token is in
    quantisation_step: Real  # the negatives' coefficients are rounded to multiples of this


class Line(NamedTuple):
    """Subsampled tokens, with a window of padding on each side."""

    words: Ids  # this worker's rows for the word vectors
    contexts: Ids  # and for the context vectors
    rate_factors: Floats  # a factor on each context vector's learning rate
    numbers: Ids  # each token's line number, which a window must share; -1 in the padding


class StretchScratch(NamedTuple):
    """Working memory. From `make_scratch`, each array has one more axis in front: the worker."""

    words: Table  # a copy of the word vectors from before the update
    columns: Floats  # the same, transposed
    targets: Ids  # the neighbours' context rows, and then the negatives'
    rate_factors: Floats  # for each target
    upcoming: Ids  # rows that the next stretch needs
    coefficients: Floats  # targets × lanes; it holds the scores until they are converted
    transposed: Floats  # the coefficients, with each block of 16 × 16 transposed


def window_weights_of(window: int, overhang: int) -> Floats:
    """Return the weight of a neighbour at each offset from a token.

    Neighbours that lie more than `overhang` tokens outside a stretch are not scored. The other
    pairs at the same distance get more weight, to make up for them.
    """
    distances = abs(np.arange(-window - 2 * LANES, window + 2 * LANES + 1))
    reached = (window + 1 - distances).clip(0) * (distances > 0) / window
    uncut = 1 - (distances - overhang).clip(0, window - overhang) / LANES
    return np.asarray(reached / uncut, np.float32)


def make_scratch(workers: int, dim: int, targets: int) -> StretchScratch:
    own = StretchScratch(
        words=table(LANES, dim),
        columns=aligned(1, padded(dim) * LANES),  # one tile
        targets=aligned(targets, dtype=np.int32),
        rate_factors=aligned(targets),
        upcoming=aligned(targets + 2 * LANES, dtype=np.int32),
        coefficients=aligned((targets + BITS) * LANES),
        transposed=aligned((targets + BITS) * LANES),
    )
    return StretchScratch._make(for_workers(workers, array) for array in own)


@inlined
def scratch_of(s: StretchScratch, i: int) -> StretchScratch:
    return StretchScratch(
        s.words[i], s.columns[i, 0], s.targets[i], s.rate_factors[i],
        s.upcoming[i], s.coefficients[i], s.transposed[i],
    )  # fmt: skip


@inlined
def learn_stretch(
    space: Space,
    score: Score,
    line: Line,
    first: int,
    count: int,
    rate: Real,
    dither: Real,
    report: bool,
    scratch: StretchScratch,
) -> tuple[Real, Real]:
    """Learn from `count` tokens. The caller has put the rows in `scratch.targets`.

    `dither` is a random number in [0, 1) for `quantise`. Return the loss, if `report` is set, and
    the summed weight of the pairs.
    """
    vectors = space.vectors
    words, columns, targets, rate_factors, upcoming, coefficients, transposed = scratch
    start, neighbours = first - score.overhang, LANES + 2 * score.overhang
    size, fetched = neighbours + score.negatives, 2 * LANES + score.negatives
    for i in range(LANES):
        store(words, i, load(vectors, line.words[np.uint64(first + i)]))
    transpose(words, 0, columns)
    each = -(-fetched * GROUP // size)
    for group in range(size // GROUP):
        # Prefetches are spread over the groups, because a burst of them would stall the core.
        for ahead in range(group * each, min((group + 1) * each, fetched)):
            prefetch(vectors, upcoming[np.uint64(ahead)])
        score_group(score.metric, columns, score.dim, vectors, targets, GROUP * group, coefficients)

    live, running = first_lanes(count), zero(transposed) + dither
    pairs, loss = zero(transposed), zero(transposed)
    for j in range(size):
        s = load(coefficients, LANES * j) + score.bias
        if space.score_beta:
            s += anchor_score(space, targets[j])
        if j < neighbours:
            s, weight = -s, live * _neighbour_weights(score, line, first, start + j)
            pairs += weight
            store(coefficients, LANES * j, rate * weight * sigmoid(s))
        else:
            weight = pairs * score.weight
            quanta, running = quantise(
                weight * sigmoid(s) * (ONE / score.quantisation_step), running
            )
            store(coefficients, LANES * j, -rate * score.quantisation_step * quanta)
        if report:
            loss += weight * softplus(s)

    # w += Σ coefficient (v - w), or Σ coefficient v for the dot product; and then the same for v.
    for j in range(0, size, LANES):
        transpose_block(coefficients, LANES * j, 0, transposed[LANES * j :])
    for i in range(count):
        w, summed = zero(words), ZERO
        for block in range(0, size, BITS):
            chosen, own, rows = 0, coefficients[LANES * block + i :], targets[block:]
            for j in range(0, BITS, LANES):
                chosen |= nonzero(load(transposed, LANES * (block + j + i))) << j
            while chosen:
                bit = np.uint64(trailing_zeros(chosen))
                chosen &= chosen - 1
                w += own[np.uint64(LANES) * bit] * load(vectors, rows[bit])
                summed += own[np.uint64(LANES) * bit]
        row = line.words[np.uint64(first + i)]
        # A word that occurs twice in the stretch has been updated already. The attraction uses its
        # current vector and the repulsion its earlier one, so that neither amplifies that update.
        pull, push = score.is_euclidean * max(summed, ZERO), score.is_euclidean * min(summed, ZERO)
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
        kept = ONE - score.is_euclidean * rate_factors[j] * summed
        store(vectors, targets[j], rate_factors[j] * v + kept * load(vectors, targets[j]))
    return total(loss), total(pairs)


@inlined
def _neighbour_weights(score: Score, line: Line, first: int, place: int) -> Lanes:
    weights = load(score.window_weights, len(score.window_weights) // 2 + first - place)
    return weights * matches(line.numbers, first, line.numbers[place])
