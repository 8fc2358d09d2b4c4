"""Logistic regression on a few dense features, with a Gaussian prior."""

from collections.abc import Callable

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
    x, penalty = features.astype(np.float64), np.broadcast_to(ridge, len(prior))

    def objective(coefficients: Reals) -> tuple[float, Reals, Reals]:
        odds, shift = x @ coefficients, coefficients - prior
        softplus = np.logaddexp(0, odds)
        probabilities = np.exp(odds - softplus)
        loss = weights @ (softplus - truths * odds) + penalty @ shift**2 / 2
        gradient = (weights * (probabilities - truths)) @ x + penalty * shift
        hessian = (x.T * (weights * probabilities * (1 - probabilities))) @ x + np.diag(penalty)
        return float(loss), gradient, hessian

    return minimise(objective, prior)


def minimise(objective: Callable[[Reals], tuple[float, Reals, Reals]], start: Reals) -> Reals:
    """Minimise a convex function by Newton's method, given its value, gradient and Hessian."""
    point, (value, gradient, hessian) = start, objective(start)
    for _ in range(MAX_STEPS):
        step = np.linalg.solve(hessian, gradient)
        if abs(step).max() < 1e-3:
            return np.asarray(point - step)
        while (tried := objective(point - step))[0] > value and abs(step).max() > 1e-6:
            step /= 2
        point, (value, gradient, hessian) = point - step, tried
    return point
