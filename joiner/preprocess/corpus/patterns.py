"""When a run of words may become one token: the capitals it needs, and the punctuation it spans."""

from collections.abc import Sequence, Set
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from joiner.text.name_index import Matches, NameIndex, NGrams
from joiner.text.tokeniser import CAPITAL, PAUSE, START, Words


class Pattern(NamedTuple):
    """The three masks have a bit for each word, as `NGrams.bits` packs them."""

    word: str  # as the vocabulary will spell it
    prefixes: tuple[int, ...]  # the hash up to each of its words
    capitals: int  # the words that must have a capital
    pauses: int  # the words that may follow punctuation
    starts: int  # the words that may start a sentence
    is_whole: bool = False  # It must not run on into another capitalised word.


class Matcher:
    def __init__(self, patterns: Sequence[Pattern]) -> None:
        keys = np.array([pattern.prefixes[-1] for pattern in patterns], np.int64)
        prefixes = np.fromiter(chain.from_iterable(x.prefixes for x in patterns), np.int64)
        self._index = NameIndex.of(keys, np.arange(len(keys)), prefixes)
        self._rules = np.array([pattern[2:] for pattern in patterns], np.int64).reshape(-1, 4)

    def find(self, words: Words) -> Matches:
        """Return the matches of two words or more, with patterns for names. They may overlap."""
        if not len(self._rules):  # This spares a corpus without a graph the hashing of its words.
            return Matches(*np.empty((3, 0), np.int64))
        found = self._index.find_in(words)
        found = found.where(found.stops - found.starts > 1)
        ngrams = NGrams(words, found.starts, found.stops)
        rows, patterns = self._index.bearers(found.names)
        capitals, pauses, starts, is_whole = self._rules[patterns].T
        runs_on = np.append(words.marks, np.uint8(0))[found.stops] & (CAPITAL | PAUSE) == CAPITAL
        broken = capitals & ~ngrams.marked(CAPITAL)[rows] | is_whole & runs_on[rows]
        broken |= ngrams.marked(PAUSE)[rows] & ~pauses | ngrams.marked(START)[rows] & ~starts
        return found.where(rows)._replace(names=patterns.astype(np.int64)).where(broken == 0)


def prefixes_of(ngrams: NGrams) -> list[tuple[int, ...]]:
    prefixes = ngrams.prefixes.tolist()
    return [tuple(prefixes[start:stop]) for start, stop in pairwise(ngrams.bounds.tolist())]


def name_patterns(
    names: NGrams, words: Sequence[str], cased: bool, common: Set[str]
) -> list[Pattern | None]:
    """Return how to find each name, or None if it is one word, or is like any ordinary text.

    `words` has the vocabulary's spelling of each.
    """
    types, ids, _ = tokens = names.words
    every, capitals = names.bits(np.ones(len(ids), bool)), names.marked(CAPITAL)
    is_last = np.zeros(len(ids), bool)
    is_last[names.bounds[1:] - 1] = True
    inner = names.bits(~is_last) & ~1
    commons = names.bits(tokens.among(" ".join(sorted(common))))
    is_number, is_alphabetic = (
        np.fromiter(map(test, types.spellings), bool).take(ids)
        for test in (str.isdigit, str.isalpha)
    )
    # Styles differ on the small words inside a title: "Gone With The Wind".
    needed = np.where(commons == every, capitals, capitals & ~(commons & inner)) * cased
    # "Science fiction" has its capital only because it is a heading.
    needed[(capitals <= 1) & (commons & 1 == 0) & is_alphabetic[is_last]] = 0
    usable = (names.lengths > 1) & ((needed > 0) | (commons | names.bits(is_number) != every))

    # A name spans only the punctuation that it has itself, and the dot of a middle initial.
    initials = names.bits(types.lengths.take(ids) == 1) & capitals & inner
    pauses, starts = (names.marked(mark) | initials << 1 | 1 for mark in (PAUSE, START))
    # Any sentence may open with "The", as in "The 300 men" or "The Office Manager".
    weak_start = needed & commons & 1 > 0
    starts[weak_start & (needed == 1)] &= ~1
    rules = (x.tolist() for x in (needed, pauses, starts, weak_start & (names.lengths == 2)))
    rows = zip(usable.tolist(), words, prefixes_of(names), *rules, strict=True)
    return [Pattern(*row) if is_usable else None for is_usable, *row in rows]
