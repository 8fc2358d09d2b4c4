"""Spell a text's words as the vocabulary does: join or split compounds, and expand abbreviations.

A word is only ever replaced by words that an alias has beside the text's other words.
"""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from joiner.base.arrays import Ids, Integers, Mask, Rows, Vectors, find
from joiner.base.sparse import cells_of
from joiner.text.matcher.aliases import LONGEST_TEXT, Stemmed, strict_stem
from joiner.text.matcher.index import Index
from joiner.text.tokeniser import keys_of, numbering
from joiner_kernels.matching.features import MOST_WORDS
from joiner_kernels.tables import Sparse

MOST_RESPELT = 12  # words of a text, or of an alias that explains it
LONGEST_ABBREVIATION = 6  # letters
SHORTEST_COMPOUND, LONGEST_COMPOUND = 7, 30
MOST_EXPANSIONS = 500  # The commonest words with a first letter are tried, where no context helps.
_VOWELS = frozenset("aeiouy")
_WORD = re.compile(r"([^\W\d_]+)(\.?)")


class Respelt(NamedTuple):
    stems: list[str]
    texts: Rows  # with `ids`: the distinct stems of each text
    ids: Rows
    expanded: Vectors  # for each text: the share of its words that were taken for abbreviations


class _Word(NamedTuple):
    spelling: str
    stem: str
    row: int  # in the vocabulary, or -1 if no alias has it
    is_known: bool  # to an alias or a description


class Respeller:
    def __init__(self, index: Index) -> None:
        self._index, self._vocabulary = index, index.vocabulary
        self._uses = np.diff(index.vocabulary.postings.starts)[::2]  # in aliases, of each word
        self._initials = index.trigrams.letters[index.trigrams.bounds[:-1]]

    def respell(
        self, texts: Sequence[str], stemmed: Stemmed, are_names: Mask, hidden: Sparse
    ) -> Respelt:
        """Texts that are names are left alone, and `hidden` aliases explain nothing."""
        tokens = stemmed.tokens
        distinct, ids = self._words(tokens.spellings), tokens.ids.tolist()
        bounds = tokens.lines.searchsorted(np.arange(len(texts) + 1)).tolist()
        lines = [[distinct[x] for x in ids[start:stop]] for start, stop in pairwise(bounds)]
        tried = [x for x, own in enumerate(lines) if len(own) <= MOST_RESPELT and not are_names[x]]
        forms = [*{form for x in tried for form in _compound_forms(lines[x])}]
        named = {word.spelling: word for word in self._words(forms) if word.row >= 0}
        stems = [[word.stem for word in line] for line in lines]
        expanded = np.zeros(len(texts), np.float32)
        for x in tried:
            unseen = hidden.columns[hidden.starts[x] : hidden.starts[x + 1]]
            words = self._compounded(lines[x], named, unseen)
            long = self._expansions(texts[x], words, unseen)
            stems[x] = [y for place, word in enumerate(words) for y in long.get(place, [word.stem])]
            expanded[x] = len(long) / max(len(words), 1)
        numbers = numbering()
        bags = [[numbers[x] for x in [*dict.fromkeys(own)][:MOST_WORDS]] for own in stems]
        rows = np.repeat(np.arange(len(bags)), np.array([*map(len, bags)], np.int64))
        return Respelt([*numbers], rows, np.array([x for y in bags for x in y], np.int64), expanded)

    def _words(self, spellings: list[str]) -> list[_Word]:
        stems = [*map(strict_stem, spellings)]
        rows = find(self._index.stems, keys_of(stems))
        is_known = rows >= 0
        rows[is_known] = np.where(self._uses[rows[is_known]], rows[is_known], -1)
        return [*map(_Word, spellings, stems, rows.tolist(), is_known.tolist())]

    def _aliases_with(self, words: Integers | list[int], hidden: Ids) -> Ids:
        """Return a row of words for each alias that has one of `words`, padded with -1."""
        postings, bags = self._vocabulary.postings, self._vocabulary.bags
        aliases = postings.columns[cells_of(postings.starts, 2 * np.asarray(words, np.int64))[0]]
        aliases = aliases[~np.isin(aliases, hidden)] if len(hidden) else aliases
        cells = bags.starts[aliases, None] + np.arange(MOST_RESPELT)
        rows = bags.columns.take(cells, mode="clip")
        rows[cells >= bags.starts[aliases + 1, None]] = -1
        return rows

    def _uses_of_pair(self, first: _Word, second: _Word, hidden: Ids) -> int:
        if min(first.row, second.row) < 0:
            return 0
        rows = self._aliases_with([min(first.row, second.row, key=self._uses.item)], hidden)
        return int(((rows[:, :-1] == first.row) & (rows[:, 1:] == second.row)).sum())

    def _compounded(self, words: list[_Word], named: dict[str, _Word], hidden: Ids) -> list[_Word]:
        """Join "gall bladder", or split "noncanonical", if aliases prefer the other form."""
        done: list[_Word] = []
        for word in words:
            joined = named.get(done[-1].spelling + word.spelling) if done else None
            # Short words often make another by chance, as "in" and "to" do.
            is_long = (
                joined and len(joined.stem) >= SHORTEST_COMPOUND and joined.row != done[-1].row
            )
            if (
                joined
                and is_long
                and self._uses_of_pair(done[-1], word, hidden) < self._uses[joined.row]
            ):
                done[-1] = joined
                continue
            halves = ([named[x], named[y]] for x, y in _splits(word) if x in named and y in named)
            done += next(
                (two for two in halves if self._uses_of_pair(two[0], two[1], hidden)), [word]
            )
        return done

    def _expansions(self, text: str, words: list[_Word], hidden: Ids) -> dict[int, list[str]]:
        """Return the stems for each abbreviation, from the aliases that explain most words."""
        clipped, acronyms = _abbreviations(text, words)
        if not (short := clipped | acronyms):
            return {}
        context = [word.row for x, word in enumerate(words) if word.row >= 0 and x not in short]
        if context:
            anchors = np.array([min(context, key=self._uses.item)])
        elif clipped:
            last = words[max(clipped)].spelling
            alike = np.flatnonzero(self._initials == last.encode()[0])
            anchors = self._shortened_to(
                last, alike[np.argsort(-self._uses[alike])][:MOST_EXPANSIONS]
            )
        else:
            return {}
        rows = self._aliases_with(anchors, hidden)
        in_text = (rows[..., None] == np.array([x.row for x in words if x.row >= 0])).any(axis=2)
        initials = np.where((rows >= 0) & ~in_text, self._initials[rows], 0)
        meant = {}  # for each abbreviation: the cells of `rows` that it may stand for
        for place in short:
            word = words[place]
            letters = np.frombuffer(word.spelling.encode(), np.uint8)
            alike = np.unique(rows[initials == letters[0]])
            long = self._shortened_to(word.spelling, alike, place in clipped, place in acronyms)
            cells = np.isin(rows, long)
            if place in acronyms and context:
                starts = (sliding_window_view(initials, len(letters), axis=1) == letters).all(
                    axis=2
                )
                for offset in range(len(letters)):
                    cells[:, offset : offset + starts.shape[1]] |= starts
            is_spelt_so = ((rows == word.row) & in_text).any(axis=1, keepdims=True)
            meant[place] = cells & ~is_spelt_so
        explained = in_text.sum(axis=1) + sum(cells.any(axis=1) for cells in meant.values())
        if explained.max(initial=0) < max(min(len(words), 2), len(words) - 1):
            return {}
        left = ((rows >= 0) & ~np.logical_or.reduce([in_text, *meant.values()])).sum(axis=1)
        scores = MOST_RESPELT * explained - left
        # Where equally good aliases disagree, the text gets all their words, and so matches none.
        best = (scores == scores.max())[:, None]
        return {
            place: self._index.trigrams.words(rows[cells & best])
            for place, cells in meant.items()
            if (cells & best).any()
        }

    def _shortened_to(
        self, short: str, words: Integers, may_be_clipped: bool = True, may_be_acronym: bool = False
    ) -> Integers:
        """Return those of `words` that `short` may stand for."""
        return words.compress(
            [
                (may_be_clipped and _is_clipped(short, long))
                or (may_be_acronym and _is_acronym(short, long))
                for long in self._index.trigrams.words(words)
            ]
        )


