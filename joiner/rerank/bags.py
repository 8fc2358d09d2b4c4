"""Entities as TF-IDF bags of terms, and the index that finds the like ones."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from joiner.base.arrays import Counts, Ids, Integers, Numbers, Vectors, spans
from joiner.rerank.wording import Keys, Wording, keys_of
from joiner_kernels.rerank.likeness import KINDS, Index, Sparse
from joiner_kernels.sentences.tokens import BASE

MOST_TERMS, MOST_POSTINGS = 64, 400  # of an entity's bag, and of a term
CACHED = 50_000  # keys
GRAM = 4  # characters
HALF_PLACE = 3  # tokens into a description, where a word counts 1/√2


class Occurrences(NamedTuple):
    """Occurrences of terms, before they are numbered and weighted by their rarity."""

    entities: Ids
    keys: Keys
    weights: Vectors


def word_terms(wording: Wording) -> Occurrences:
    names, text = wording.names, wording.descriptions
    weights = np.ones(len(names.ids)), (1 + text.places / HALF_PLACE) ** -0.5
    return Occurrences(
        np.concatenate([wording.owners[names.lines], text.lines]),
        np.concatenate([names.stems, text.stems]),
        np.concatenate(weights, dtype=np.float32),
    )


def pair_terms(wording: Wording) -> Occurrences:
    """Return the pairs of neighbouring words in the descriptions."""
    text = wording.descriptions
    seconds = np.flatnonzero(text.places)
    weights = ((1 + text.places[seconds] / HALF_PLACE) ** -0.5).astype(np.float32)
    return Occurrences(
        text.lines[seconds], text.stems[seconds - 1] * BASE + text.stems[seconds], weights
    )


def spelling_terms(wording: Wording) -> Occurrences:
    """Return the character n-grams of the names."""
    names = wording.names
    padded = [f" {word} ".ljust(GRAM, "\0") for word in names.spellings]
    lengths, text = np.fromiter(map(len, padded), np.int64, len(padded)), "".join(padded)
    sizes = lengths - GRAM + 1
    starts = spans(np.cumsum(lengths) - lengths, sizes)
    # Few n-grams are distinct, and only those need to be made into strings.
    letters, codes = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4"), 0 * starts
    for place in range(GRAM):
        codes = codes * BASE + letters[starts + place]
    distinct, numbers = np.unique(codes, return_inverse=True)
    distinct[numbers] = starts
    keys = keys_of(text[start : start + GRAM].rstrip("\0") for start in distinct.tolist())[numbers]
    keys = keys[spans((np.cumsum(sizes) - sizes)[names.ids], sizes[names.ids])]
    entities = np.repeat(wording.owners[names.lines], sizes[names.ids])
    return Occurrences(entities, keys, np.ones(len(keys), np.float32))


class Lexicon(NamedTuple):
    keys: Keys  # sorted
    counts: Vectors  # of the entities that have each
    rarities: Vectors

    @classmethod
    def of(cls, terms: Occurrences, entities: int, most: int, power: float = 1) -> "Lexicon":
        """Keep the commonest terms. A rarity is a power of the inverse document frequency."""
        keys, numbers = np.unique(terms.keys, return_inverse=True)
        pairs = np.sort(numbers * entities + terms.entities)
        counts = np.bincount(pairs[firsts_of(pairs)] // entities, minlength=len(keys))
        kept = np.sort(np.argsort(-counts, kind="stable")[:most])
        rarities = (np.log((entities + 1) / counts[kept]) ** power).astype(np.float32)
        return cls(keys[kept], counts[kept].astype(np.float32), rarities)

    def bags(self, terms: Occurrences, entities: int) -> Sparse:
        """Return a row of length 1 for each entity, with its weightiest terms."""
        numbers = find(self.keys, terms.keys)
        cells = (terms.entities.astype(np.int64) * len(self.keys) + numbers)[numbers >= 0]
        order = np.argsort(cells)
        firsts = firsts_of(cells[order])
        rows, columns = np.divmod(cells[order][firsts], max(len(self.keys), 1))
        summed = np.add.reduceat(terms.weights[numbers >= 0][order] ** 2, firsts)
        values = summed**0.35 * self.rarities[columns]  # a repeat adds less than the first
        rows, columns, values = heaviest(rows, columns, values, MOST_TERMS)
        values /= np.sqrt(np.bincount(rows, values**2, entities))[rows]
        return sparse(rows, columns, values, entities)


def find(keys: Integers, wanted: Integers) -> Counts:
    """Return the place of each wanted key among sorted ones, or -1."""
    if (
        min(len(keys), np.size(wanted)) > CACHED
    ):  # in order, each search finds its path in the cache
        order, places = np.argsort(wanted, axis=None), np.empty(wanted.shape, np.int64)
        places.ravel()[order] = np.searchsorted(keys, wanted.ravel()[order])
    else:
        places = np.searchsorted(keys, wanted)
    return (
        np.where(keys.take(places, mode="clip") == wanted, places, -1) if len(keys) else places - 1
    )


def firsts_of(ordered: Counts) -> Counts:
    """Return where each run of equal values starts."""
    return np.flatnonzero(np.append(True, ordered[1:] != ordered[:-1])[: len(ordered)])


def heaviest(rows: Integers, columns: Integers, values: Numbers, most: int) -> tuple[Any, Any, Any]:
    """Keep so many cells of each row, and sort them by row, the heaviest first."""
    order = np.argsort(rows + 1 / (2 + values.astype(np.float64)), kind="stable")
    sizes = np.bincount(rows)
    order = order[spans(np.cumsum(sizes) - sizes, np.minimum(sizes, most))]
    return rows[order], columns[order], values[order]


def sparse(rows: Integers, columns: Integers, values: NDArray[Any], count: int) -> Sparse:
    """The cells must be sorted by row."""
    starts = np.searchsorted(rows, np.arange(count + 1))
    return Sparse(starts, columns.astype(np.int32), values.astype(np.float32))


def rows_of(cells: Sparse) -> Counts:
    return np.repeat(np.arange(len(cells.starts) - 1), np.diff(cells.starts))


def cells_of(starts: Counts, rows: Integers) -> tuple[Counts, Counts]:
    """Return the cells of some rows, and which of those rows each is in."""
    sizes = starts[rows + 1] - starts[rows]
    return spans(starts[rows], sizes), np.repeat(np.arange(len(rows)), sizes)


def interleave(bags: Sequence[Sparse], offsets: Counts) -> Sparse:
    """Put each entity's bags of all kinds in neighbouring rows, with the terms numbered on."""
    sizes = np.column_stack([np.diff(some.starts) for some in bags])
    starts = np.append(0, np.cumsum(sizes))
    columns, values = np.empty(starts[-1], np.int32), np.empty(starts[-1], np.float32)
    for kind, some in enumerate(bags):
        places = spans(starts[kind : -1 : len(bags)], sizes[:, kind])
        columns[places], values[places] = some.columns + offsets[kind], some.values
    return Sparse(starts, columns, values)


