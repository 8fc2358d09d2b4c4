"""Entities as TF-IDF bags of terms, and the index that finds the like ones."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from joiner.base.arrays import Counts, Ids, Keys, Vectors, find, firsts_of, spans
from joiner.base.sparse import heaviest, rows_of, sparse
from joiner.base.threads import thread_map
from joiner.text.entity_tokens import EntityTokens
from joiner.text.tokeniser import keys_of
from joiner_kernels.hashing import BASE
from joiner_kernels.predict.similarity import KINDS, Index
from joiner_kernels.tables import Sparse

MOST_TERMS, MOST_POSTINGS = 64, 400  # of an entity's bag, and of a term
LARGEST_LEXICON = 1_000_000  # terms
GRAM = 4  # characters
HALF_PLACE = 3  # tokens into a description, where a word counts 1/√2


class Occurrences(NamedTuple):
    """Occurrences of terms, before they are numbered and weighted by their rarity."""

    entities: Ids
    keys: Keys
    weights: Vectors


def word_terms(wording: EntityTokens) -> Occurrences:
    names, text = wording.names, wording.descriptions
    weights = np.ones(len(names.ids)), (1 + text.places / HALF_PLACE) ** -0.5
    return Occurrences(
        np.concatenate([wording.owners[names.lines], text.lines]),
        np.concatenate([names.stems, text.stems]),
        np.concatenate(weights, dtype=np.float32),
    )


def pair_terms(wording: EntityTokens) -> Occurrences:
    """Return the pairs of neighbouring words in the descriptions."""
    text = wording.descriptions
    seconds = np.flatnonzero(text.places)
    weights = ((1 + text.places[seconds] / HALF_PLACE) ** -0.5).astype(np.float32)
    return Occurrences(
        text.lines[seconds], text.stems[seconds - 1] * BASE + text.stems[seconds], weights
    )


def spelling_terms(wording: EntityTokens) -> Occurrences:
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


def index_terms(
    kinds: Iterable[Occurrences], count: int, threads: int
) -> tuple[list[Lexicon], list[Inverted]]:
    def index(terms: Occurrences) -> tuple[Lexicon, Inverted]:
        lexicon = Lexicon.of(terms, count, LARGEST_LEXICON)
        return lexicon, Inverted.of(lexicon, lexicon.bags(terms, count))

    lexicons, parts = zip(*thread_map(index, kinds, threads), strict=True)
    return list(lexicons), list(parts)
