"""Denoise one model's scores with a linear probe on another model's hidden states.

This is co-training (Blum and Mitchell, 1998), and it needs no labels. The probe is fitted to the
scores, but it cannot see the features that caused their errors. So where it disagrees with a score
that it was not fitted on, it is often right.
"""

import numpy as np

from joiner.base.arrays import Integers, Mask, Reals, Vectors
from joiner.learn.folds import cross_fit
from joiner.learn.ridge import ridge_regression

FOLDS = 8
RIDGE = 4.0  # for rows whose squared length is 1 on average

Probe = tuple[Vectors, dict[int, Vectors]]  # the shared weights, and what each task adds to them


def disagreement(states: Vectors, scores: Reals, tasks: Integers, groups: Integers) -> Reals:
    """Return the part of the probe's prediction of each score that the score does not explain.

    The rows of one group are held out together. Too few rows to learn from give values near 0.
    """
    features = states - states.mean(axis=0)
    features /= (features.std(axis=0) + np.float32(1e-6)) * np.float32(states.shape[1] ** 0.5)
    targets = (scores - scores.mean()).astype(np.float32)

    def fit(training: Mask, _fold: int) -> Probe:
        shared = ridge_regression(features[training], targets[training], RIDGE)
        residuals = targets - features @ shared
        rows = {task: training & (tasks == task) for task in np.unique(tasks).tolist()}
        return shared, {
            task: ridge_regression(features[own], residuals[own], RIDGE)
            for task, own in rows.items()
        }

    def predict(probe: Probe, held_out: Mask) -> Vectors:
        shared, added = probe
        weights = np.array([shared + added[task] for task in tasks[held_out].tolist()])
        return np.asarray((features[held_out] * weights.reshape(-1, len(shared))).sum(axis=1))

    predicted = cross_fit(groups.astype(np.int64) % FOLDS, FOLDS, fit, predict)[1]
    slope = predicted @ targets / (targets @ targets + 1)
    return np.asarray(predicted - predicted.mean() - slope * targets)
