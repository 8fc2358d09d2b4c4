"""Turn texts into shortlists of entities, with their features."""

import threading
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from joiner.base.arrays import (
    Ids,
    Integers,
    Keys,
    Mask,
    Numbers,
    Reals,
    Rows,
    Vectors,
    distinct,
    find,
    firsts_of,
    frozen,
    pair_keys,
)
from joiner.base.sparse import cells_of, rows_of, sparse
from joiner.base.words import Tokeniser
from joiner.text.matcher.aliases import LONGEST_TEXT, Stemmed, whole_keys
from joiner.text.matcher.cosines import Cosines
from joiner.text.matcher.index import INITIALS, Index, describe_words, rarity, weighted_bags
from joiner.text.matcher.respelling import Respeller
from joiner.text.plurals import in_other_number
from joiner.text.tokeniser import keys_of
from joiner_kernels.matching import shortlist as kernel
from joiner_kernels.matching.alignment import Words
from joiner_kernels.matching.features import NAMES, Feature, Kind, Similarity, Trait
from joiner_kernels.tables import Sparse

SPELLINGS = 24  # similar ones, for each word of a text
LEAST_SPELT = 0.15  # A lower similarity of spelling is mere chance.
MISTYPED = 0.85  # the similarity of words that are one typing error apart
VARIANTS = 0.3  # The chance that two such words of one vocabulary are variants, as in "leucocyte".
LONG_WORD = 8  # Shorter words are often spelt alike by chance, as "color" and "colon" are.
LEAST_SHARED = 0.25  # Below this `BEST_SOFT`, a pretrained encoder says which alias a text has met.
# How much an alias of each kind says that a text means its entity.
STANDINGS = {Kind.MAIN: 1, Kind.REVIEWED: 1, Kind.ALIAS: 0.6, Kind.BARE: 0.4, Kind.INEXACT: 0}
_STANDINGS = np.array([STANDINGS[kind] for kind in Kind])


class Shortlists(NamedTuple):
    """A list of one width for each text. Its first row stands for no entity."""

    aliases: Ids  # the closest of each candidate; -1 in the first row, and for padding
    features: Vectors

    @property
    def weights(self) -> Vectors:
        return np.asarray((self.aliases >= 0) | (np.arange(self.aliases.shape[1]) == 0), np.float32)

    @property
    def sameness(self) -> Vectors:
        """In how many ways each candidate has an alias that is the text itself."""
        ways = [Feature.SAME_BUT_NUMBER, Feature.SAME_LETTERS, Feature.IDENTICAL]
        return np.asarray(self.features[..., ways].sum(axis=2))


