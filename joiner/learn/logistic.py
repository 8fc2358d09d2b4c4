"""Logistic regression on dense features, with an L2 penalty: binary, and multinomial."""

import warnings
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from joiner.base.arrays import Mask, Reals, Vectors

# Newton's method usually converges within ten steps.
MAX_STEPS = 30
# The bias of a class that has no training example, so that it is never predicted.
UNSEEN_BIAS = -1e4


def logistic(logits: NDArray[np.floating]) -> Reals:
    """Turn log-odds into probabilities, without overflow."""
    return np.asarray(np.exp(-np.logaddexp(0, -np.asarray(logits, np.float64))))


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
        logits, shift = x @ coefficients, coefficients - prior
        softplus = np.logaddexp(0, logits)
        probabilities = np.exp(logits - softplus)
        loss = weights @ (softplus - truths * logits) + penalty @ shift**2 / 2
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


def fit_multinomial(features: Vectors, truths: Mask, ridge: float) -> Vectors:
    """Return softmax weights: a row for each feature, then one of biases, and a column per class.

    `truths` has a column for each class. A row with k classes is k examples, each of weight 1 / k.
    """
    # scikit-learn is slow to import, and most commands do without it.
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression

    rows, classes = np.nonzero(truths)
    seen = np.unique(classes)
    weights = np.zeros((features.shape[1] + 1, truths.shape[1]), np.float32)
    weights[-1] = np.where(truths.any(axis=0), 0, UNSEEN_BIAS)
    if len(seen) > 1:
        model = LogisticRegression(C=1 / ridge, solver="newton-cg", tol=5e-4)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            warnings.filterwarnings("ignore", "The number of unique classes")
            model.fit(features[rows], classes, 1 / truths.sum(axis=1)[rows])
        fitted = seen[-len(model.coef_) :]  # Two classes get a single row of coefficients.
        weights[:-1, fitted], weights[-1, fitted] = model.coef_.T, model.intercept_
    return weights
