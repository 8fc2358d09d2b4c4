"""Guess a vector for an out-of-vocabulary word, from the known words that are spelt like it."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from joiner.base.arrays import Integers, Vectors, pair_keys, spans
from joiner.base.words import Tokeniser
from joiner.store.dataset import WORDS
from joiner.store.run import Run

# Edit distances are computed only for this many words, which share the most trigrams.
CANDIDATES = 60
# A trigram lists only this many of its commonest words, so that a common one is quick to look up.
MOST_POSTINGS = 6_000
# A word is too unlike to guess from if it differs by more than about one edit in three letters.
LEAST_SIMILARITY = 0.65
# A candidate's weight is exp(-EDIT_PENALTY × edits per letter) × its frequency ** FREQUENCY_POWER.
EDIT_PENALTY = 25
FREQUENCY_POWER = 0.2
# This many scans of all the trigrams cost about as much as sorting them into an index.
SCANS = 8
# A shorter word resembles too many others, and a longer one is not a word.
SHORTEST_WORD = 3
LONGEST_WORD = 60
# In a shorter word than this, one edit is as likely to make another word as a typing error.
SHORTEST_CORRECTED = 5


class Guess(NamedTuple):
    vector: Vectors
    closest: str  # the known word that weighs most in the vector
    meant: int  # the row of that word if it is at most one typing error away, or else -1


class Speller:
    """`keys` are the words of `vectors`, commonest first. `folded` says that none has a capital.

    `names` are those of the entities, whose words may be too rare to have a vector.
    """

    def __init__(
        self,
        keys: list[str],
        vectors: Vectors,
        tokeniser: Tokeniser,
        folded: bool = False,
        names: Sequence[str] = (),
    ) -> None:
        self._keys, self._vectors, self._fold, self._named = keys, vectors, tokeniser.fold, names
        self._vocabulary = _Trigrams(keys if folded else list(map(tokeniser.fold, keys)))
        self._guesses: dict[str, Guess | None] = {}

    @classmethod
    def of(cls, run: Run) -> "Speller":
        def make() -> "Speller":
            folded = run.source.settings.lowercase
            return cls(run.keys(WORDS), run.vectors(WORDS), run.tokeniser, folded, run.names)

        return run.once("speller", make)

    def guess(self, word: str) -> Guess | None:
        """A number or a code gets no guess, because its spelling says nothing of its meaning."""
        if (word := self._fold(word)) not in self._guesses:
            is_code = 2 * sum(map(str.isdigit, word)) >= len(word)
            is_word = SHORTEST_WORD <= len(word) <= LONGEST_WORD and not is_code
            self._guesses[word] = self._guess(word) if is_word else None
        return self._guesses[word]

    def in_names(self, word: str) -> str | None:
        """Return a word in some entity's name that is one typing error away from this one."""
        if not (SHORTEST_CORRECTED <= len(word) <= LONGEST_WORD and word.isalpha()):
            return None
        rows, edits = self._names.closest(word)
        return next((self._names.words[row] for row in rows[edits <= 1].tolist()), None)

    @cached_property
    def _names(self) -> "_Trigrams":
        words = re.findall(r"[^\W\d_]{4,}", self._fold("\n".join(self._named)))
        return _Trigrams(list(dict.fromkeys(words)))

    def _guess(self, word: str) -> Guess | None:
        rows, edits = self._vocabulary.closest(word)
        similarities = 1 - edits / np.maximum(self._vocabulary.lengths[rows], len(word))
        if similarities.max(initial=0) < LEAST_SIMILARITY:
            return None
        # Words are sorted by frequency, so by Zipf's law that is about 1 over the row number.
        weights = np.exp(-EDIT_PENALTY * edits / len(word)) * (rows + 10.0) ** -FREQUENCY_POWER
        vector = (weights / weights.sum()) @ self._vectors[rows]
        best = weights.argmax()
        row, is_typo = int(rows[best]), edits[best] <= (len(word) >= SHORTEST_CORRECTED)
        return Guess(vector.astype(np.float32), self._keys[row], row if is_typo else -1)


class _Trigrams:
    """Finds words by their character trigrams. The index is built only if it is used often."""

    def __init__(self, words: list[str]) -> None:
        self.words, self._searches = words, 0

    def closest(self, word: str) -> tuple[Integers, Integers]:
        """Return the words that share most trigrams with this one, and their edit distances."""
        from rapidfuzz.distance import OSA

        rows, shared = np.unique(self._words_with(np.unique(_grams([word])[0])), return_counts=True)
        overlaps = shared / (self.lengths[rows] + len(word) + 2)
        rows = rows[np.argsort(-overlaps, kind="stable")[:CANDIDATES]]
        return rows, np.array([OSA.distance(word, self.words[row]) for row in rows.tolist()], int)

    def _words_with(self, wanted: Integers) -> Integers:
        """Return the rows of the words that have these trigrams, once for each that they have."""
        grams, owners = self._all_grams
        self._searches += 1
        if self._searches <= SCANS:
            places = np.flatnonzero(np.isin(grams, wanted))
            grams, owners = _sorted(grams[places], owners[places])
        else:
            grams, owners = self._index
        starts, stops = (grams.searchsorted(wanted, side) for side in ("left", "right"))
        return owners[spans(starts, np.minimum(stops - starts, MOST_POSTINGS))]

    @cached_property
    def _all_grams(self) -> tuple[Integers, Integers]:
        return _grams(self.words)

    @cached_property
    def _index(self) -> tuple[Integers, Integers]:
        return _sorted(*self._all_grams)

    @cached_property
    def lengths(self) -> Integers:
        return np.fromiter(map(len, self.words), np.int64)


def _grams(words: list[str]) -> tuple[Integers, Integers]:
    """Return a hash of each trigram, and the row of its word. Words are padded with newlines."""
    text = "\n\n" + "\n\n".join(words) + "\n"
    codes = np.frombuffer(text.encode("utf-32-le", "replace"), np.uint32)
    breaks = codes == ord("\n")
    hashes = (codes[:-2] * np.uint32(1009) + codes[1:-1]) * np.uint32(1013) + codes[2:]
    kept = ~(breaks[1:-1] & breaks[2:])
    owners = np.cumsum(breaks[:-2] & breaks[1:-1], dtype=np.int32) - 1
    return (hashes[kept] & 0xFFFFFF).astype(np.int32), owners[kept]


def _sorted(grams: Integers, owners: Integers) -> tuple[Integers, Integers]:
    keys = np.sort(pair_keys(grams, owners))
    return (keys >> 32).astype(np.int32), keys.astype(np.int32)
