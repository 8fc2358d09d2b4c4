import numpy as np

from joiner.learn.folds import NEVER_HELD_OUT, cross_fit, fold_of, random_folds


def test_rows_of_a_group_share_a_fold_and_groups_are_spread_evenly():
    groups = np.random.default_rng(0).integers(100, 160, 1000)
    folds = random_folds(groups, 4, np.random.default_rng(1))
    assignments = np.unique(np.column_stack([groups, folds]), axis=0)
    assert len(assignments) == 60
    assert np.bincount(assignments[:, 1]).tolist() == [15] * 4
    assert (folds != random_folds(groups, 4, np.random.default_rng(2))).any()


def test_stratified_folds_each_get_one_of_five_positives():
    positive = np.arange(200) % 40 == 0
    for seed in range(10):
        folds = random_folds(np.arange(200), 5, np.random.default_rng(seed), positive)
        assert sorted(folds[positive]) == [0, 1, 2, 3, 4]
        assert np.bincount(folds).tolist() == [40] * 5


def test_hashed_folds_are_those_that_released_rerankers_were_fitted_with():
    entities, relations = np.arange(0, 14_000, 7, dtype=np.int32), np.arange(2000) % 474
    released = ((entities.astype(np.int64) * 1_000_003 + relations) * 0x2545F4914F6CDD1D >> 40) % 4
    assert (fold_of(entities, relations, count=4) == released).all()
    assert np.bincount(fold_of(entities, 3, count=4)).min() > 450


def test_no_row_is_predicted_by_a_model_that_was_fitted_on_it():
    folds = np.array([0, 1, NEVER_HELD_OUT, 1, 0])

    def predict(training, held_out):
        return np.tile(training, (held_out.sum(), 1))

    models, seen = cross_fit(folds, 3, lambda training, _: training, predict, threads=2)
    assert np.isnan(seen[2]).all()
    assert (seen[[0, 1, 3, 4]] == (folds[[0, 1, 3, 4], None] != folds)).all()
    assert len(models) == 3
    assert models[2].all()
