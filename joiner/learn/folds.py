"""Cross-validation: divide examples into folds, and predict each fold by a model fitted without it.

Every function here gives or takes one fold number for each row.
"""

from collections.abc import Callable
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from joiner.base.arrays import Integers, Mask, Numbers, Reals, scrambled
from joiner.base.threads import thread_map
from joiner.store.graph import couple_keys

Folds = NDArray[np.int64]
Model = TypeVar("Model")

# The fold of a row that every model is fitted on, and that none predicts.
NEVER_HELD_OUT = -1


def random_folds(
    groups: Integers, count: int, random: np.random.Generator, strata: Mask | None = None
) -> Folds:
    """Deal whole groups into `count` folds at random, so that rows of one group share a fold.

    With `strata`, the groups that have a true row are spread evenly, and so are the others.
    """
    distinct, group_of_row = np.unique(groups, return_inverse=True)
    turns = random.permutation(len(distinct))
    if strata is not None:
        has_true_row = np.bincount(group_of_row, strata, len(distinct)) > 0
        turns = np.argsort(np.lexsort((turns, has_true_row)))
    return (turns % count)[group_of_row]


def fold_of(*ids: Integers | int, count: int) -> Folds:
    """Return a fold for each combination of ids, by hashing them.

    A saved ensemble uses this to find the member that was not fitted on an example, so the hash is
    part of the stored format and must not change.
    """
    key = np.asarray(ids[0], np.int64)
    for more in ids[1:]:
        key = key * 1_000_003 + more
    return np.asarray((np.multiply(key, 0x2545F4914F6CDD1D) >> 40) % count)


def fold_of_pair(heads: Integers, tails: Integers, count: int) -> Folds:
    """Like `fold_of`, but a pair of entities shares its fold with its reverse."""
    return ((scrambled(couple_keys(heads, tails)) >> 20) % np.uint64(count)).astype(np.int64)


def cross_fit(
    folds: Folds,
    count: int,
    fit: Callable[[Mask, int], Model],
    predict: Callable[[Model, Mask], Numbers],
    threads: int = 1,
) -> tuple[list[Model], Reals]:
    """Return a model for each fold, and each row's prediction by the model that never saw it.

    `fit(training, fold)` gets a mask of the rows outside the fold, and `predict(model, held_out)` a
    mask of those inside, which may be none. A row in no fold gets NaN.
    """

    def fit_and_predict(fold: int) -> tuple[Model, Numbers]:
        model = fit(folds != fold, fold)
        return model, predict(model, folds == fold)

    results = list(thread_map(fit_and_predict, range(count), threads))
    predictions = np.full((len(folds), *results[0][1].shape[1:]), np.nan)
    for fold, (_, predicted) in enumerate(results):
        predictions[folds == fold] = predicted
    return [model for model, _ in results], predictions
