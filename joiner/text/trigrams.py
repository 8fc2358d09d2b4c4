"""Find words by their spelling, through TF-IDF vectors of their character trigrams."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from joiner.base.arrays import (
    Ids,
    Integers,
    Keys,
    Reals,
    Rows,
    Vectors,
    distinct,
    find,
    pair_keys,
)
from joiner.base.sparse import cells_of, heaviest, rows_of, sparse
from joiner_kernels.tables import Sparse

# A trigram lists only the first words that have it, so that a common one is quick to look up.
MOST_POSTINGS = 6_000
LEAST_COSINE = 0.15
CACHED_COSINES = 100_000  # About this many fit in a core's cache.


class Trigrams(NamedTuple):
    """An index of some words, none of them empty. The commonest should come first."""

    keys: Keys  # of the trigrams, sorted
    rarities: Vectors  # for each trigram, and last for any that no word has
    postings: Sparse  # with a row for each of `rarities`
    letters: NDArray[np.uint8]  # the words in UTF-8, end to end
    bounds: Rows

    @classmethod
    def of(cls, words: Sequence[str]) -> "Trigrams":
        hashes, owners = _trigrams_of(words)
        cells = distinct(pair_keys(hashes, owners))
        keys, firsts, counts = np.unique(cells >> 32, return_index=True, return_counts=True)
        rarities = 1 + np.log((len(words) + 1) / np.append(counts + 1, 1), dtype=np.float32)
        numbers, owners = np.repeat(np.arange(len(keys)), counts), cells.astype(np.int32)
        values = rarities[numbers] / np.sqrt(np.bincount(owners, rarities[numbers] ** 2))[owners]
        kept = np.arange(len(cells)) - firsts[numbers] < MOST_POSTINGS
        postings = sparse(numbers[kept], owners[kept], values[kept], len(rarities))
        encoded = [word.encode(errors="replace") for word in words]
        bounds = np.cumsum([0, *map(len, encoded)])
        return cls(keys, rarities, postings, np.frombuffer(b"".join(encoded), np.uint8), bounds)

    def words(self, rows: Integers) -> list[str]:
        letters, starts, stops = self.letters.data, self.bounds[rows], self.bounds[rows + 1]
        return [
            str(letters[x:y], "utf-8") for x, y in zip(starts.tolist(), stops.tolist(), strict=True)
        ]

    def vectors(self, words: Sequence[str]) -> tuple[Sparse, Vectors]:
        """Return each word's TF-IDF vector over known trigrams, and its whole squared length."""
        hashes, owners = _trigrams_of(words)
        cells = distinct(pair_keys(owners, hashes))
        rows, numbers = cells >> 32, find(self.keys, cells.astype(np.int32))
        values, known = self.rarities[numbers], numbers >= 0
        squares = np.bincount(rows, values**2, len(words)).astype(np.float32)
        return sparse(rows[known], numbers[known], values[known], len(words)), squares

    def nearest(self, vectors: Sparse, squares: Vectors, top: int) -> tuple[Rows, Rows, Reals]:
        """Return the words nearest to `vectors`: the row of a vector, a word and their cosine."""
        words, rows = max(len(self.bounds) - 1, 1), rows_of(vectors)
        units, step = vectors.values / np.sqrt(squares)[rows], CACHED_COSINES // words + 1
        keys, cosines = [np.empty(0, np.int64)], [np.empty(0)]
        for first in range(0, len(squares), step):
            own = slice(*vectors.starts[[first, min(first + step, len(squares))]])
            cells, places = cells_of(self.postings.starts, vectors.columns[own])
            pairs = ((rows[own] - first) * words)[places] + self.postings.columns[cells]
            sums = np.bincount(pairs, units[own][places] * self.postings.values[cells])
            keys.append(first * words + (kept := np.flatnonzero(sums > LEAST_COSINE)))
            cosines.append(sums[kept].astype(np.float64))
        return heaviest(*np.divmod(np.concatenate(keys), words), np.concatenate(cosines), top)


def _trigrams_of(words: Sequence[str]) -> tuple[Ids, Ids]:
    """Return a hash of each trigram, and the row of its word. Words are padded with newlines."""
    text = "".join([f"\n\n{word}" for word in words]) + "\n"
    codes = np.frombuffer(text.encode("utf-32-le", "replace"), np.uint32)
    breaks = codes == ord("\n")
    hashes = (codes[:-2] * np.uint32(1009) + codes[1:-1]) * np.uint32(1013) + codes[2:]
    kept = ~(breaks[1:-1] & breaks[2:])
    owners = np.cumsum(breaks[:-2] & breaks[1:-1] & kept, dtype=np.int32) - 1
    return (hashes[kept] & 0x7FFFFFFF).astype(np.int32), owners[kept]