def _splits(word: _Word) -> list[tuple[str, str]]:
    text = word.spelling
    cuts = range(2, len(text) - 2) if word.row < 0 and len(text) <= LONGEST_COMPOUND else ()
    return [(text[:cut], text[cut:]) for cut in cuts]


def _compound_forms(words: list[_Word]) -> list[str]:
    joined = [first.spelling + second.spelling for first, second in pairwise(words)]
    return joined + [half for word in words for halves in _splits(word) for half in halves]


def _abbreviations(text: str, words: list[_Word]) -> tuple[set[int], set[int]]:
    """Return the places of the words that may be clipped, and of those that may be acronyms."""
    clipped, acronyms = set(), set()
    for place, word in enumerate(words):
        short = word.spelling
        if not 2 <= len(short) <= LONGEST_ABBREVIATION or not (short.isascii() and short.isalpha()):
            continue
        if word.row >= 0 and "." not in text:
            continue
        written = [x for x in _WORD.findall(text[:LONGEST_TEXT]) if x[0].lower() == short]
        has_no_vowel = _VOWELS.isdisjoint(short)
        is_dotted = any(dot for _, dot in written) and (word.row < 0 or place < len(words) - 1)
        # Alone, "Mgr" is a contraction, but "CDM" is an acronym, and two letters fit too much.
        is_telling = len(words) > 1 or (len(short) > 2 and not text.removesuffix("s").isupper())
        may_be_cut = has_no_vowel or min(len(words), len(short) - 1) > 1
        if is_dotted or (not word.is_known and may_be_cut and is_telling):
            clipped.add(place)
        if word.row < 0 and (has_no_vowel or any(x.isupper() for x, _ in written)):
            acronyms.add(place)
    return clipped, acronyms


def _is_clipped(short: str, long: str) -> bool:
    """Say whether a stem is cut short, as in "neg" and "reps", or contracted, as in "mgr"."""
    short = short.removesuffix("s") if len(short) > 3 else short
    if len(long) < len(short) + 2:
        return False
    is_contracted = short[-1] == long[-1] and _VOWELS.isdisjoint(short[2:])
    is_cut = len(short) > 2 and long.startswith(short)
    return is_cut or (is_contracted and _is_subsequence(short, long))


def _is_acronym(short: str, long: str) -> bool:
    """A long word may have an acronym of its own, as "lipopolysaccharide" has "LPS"."""
    return len(short) > 2 and len(long) > 4 * len(short) and _is_subsequence(short, long)


def _is_subsequence(short: str, long: str) -> bool:
    letters = iter(long)
    return all(letter in letters for letter in short)
