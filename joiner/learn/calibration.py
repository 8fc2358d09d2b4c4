"""Turn the scores of a list into probabilities that come true as often as they say."""

from functools import partial

import numpy as np

from joiner.base.arrays import Mask, Numbers, Reals, Vectors
from joiner.learn.logistic import fit_logistic

CERTAIN = 40.0  # log-odds whose probability rounds to 1
BINS = 10
# The coefficients of `inputs` before any data: the list's own softmax, made a little less sure.
PRIOR = np.array([1.0, 1.0, 0.0, 0.0, -0.5])


def inputs(scores: Numbers, weights: Vectors, answer_counts: Numbers) -> Reals:
    """Return the inputs of a logistic regression, for lists that lie along the last axis.

    With p as a row's softmax probability, they are log p, -log(1 - p), the logarithm of the query's
    answer count, the list's entropy, and 1. Only the first two differ within a list. Both rise
    with the score, so calibration never changes a list's order.
    """
    shifted = np.where(weights > 0, scores, -np.inf).astype(np.float64)
    shifted -= shifted.max(axis=-1, keepdims=True, initial=-1e30)
    logs = shifted - np.log((np.exp(shifted) * weights).sum(axis=-1, keepdims=True) + 1e-30)
    logs = np.where(weights > 0, logs, -50)
    chances = np.exp(logs)
    entropy = -(weights * chances * logs).sum(axis=-1, keepdims=True)
    columns = logs, -np.log1p(-0.999 * chances), np.log1p(answer_counts)[..., None], entropy, 1
    return np.stack(np.broadcast_arrays(*columns), axis=-1)


def fit(rows: Reals, truths: Mask, weights: Vectors) -> Reals:
    """Fit the coefficients of `inputs`, and keep the first two from reversing the order."""
    regress = partial(fit_logistic, rows, truths, weights)
    found = regress(PRIOR)
    if found[1] < 0:  # a huge penalty holds this coefficient at zero
        is_second = np.arange(len(found)) == 1
        found = regress(PRIOR * ~is_second, 1 + 1e9 * is_second)
    return np.append(np.maximum(found[:2], [0.1, 0]), found[2:])


def calibration_error(chances: Reals, truths: Mask) -> float:
    """Return the expected calibration error, over ten bins of equal width."""
    bins = np.minimum(chances * BINS, BINS - 1).astype(int)
    return float(abs(np.bincount(bins, chances - truths)).sum() / len(chances))


def log_odds(chances: Numbers) -> Reals:
    """The inverse of the logistic function, kept finite."""
    return np.asarray(
        np.log(np.maximum(chances, 1e-40) / np.maximum(1 - chances, np.exp(-CERTAIN)))
    )


def scaled(logits: Reals, log_factors: Numbers) -> Reals:
    """Multiply probabilities by factors of 1 or less. They are given and returned as log-odds."""
    return np.asarray(logits + log_factors - np.log1p(np.exp(logits) * -np.expm1(log_factors)))


def in_order_of(scores: Vectors, logits: Reals) -> Vectors:
    """Round each row's log-odds to float32, but let no two tie whose scores differ."""
    order = np.argsort(-scores, axis=1)
    ranked = np.take_along_axis(scores, order, 1)
    falls = np.cumsum(ranked < np.roll(ranked, 1, axis=1), axis=1)
    # Floats of one sign are ordered as their bits are, and neighbouring floats differ by 1 there.
    rounded = np.take_along_axis(logits, order, 1).astype(np.float32)
    steps = np.abs(rounded).view(np.int32) * np.where(rounded < 0, -1, 1)
    steps = np.minimum.accumulate(steps + falls, axis=1) - falls
    sizes = np.abs(steps).astype(np.int32).view(np.float32)
    np.put_along_axis(rounded, order, np.where(steps < 0, -sizes, sizes), 1)
    return rounded
