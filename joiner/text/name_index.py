"""The ways in which a text may write an entity's name, and the index that finds them there."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from enum import IntEnum
from functools import cached_property
from itertools import compress, count
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from joiner.base.arrays import (
    Counts,
    Ids,
    Integers,
    Keys,
    Mask,
    Offsets,
    Rows,
    distinct,
    find,
    pair_keys,
    spans,
    taken,
)
from joiner.base.words import QUALIFIER, Tokeniser
from joiner.formats.text.titles import unqualified
from joiner.store.graph import Graph
from joiner.text.plurals import plural
from joiner.text.tokeniser import LINE, Marks, Tokens, Words, running_keys, words_by_line
from joiner_kernels.hashing import BASE

MOST_PARTS = 32  # A longer name is a description.
LONGEST_STEMMED = 8  # Stems are for finding names in descriptions, which seldom hold longer ones.
MOST_NAMESAKES = 48  # A name that more entities share says nothing about any of them.
FILTER_BITS = 20  # A table of a megabyte stays in the processor's cache.
SEARCH_COST = 20  # One binary search takes as long as putting this many keys into that table.

Bits = NDArray[np.int64]  # one bit for each part of an n-gram, with the first part lowest
Named = tuple[int, Sequence[str], Iterable[str]]  # an entity, its names and its pages' titles


class Source(IntEnum):
    """Where a variant of a name comes from. These are bits, since it may have several sources."""

    MAIN = 1  # the entity's first name, or its id if it has none
    ALIAS = 2
    BARE = 4  # a name without its qualifier: "Titanic" for "Titanic (1997 film)"
    TITLE = 8  # the whole title of its page
    SHORT_TITLE = 16  # a title without its qualifier: "Lincoln" for "Lincoln, Nebraska"
    PLURAL = 32


def variants_of(
    names: Sequence[str], titles: Iterable[str] = (), *, plurals: bool = False
) -> dict[str, int]:
    """Return each way to write one entity's name, with its sources. The first name is its main."""
    found = dict.fromkeys(names, _ALIAS)
    for name in names:
        if name.endswith(")") and (bare := QUALIFIER.sub("", name)) != name:
            found[bare] = found.get(bare, 0) | Source.BARE
    for whole, *shorter in map(unqualified, titles):
        for title in whole, *shorter:
            source = Source.TITLE if title == whole else Source.SHORT_TITLE
            found[title] = found.get(title, 0) | source
    if names:
        found[names[0]] = found[names[0]] & ~_ALIAS | _MAIN
    for name, sources in list(found.items()) if plurals else ():
        may_be_common_noun = name[1:].rpartition(" ")[2].islower() and not name[-1].isdigit()
        if sources & _MAIN_OR_TITLE and may_be_common_noun:
            found[plural(name)] = found.get(plural(name), 0) | _PLURAL
    return found


# Reading an attribute of an enumeration is slow, and a graph may have millions of names.
_MAIN, _ALIAS, _PLURAL = int(Source.MAIN), int(Source.ALIAS), int(Source.PLURAL)
_MAIN_OR_TITLE = Source.MAIN | Source.TITLE


class NGrams:
    """Runs of one word or more, such as names or their occurrences, with their words end to end."""

    def __init__(self, text: Words, starts: Offsets, stops: Offsets) -> None:
        self.lengths = stops - starts
        self.bounds = np.append(0, np.cumsum(self.lengths))
        places = spans(starts, self.lengths)
        self.words = Words(text.types, text.ids[places], text.marks[places])
        self._sizes = text.types.sizes.take(self.words.ids)
        before = np.append(0, np.cumsum(self._sizes, dtype=np.int64))
        self.parts = np.diff(before[self.bounds])
        self._bit = 1 << before[:-1] - np.repeat(before[self.bounds[:-1]], self.lengths)

    def bits(self, flags: Mask) -> Bits:
        """Pack a flag for each word into one number for each n-gram.

        A word's bit is that of its first part, so "IL-6 gene" and "IL 6 gene" can be compared.
        """
        return np.asarray(np.add.reduceat(self._bit * flags, self.bounds[:-1]))

    def count(self, flags: Mask) -> Counts:
        return np.asarray(np.add.reduceat(flags.astype(np.int64), self.bounds[:-1]))

    def marked(self, mark: int) -> Bits:
        return self.bits(self.words.has(mark))

    @cached_property
    def prefixes(self) -> Keys:
        """For each word: the hash of its n-gram up to it."""
        return running_keys(self.words.types.keys.take(self.words.ids), self.bounds, self._sizes)

    @property
    def keys(self) -> Keys:
        return np.asarray(self.prefixes[self.bounds[1:] - 1])


