"""Entities as TF-IDF bags of terms. A term is a stem, a pair of stems or a character n-gram."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from joiner.base.arrays import Ids, Keys, Offsets, Vectors, find, firsts_of, spans
from joiner.base.sparse import heaviest, rows_of, sparse
from joiner.text.entity_tokens import EntityTokens
from joiner.text.tokeniser import Tokens, keys_of
from joiner_kernels.hashing import BASE
from joiner_kernels.tables import Sparse

# A bag keeps only its heaviest terms, so that a long description costs no more than a short one.
MOST_TERMS = 64
# The number of characters in an n-gram of a name.
GRAM = 4
# A description starts with what matters most. This many tokens into it, a word counts half.
HALF_WEIGHT_PLACE = 3
# A term's frequency in a text is raised to this power, so that a repeat adds less than the first.
FREQUENCY_POWER = 0.35


class Occurrences(NamedTuple):
    """Parallel arrays with a row for each occurrence of a term."""

    entities: Ids
    keys: Keys
    weights: Vectors  # the square of each is what it adds to its term's frequency


def word_terms(text: EntityTokens) -> Occurrences:
    """Return the stems of the names and the descriptions."""
    names, descriptions = text.names, text.descriptions
    weights = np.ones(len(names.ids)), _place_weights(descriptions.places)
    return Occurrences(
        np.concatenate([text.owners[names.lines], descriptions.lines]),
        np.concatenate([names.stems, descriptions.stems]),
        np.concatenate(weights, dtype=np.float32),
    )


def pair_terms(text: EntityTokens) -> Occurrences:
    return stem_pairs(text.descriptions)


def stem_pairs(tokens: Tokens) -> Occurrences:
    """Return the pairs of neighbouring stems in each line."""
    seconds = np.flatnonzero(tokens.places)
    keys = tokens.stems[seconds - 1] * BASE + tokens.stems[seconds]
    return Occurrences(tokens.lines[seconds], keys, _place_weights(tokens.places[seconds]))


def _place_weights(places: Ids) -> Vectors:
    return np.asarray((1 + places / HALF_WEIGHT_PLACE) ** -0.5, np.float32)


def spelling_terms(text: EntityTokens) -> Occurrences:
    grams = character_grams(text.names)
    return grams._replace(entities=text.owners[grams.entities])


def character_grams(names: Tokens) -> Occurrences:
    """Return the character n-grams of each line's words, with a space on each side of a word."""
    padded = [f" {word} ".ljust(GRAM, "\0") for word in names.spellings]
    lengths, joined = np.fromiter(map(len, padded), np.int64, len(padded)), "".join(padded)
    sizes = lengths - GRAM + 1
    starts = spans(np.cumsum(lengths) - lengths, sizes)
    # Few n-grams are distinct, and only those need to be made into strings.
    letters, codes = np.frombuffer(joined.encode("utf-32-le", "surrogatepass"), "<u4"), 0 * starts
    for place in range(GRAM):
        codes = codes * BASE + letters[starts + place]
    distinct, numbers = np.unique(codes, return_inverse=True)
    distinct[numbers] = starts
    keys = keys_of(joined[start : start + GRAM].rstrip("\0") for start in distinct.tolist())[
        numbers
    ]
    keys = keys[spans((np.cumsum(sizes) - sizes)[names.ids], sizes[names.ids])]
    lines = np.repeat(names.lines, sizes[names.ids])
    return Occurrences(lines, keys, np.ones(len(keys), np.float32))


