"""Give entities their vectors from their texts alone, in a dataset that has no triples.

A vector has two parts. One is the text's TF-IDF bag in few dimensions, which keeps rare terms
apart. The other is the mean of its word vectors, which relates terms that no text shares.
"""

import numpy as np

from joiner.base.arrays import Vectors
from joiner.config.settings import Settings
from joiner.store.anchors import Anchors
from joiner.store.dataset import Dataset
from joiner.text.encoder import Encoder, product, word_features
from joiner.text.entity_tokens import EntityTokens
from joiner.text.tfidf import Lexicons, first_terms
from joiner.text.word_bags import mean_weights
from joiner.training.regression import read_words
from joiner_kernels.tables import Sparse

# Word vectors from a corpus of this many tokens weigh half as much as the bag.
HALF_WEIGHT_TOKENS = 200_000


def place_entities(
    settings: Settings, dataset: Dataset, text: EntityTokens, words: Vectors | None
) -> tuple[Encoder, Vectors]:
    """Return an encoder, and its vector for each entity. `words` are the word vectors, if any."""
    dim, (lexicons, bags) = settings.dim, Lexicons.fit(text)
    terms = _term_vectors(bags, int(first_terms(lexicons)[-1]), dim, settings.seed)
    encoder = Encoder.unfitted(dim, length=1)._replace(lexicons=lexicons, terms=terms)
    features = np.zeros((text.count, 2 * dim), np.float32)
    if words is not None:
        weights = mean_weights(*read_words(dataset, Anchors(), text))
        features = word_features(*(product(some, words) for some in weights))
        encoder = encoder._replace(feature_means=features.mean(axis=0))
        by_words, by_terms = encoder.centred_word_means(features), product(bags, terms)
        # The orthogonal Procrustes solution turns the terms to agree with the word vectors.
        left, _, right = np.linalg.svd(by_terms.T @ by_words)
        share = dataset.sizes.tokens / (dataset.sizes.tokens + HALF_WEIGHT_TOKENS)
        scale = share * np.linalg.norm(by_terms) / max(np.linalg.norm(by_words), 1e-6)
        encoder = encoder._replace(
            terms=terms @ (left @ right), word_map=encoder.word_map * np.float32(scale)
        )
    return encoder, encoder.encode(features, bags)


def _term_vectors(bags: Sparse, terms: int, dim: int, seed: int) -> Vectors:
    """Return an orthonormal basis for random sums of the bags.

    This is the first step of a randomised SVD. Going on to the SVD, as latent semantic analysis
    does, would keep only the commonest topics, and lose the rare terms that tell texts apart.
    """
    from scipy.sparse import csr_array

    matrix = csr_array((bags.values, bags.columns, bags.starts), (len(bags.starts) - 1, terms))
    random = np.random.default_rng(seed)
    sums = matrix.T @ random.standard_normal((matrix.shape[0], dim), np.float32)
    variances, axes = np.linalg.eigh((sums.T @ sums).astype(np.float64))
    # With fewer texts than dimensions, some axes are only rounding error.
    is_real = variances > 1e-5 * variances.max()
    scales = is_real / np.sqrt(np.where(is_real, variances, 1))
    return np.asarray(sums @ (axes * scales).astype(np.float32))
