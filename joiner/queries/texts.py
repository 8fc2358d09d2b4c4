"""Prepare a user's text for the encoder: find its name and description, and mend its spelling."""

import re
from collections.abc import Callable, Sequence
from functools import cache, cached_property, lru_cache, partial
from itertools import compress
from typing import NamedTuple

import numpy as np

from joiner.base.arrays import Keys, Mask, Numbers, Rows, Vectors, find
from joiner.base.blas import one_blas_thread
from joiner.base.sparse import rows_of
from joiner.base.words import Tokeniser, parts_of
from joiner.queries.spelling import Speller
from joiner.store.dataset import WORDS
from joiner.store.lookup import Spellings
from joiner.store.nested import restored
from joiner.store.run import ENCODER, SEARCH, Run
from joiner.text.encoder import Encoder, product, word_features
from joiner.text.entity_tokens import EntityTokens, reach_of
from joiner.text.tokeniser import Tokens, keys_of, stem
from joiner.text.word_bags import (
    MOST_WORDS,
    WordBags,
    folded_index,
    frequency_weights,
    mean_weights,
)

# A text with no separator is taken for a name if it has at most this many words.
LONGEST_NAME = 5
# In a script with no spaces, the limit is this many characters.
LONGEST_UNSPACED_NAME = 12
WHOLE = 2**31 - 1  # a limit on the characters or the words of a text that none reaches
# This many words are found sooner by scanning the vocabulary than by indexing it.
FEW_WORDS = 25
# A name of up to twelve words ends at a colon, a spaced dash, a tab, or a full stop that follows
# three letters or more, which the "St." of "St. Paul" does not.
_NAME_THEN_DESCRIPTION = re.compile(
    r"((?:\S+ ){0,11}?\S+?)(?: ?:(?: |$)| [-–—] |\t|(?<=\w{3})\. |：)(.*)", re.DOTALL
)


def name_and_description(text: str) -> tuple[str, str]:
    """Read "name: description", or else a few words as a name and more as a description."""
    if named := _NAME_THEN_DESCRIPTION.match(text := text.replace("\xa0", " ").strip()):
        return named[1], named[2].strip()
    return name_or_description(text)


def name_or_description(text: str) -> tuple[str, str]:
    is_short = len(text.split(None, LONGEST_NAME)) <= LONGEST_NAME
    return (text, "") if is_short and len(parts_of(text)) <= LONGEST_UNSPACED_NAME else ("", text)


class KnownWords(NamedTuple):
    """A vocabulary, commonest word first, with its vectors."""

    keys: list[str]
    vectors: Vectors
    frequencies: Numbers  # each word's share of the corpus
    tokeniser: Tokeniser
    is_lower_case: bool
    speller: Callable[[], Speller]  # called only if a word is unknown


class Embedded(NamedTuple):
    """The arrays have a row for each text."""

    vectors: Vectors
    word_means: Vectors  # see `Encoder.centred_word_means`
    tokens: EntityTokens  # with the typing errors corrected
    guessed: dict[str, str]  # maps each unknown word that was guessed at to the closest known one
    corrections: dict[str, str]  # those of the guesses that mend a typing error
    has_guess: Mask
    is_empty: Mask  # Nothing in the text is known, and its vector is zero.


class _Guesses(NamedTuple):
    """Each maps some unknown words."""

    vectors: dict[str, Vectors]
    closest: dict[str, str]
    corrections: dict[str, str]  # only those that are one typing error away


