"""The encoder's formula, on its own."""

import numpy as np
import pytest

from joiner.base.sparse import sparse
from joiner.base.words import Tokeniser
from joiner.queries.texts import KnownWords, TextEmbedder
from joiner.text import encoder
from joiner.text.encoder import Encoder, product


@pytest.mark.parametrize("density", [0, 0.1, 1])
def test_the_product_is_that_of_dense_matrices(density, monkeypatch):
    monkeypatch.setattr(encoder, "CACHED_VECTORS", 8)
    random = np.random.default_rng(0)
    dense = random.random((50, 20)) * (random.random((50, 20)) < density)
    vectors = random.standard_normal((20, 7), np.float32)
    bags = sparse(*dense.nonzero(), dense[dense > 0], len(dense))
    np.testing.assert_allclose(product(bags, vectors), dense @ vectors, atol=1e-5)


def test_an_unfitted_encoder_gives_the_mean_of_the_words_weighted_by_rarity():
    keys, frequencies = ["the", "new", "york", "new_york"], np.array([0.009, 0.001, 0, 0])
    words = KnownWords(keys, np.eye(4, dtype=np.float32), frequencies, Tokeniser(), True, None)
    embedded = TextEmbedder(Encoder.unfitted(4), words).embed_names(
        ["The New York zoo", "zoo"], guess=False
    )
    np.testing.assert_allclose(embedded.vectors, [np.array([0.1, 0.5, 1, 1]) / 2.6, [0] * 4], 1e-6)
    assert embedded.is_empty.tolist() == [False, True]
