"""Give any text a vector in a run's space, as training does for an entity's own text."""

import re
from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from joiner.base.arrays import Counts, Mask, Vectors, find
from joiner.base.blas import one_blas_thread
from joiner.base.sparse import rows_of
from joiner.base.words import parts_of
from joiner.queries.spelling import Speller
from joiner.store.dataset import WORDS
from joiner.store.lookup import Spellings
from joiner.store.nested import restored
from joiner.store.run import ENCODER, Run
from joiner.text.encoder import Encoder, stretched
from joiner.text.entity_tokens import EntityTokens, reach_of
from joiner.text.tokeniser import Tokens, keys_of, stem
from joiner.training import descriptions
from joiner.training.coupling import word_scale
from joiner_kernels.bags import Bags, average
from joiner_kernels.tables import Table, matrix, table
from joiner_kernels.terms import add_terms

LONGEST_NAME = 5  # words of a text that is taken for a name alone
MOST_PARTS = 12  # and its characters, in a script with no spaces
FEW_WORDS = 25  # are found sooner by scanning the vocabulary than by indexing it
_NAMED = re.compile(
    r"((?:\S+ ){0,11}?\S+?)(?: ?:(?: |$)| [-–—] |\t|(?<=\w{3})\. |：)(.*)", re.DOTALL
)


def name_and_description(text: str) -> tuple[str, str]:
    """Read "name: description", or else a few words as a name and more as a description."""
    if named := _NAMED.match(text := text.replace("\xa0", " ").strip()):
        return named[1], named[2].strip()
    is_short = len(text.split(None, LONGEST_NAME)) <= LONGEST_NAME
    return (text, "") if is_short and len(parts_of(text)) <= MOST_PARTS else ("", text)


class Embedded(NamedTuple):
    vectors: Vectors
    worded: Vectors  # the mean of the words' vectors, less the entities' usual one
    wording: EntityTokens
    guessed: dict[str, str]  # each unknown word that got a vector, and the closest known one
    has_guess: Mask
    is_empty: Mask  # nothing in it is known, and its vector is zero


