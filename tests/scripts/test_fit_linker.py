import numpy as np
import pytest

from scripts.fit_linker import Examples, accuracy, fit


def test_the_weights_that_chose_the_senses_are_found_again():
    random, weights = np.random.default_rng(0), np.array([2.0, -1.0, 0.0])
    features = random.normal(size=(3000, 3, 3))
    scores = features @ weights + random.gumbel(size=(3000, 3))
    is_meant = scores == scores.max(axis=1, keepdims=True)
    examples = Examples(features.reshape(-1, 3), np.arange(9000) // 3, is_meant.ravel())
    assert fit(examples) == pytest.approx(weights, abs=0.15)
    assert accuracy(examples, weights) > 0.7 > 0.2 > accuracy(examples, -weights)