class Shortlister:
    def __init__(
        self, index: Index, tokeniser: Tokeniser, word_vectors: Vectors, cosines: Cosines | None
    ) -> None:
        self.index, self._tokeniser, self._vectors = frozen(index), tokeniser, frozen(word_vectors)
        self._local = threading.local()
        self._respeller, self._cosines = Respeller(index), cosines

    def draw(self, texts: Sequence[str], hidden: Sparse, allowed: Mask | None = None) -> Shortlists:
        """`hidden` has the bags that each text must not meet.

        With the mask of entities `allowed`, a list is twice as wide: the best of those are added.
        """
        index, vocabulary = self.index, self.index.vocabulary
        if not hasattr(self._local, "scratch"):
            self._local.scratch = kernel.make_scratch(vocabulary, len(index.trigrams.rarities))
        keys, rows, named = self._named(texts)
        is_met = ~np.isin(pair_keys(rows, named), pair_keys(rows_of(hidden), hidden.columns))
        are_names = np.bincount(rows[is_met], minlength=len(texts)) > 0
        own = self._respeller.respell(texts, Stemmed.of(texts, self._tokeniser), are_names, hidden)
        known = find(index.stems, keys_of(own.stems))
        words = self._describe(own.stems, known)
        asked = kernel.Texts(
            words,
            weighted_bags(own.texts, own.ids, words.traits[:, Trait.RARITY], len(texts)),
            keys,
            *self._similar(own.stems, known, words),
            sparse(rows, named, named, len(texts)),
            hidden,
        )

        def by_words(asked: kernel.Texts, bags: Mask) -> Shortlists:
            aliases = np.full((len(texts), kernel.WIDTH), -1, np.int32)
            lists = Shortlists(aliases, np.zeros((*aliases.shape, len(NAMES)), np.float32))
            kernel.shortlist(
                vocabulary, self._vectors, frozen(bags), frozen(asked), self._local.scratch, *lists
            )
            lists.features[..., Feature.EXPANDED] = own.expanded[:, None] * (aliases >= 0)
            return lists

        cosines = self._cosines
        queries = cosines.encode(texts) if cosines else None

        def among(bags: Mask) -> Shortlists:
            if not cosines or queries is None:
                return by_words(asked, bags)
            # The kernel puts the entities of `named` on the list before any that it finds itself.
            more, proposed = cosines.propose(queries, hidden, bags)
            every = np.append(rows, more).astype(np.int64)
            order = np.argsort(every, kind="stable")
            first = np.append(named, proposed).astype(np.int64)[order]
            lists = by_words(
                asked._replace(named=sparse(every[order], first, first, len(texts))), bags
            )
            shared = lists.features[..., Feature.BEST_SOFT]
            features, nearest = cosines.describe(queries, hidden, lists.aliases, shared)
            is_unlike = (shared < LEAST_SHARED) & (lists.features[..., Feature.SAME_LETTERS] == 0)
            return Shortlists(
                np.where(is_unlike, nearest, lists.aliases), np.dstack([lists.features, features])
            )

        lists = among(np.ones(len(vocabulary.owners), bool))
        if allowed is not None:
            lists = self._joined(lists, among(allowed[vocabulary.owners]), allowed)
        own_rows, places = np.nonzero(lists.aliases >= 0)
        lists.features[own_rows, places, Feature.SAME_BUT_NUMBER] = np.isin(
            pair_keys(own_rows, vocabulary.owners[lists.aliases[own_rows, places]]),
            pair_keys(rows[is_met], vocabulary.owners[named[is_met]]),
        )
        lists.features[..., Feature.OUTRANKED] = _outranked(lists, vocabulary.kinds)
        return lists

    def _named(self, texts: Sequence[str]) -> tuple[Keys, Rows, Ids]:
        """Return the texts' keys, and each text's aliases that are the same but for number."""
        forms = [[text, *in_other_number(text[:LONGEST_TEXT])] for text in texts]
        of_text = np.repeat(np.arange(len(texts)), np.fromiter(map(len, forms), np.int64))
        keys = whole_keys([*chain.from_iterable(forms)])
        names = find(self.index.names.keys, keys[:, 0])
        places, aliases = self.index.names.bearers(names[names >= 0])
        return keys[firsts_of(of_text)], of_text[names >= 0][places], aliases

    def _joined(self, every: Shortlists, inside: Shortlists, allowed: Mask) -> Shortlists:
        """Excluded entities stay as rivals, except one that has the name of an allowed one."""
        vocabulary = self.index.vocabulary
        is_exact = (inside.aliases >= 0) & (vocabulary.kinds[inside.aliases] != Kind.INEXACT)
        names = [vocabulary.keys[lists.aliases, 1] for lists in (every, inside)]
        is_namesake = ((names[0][..., None] == names[1][:, None]) & is_exact[:, None]).any(axis=2)
        is_namesake &= (every.aliases >= 0) & ~allowed[vocabulary.owners[every.aliases]]
        is_repeated = (inside.aliases[..., None] == every.aliases[:, None]).any(axis=2)
        lists = Shortlists(
            np.hstack([every.aliases, inside.aliases]), np.hstack([every.features, inside.features])
        )
        dropped = np.hstack([is_namesake, is_repeated])
        lists.aliases[dropped], lists.features[dropped] = -1, 0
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
        ones, others, spelt, is_derived = self._spelt_alike(stems, known >= 0, words)
        found[Similarity.SPELT] = ones, others, spelt
        found[Similarity.DERIVED] = ones, others, spelt * is_derived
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
        values[:, Similarity.DERIVED] *= 1 - values[:, Similarity.SOFT]
        # "Dependent" is spelt like "independent", but the two tell entities apart.
        values[:, Similarity.SPELT] *= 1 - values[:, Similarity.CONTRAST]
        np.maximum.accumulate(
            values[:, : Similarity.CONTRAST], 1, out=values[:, : Similarity.CONTRAST]
        )
        return sparse(every >> 32, every, values[:, 0], len(stems)), values

    def _spelt_alike(
        self, stems: list[str], is_known: Mask, words: Words
    ) -> tuple[Rows, Rows, Reals, Mask]:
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
        # The vocabulary has "microcephaly" too, so that is no typing error for "macrocephaly".
        differs_inside = (edits == 1) & (lengths[0] == lengths[1]) & (shared < lengths[0] - 1)
        values[is_known[rows] & differs_inside] *= VARIANTS
        kept = values >= LEAST_SPELT
        is_derived = (shared >= lengths.min(axis=0)) & (edits > 1)
        return rows[kept], others[kept], values[kept], is_derived[kept]


def _outranked(lists: Shortlists, kinds: NDArray[np.uint8]) -> Reals:
    """Compare the kinds of alias among the candidates that spell a text most closely."""
    sameness = lists.sameness
    is_closest = sameness == sameness.max(axis=1, keepdims=True).clip(min=1)
    standings = np.where(is_closest, _STANDINGS[kinds[lists.aliases]], 0)
    return np.asarray((standings.max(axis=1, keepdims=True) - standings) * is_closest)
