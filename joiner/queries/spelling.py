"""A vector for a word that the run lacks, from the words that share its character n-grams."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from joiner.base.arrays import Integers, Vectors, spans
from joiner.base.words import Tokeniser
from joiner.store.dataset import WORDS
from joiner.store.run import Run

CANDIDATES, MOST_POSTINGS = 60, 6_000  # words by shared n-grams, and of one n-gram, commonest first
LEAST_LIKENESS, SHARPNESS, BY_COUNT = 0.65, 25, 0.2
SCANS = 8  # cost about as much as sorting the n-grams
LENGTHS = (3, 60)


class Guess(NamedTuple):
    vector: Vectors
    closest: str
    meant: int  # its row if it is at most one typing error away, or else -1


class Speller:
    """`keys` are the words of `vectors`, commonest first. `folded` says that none has a capital."""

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
        """A number or a code is not like those that are spelt like it, so it gets none."""
        if (word := self._fold(word)) not in self._guesses:
            is_code = 2 * sum(map(str.isdigit, word)) >= len(word)
            is_word = LENGTHS[0] <= len(word) <= LENGTHS[1] and not is_code
            self._guesses[word] = self._guess(word) if is_word else None
        return self._guesses[word]

    def in_names(self, word: str) -> str | None:
        """Return the word of a name that is one typing error away. It may have no vector."""
        if not (4 < len(word) <= LENGTHS[1] and word.isalpha()):
            return None
        rows, edits = self._names.closest(word)
        return next((self._names.words[row] for row in rows[edits <= 1].tolist()), None)

    @cached_property
    def _names(self) -> "_Trigrams":
        words = re.findall(r"[^\W\d_]{4,}", self._fold("\n".join(self._named)))
        return _Trigrams(list(dict.fromkeys(words)))

    def _guess(self, word: str) -> Guess | None:
        rows, edits = self._vocabulary.closest(word)
        likenesses = 1 - edits / np.maximum(self._vocabulary.lengths[rows], len(word))
        if likenesses.max(initial=0) < LEAST_LIKENESS:
            return None
        # Words are numbered by frequency, which falls about as the number grows.
        weights = np.exp(-SHARPNESS * edits / len(word)) * (rows + 10.0) ** -BY_COUNT
        vector = (weights / weights.sum()) @ self._vectors[rows]
        best = weights.argmax()
        row, is_slip = int(rows[best]), edits[best] <= (len(word) > 4)
        return Guess(vector.astype(np.float32), self._keys[row], row if is_slip else -1)


class _Trigrams:
    def __init__(self, words: list[str]) -> None:
        self.words, self._searches = words, 0

    def closest(self, word: str) -> tuple[Integers, Integers]:
        """Return the words that share most trigrams with this one, and their edit distances."""
        from rapidfuzz.distance import OSA

        rows, shared = np.unique(self._holders(np.unique(_grams([word])[0])), return_counts=True)
        overlaps = shared / (self.lengths[rows] + len(word) + 2)
        rows = rows[np.argsort(-overlaps, kind="stable")[:CANDIDATES]]
        return rows, np.array([OSA.distance(word, self.words[row]) for row in rows.tolist()], int)

    def _holders(self, wanted: Integers) -> Integers:
        grams, owners = self._every
        self._searches += 1
        if self._searches <= SCANS:
            places = np.flatnonzero(np.isin(grams, wanted))
            grams, owners = _sorted(grams[places], owners[places])
        else:
            grams, owners = self._index
        starts, stops = (grams.searchsorted(wanted, side) for side in ("left", "right"))
        return owners[spans(starts, np.minimum(stops - starts, MOST_POSTINGS))]

    @cached_property
    def _every(self) -> tuple[Integers, Integers]:
        return _grams(self.words)

    @cached_property
    def _index(self) -> tuple[Integers, Integers]:
        return _sorted(*self._every)

    @cached_property
    def lengths(self) -> Integers:
        return np.fromiter(map(len, self.words), np.int64)


def _grams(words: list[str]) -> tuple[Integers, Integers]:
    """Return a hash of each trigram, and its word. Padding gives the first letter its own."""
    text = "\n\n" + "\n\n".join(words) + "\n"
    codes = np.frombuffer(text.encode("utf-32-le", "replace"), np.uint32)
    breaks = codes == ord("\n")
    hashes = (codes[:-2] * np.uint32(1009) + codes[1:-1]) * np.uint32(1013) + codes[2:]
    kept = ~(breaks[1:-1] & breaks[2:])
    owners = np.cumsum(breaks[:-2] & breaks[1:-1], dtype=np.int32) - 1
    return (hashes[kept] & 0xFFFFFF).astype(np.int32), owners[kept]


def _sorted(grams: Integers, owners: Integers) -> tuple[Integers, Integers]:
    keys = np.sort(grams.astype(np.int64) << 32 | owners)
    return (keys >> 32).astype(np.int32), keys.astype(np.int32)