def first_terms(kinds: Sequence["Lexicon | Inverted"]) -> Counts:
    """Return the number of each kind's first term, when all kinds are numbered in one series."""
    return np.cumsum([0, *(len(kind.counts) for kind in kinds)])


class Inverted(NamedTuple):
    """The part of an index that holds one kind of term."""

    bags: Sparse
    postings: Sparse
    counts: Vectors

    @classmethod
    def of(cls, lexicon: Lexicon, bags: Sparse) -> "Inverted":
        cells = heaviest(bags.columns.astype(np.int64), rows_of(bags), bags.values, MOST_POSTINGS)
        return cls(bags, sparse(*cells, len(lexicon.keys)), lexicon.counts)

    @classmethod
    def out_of(cls, index: Index, first_terms: Counts, kind: int) -> "Inverted":
        first, last = first_terms[kind : kind + 2]
        bags, postings = index.bags, index.postings
        sizes = np.diff(bags.starts)[kind::KINDS]
        cells = spans(bags.starts[kind:-1:KINDS], sizes)
        columns = bags.columns[cells] - np.int32(first)
        starts = postings.starts[first : last + 1]
        own = slice(starts[0], starts[-1])
        return cls(
            Sparse(np.append(0, sizes.cumsum()), columns, bags.values[cells]),
            Sparse(starts - starts[0], postings.columns[own], postings.values[own]),
            index.counts[first:last],
        )


def make_index(kinds: Sequence[Inverted]) -> Index:
    parts = [kind.postings for kind in kinds]
    postings = Sparse(
        np.append(0, np.cumsum(np.concatenate([np.diff(part.starts) for part in parts]))),
        np.concatenate([part.columns for part in parts]),
        np.concatenate([part.values for part in parts]),
    )
    bags = interleave([kind.bags for kind in kinds], first_terms(kinds))
    return Index(bags, postings, np.concatenate([kind.counts for kind in kinds]))