class TextEmbedder:
    def __init__(self, run: Run) -> None:
        run.require(WORDS)
        self._run, self._counts = run, run.array("counts.npy")
        self._words = Spellings(run.keys(WORDS))
        # A query's text is embedded to check it, and is wanted again to answer it.
        self.embed_queries = lru_cache(1)(self.embed)
        self._encoder = None
        if run.manifest.has_encoder and run.is_joint:  # or a text belongs among the words
            self._encoder = restored(
                Encoder, lambda name: run.array(f"{ENCODER}/{name}.npy", mapped=True)
            )

    @classmethod
    def of(cls, run: Run) -> "TextEmbedder":
        return run.once(ENCODER, lambda: cls(run))

    def embed(self, texts: Sequence[str]) -> Embedded:
        names, described = zip(*map(name_and_description, texts), strict=True)
        reach = reach_of(self._run.sizes.descriptions)
        wording = EntityTokens.of([[name] for name in names], described, reach, self._run.tokeniser)
        count = len(texts)
        named = self._with_phrases(wording.names)
        spellings = list(dict.fromkeys(named.spellings + wording.descriptions.spellings))
        rows, vectors, guessed, slips = self._look_up(spellings)
        index = {
            spellings[place]: place for place in np.flatnonzero(vectors["row"].any(1)).tolist()
        }
        counts, total = np.where(rows >= 0, self._counts[rows], 0), self._counts.sum()

        lines = named._replace(lines=wording.owners[named.lines]), wording.descriptions
        bags = descriptions.bags_of_text(*lines, count, index, counts, total)
        means = [self._mean(some, vectors) for some in bags]
        has_guess, has_word = np.zeros((2, count), bool)
        for tokens in lines:
            for flags, words in (has_guess, guessed), (has_word, index):
                flagged = np.array([word in words for word in tokens.spellings], bool)
                flags[tokens.lines[flagged[tokens.ids]]] = True
        wording = wording._replace(
            names=_mended(wording.names, slips), descriptions=_mended(wording.descriptions, slips)
        )
        if self._encoder:
            placed, worded, has_term = self._encode(self._encoder, wording, means)
            has_word |= has_term
        else:
            placed = worded = (means[0] + means[2]) / word_scale(self._run.manifest.settings)
        return Embedded(placed * has_word[:, None], worded, wording, guessed, has_guess, ~has_word)

    def _with_phrases(self, names: Tokens) -> Tokens:
        """As in training, the name "New York" also holds the word `new_york`."""
        parts, lines = [names.spellings[i] for i in names.ids.tolist()], names.lines.tolist()
        runs = [
            (start, self._run.tokeniser.spell(parts[start : start + size]))
            for size in range(2, descriptions.LONGEST_PHRASE + 1)
            for start in range(len(parts) - size + 1)
            if lines[start] == lines[start + size - 1]
        ]
        rows = self._rows([phrase for _, phrase in runs])
        found = [runs[place] for place in np.flatnonzero(rows >= 0).tolist()]
        sources = np.array([*range(len(parts)), *(start for start, _ in found)], np.int64)
        order = np.argsort(sources, kind="stable")
        ids = np.append(names.ids, len(names.spellings) + np.arange(len(found), dtype=np.int32))
        spellings = names.spellings + [phrase for _, phrase in found]
        at = sources[order]
        return Tokens(
            spellings,
            ids[order],
            names.stems[at],
            names.marks[at],
            names.lines[at],
            names.places[at],
        )

    def _rows(self, spellings: list[str]) -> Counts:
        if len(spellings) <= FEW_WORDS and self._run.source.settings.lowercase:
            return np.array([[*self._words.find(word), -1][0] for word in spellings], np.int64)
        return np.array([self._index.get(word, -1) for word in spellings], np.int64)

    def _look_up(
        self, spellings: list[str]
    ) -> tuple[Counts, Table, dict[str, str], dict[str, str]]:
        """Return each word's row or -1, and its vector as it was in training. Guess at the rest."""
        run, guessed, slips = self._run, {}, {}
        rows = self._rows(spellings)
        vectors = table(len(spellings), run.manifest.settings.dim)
        plain = matrix(vectors, run.manifest.settings.dim)
        plain[rows >= 0] = run.vectors(WORDS)[rows[rows >= 0]]
        unknown = np.flatnonzero(rows < 0)
        if self._encoder:  # too rare for the vocabulary, but some entity's text has it
            stems = keys_of(stem(spellings[place]) for place in unknown.tolist())
            unknown = unknown[find(self._encoder.lexicons.words.keys, stems) < 0]
        for place in unknown.tolist():
            if guess := Speller.of(run).guess(word := spellings[place]):
                plain[place], guessed[word] = guess.vector, guess.closest
                if guess.meant >= 0:
                    slips[word] = run.tokeniser.fold(guess.closest)
            if self._encoder and word not in slips and (meant := Speller.of(run).in_names(word)):
                slips[word] = guessed[word] = meant
        plain *= np.float32(word_scale(run.manifest.settings))
        return rows, vectors, guessed, slips

    @cached_property
    def _index(self) -> dict[str, int]:
        return descriptions.folded_index(self._run)

    def _mean(self, bags: Bags, vectors: Table) -> Vectors:
        means = table(len(bags.spans), self._run.manifest.settings.dim)
        average(bags, vectors, vectors, means)
        return matrix(means, self._run.manifest.settings.dim)

    def _encode(
        self, encoder: Encoder, wording: EntityTokens, means: list[Vectors]
    ) -> tuple[Vectors, Vectors, Mask]:
        dim, is_described = means[0].shape[1], np.zeros(wording.count, bool)
        is_described[wording.descriptions.lines] = True
        means = means[: len(encoder.word_map.usual) // dim]
        sums = table(wording.count, dim)
        placed = matrix(sums, dim)
        with one_blas_thread():
            placed[:] = encoder.word_map.apply(np.hstack(means))
        if self._run.sizes.descriptions:
            encoder.word_map.soften(placed, is_described)
        bags = encoder.lexicons.bags(wording)
        used = np.zeros(len(encoder.terms), bool)  # so that one text reads only its own terms
        used[bags.columns] = True
        terms = table(int(used.sum()), dim)
        matrix(terms, dim)[:] = encoder.terms[used]
        add_terms(
            bags._replace(columns=np.cumsum(used, dtype=np.int32)[bags.columns] - 1), terms, sums
        )
        placed[is_described] = stretched(placed[is_described], float(encoder.length[0]))
        has_term = np.zeros(wording.count, bool)
        has_term[rows_of(bags)[bags.columns < len(encoder.lexicons.words.keys)]] = True
        return placed, np.sum(means, axis=0) - encoder.usual_words, has_term


def _mended(tokens: Tokens, slips: dict[str, str]) -> Tokens:
    if not slips:
        return tokens
    spellings = [slips.get(word, word) for word in tokens.spellings]
    return tokens._replace(spellings=spellings, stems=keys_of(map(stem, spellings))[tokens.ids])
