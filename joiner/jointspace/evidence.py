"""What the examples say of a pair, beside its score in the joint space.

A joint space learns which terms go together, and so cannot tell a term's partner from its
neighbour's. Ranks along the mean offset can. A pair's own examples are left out of its evidence,
so an example is described as a new pair would be. In every column, more is better.
"""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from joiner.base.arrays import Counts, Mask, Vectors

COMMON_TERMS = 30_000  # from the top of the vocabulary, where vectors are sound
MOST_EXAMPLES = 8192
RIVALS = 30
SHARPNESSES = (0, 10, 25)  # of the neighbours' vote; at 0, it is the partner's popularity
SOFTNESS = 0.03  # of a rank, in cosines
MOST_MUTUAL, FEWEST_ALIGNED = 0.2, 0.75  # shares of a directed relation's pairs
BLOCK = 512

OF_EACH_SIDE = ("likeness", *(f"vote_{sharpness}" for sharpness in SHARPNESSES))
ALONG_OFFSET = ("rank", "margin", "kind")
COLUMNS = (
    *(f"{name}_{side}" for side in (0, 1) for name in OF_EACH_SIDE),
    *(f"{name}_{side}" for side in (0, 1) for name in ALONG_OFFSET),
    *("cosine", "direction", "frequency", "distinct"),
)


def unit(vectors: Vectors) -> Vectors:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9))


def highest(scores: NDArray[np.floating], count: int) -> Counts:
    """Return the places of each row's highest scores, in no order."""
    count = min(count, scores.shape[-1])
    return np.argpartition(scores, -count)[..., -count:]


