import numpy as np
import pytest
from scipy.special import logsumexp

from joiner_kernels.sentences.classifier import POWER, Queries, Sentences, Weights, score


@pytest.mark.parametrize("labels", [range(21), range(3), [1, 4, 20], range(2, 21)])
def test_a_bags_odds_are_the_norm_of_its_sentences_odds(labels):
    random, labels = np.random.default_rng(0), np.array(labels, np.int32)

    def normal(*shape):
        return random.normal(size=shape).astype(np.float32)

    slots, kinds = random.integers(64, size=(4, 5)), random.integers(6, size=(4, 5))
    weights, ends = Weights(normal(64 + 21), normal(21, 2, 3)), np.int32([[0, 1]] * 3 + [[1, 2]])
    cells = 5 * np.arange(5), slots.ravel().astype(np.int32), kinds.ravel().astype(np.uint8)
    text = Sentences(*cells, normal(4, 6), normal(4), ends, normal(3, 3))
    starts = len(labels) * np.arange(3)
    queries = Queries(np.array([0, 3, 4]), np.arange(4), starts, np.tile(labels, 2))
    odds = np.empty(2 * len(labels), np.float32)
    score(weights, text, queries, np.arange(2), odds)

    values = np.take_along_axis(text.values, kinds, 1)
    each = np.einsum("sf,sfl->sl", values, weights.features[slots[..., None] + labels])
    each += np.einsum("sed,led->sl", text.vectors[ends], weights.ends[labels])
    each += text.offsets[:, None]
    expected = [logsumexp(POWER * bag, axis=0) / POWER for bag in (each[:3], each[3:])]
    np.testing.assert_allclose(odds, np.concatenate(expected), atol=1e-4)
