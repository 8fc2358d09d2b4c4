"""Turn texts into shortlists of entities, with their features."""

import threading
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from joiner.base.arrays import (
    Ids,
    Integers,
    Mask,
    Numbers,
    Reals,
    Rows,
    Vectors,
    distinct,
    find,
    frozen,
    pair_keys,
)
from joiner.base.sparse import cells_of, sparse
from joiner.base.words import Tokeniser
from joiner.text.matcher.aliases import Stemmed, whole_keys
from joiner.text.matcher.index import INITIALS, Index, describe_words, rarity, weighted_bags
from joiner.text.tokeniser import keys_of
from joiner_kernels.matching import shortlist as kernel
from joiner_kernels.matching.alignment import Words
from joiner_kernels.matching.features import NAMES, Similarity, Trait
from joiner_kernels.tables import Sparse

SPELLINGS = 24  # similar ones, for each word of a text
LEAST_SPELT = 0.15  # A lower similarity of spelling is mere chance.
MISTYPED = 0.85  # the similarity of words that are one typing error apart
LONG_WORD = 8  # Shorter words are often spelt alike by chance, as "color" and "colon" are.


class Shortlists(NamedTuple):
    """A list of one width for each text. Its first row stands for no entity."""

    aliases: Ids  # the closest of each candidate; -1 in the first row, and for padding
    features: Vectors

    @property
    def weights(self) -> Vectors:
        return np.asarray((self.aliases >= 0) | (np.arange(kernel.WIDTH) == 0), np.float32)


class Shortlister:
    def __init__(self, index: Index, tokeniser: Tokeniser, word_vectors: Vectors) -> None:
        self.index, self._tokeniser, self._vectors = frozen(index), tokeniser, frozen(word_vectors)
        self._local = threading.local()

    def draw(self, texts: Sequence[str], hidden: Sparse, allowed: Mask | None = None) -> Shortlists:
        """`hidden` has the bags that each text must not meet. `allowed` is a mask of bags."""
        index, vocabulary = self.index, self.index.vocabulary
        if not hasattr(self._local, "scratch"):
            self._local.scratch = kernel.make_scratch(vocabulary, len(index.trigrams.rarities))
        stemmed, keys = Stemmed.of(texts, self._tokeniser), whole_keys(texts)
        known = find(index.stems, keys_of(stemmed.stems))
        words = self._describe(stemmed.stems, known)
        names = find(index.names.keys, keys[:, 0])
        places, named = index.names.bearers(names[names >= 0])
        asked = kernel.Texts(
            words,
            weighted_bags(stemmed.texts, stemmed.ids, words.traits[:, Trait.RARITY], len(texts)),
            keys,
            *self._similar(stemmed.stems, known, words),
            sparse(np.flatnonzero(names >= 0)[places], named, named, len(texts)),
            hidden,
        )
        shape = len(texts), kernel.WIDTH
        lists = Shortlists(np.full(shape, -1, np.int32), np.zeros((*shape, len(NAMES)), np.float32))
        allowed = np.ones(len(vocabulary.owners), bool) if allowed is None else allowed
        kernel.shortlist(
            vocabulary, self._vectors, frozen(allowed), frozen(asked), self._local.scratch, *lists
        )
        return lists

    def _describe(self, stems: list[str], known: Rows) -> Words:
        vocabulary, is_known = self.index.vocabulary, known >= 0
        rarities = rarity(keys_of(stems), np.zeros(len(stems)), len(vocabulary.counts))
        words = describe_words(
            stems, self.index.trigrams, rarities, np.full(len(stems), -1, np.int32)
        )
        words.traits[is_known] = vocabulary.words.traits[known[is_known]]
        words.vector_rows[is_known] = vocabulary.words.vector_rows[known[is_known]]
        return words

    def _similar(self, stems: list[str], known: Rows, words: Words) -> tuple[Sparse, Vectors]:
        """Return the words of the vocabulary that bear on each stem, and their `Similarity`."""
        rows, pairs = np.flatnonzero(known >= 0), self.index.pairs
        found: dict[Similarity, tuple[Integers, Integers, Numbers]] = {}
        found[Similarity.EXACT] = rows, known[rows], np.ones(len(rows))
        found[Similarity.SPELT] = self._spelt_alike(stems, words)
        for kind, table in (
            (Similarity.SOFT, pairs.substitutes),
            (Similarity.CONTRAST, pairs.contrasts),
        ):
            cells, places = cells_of(table.starts, known[rows])
            found[kind] = rows[places], table.columns[cells], table.values[cells]
        keys = {kind: pair_keys(own, other) for kind, (own, other, _) in found.items()}
        every = distinct(np.concatenate([*keys.values()]))
        values = np.zeros((len(every), len(Similarity)), np.float32)
        for kind, (_, _, own) in found.items():
            values[every.searchsorted(keys[kind]), kind] = own
        # "Dependent" is spelt like "independent", but the two tell entities apart.
        values[:, Similarity.SPELT] *= 1 - values[:, Similarity.CONTRAST]
        np.maximum.accumulate(
            values[:, : Similarity.CONTRAST], 1, out=values[:, : Similarity.CONTRAST]
        )
        return sparse(every >> 32, every, values[:, 0], len(stems)), values

    def _spelt_alike(self, stems: list[str], words: Words) -> tuple[Rows, Rows, Reals]:
        from rapidfuzz import process
        from rapidfuzz.distance import OSA, Prefix

        trigrams, traits = self.index.trigrams, words.traits
        found = trigrams.nearest(words.trigrams, traits[:, Trait.SPELLING_NORM], SPELLINGS)
        rows, others, cosines = (column[traits[found[0], Trait.IS_CODE] == 0] for column in found)
        ones, twos = [stems[row] for row in rows.tolist()], trigrams.words(others)
        edits = process.cpdist(ones, twos, scorer=OSA.distance, score_cutoff=1)
        shared = process.cpdist(ones, twos, scorer=Prefix.similarity)
        lengths = np.array([np.fromiter(map(len, some), np.int64) for some in (ones, twos)])
        is_mistyped = (edits <= 1) & (shared > 0)
        # Another prefix often reverses the meaning, as in "agranulocytosis".
        by_trigrams = cosines**2 * np.where(shared > 0, 1, 0.5)
        as_forms = (shared >= INITIALS) * (2 * shared / lengths.sum(axis=0)) ** 2
        values = np.maximum.reduce([by_trigrams, MISTYPED * is_mistyped, as_forms]).clip(
            max=MISTYPED
        )
        values *= np.minimum(lengths.max(axis=0) / LONG_WORD, 1) ** 2
        kept = values >= LEAST_SPELT
        return rows[kept], others[kept], values[kept]