class Variants(NamedTuple):
    """The variants of some entities' names, one in each row, and tokenised."""

    texts: list[str]
    entities: Rows
    sources: Counts
    ngrams: NGrams

    @classmethod
    def of(cls, entities: Iterable[Named], tokeniser: Tokeniser) -> "Variants":
        texts: list[str] = []
        owners: list[int] = []
        sources: list[int] = []
        for entity, names, titles in entities:
            found = variants_of(names, titles, plurals=True)
            texts += found
            sources += found.values()
            owners += [entity] * len(found)
        # Scripts without spaces go character by character, to match however a text is segmented.
        words, bounds = words_by_line(texts, replace(tokeniser, segmented=False))
        parts = np.append(0, np.cumsum(words.types.sizes.take(words.ids), dtype=np.int64))
        rows = np.flatnonzero(np.isin(np.diff(parts[bounds]), range(1, MOST_PARTS + 1)))
        columns = (np.array(column, np.int64)[rows] for column in (owners, sources))
        ngrams = NGrams(words, bounds[rows], bounds[rows + 1])
        return cls([texts[row] for row in rows.tolist()], next(columns), next(columns), ngrams)

    def where(self, chosen: Mask) -> "Variants":
        words, bounds = self.ngrams.words, self.ngrams.bounds
        ngrams = NGrams(words, bounds[:-1][chosen], bounds[1:][chosen])
        texts = list(compress(self.texts, chosen.tolist()))
        return Variants(texts, self.entities[chosen], self.sources[chosen], ngrams)


def named_entities(
    graph: Graph, pages: Sequence[str] = (), entities: Iterable[int] | None = None
) -> Iterator[Named]:
    """An entity with no name goes by its id. `pages` has its titles, with tabs between them."""
    for entity in range(len(graph.entities)) if entities is None else entities:
        names = [name for name in graph.names[entity] if name] or [graph.entities[entity]]
        yield entity, names, pages[entity].split("\t") if pages and pages[entity] else ()


class Matches(NamedTuple):
    """Occurrences of names, sorted by start and then with the longest first."""

    starts: Offsets
    stops: Offsets
    names: Rows

    def where(self, chosen: Mask | Rows) -> "Matches":
        return taken(self, chosen)

    def is_inner(self) -> Mask:
        """Say which lie inside an earlier one."""
        return self.stops <= np.append(0, np.maximum.accumulate(self.stops))[:-1]

    def is_preferred(self) -> Mask:
        """Of matches that overlap, prefer the longest, and then the one that comes first."""
        starts, stops, _ = self
        contested = np.zeros(len(starts), bool)
        contested[1:] = starts[1:] < np.maximum.accumulate(stops)[:-1]
        contested[:-1] |= stops[:-1] > starts[1:]
        kept, rows = ~contested, np.flatnonzero(contested)
        rows = rows[np.argsort((starts - stops)[rows], kind="stable")]
        used = bytearray(int(stops.max(initial=0)))
        for row, start, stop in np.column_stack([rows, starts[rows], stops[rows]]).tolist():
            # Every match so far is at least as long, so an overlap covers one of the two ends.
            if not used[start] and not used[stop - 1]:
                used[start:stop] = b"\1" * (stop - start)
                kept[row] = True
        return kept


