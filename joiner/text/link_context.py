"""How well an entity suits the mentions and words around a name, to tell namesakes apart."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from joiner.base.arrays import Keys, Offsets, Rows, Vectors, find
from joiner.store.dataset import ENTITIES, WORDS
from joiner.store.mentions import Mentions
from joiner.store.run import Run
from joiner.text.tokeniser import Types, Words

NEARBY_MENTIONS = 12  # on each side
DECAY = 0.8  # Each of them counts this much of the one that is nearer.
MOST_DISTANT = 200  # Mentions more words away than this are on another topic.
NEARBY_WORDS = 25  # on each side
HALF_DISTANCE = 4  # A word this far away counts half.
HALF_SHARE = 1e-4  # So does a word that makes up this share of the corpus.


class Nearby(NamedTuple):
    """For each of some mentions: a row of the entities around it, and a row of their weights."""

    entities: Rows
    weights: Vectors

    @classmethod
    def of(cls, mentions: Mentions, names: Keys, documents: Offsets, centres: Rows) -> "Nearby":
        """Another mention of the same name is no evidence, and nor is one in another document."""
        steps = np.delete(np.arange(-NEARBY_MENTIONS, NEARBY_MENTIONS + 1), NEARBY_MENTIONS)
        others = (centres[:, None] + steps).clip(0, len(names) - 1)
        weights = mentions.probabilities[others] ** 2 * (DECAY ** abs(steps)).astype(np.float32)
        weights *= abs(mentions.starts[others] - mentions.starts[centres, None]) <= MOST_DISTANT
        weights *= names[others] != names[centres, None]
        if len(documents) > 1:
            document = documents.searchsorted(mentions.starts, "right")
            weights *= document[others] == document[centres, None]
        return cls(mentions.entities[others], weights)


class VectorContext:
    """Compares entities with their surroundings by a run's vectors."""

    def __init__(self, run: Run, vocabulary: Types, entities: Vectors) -> None:
        self._run, self._vocabulary, self._uncentred = run, vocabulary, entities

    def to_entities(self, entities: Rows, nearby: Nearby, rows: Rows) -> Vectors:
        """Return the cosine of each entity with the mean of those in its row of `nearby`."""
        return self._cosines(entities, _sums(nearby.weights, nearby.entities, self._entities), rows)

    def to_words(self, entities: Rows, text: Words, mentions: Mentions, rows: Rows) -> Vectors:
        """Return the cosine of each entity with the mean of the words around its mention."""
        if self._run.has(ENTITIES) and not self._run.is_joint:
            return np.zeros(len(entities), np.float32)
        keys, vector_rows, rarities, usual = self._words
        steps = np.arange(NEARBY_WORDS)
        places = np.hstack([mentions.starts[:, None] - 1 - steps, mentions.stops[:, None] + steps])
        words = find(keys, text.types.keys)[text.ids.take(places, mode="clip")]
        nearness = np.tile(1 / (1 + steps / HALF_DISTANCE), 2).astype(np.float32)
        weights = rarities[words] * (words >= 0) * nearness
        sums = _sums(weights, vector_rows[words], self._run.vectors(WORDS))
        return self._cosines(entities, sums - weights.sum(axis=1, keepdims=True) * usual, rows)

    def _cosines(self, entities: Rows, sums: Vectors, rows: Rows) -> Vectors:
        return np.asarray(np.einsum("ij,ij->i", self._entities[entities], _unit(sums)[rows]))

    @cached_property
    def _entities(self) -> Vectors:
        centred = self._uncentred - self._uncentred.mean(axis=0)
        return _unit(centred, out=centred)

    @cached_property
    def _words(self) -> tuple[Keys, Rows, Vectors, Vectors]:
        """The words' sorted keys, with the row and the weight of each, and the mean vector."""
        keys, rows = np.unique(self._vocabulary.keys, return_index=True)
        shares = self._run.vocabulary.counts / self._run.vocabulary.counts.sum()
        rarities = (HALF_SHARE / (HALF_SHARE + shares)).astype(np.float32)
        weights = (shares * rarities / (shares @ rarities)).astype(np.float32)
        return keys, rows, rarities[rows], weights @ self._run.vectors(WORDS)


def _sums(weights: Vectors, rows: Rows, vectors: Vectors) -> Vectors:
    from scipy.sparse import csr_array

    starts = np.arange(0, weights.size + 1, weights.shape[1])
    shape = len(weights), len(vectors)
    return np.asarray(csr_array((weights.ravel(), rows.ravel(), starts), shape) @ vectors)


def _unit(vectors: Vectors, out: Vectors | None = None) -> Vectors:
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))[:, None]
    return np.asarray(np.divide(vectors, np.where(lengths > 0, lengths, 1), out=out))
