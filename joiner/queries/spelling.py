"""Guess a vector for an out-of-vocabulary word, from the known words that are spelt like it."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from joiner.base.arrays import Counts, Reals, Rows, Vectors
from joiner.base.threads import blocks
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
BLOCK = 1_000  # words that are guessed together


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
        return self.guess_each([word])[0]

    def guess_each(self, words: Sequence[str]) -> list[Guess | None]:
        """A number or a code gets no guess, because its spelling says nothing of its meaning."""
        words = [*map(self._fold, words)]
        new = [word for word in dict.fromkeys(words) if word not in self._guesses]
        new = [word for word in new if _may_be_word(word)]
        for block in blocks(len(new), BLOCK):
            self._guesses |= self._guess(new[block])
        return [*map(self._guesses.get, words)]

    def in_names(self, word: str) -> str | None:
        """Return a word in some entity's name that is one typing error away from this one."""
        if not (SHORTEST_CORRECTED <= len(word) <= LONGEST_WORD and word.isalpha()):
            return None
        found = _Candidates.of(self._names, [word])
        return next(iter(self._names.words(found.rows[found.edits <= 1])), None)

    def close_to(self, word: str) -> list[str]:
        """Return the known words that are spelt like this one, the most similar first."""
        _, rows, _, similarities = _Candidates.of(self._vocabulary, [self._fold(word)])
        order = np.argsort(-similarities, kind="stable")
        return [self._keys[row] for row in rows[order][similarities[order] >= LEAST_SIMILARITY]]

    @cached_property
    def _names(self) -> Trigrams:
        words = re.findall(r"[^\W\d_]{4,}", self._fold("\n".join(self._named)))
        return Trigrams.of(list(dict.fromkeys(words)))

    def _guess(self, words: list[str]) -> dict[str, Guess | None]:
        owners, rows, edits, similarities = _Candidates.of(self._vocabulary, words)
        lengths = np.fromiter(map(len, words), np.int64)[owners]
        # Words are sorted by frequency, so by Zipf's law that is about 1 over the row number.
        weights = np.exp(-EDIT_PENALTY * edits / lengths) * (rows + 10.0) ** -FREQUENCY_POWER
        weights /= np.bincount(owners, weights)[owners]
        bounds = owners.searchsorted(np.arange(len(words) + 1))
        guesses: dict[str, Guess | None] = dict.fromkeys(words)
        for owner in np.unique(owners[similarities >= LEAST_SIMILARITY]).tolist():
            word, own = words[owner], slice(*bounds[owner : owner + 2])
            best = own.start + weights[own].argmax()
            vector, row = weights[own] @ self._vectors[rows[own]], int(rows[best])
            is_typo = edits[best] == 1 and len(word) >= SHORTEST_CORRECTED
            is_meant = is_typo or self._fold(self._keys[row]) == word
            guesses[word] = Guess(
                vector.astype(np.float32), self._keys[row], row if is_meant else -1
            )
        return guesses


def _may_be_word(text: str) -> bool:
    is_code = 2 * sum(map(str.isdigit, text)) >= len(text)
    return SHORTEST_WORD <= len(text) <= LONGEST_WORD and not is_code


class _Candidates(NamedTuple):
    """The known words that share most trigrams with each of some words."""

    owners: Rows  # sorted
    rows: Rows
    edits: Counts
    similarities: Reals

    @classmethod
    def of(cls, index: Trigrams, words: list[str]) -> "_Candidates":
        from rapidfuzz import process
        from rapidfuzz.distance import OSA

        owners, rows, _ = index.nearest(*index.vectors(words), CANDIDATES)
        ones, others = [words[owner] for owner in owners.tolist()], index.words(rows)
        edits = process.cpdist(ones, others, scorer=OSA.distance, dtype=np.int64)
        # A word may be unknown because it is always in a phrase, as "angeles" is. That is no edit.
        edits[[x in y and x in y.split("_") for x, y in zip(ones, others, strict=True)]] = 0
        lengths = np.maximum(*(np.fromiter(map(len, some), np.int64) for some in (ones, others)))
        return cls(owners, rows, edits, 1 - edits / lengths)
