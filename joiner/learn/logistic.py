"""Logistic regression on a few dense features, with a Gaussian prior."""

import numpy as np
from numpy.typing import NDArray

from joiner.base.arrays import Reals, Vectors

# Newton's method usually converges within ten steps.
MAX_STEPS = 30


def logistic(odds: NDArray[np.floating]) -> Reals:
    """Turn log-odds into probabilities, without overflow."""
    return np.asarray(np.exp(-np.logaddexp(0, -np.asarray(odds, np.float64))))


def fit_logistic(
    features: NDArray[np.floating],
    truths: NDArray[np.bool_],
    weights: Reals | Vectors,
    prior: Reals,
    ridge: float | Reals = 1,
) -> Reals:
    """Return a coefficient for each column of `features`, by Newton's method.

    `weights` are those of the examples. An L2 penalty of strength `ridge` pulls the coefficients
    towards `prior`. There is no intercept, so add a column of ones if one is needed.
    """
    x, coefficients = features.astype(np.float64), prior
    penalty = np.broadcast_to(ridge, len(prior))

    def loss(tried: Reals) -> float:
        odds = x @ tried
        log_loss = weights @ (np.logaddexp(0, odds) - truths * odds)
        return float(log_loss + penalty @ (tried - prior) ** 2 / 2)

    for _ in range(MAX_STEPS):
        probabilities = logistic(x @ coefficients)
        gradient = (weights * (probabilities - truths)) @ x + penalty * (coefficients - prior)
        hessian = (x.T * (weights * probabilities * (1 - probabilities))) @ x + np.diag(penalty)
        step, before = np.linalg.solve(hessian, gradient), loss(coefficients)
        while loss(coefficients - step) > before and abs(step).max() > 1e-6:
            step /= 2
        coefficients = coefficients - step
        if abs(step).max() < 1e-3:
            break
    return coefficients
