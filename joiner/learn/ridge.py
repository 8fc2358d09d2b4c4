"""Ridge regression on dense features."""

import numpy as np

from joiner.base.arrays import Vectors


def ridge_regression(features: Vectors, targets: Vectors, ridge: Vectors | float) -> Vectors:
    """Solve for as many unknowns as there are features or examples, whichever are fewer.

    `ridge` is one penalty, or one for each feature. A Cholesky solver could fail here, because the
    rounding of float32 products can leave the matrix short of positive definite.
    """
    coefficients: Vectors
    penalties = np.broadcast_to(ridge, features.shape[1]).astype(np.float64)
    if len(features) < len(penalties):
        scaled = features.T / penalties[:, None]
        coefficients = scaled @ np.linalg.solve(features @ scaled + np.eye(len(features)), targets)
    else:
        moments = (features.T @ features).astype(np.float64)
        coefficients = np.linalg.solve(moments + np.diag(penalties), features.T @ targets)
    return coefficients.astype(np.float32)