class TextEmbedder:
    def __init__(
        self, encoder: Encoder, words: KnownWords, descriptions: int = 0, stems: Keys | None = None,
        as_documents: bool = False,
    ) -> None:  # fmt: skip
        """The number of `descriptions` in training decides how much of a long one is read.

        `stems` are all those of the entities' texts, sorted, if the encoder has only some of them.
        With `as_documents`, a text is not an entity's, so all of it counts, and counts equally.
        """
        self._stems = encoder.lexicons.words.keys if stems is None else stems
        self._encoder, self._words, self._as_documents = encoder, words, as_documents
        self._reach = WHOLE if as_documents else reach_of(descriptions)
        self._spellings = Spellings(words.keys)
        # A query's text is embedded once to check it, and is needed again to answer it.
        self.embed_queries = lru_cache(1)(self.embed)

    @classmethod
    def of(cls, run: Run) -> "TextEmbedder":
        """Where words and entities share no space, or no encoder was fitted, use the words'."""

        def load() -> "TextEmbedder":
            vectors, counts = (
                np.empty((0, run.manifest.settings.dim), np.float32),
                run.vocabulary.counts,
            )
            speller: Callable[[], Speller] = cache(
                lambda: Speller([], vectors, run.tokeniser, names=run.names)
            )
            if run.has(WORDS) or not run.embeds_texts:
                vectors = run.vectors(WORDS)
                speller = partial(Speller.of, run)
            encoder = Encoder.unfitted(vectors.shape[1])
            if is_fitted := run.manifest.has_encoder and (run.is_joint or not run.has(WORDS)):
                encoder = restored(Encoder, lambda x: run.array(f"{ENCODER}/{x}.npy", mapped=True))
            words = KnownWords(
                run.keys(WORDS),
                vectors,
                counts / counts.sum(),
                run.tokeniser,
                run.source.settings.lowercase,
                speller,
            )
            indexed = f"{SEARCH}/words.keys.npy"
            stems = run.array(indexed, mapped=True) if run.holds(indexed) else None
            return cls(encoder, words, run.sizes.descriptions, stems, not is_fitted)

        return run.once(ENCODER, load)

    def embed(self, texts: Sequence[str]) -> Embedded:
        read = name_or_description if self._as_documents else name_and_description
        names, descriptions = zip(*map(read, texts), strict=True)
        return self._embed(names, descriptions, guess=True)

    def embed_names(self, names: Sequence[str], *, guess: bool) -> Embedded:
        """Take each text whole as a name. Without `guess`, unknown words are left out."""
        return self._embed(names, [""] * len(names), guess)

    def _embed(self, names: Sequence[str], descriptions: Sequence[str], guess: bool) -> Embedded:
        encoder, tokeniser = self._encoder, self._words.tokeniser
        text = EntityTokens.of([[name] for name in names], descriptions, self._reach, tokeniser)
        most_words = WHOLE if self._as_documents else MOST_WORDS
        words = WordBags.of(text, tokeniser, self._rows, most_words)
        unknown = [words.spellings[column] for column in np.flatnonzero(words.rows < 0).tolist()]
        guesses = self._guess(unknown if guess else [])
        mended = text._replace(
            names=corrected(text.names, guesses.corrections),
            descriptions=corrected(text.descriptions, guesses.corrections),
        )
        terms = encoder.lexicons.bags(mended)
        with one_blas_thread():
            features, has_word = self._word_features(words, guesses.vectors)
            vectors = encoder.encode(features, terms)
        # A known stem is enough, but character n-grams alone are not: almost any text has one.
        has_word[rows_of(terms)[terms.columns < len(encoder.lexicons.words.keys)]] = True
        vectors[~has_word] = 0

        has_guess = np.zeros(text.count, bool)
        is_guessed = np.array([word in guesses.closest for word in words.spellings], bool)
        for bags in words.names, words.descriptions:
            has_guess[rows_of(bags)[is_guessed[bags.columns]]] = True
        word_means = encoder.centred_word_means(features)
        return Embedded(
            vectors, word_means, mended, guesses.closest, guesses.corrections, has_guess, ~has_word
        )

    def _word_features(self, words: WordBags, guessed: dict[str, Vectors]) -> tuple[Vectors, Mask]:
        """Return the encoder's dense features, and which texts have a word with a vector."""
        is_known, rows = words.rows >= 0, words.rows[words.rows >= 0]
        vectors = np.zeros((len(is_known), self._words.vectors.shape[1]), np.float32)
        weights = np.zeros(len(is_known), np.float32)
        vectors[is_known] = self._words.vectors[rows]
        weights[is_known] = frequency_weights(self._words.frequencies[rows])
        for column, spelling in enumerate(words.spellings):
            if spelling in guessed:
                vectors[column], weights[column] = guessed[spelling], 1
        bags = mean_weights(*words.weighted(weights, np.arange(len(weights))))
        has_word = np.diff(bags[0].starts) + np.diff(bags[1].starts) > 0
        return word_features(*(product(some, vectors) for some in bags)), has_word

    def _guess(self, unknown: list[str]) -> _Guesses:
        guesses, stems = _Guesses({}, {}, {}), self._stems
        # A word that some entity's text has is spelt right, though too rare to have a vector.
        is_term = find(stems, keys_of(map(stem, unknown))) >= 0
        if not (unknown := [*compress(unknown, ~is_term)]):
            return guesses
        speller = self._words.speller()
        for word, guess in zip(unknown, speller.guess_each(unknown), strict=True):
            if guess:
                guesses.vectors[word], guesses.closest[word] = guess.vector, guess.closest
            if guess and guess.meant >= 0:
                guesses.corrections[word] = self._words.tokeniser.fold(guess.closest)
            elif len(stems) and (meant := speller.in_names(word)):
                guesses.corrections[word] = guesses.closest[word] = meant
        return guesses

    def _rows(self, spellings: list[str]) -> Rows:
        if len(spellings) <= FEW_WORDS and self._words.is_lower_case:
            return np.array([[*self._spellings.find(word), -1][0] for word in spellings], np.int64)
        return np.array([self._index.get(word, -1) for word in spellings], np.int64)

    @cached_property
    def _index(self) -> dict[str, int]:
        return folded_index(self._words.keys, self._words.tokeniser)


def corrected(tokens: Tokens, corrections: dict[str, str]) -> Tokens:
    if not corrections:
        return tokens
    spellings = [corrections.get(word, word) for word in tokens.spellings]
    return tokens._replace(spellings=spellings, stems=keys_of(map(stem, spellings))[tokens.ids])