class Lexicon(NamedTuple):
    """The known terms of one kind."""

    keys: Keys  # sorted
    counts: Vectors  # the document frequency: how many entities have each term
    rarities: Vectors  # a power of the inverse document frequency

    @classmethod
    def of(cls, terms: Occurrences, entities: int, most: int, power: float = 1) -> "Lexicon":
        """Keep the `most` commonest terms."""
        keys, numbers = np.unique(terms.keys, return_inverse=True)
        pairs = np.sort(numbers * entities + terms.entities)
        counts = np.bincount(pairs[firsts_of(pairs)] // entities, minlength=len(keys))
        kept = np.sort(np.argsort(-counts, kind="stable")[:most])
        rarities = (np.log((entities + 1) / counts[kept]) ** power).astype(np.float32)
        return cls(keys[kept], counts[kept].astype(np.float32), rarities)

    def bags(self, terms: Occurrences, entities: int, breadth: int = 1) -> Sparse:
        """Return a TF-IDF row of length 1 for each entity. Unknown terms are left out."""
        numbers = find(self.keys, terms.keys)
        cells = (terms.entities.astype(np.int64) * len(self.keys) + numbers)[numbers >= 0]
        order = np.argsort(cells)
        firsts = firsts_of(cells[order])
        rows, columns = np.divmod(cells[order][firsts], max(len(self.keys), 1))
        frequencies = np.add.reduceat(terms.weights[numbers >= 0][order] ** 2, firsts)
        values = frequencies**FREQUENCY_POWER * self.rarities[columns]
        return _normalised(sparse(*heaviest(rows, columns, values, breadth * MOST_TERMS), entities))


class EncoderTerms(NamedTuple):
    find: Callable[[EntityTokens], Occurrences]
    most: int  # The encoder stores a vector for each term, so their number is bounded.
    idf_power: float
    weight: float  # the length of this kind's part of a bag, before the whole is normalised


# These are in the order of the fields of `Lexicons`.
ENCODER_TERMS = (
    EncoderTerms(word_terms, most=150_000, idf_power=2, weight=1.0),
    EncoderTerms(spelling_terms, most=50_000, idf_power=2, weight=0.7),
    EncoderTerms(pair_terms, most=60_000, idf_power=1, weight=0.5),
)


class Lexicons(NamedTuple):
    """The terms that the encoder knows. All three kinds are numbered in one series."""

    words: Lexicon
    spellings: Lexicon
    pairs: Lexicon

    @classmethod
    def empty(cls) -> "Lexicons":
        none = Lexicon(np.empty(0, np.int64), np.empty(0, np.float32), np.empty(0, np.float32))
        return cls(none, none, none)

    @classmethod
    def fit(cls, text: EntityTokens) -> tuple["Lexicons", Sparse]:
        """Return the lexicons of these entities, and their `bags`."""
        found = [kind.find(text) for kind in ENCODER_TERMS]
        kinds = zip(found, ENCODER_TERMS, strict=True)
        made = cls(*(Lexicon.of(terms, text.count, k.most, k.idf_power) for terms, k in kinds))
        return made, made._bags(found, text.count)

    def bags(self, text: EntityTokens) -> Sparse:
        """Return one row of length 1 for each entity, with all its kinds of term."""
        if not len(self.words.keys):  # Finding the terms would be wasted work.
            none = np.empty(0, np.int64)
            return sparse(none, none, none, text.count)
        return self._bags([kind.find(text) for kind in ENCODER_TERMS], text.count)

    def _bags(self, found: list[Occurrences], count: int) -> Sparse:
        parts = []
        for lexicon, terms, kind in zip(self, found, ENCODER_TERMS, strict=True):
            part = lexicon.bags(terms, count)
            parts.append(part._replace(values=kind.weight * part.values))
        joined = interleave(parts, first_terms(self))
        return _normalised(joined._replace(starts=joined.starts[:: len(parts)].copy()))


def _normalised(bags: Sparse) -> Sparse:
    rows = rows_of(bags)
    lengths = np.sqrt(np.bincount(rows, bags.values**2)).astype(np.float32)
    return bags._replace(values=bags.values / lengths[rows])


def interleave(bags: Sequence[Sparse], offsets: Offsets) -> Sparse:
    """Put each entity's bags of all kinds in neighbouring rows. `offsets` renumber their terms."""
    sizes = np.column_stack([np.diff(some.starts) for some in bags])
    starts = np.append(0, np.cumsum(sizes))
    columns, values = np.empty(starts[-1], np.int32), np.empty(starts[-1], np.float32)
    for kind, some in enumerate(bags):
        places = spans(starts[kind : -1 : len(bags)], sizes[:, kind])
        columns[places], values[places] = some.columns + offsets[kind], some.values
    return Sparse(starts, columns, values)


class CountedTerms(Protocol):
    @property
    def counts(self) -> Vectors: ...


def first_terms(kinds: Sequence[CountedTerms]) -> Offsets:
    """Return the number of each kind's first term, when all kinds are numbered in one series."""
    return np.cumsum([0, *(len(kind.counts) for kind in kinds)])
