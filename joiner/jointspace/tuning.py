"""The settings that are tried for a joint space, and the choice among them."""

from itertools import islice

import numpy as np
from sklearn.model_selection import StratifiedKFold

from joiner.arrays import Counts, Ids, Vectors
from joiner.jointspace.features import with_distance
from joiner.jointspace.space import Problem, Recipe
from joiner.jointspace.svm import Labels, best_threshold

FOLDS = 5
MOST_FOLDS = 3  # that are held out in turn
ENOUGH_HELD_OUT = 10_000  # pairs; further folds are skipped
MOST_OF_A_LABEL = 100_000  # beyond this, the choice is made on a sample


def trials(mu: float, size: int, dim: int | None = None) -> list[Recipe]:
    """Return the four recipes to try, where `size` is p + q."""
    return [
        Recipe(mu, min(size, dim or max(1, int(share * size))), ridge, tie, cost)
        for share, ridge, tie, cost in (
            (0.75, 1.0, 1.0, 0.3),
            (0.5, 3.0, 3.0, 0.3),  # for few pairs
            (0.75, 1.0, 0.0, 1.0),  # for arguments from unrelated spaces
            (0.5, 0.1, 0.0, 3.0),  # for many pairs, or little noise
        )
    ]


def choose(
    x: Vectors,
    y: Vectors,
    pairs: Ids,
    labels: Labels,
    scored: Labels,
    mu: float | None,
    dim: int | None,
    seed: int,
) -> tuple[Recipe, float, float]:
    """Return the recipe that gives the best F1 on held-out pairs, that F1, and its threshold.

    Only `scored` pairs are held out. The others are fitted on in every fold.
    """
    random = np.random.default_rng(seed)

    def sample(among: Labels) -> Counts:
        groups = [random.permutation(np.flatnonzero(among & rows)) for rows in (labels, ~labels)]
        share = MOST_OF_A_LABEL / max(MOST_OF_A_LABEL, *map(len, groups))
        return np.concatenate([rows[: max(FOLDS, round(share * len(rows)))] for rows in groups])

    rows, others = sample(scored), sample(~scored)
    mus = (0.0, 1.0) if mu is None else (mu,)
    recipes = [recipe for mu in mus for recipe in trials(mu, x.shape[1] + y.shape[1], dim)]
    folds = StratifiedKFold(FOLDS).split(rows, labels[rows])
    scores, truths = [], []
    for kept, out in islice(folds, min(MOST_FOLDS, ENOUGH_HELD_OUT * FOLDS // len(rows) + 1)):
        train, held = np.append(rows[kept], others), rows[out]
        problem = Problem(x, y, pairs[train], labels[train], seed)
        scores.append([problem.fit(r, with_distance).score(x, y, pairs[held]) for r in recipes])
        truths.append(labels[held])
    results = [best_threshold(row, np.concatenate(truths)) for row in np.hstack(scores)]
    best = int(np.argmax([f1 for f1, _ in results]))
    return recipes[best], *results[best]
