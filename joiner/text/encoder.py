"""The map from a name and a description to a vector, which gives each entity its prior mean."""

from typing import NamedTuple

import numpy as np

from joiner.base.arrays import Mask, Vectors
from joiner.text.term_vectors import Lexicons
from joiner_kernels.formulas import TINY

BESIDE_TERMS = 0.3  # the weight of the words' vectors, for an entity with a description
STRETCH = 0.8


class WordMap(NamedTuple):
    """A linear map from the mean word vectors of an entity's bags."""

    centre: Vectors
    usual: Vectors
    coefficients: Vectors

    def apply(self, bags: Vectors) -> Vectors:
        return self.centre + (bags - self.usual) @ self.coefficients

    def soften(self, means: Vectors, described: Mask) -> None:
        """A description's own terms say more than its mean word does."""
        means[described] += (1 - BESIDE_TERMS) * (self.centre - means[described])


class Encoder(NamedTuple):
    """As a run stores it."""

    word_map: WordMap
    lexicons: Lexicons
    terms: Vectors
    length: Vectors  # the usual one of an entity
    usual_words: Vectors  # the mean over the entities of their bags' sum


def stretched(guesses: Vectors, length: float) -> Vectors:
    """A regression's guesses are short, and would crowd in the middle of the space."""
    factors = (length / (np.linalg.norm(guesses, axis=1, keepdims=True) + TINY)) ** STRETCH
    return np.asarray(guesses * factors, np.float32)