class Directions:
    """A table's vectors, centred and of unit length. Its first `words` rows are the vocabulary."""

    def __init__(self, vectors: Vectors, words: int | None = None) -> None:
        self.vectors, self.words = vectors, words or len(vectors)
        self._centre = unit(vectors[: min(self.words, COMMON_TERMS)]).mean(axis=0)

    def __getitem__(self, rows: Counts | slice) -> Vectors:
        return unit(unit(self.vectors[rows]) - self._centre)

    @cached_property
    def common(self) -> Vectors:
        return self[: min(self.words, COMMON_TERMS)]

    def nearest(self, targets: Vectors, count: int) -> Counts:
        """Return the common terms that lie nearest to each target."""
        blocks = np.array_split(targets, len(targets) // BLOCK + 1)
        return np.concatenate([highest(block @ self.common.T, count) for block in blocks])

    def cosines(self, target: Vectors) -> Vectors:
        starts = range(0, len(self.vectors), COMMON_TERMS)
        return np.concatenate([self[start : start + COMMON_TERMS] @ target for start in starts])


def among(pairs: Counts, others: Counts) -> Mask:
    cell = np.array([1 << 32, 1])
    return np.isin(pairs @ cell, others @ cell)


def is_directed(positives: Counts, table: Directions) -> bool:
    """A symmetric relation may list each pair once. Then its offsets point every way."""
    if among(positives[:, ::-1], positives).mean() >= MOST_MUTUAL:
        return False
    steps = table[positives[:, 1]] - table[positives[:, 0]]
    agreement = np.einsum("ij,ij->i", steps, steps.sum(axis=0) - steps)
    return bool((agreement > 0).mean() >= FEWEST_ALIGNED)


class Evidence:
    """Pairs are rows of the two tables. Offsets need the tables to be one object."""

    def __init__(self, first: Directions, second: Directions, examples: Counts) -> None:
        self.tables, self.is_one_space = (first, second), first is second
        self._is_directed = not self.is_one_space or is_directed(examples, first)
        if not self._is_directed:
            examples = np.unique(np.concatenate([examples, examples[:, ::-1]]), axis=0)
        self._all_examples = examples
        self._examples = np.random.default_rng(0).permutation(examples)[:MOST_EXAMPLES]
        (firsts, a), (seconds, b) = (np.unique(t, return_inverse=True) for t in self._examples.T)
        self._terms, self._units = (firsts, seconds), (first[firsts], second[seconds])
        links = csr_array((np.ones(len(a), np.float32), (a, b)))
        self._links = links, links.T.tocsr()
        self._rivals: tuple[dict[int, Counts], ...] = {}, {}

    def of(self, pairs: Counts) -> Vectors:
        """Return a row of COLUMNS for each pair."""
        found = np.zeros((len(pairs), len(COLUMNS)), np.float32)
        order = np.argsort(pairs[:, 0], kind="stable")  # so that a block has few distinct terms
        for start in range(0, len(pairs), BLOCK):
            block = pairs[rows := order[start : start + BLOCK]]
            columns = [*self._votes(block, 0), *self._votes(block, 1)]
            if self.is_one_space:
                columns += self._along_offset(block)
            found[rows, : len(columns)] = np.column_stack(columns)
        return found

    def crowding(self, pairs: Counts) -> Vectors:
        """Return the log-odds that pairs lose because a term of theirs has another partner.

        That is a loss only where few examples share their term with another, as capitals do not.
        """
        losses = np.zeros(len(pairs), np.float32)
        for side, terms in enumerate(self._all_examples.T):
            counts = np.unique(terms, return_counts=True)[1]
            loss = np.log(((counts == 1).sum() + 1) / (counts[counts > 1].sum() + 1))
            losses = np.maximum(losses, np.float32(loss) * np.isin(pairs[:, side], terms))
        return np.where(among(pairs, self._all_examples), np.float32(0), losses)

    def target(self, rows: Counts, side: int) -> Vectors:
        """Return where the mean offset puts the partners of terms that are on this side."""
        mean = self._steps.mean(axis=0) * self._is_directed
        return np.asarray(self.tables[side][rows] + (-mean if side else mean))

    def _votes(self, pairs: Counts, side: int) -> list[Vectors]:
        """How like this side's examples a term is, and how often they have the other term."""
        rows, at = np.unique(pairs[:, side], return_inverse=True)
        cosines = self.tables[side][rows] @ self._units[side].T
        is_other = rows[:, None] != self._terms[side]
        partners, is_example = _places(self._terms[1 - side], pairs[:, 1 - side])
        asked, column = np.unique(partners, return_inverse=True)
        links, degrees = self._links[1 - side][asked], self._links[side].sum(axis=1)
        even = 1 / len(self._terms[1 - side])
        others = np.where(is_other, cosines, 0)
        columns = [5 * np.take_along_axis(others, highest(others, 3), 1).mean(axis=1)[at]]
        for sharpness in SHARPNESSES:
            weights = np.exp(sharpness * cosines) * is_other
            shares = (links @ weights.T) / np.maximum(weights @ degrees, 1e-20)
            columns.append(np.log1p(shares[column, at] * is_example / even))
        return columns

    def _along_offset(self, pairs: Counts) -> list[Vectors]:
        table = self.tables[0]
        x, y = ends = table[pairs[:, 0]], table[pairs[:, 1]]
        offsets = self._offsets(pairs, y - x)
        middle = (self._units[0].mean(axis=0) + self._units[1].mean(axis=0)) / 2
        columns = []
        for side, sign in enumerate((1, -1)):
            targets = unit(ends[side] + sign * offsets)
            rivals = self._rivals_for(pairs[:, side], side)
            gaps = np.einsum("ikd,id->ik", table.common[rivals], targets)
            gaps -= _dots(ends[1 - side], targets)[:, None]
            gaps[(rivals == pairs[:, :1]) | (rivals == pairs[:, 1:])] = -1
            rank = (0.5 + 0.5 * np.tanh(gaps / (2 * SOFTNESS))).sum(axis=1)
            along = (
                sign * _dots(ends[1 - side] - middle, offsets) / (_dots(offsets, offsets) + 1e-3)
            )
            columns += [-np.log1p(rank), -5 * gaps.max(axis=1), 2 * np.clip(along, -1, 0.4)]
        usual = np.median(self._rarity_gaps(self._examples))
        return [
            *columns,
            5 * _dots(x, y),
            5 * _dots(unit(y - x), unit(offsets)),
            -abs(self._rarity_gaps(pairs) - usual),
            -10 * (pairs[:, 0] == pairs[:, 1]).astype(np.float32),
        ]

    def _offsets(self, pairs: Counts, steps: Vectors) -> Vectors:
        """Return, for each pair, the mean offset of the examples that hold neither of its terms."""
        if not self._is_directed:
            return np.zeros_like(steps)
        terms, sums = self._sums_by_term
        places, is_example = _places(terms, pairs)
        is_example[:, 1] &= pairs[:, 0] != pairs[:, 1]
        left = np.append(self._steps.sum(axis=0), np.float32(len(self._steps)))
        left = left - (sums[places] * is_example[..., None]).sum(axis=1)
        for sign in (1, -1):  # an example that holds both terms was taken away twice
            twice = among(pairs[:, ::sign], self._examples) & is_example[:, 1]
            left[twice, :-1] += sign * steps[twice]
            left[twice, -1] += 1
        return np.asarray(left[:, :-1] / np.maximum(left[:, -1:], 1))

    @cached_property
    def _steps(self) -> Vectors:
        return self.tables[1][self._examples[:, 1]] - self.tables[0][self._examples[:, 0]]

    @cached_property
    def _sums_by_term(self) -> tuple[Counts, Vectors]:
        """The examples' terms, and for each the sum of its examples' offsets, then their count."""
        terms = np.unique(self._examples)
        a, b = terms.searchsorted(self._examples).T
        counted = np.pad(self._steps, ((0, 0), (0, 1)), constant_values=1)
        sums = np.zeros((len(terms), counted.shape[1]), np.float32)
        np.add.at(sums, a, counted)
        np.add.at(sums, b[a != b], counted[a != b])
        return terms, sums

    def _rivals_for(self, rows: Counts, side: int) -> Counts:
        known = self._rivals[side]
        if new := list(set(rows.tolist()) - known.keys()):
            found = self.tables[side].nearest(self.target(np.array(new), side), RIVALS)
            known.update(zip(new, found.copy(), strict=True))
        return np.array([known[row] for row in rows.tolist()])

    def _rarity_gaps(self, pairs: Counts) -> Vectors:
        """Words are numbered by frequency, and a rare word seldom has a common form."""
        logs = np.log(np.minimum(pairs, self.tables[0].words) + 100, dtype=np.float32)
        return np.asarray(logs[:, 1] - logs[:, 0])


def _places(terms: Counts, rows: Counts) -> tuple[Counts, Mask]:
    places = np.minimum(terms.searchsorted(rows), len(terms) - 1)
    return places, terms[places] == rows


def _dots(a: Vectors, b: Vectors) -> Vectors:
    return np.asarray(np.einsum("ij,ij->i", a, b))
