"""Find the spans that are a name in other words: "ataxic gait" for "Gait ataxia".

The matcher is too slow to try every span. So it is asked only about those that have the same word
stems as some name, in any order, and about each spelling once.
"""

import re
import unicodedata
from functools import lru_cache
from itertools import chain
from threading import Lock

import numpy as np

from joiner.base.arrays import Keys, Mask, Offsets, distinct, find, spans
from joiner.store.mentions import Mentions
from joiner.store.run import Run
from joiner.text.name_index import KeySet, Matches, NGrams
from joiner.text.sentences import COMMON, Prose
from joiner.text.tokeniser import CAPITAL, PAUSE, START, Types, Words

MOST_WORDS = 7
SHORTEST_WORD = 5  # characters. A shorter word that is spelt otherwise is seldom the same name.
STEM = 6  # characters
LIKELY = 0.5  # The matcher's probability, below which a span is not offered.
MOST_REMEMBERED = 200_000  # spellings

_FILLERS = "of the in to s"
_BRITISH = re.compile(r"[ao](?=e)|(?<=..o)u(?=r)")
_ENDING = re.compile(r"(?<=...)(?:i?ans?|i?as?|ic|al|ies|ing|ed|es|is|us|um|(?<!s)s|[eiy])$")
# One word is the same name only as a plural, or as "ataxic" is to "ataxia".
_INFLECTION = re.compile(r"(?<=....)(?:ias?|ic|ies|y|ae?|(?<!s)s)$")


@lru_cache(MOST_REMEMBERED)
def _word_keys(word: str) -> tuple[int, int, int]:
    """Hash a word without accents and in American spelling: its stem, its lemma, and all of it."""
    if word.isdecimal() and word.isascii():
        return hash(word[:STEM]), hash(word), hash(word)
    word = word.lower()
    if not word.isascii():
        word = "".join(x for x in unicodedata.normalize("NFKD", word) if x.isalnum())
    word = _BRITISH.sub("", word).replace("z", "s")
    return hash(_ENDING.sub("", word)[:STEM]), hash(_INFLECTION.sub("", word)), hash(word)


def is_same_word(first: str, second: str) -> bool:
    return _word_keys(first)[1] == _word_keys(second)[1]


def _keys_of(types: Types) -> Keys:
    """Return three rows of `_word_keys`. A word such as "of" has keys of 0, and so is ignored."""
    keys = np.fromiter(chain.from_iterable(map(_word_keys, types.spellings)), np.int64)
    return np.asarray(keys.reshape(-1, 3).T * ~types.among(_FILLERS))


class NearNames:
    def __init__(self, run: Run, names: NGrams, is_proper: Mask) -> None:
        """A span in lower case is not compared with the names that are `is_proper`."""
        stems, lemmas, wholes = _keys_of(names.words.types)[:, names.words.ids]
        lone = names.bounds[:-1][names.lengths == 1]
        self._lemmas, self._wholes = distinct(lemmas[lone]), distinct(wholes[lone])
        bags = np.add.reduceat(stems, names.bounds[:-1])
        self._run, self._stems, self._names = run, distinct(stems), distinct(names.keys)
        self._bags, self._common_bags = distinct(bags), distinct(bags[~is_proper])
        self._answers: dict[str, tuple[int, float]] = {}
        self._lock = Lock()

    def find(
        self, prose: Prose, words: Words, tokens: Offsets, exact: Mentions, any_case: bool
    ) -> Mentions:
        """Return spans of words. One may hold some of the `exact` mentions, but cuts none."""
        starts, stops = self._candidates(words, exact, any_case)
        bounds = zip(tokens[starts].tolist(), (tokens[stops - 1] + 1).tolist(), strict=True)
        answers = self._matched([prose.quote(start, stop) for start, stop in bounds])
        entities, probabilities = np.array(answers).reshape(-1, 2).T
        found = Mentions(starts, stops, entities.astype(np.int64), probabilities.astype(np.float32))
        found = found.where(probabilities >= LIKELY)
        found = found.where(np.lexsort((-found.stops, found.starts)))
        return found.where(Matches(*found[:3]).is_preferred())

    def _candidates(self, words: Words, exact: Mentions, any_case: bool) -> tuple[Offsets, Offsets]:
        types, ids, marks = words
        by_type, lemmas, wholes = _keys_of(types)
        stems, is_known = by_type.take(ids), (find(self._stems, by_type) >= 0) | (by_type == 0)
        goes_on = np.append(is_known.take(ids) & (marks & (PAUSE | START) == 0), False)
        is_inside = np.zeros(len(ids) + 1, bool)  # The gap before this word is in a mention.
        is_inside[spans(exact.starts + 1, exact.stops - exact.starts - 1)] = True
        exact_stops = np.zeros(len(ids), np.int64)
        exact_stops[exact.starts] = exact.stops
        starts = np.flatnonzero((is_known & ~types.among(COMMON)).take(ids) & ~is_inside[:-1])
        is_common = types.among(COMMON)
        is_lemma = (find(self._lemmas, lemmas) >= 0) & (types.marks & CAPITAL == 0)
        is_like_name = (is_lemma | (find(self._wholes, wholes) >= 0)) & (
            types.lengths >= SHORTEST_WORD
        )
        lone = np.flatnonzero(is_like_name.take(ids) & ~is_inside[:-1] & (exact_stops == 0))
        bags, keys, found = (
            KeySet(self._bags, len(ids)),
            stems[starts],
            [np.stack([lone, lone + 1])],
        )
        for length in range(2, MOST_WORDS + 1):
            alive = goes_on[starts + length - 1]
            starts = starts[alive]
            keys = keys[alive] + stems[starts + length - 1]
            rows = bags.find(keys)[0]
            firsts, stops = starts[rows], starts[rows] + length
            fits = ~is_common[ids[stops - 1]] & ~is_inside[stops] & (exact_stops[firsts] != stops)
            if not any_case:
                fits &= (marks[firsts] & CAPITAL > 0) | (find(self._common_bags, keys[rows]) >= 0)
            found.append(np.stack([firsts[fits], stops[fits]]))
        starts, stops = np.concatenate(found, axis=1)
        # The linker has already seen a span that spells a name exactly, and turned it down.
        is_new = find(self._names, NGrams(words, starts, stops).keys) < 0
        return starts[is_new], stops[is_new]

    def _matched(self, texts: list[str]) -> list[tuple[int, float]]:
        """Return the likeliest entity for each text, and its probability."""
        with self._lock:
            if len(self._answers) > MOST_REMEMBERED:
                self._answers.clear()
            if new := [text for text in dict.fromkeys(texts) if text not in self._answers]:
                from joiner.text.matcher.matcher import Matcher  # It is slow to load.

                best = Matcher.of(self._run).match(new, top=1)
                self._answers |= dict.fromkeys(new, (-1, 0.0))
                for row, entity, probability in zip(*best[:3], strict=True):
                    self._answers[new[row]] = int(entity), float(probability)
            return [self._answers[text] for text in texts]
