import numpy as np
from sklearn.linear_model import LogisticRegression

from joiner.learn.logistic import fit_logistic, fit_multinomial


def test_coefficients_agree_with_scikit_learn():
    random = np.random.default_rng(0)
    features, weights = random.normal(size=(200, 4)), random.random(200)
    truths = features @ [2, -1, 0, 0.5] > random.logistic(size=200)
    expected = LogisticRegression(C=1 / 3, fit_intercept=False, tol=1e-8)
    found = fit_logistic(features, truths, weights, np.zeros(4), ridge=3)
    np.testing.assert_allclose(found, expected.fit(features, truths, weights).coef_[0], atol=1e-3)


def test_a_class_that_training_lacks_is_never_predicted():
    features, truths = np.eye(2, dtype="f")[[0, 1] * 5], np.eye(3, dtype=bool)[[2, 0] * 5]
    weights = fit_multinomial(features, truths, ridge=0.2)
    logits = features[:2] @ weights[:-1] + weights[-1]
    assert logits.argmax(axis=1).tolist() == [2, 0]
    assert not np.exp(logits[:, 1]).any()
