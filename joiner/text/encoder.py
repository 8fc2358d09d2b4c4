"""The encoder, which gives a text its vector in training, queries, joint spaces and sentences.

It is one linear regression, from the mean word vectors of a name and a description and from their
TF-IDF bag, to an entity's vector. `training/regression.py` fits it.
"""

from typing import NamedTuple

import numpy as np

from joiner.base.arrays import Vectors
from joiner.text.tfidf import Lexicons
from joiner_kernels.tables import Sparse

# A prediction is multiplied by this power of (the entities' mean length / its own length). A power
# of 1 scores a little worse, because the length of a prediction also says how certain it is.
RESCALING_POWER = 0.8
# `product` gathers about this many vectors at a time, so that they stay in the processor's cache.
CACHED_VECTORS = 2048


def word_features(name_means: Vectors, description_means: Vectors) -> Vectors:
    """Return the dense features of some texts, from the mean word vectors of their two parts.

    The first half is the sum of both means. An encoder that has seen few descriptions, or none,
    therefore reads a description as it reads a name.
    """
    return np.hstack([name_means + description_means, description_means])


class Encoder(NamedTuple):
    """The parameters of the regression, as a run stores them."""

    intercept: Vectors
    feature_means: Vectors  # of `word_features`, over the entities
    word_map: Vectors  # the weights of `word_features`
    lexicons: Lexicons
    terms: Vectors  # the weights of the TF-IDF bag: a vector for each term of the lexicons
    length: Vectors  # one number: the mean length of an entity's vector, or 0 not to rescale

    @classmethod
    def unfitted(cls, dim: int, length: float = 0.0) -> "Encoder":
        """Return the encoder that places a text among the words, at the mean of its own."""
        return cls(
            intercept=np.zeros(dim, np.float32),
            feature_means=np.zeros(2 * dim, np.float32),
            word_map=np.eye(2 * dim, dim, dtype=np.float32),
            lexicons=Lexicons.empty(),
            terms=np.empty((0, dim), np.float32),
            length=np.array([length], np.float32),
        )

    def encode(self, features: Vectors, term_bags: Sparse) -> Vectors:
        """Return a vector for each row of `word_features` and of `lexicons.bags`."""
        return self.rescale(self.predict_from_words(features) + product(term_bags, self.terms))

    def predict_from_words(self, features: Vectors) -> Vectors:
        return self.intercept + (features - self.feature_means) @ self.word_map

    def rescale(self, predictions: Vectors) -> Vectors:
        """Lengthen the predictions, which a ridge penalty shrinks into the middle of the space."""
        if not self.length[0]:
            return predictions
        lengths = np.maximum(np.linalg.norm(predictions, axis=1, keepdims=True), 1e-9)
        return np.asarray(predictions * (self.length / lengths) ** RESCALING_POWER, np.float32)

    def centred_word_means(self, features: Vectors) -> Vectors:
        """Return where the texts lie among the words, relative to the average entity's text."""
        dim = len(self.intercept)
        return features[:, :dim] - self.feature_means[:dim]


def product(bags: Sparse, vectors: Vectors) -> Vectors:
    """Return `bags @ vectors`, reading only the vectors that the bags use.

    Training has a kernel for this, but importing Numba or SciPy takes longer than most queries.
    """
    sizes, sums = (
        np.diff(bags.starts),
        np.zeros((len(bags.starts) - 1, vectors.shape[1]), np.float32),
    )
    # The bags of one size make a dense array, so that one call multiplies many of them.
    for size in np.flatnonzero(np.bincount(sizes[sizes > 0])).tolist():
        rows, step = np.flatnonzero(sizes == size), -(-CACHED_VECTORS // size)
        for first in range(0, len(rows), step):
            some = rows[first : first + step]
            cells = bags.starts[some, None] + np.arange(size)
            sums[some] = (bags.values[cells][:, None] @ vectors.take(bags.columns[cells], 0))[:, 0]
    return sums
