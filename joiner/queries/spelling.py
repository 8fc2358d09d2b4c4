"""Guess a vector for an out-of-vocabulary word, from the known words that are spelt like it."""

import re
from collections.abc import Sequence
from functools import cached_property
from itertools import compress
from typing import NamedTuple

import numpy as np

from joiner.base.arrays import Counts, Reals, Rows, Vectors
from joiner.base.words import Tokeniser
from joiner.store.dataset import WORDS
from joiner.store.run import Run
from joiner.text.trigrams import Trigrams

# Edit distances are computed only for this many words, which share the most trigrams.
CANDIDATES = 60
# A word is too unlike to guess from if it differs by more than about one edit in three letters.
LEAST_SIMILARITY = 0.65
# A candidate's weight is exp(-EDIT_PENALTY × edits per letter) × its frequency ** FREQUENCY_POWER.
EDIT_PENALTY = 25
FREQUENCY_POWER = 0.2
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
        self._vocabulary = Trigrams.of(keys if folded else list(map(tokeniser.fold, keys)))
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
        _, words, edits = _closest(self._names, word)
        return next(compress(words, edits <= 1), None)

    def close_to(self, word: str) -> list[str]:
        """Return the known words that are spelt like this one, the most similar first."""
        rows, _, similarities = self._similar(self._fold(word))
        order = np.argsort(-similarities, kind="stable")
        return [self._keys[row] for row in rows[order][similarities[order] >= LEAST_SIMILARITY]]

    def _similar(self, word: str) -> tuple[Rows, Counts, Reals]:
        """Return the rows of some known words, their edit distances and their similarities."""
        rows, words, edits = _closest(self._vocabulary, word)
        return rows, edits, 1 - edits / np.maximum([*map(len, words)], len(word))

    @cached_property
    def _names(self) -> Trigrams:
        words = re.findall(r"[^\W\d_]{4,}", self._fold("\n".join(self._named)))
        return Trigrams.of(list(dict.fromkeys(words)))

    def _guess(self, word: str) -> Guess | None:
        rows, edits, similarities = self._similar(word)
        if similarities.max(initial=0) < LEAST_SIMILARITY:
            return None
        # Words are sorted by frequency, so by Zipf's law that is about 1 over the row number.
        weights = np.exp(-EDIT_PENALTY * edits / len(word)) * (rows + 10.0) ** -FREQUENCY_POWER
        vector = (weights / weights.sum()) @ self._vectors[rows]
        best = weights.argmax()
        row, is_typo = int(rows[best]), edits[best] <= (len(word) >= SHORTEST_CORRECTED)
        return Guess(vector.astype(np.float32), self._keys[row], row if is_typo else -1)


def _closest(index: Trigrams, word: str) -> tuple[Rows, list[str], Counts]:
    """Return the rows and spellings of the words that share most trigrams, and their distances."""
    from rapidfuzz.distance import OSA

    rows = index.nearest(*index.vectors([word]), CANDIDATES)[1]
    words = index.words(rows)
    return rows, words, np.array([OSA.distance(word, other) for other in words], np.int64)
