"""Logistic regression on a few dense features, with a Gaussian prior."""

import numpy as np
from numpy.typing import NDArray

from joiner.base.arrays import Reals, Vectors


def logistic(odds: NDArray[np.floating]) -> Reals:
    return np.asarray(np.exp(-np.logaddexp(0, -np.asarray(odds, np.float64))))


def fit_logistic(
    features: NDArray[np.floating],
    truths: NDArray[np.bool_],
    weights: Reals | Vectors,
    prior: Reals,
    ridge: float | Reals = 1,
) -> Reals:
    """Return the coefficients, held towards `prior`, by Newton's method."""
    x, found = features.astype(np.float64), prior
    penalty = np.broadcast_to(ridge, len(prior))

    def loss(coefficients: Reals) -> float:
        odds = x @ coefficients
        return float(
            weights @ (np.logaddexp(0, odds) - truths * odds)
            + penalty @ (coefficients - prior) ** 2 / 2
        )

    for _ in range(30):
        chances = logistic(x @ found)
        gradient = (weights * (chances - truths)) @ x + penalty * (found - prior)
        curvature = (x.T * (weights * chances * (1 - chances))) @ x + np.diag(penalty)
        step, before = np.linalg.solve(curvature, gradient), loss(found)
        while loss(found - step) > before and abs(step).max() > 1e-6:
            step /= 2
        found = found - step
        if abs(step).max() < 1e-3:
            break
    return found