class KeySet:
    """Sorted keys behind a Bloom filter, which rules out most other keys faster than a search."""

    def __init__(self, keys: Keys, queries: int) -> None:
        """With few `queries`, filling the filter would cost more than it saves."""
        self._keys, self._filter = keys, np.ones(1 << FILTER_BITS, bool)
        if SEARCH_COST * queries > len(keys):
            self._filter[:] = False
            self._filter[_slots(keys)] = True

    def may_hold(self, wanted: Keys) -> Rows:
        return np.flatnonzero(self._filter.take(_slots(wanted)))

    def find(self, wanted: Keys) -> tuple[Rows, Rows]:
        """Return the places in `wanted` of the keys that it holds, and their places in the set."""
        places = self.may_hold(wanted)
        rows = find(self._keys, wanted[places])
        return places[rows >= 0], rows[rows >= 0]


def _slots(keys: Keys) -> Rows:
    return keys * BASE >> 64 - FILTER_BITS  # Half of these are negative, and index from the end.


class NameIndex(NamedTuple):
    """Finds many names at once, by the hashes of their tokens."""

    keys: Keys  # of the distinct names, sorted
    starts: Offsets  # where each name's entries lie in `entities`
    entities: Ids  # or any other numbers that the names stand for
    prefixes: Keys  # sorted, with the whole names among them

    @classmethod
    def of(cls, keys: Keys, entities: Integers, prefixes: Keys) -> "NameIndex":
        """`keys` and `entities` have a row for each name of each entity."""
        names, numbers = np.unique(keys, return_inverse=True)
        pairs = distinct(pair_keys(numbers, entities))
        starts = np.searchsorted(pairs >> 32, np.arange(len(names) + 1))
        return cls(names, starts, (pairs & 0xFFFFFFFF).astype(np.int32), distinct(prefixes))

    @classmethod
    def of_stems(cls, names: Tokens, owners: Ids) -> "NameIndex":
        """Index names by their stems, so that "dogs" finds "dog". `owners` is for each line."""
        bounds = np.append(np.flatnonzero(names.places == 0), len(names.places))
        prefixes, short = running_keys(names.stems, bounds), names.places < LONGEST_STEMMED
        lasts = (bounds[1:] - 1)[short[bounds[1:] - 1]]
        return cls.of(prefixes[lasts], owners[names.lines[lasts]], prefixes[short])

    def find_in(self, words: Words) -> Matches:
        types, ids, marks = words
        return self.find(types.keys.take(ids), marks, types.sizes.take(ids))

    def find(self, tokens: Keys, marks: Marks, sizes: NDArray[np.uint8] | None = None) -> Matches:
        """Return every occurrence. Each pass adds a token to the runs that may still be a name."""
        names, prefixes = (KeySet(keys, len(tokens)) for keys in (self.keys, self.prefixes))
        starts = prefixes.may_hold(tokens)
        keys, goes_on, found = tokens[starts], np.append(marks & LINE == 0, False), []
        for length in count(1):
            named, rows = names.find(keys)
            found.append(np.stack([starts[named], starts[named] + length, rows]))
            following = starts + length
            shifts = BASE if sizes is None else _SHIFTS.take(sizes.take(following, mode="clip"))
            keys = keys * shifts + tokens.take(following, mode="clip")
            # Nearly all runs end at their second token, and the quick test is enough to see that.
            alive = prefixes.may_hold(keys) if length == 1 else prefixes.find(keys)[0]
            alive = alive[goes_on[following[alive]]]
            starts, keys = starts[alive], keys[alive]
            if not len(starts):
                break
        every = np.concatenate(found[::-1], axis=1)
        matches = Matches(*every[:, np.argsort(every[0], kind="stable")])
        return matches.where(self.namesakes(matches.names) <= MOST_NAMESAKES)

    def namesakes(self, names: Rows) -> Counts:
        return self.starts[names + 1] - self.starts[names]

    def bearers(self, names: Rows) -> tuple[Rows, Ids]:
        """Return a row for each entity of each name: the place in `names`, and the entity."""
        sizes = self.namesakes(names)
        places = np.repeat(np.arange(len(names)), sizes)
        return places, self.entities[spans(self.starts[names], sizes)]


_SHIFTS = BASE ** np.arange(256)  # for a token of each number of parts
