"""Turn scores into probabilities that come true as often as they say."""

import numpy as np
from numpy.typing import NDArray

from joiner.base.arrays import Reals, Vectors

BINS = 10
# The coefficients of `terms` before any evidence: the softmax itself, a little less sure.
CAUTIOUS = np.array([1.0, 1.0, 0.0, 0.0, -0.5])


def terms(scores: Vectors, weights: Vectors, known: NDArray[np.floating]) -> Reals:
    """Return what a candidate's log-odds are a weighted sum of. Lists lie along the last axis.

    Only the first two differ within a list, and both rise with the score, so the order stands.
    """
    shifted = np.where(weights > 0, scores, -np.inf).astype(np.float64)
    shifted -= shifted.max(axis=-1, keepdims=True, initial=-1e30)
    logs = shifted - np.log((np.exp(shifted) * weights).sum(axis=-1, keepdims=True) + 1e-30)
    logs = np.where(weights > 0, logs, -50)
    chances = np.exp(logs)
    entropy = -(weights * chances * logs).sum(axis=-1, keepdims=True)
    columns = logs, -np.log1p(-0.999 * chances), np.log1p(known)[..., None], entropy, 1
    return np.stack(np.broadcast_arrays(*columns), axis=-1)


def calibration_error(chances: Reals, truths: NDArray[np.bool_]) -> float:
    """Return the mean gap between the chance and the share that is true, over ten equal ranges."""
    bins = np.minimum(chances * BINS, BINS - 1).astype(int)
    return float(abs(np.bincount(bins, chances - truths)).sum() / len(chances))


def scaled(odds: Reals, log_factors: Vectors) -> Reals:
    """Multiply probabilities, which come and go as log-odds, by factors of 1 or less."""
    return np.asarray(odds + log_factors - np.log1p(np.exp(odds) * -np.expm1(log_factors)))


def in_order_of(scores: Reals, odds: Reals) -> Vectors:
    """Round each row's odds to float32, but keep apart those whose scores differ."""
    order = np.argsort(-scores, axis=1)
    ranked = np.take_along_axis(scores, order, 1)
    falls = np.cumsum(ranked < np.roll(ranked, 1, axis=1), axis=1)
    # Floats of one sign are in the order of their bits, and neighbours differ by 1.
    rounded = np.take_along_axis(odds, order, 1).astype(np.float32)
    steps = np.abs(rounded).view(np.int32) * np.where(rounded < 0, -1, 1)
    steps = np.minimum.accumulate(steps + falls, axis=1) - falls
    sizes = np.abs(steps).astype(np.int32).view(np.float32)
    np.put_along_axis(rounded, order, np.where(steps < 0, -sizes, sizes), 1)
    return rounded
