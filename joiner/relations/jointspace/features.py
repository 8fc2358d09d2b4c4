"""Features of a pair of terms, from the relation's examples. They join its joint-space score.

A joint space learns which kinds of terms go together, but cannot tell a term's partner from its
neighbour's. Ranks along the examples' mean offset can. The examples that share a term with a pair
are left out of its features, so an example is described as a new pair would be. In every column, a
higher value speaks for the relation.
"""

from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from joiner.base.arrays import Mask, Numbers, Rows, Vectors
from joiner_eval.distances import unit
from joiner_eval.search import TopK

# Searches cover this many of the commonest terms, since rarer ones have poor vectors.
COMMON_TERMS = 30_000
# More examples than this are sampled, since each is compared with every term that is scored.
MAX_EXAMPLES = 8192
# A partner is ranked among this many terms, the nearest to where the mean offset points.
COMPETITORS = 30
# That rank is smoothed over cosines that differ by about this much.
RANK_SOFTNESS = 0.03
# Examples vote for their partners with the weight exp(sharpness · cosine). At a sharpness of 0, the
# vote is the partner's popularity.
SHARPNESSES = (0, 10, 25)
# A relation is symmetric if this share of its pairs are listed both ways.
MAX_MUTUAL = 0.2
# It is also symmetric if a smaller share than this of its offsets point the way of the others.
MIN_ALIGNED = 0.75
# Pairs or terms that are handled at once.
BLOCK = 512

# Stored weights are in the order of COLUMNS. "role" is how far a term lies towards its own side.
OF_EACH_SIDE = ("similarity", *(f"vote_{sharpness}" for sharpness in SHARPNESSES))
ALONG_OFFSET = ("rank", "margin", "role")
COLUMNS = (
    *(f"{name}_{side}" for side in (0, 1) for name in OF_EACH_SIDE),
    *(f"{name}_{side}" for side in (0, 1) for name in ALONG_OFFSET),
    *("cosine", "direction", "frequency", "distinct"),
)


def top_columns(scores: Numbers, count: int) -> Rows:
    """Return the columns of each row's highest scores, which must be finite."""
    best = TopK(len(scores), min(count, scores.shape[1]))
    if scores.size:
        best.offer(0, 0, scores.astype(np.float32, copy=False))
    return best.candidates


def mean_of_top(scores: Vectors, count: int) -> Vectors:
    return np.asarray(np.take_along_axis(scores, top_columns(scores, count), 1).mean(axis=1))


class Directions:
    """A table's vectors, centred and of unit length. Its first `words` rows are the vocabulary."""

    def __init__(self, vectors: Vectors, words: int | None = None) -> None:
        self.vectors, self.words = vectors, words or len(vectors)
        self._centre = unit(vectors[: min(self.words, COMMON_TERMS)]).mean(axis=0)

    def __getitem__(self, rows: Rows | slice) -> Vectors:
        return unit(unit(self.vectors[rows]) - self._centre)

    @cached_property
    def common(self) -> Vectors:
        return self[: min(self.words, COMMON_TERMS)]

    def nearest(self, targets: Vectors, count: int) -> Rows:
        """Return the common terms that lie nearest to each target."""
        blocks = np.array_split(targets, len(targets) // BLOCK + 1)
        return np.concatenate([top_columns(block @ self.common.T, count) for block in blocks])

    def cosines(self, target: Vectors) -> Vectors:
        starts = range(0, len(self.vectors), COMMON_TERMS)
        return np.concatenate([self[start : start + COMMON_TERMS] @ target for start in starts])


def pairs_among(pairs: Rows, others: Rows) -> Mask:
    cell = np.array([1 << 32, 1])
    return np.isin(pairs @ cell, others @ cell)


def is_directed(positives: Rows, table: Directions) -> bool:
    """A symmetric relation may list each pair once. Then its offsets point every way."""
    if pairs_among(positives[:, ::-1], positives).mean() >= MAX_MUTUAL:
        return False
    steps = table[positives[:, 1]] - table[positives[:, 0]]
    agreement = np.einsum("ij,ij->i", steps, steps.sum(axis=0) - steps)
    return bool((agreement > 0).mean() >= MIN_ALIGNED)


class PairFeatures:
    """Pairs are rows of the two tables. Features of offsets need both to be the same table."""

    def __init__(self, first: Directions, second: Directions, examples: Rows) -> None:
        self.tables, self.is_one_space = (first, second), first is second
        self._is_directed = not self.is_one_space or is_directed(examples, first)
        if not self._is_directed:
            examples = np.unique(np.concatenate([examples, examples[:, ::-1]]), axis=0)
        self._all_examples = examples
        self._examples = np.random.default_rng(0).permutation(examples)[:MAX_EXAMPLES]
        (firsts, a), (seconds, b) = (np.unique(t, return_inverse=True) for t in self._examples.T)
        self._terms, self._units = (firsts, seconds), (first[firsts], second[seconds])
        links = csr_array((np.ones(len(a), np.float32), (a, b)))
        self._links = links, links.T.tocsr()
        self._competitors: tuple[dict[int, Rows], ...] = {}, {}

    def of(self, pairs: Rows) -> Vectors:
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

    def competing_partner_penalty(self, pairs: Rows) -> Vectors:
        """Return the log-odds that each pair loses because one of its terms has another partner.

        The loss is large where nearly every term has one partner, as countries have one capital.
        """
        losses = np.zeros(len(pairs), np.float32)
        for side, terms in enumerate(self._all_examples.T):
            counts = np.unique(terms, return_counts=True)[1]
            loss = np.log(((counts == 1).sum() + 1) / (counts[counts > 1].sum() + 1))
            losses = np.maximum(losses, np.float32(loss) * np.isin(pairs[:, side], terms))
        return np.where(pairs_among(pairs, self._all_examples), np.float32(0), losses)

    def target(self, rows: Rows, side: int) -> Vectors:
        """Return where the mean offset puts the partners of terms that are on this side."""
        mean = self._steps.mean(axis=0) * self._is_directed
        return np.asarray(self.tables[side][rows] + (-mean if side else mean))

    def _votes(self, pairs: Rows, side: int) -> list[Vectors]:
        """Return a term's similarity to this side's examples, and their votes for its partner."""
        rows, at = np.unique(pairs[:, side], return_inverse=True)
        cosines = self.tables[side][rows] @ self._units[side].T
        is_other = rows[:, None] != self._terms[side]
        partners, is_example = _places(self._terms[1 - side], pairs[:, 1 - side])
        distinct, column = np.unique(partners, return_inverse=True)
        links, degrees = self._links[1 - side][distinct], self._links[side].sum(axis=1)
        even = 1 / len(self._terms[1 - side])
        columns = [5 * mean_of_top(np.where(is_other, cosines, 0), 3)[at]]
        for sharpness in SHARPNESSES:
            weights = np.exp(sharpness * cosines) * is_other
            shares = (links @ weights.T) / np.maximum(weights @ degrees, 1e-20)
            columns.append(np.log1p(shares[column, at] * is_example / even))
        return columns

    def _along_offset(self, pairs: Rows) -> list[Vectors]:
        """The factors here bring the columns to similar scales, so that one ridge suits all."""
        table = self.tables[0]
        x, y = ends = table[pairs[:, 0]], table[pairs[:, 1]]
        offsets = self._offsets(pairs, y - x)
        middle = (self._units[0].mean(axis=0) + self._units[1].mean(axis=0)) / 2
        columns = []
        for side, sign in enumerate((1, -1)):
            targets = unit(ends[side] + sign * offsets)
            competitors = self._competitors_of(pairs[:, side], side)
            leads = np.einsum("ikd,id->ik", table.common[competitors], targets)
            leads -= _dots(ends[1 - side], targets)[:, None]
            leads[(competitors == pairs[:, :1]) | (competitors == pairs[:, 1:])] = -1
            rank = (0.5 + 0.5 * np.tanh(leads / (2 * RANK_SOFTNESS))).sum(axis=1)
            along = (
                sign * _dots(ends[1 - side] - middle, offsets) / (_dots(offsets, offsets) + 1e-3)
            )
            columns += [-np.log1p(rank), -5 * leads.max(axis=1), 2 * np.clip(along, -1, 0.4)]
        usual = np.median(self._frequency_ratios(self._examples))
        return [
            *columns,
            5 * _dots(x, y),
            5 * _dots(unit(y - x), unit(offsets)),
            -abs(self._frequency_ratios(pairs) - usual),
            -10 * (pairs[:, 0] == pairs[:, 1]).astype(np.float32),
        ]

    def _offsets(self, pairs: Rows, steps: Vectors) -> Vectors:
        """Return, for each pair, the mean offset of the examples that hold neither of its terms."""
        if not self._is_directed:
            return np.zeros_like(steps)
        terms, sums = self._sums_by_term
        places, is_example = _places(terms, pairs)
        is_example[:, 1] &= pairs[:, 0] != pairs[:, 1]
        left = np.append(self._steps.sum(axis=0), np.float32(len(self._steps)))
        left = left - (sums[places] * is_example[..., None]).sum(axis=1)
        for sign in (1, -1):  # an example that holds both terms was taken away twice
            twice = pairs_among(pairs[:, ::sign], self._examples) & is_example[:, 1]
            left[twice, :-1] += sign * steps[twice]
            left[twice, -1] += 1
        return np.asarray(left[:, :-1] / np.maximum(left[:, -1:], 1))

    @cached_property
    def _steps(self) -> Vectors:
        return self.tables[1][self._examples[:, 1]] - self.tables[0][self._examples[:, 0]]

    @cached_property
    def _sums_by_term(self) -> tuple[Rows, Vectors]:
        """The examples' terms, and for each the sum of its examples' offsets, then their count."""
        terms = np.unique(self._examples)
        a, b = terms.searchsorted(self._examples).T
        counted = np.pad(self._steps, ((0, 0), (0, 1)), constant_values=1)
        sums = np.zeros((len(terms), counted.shape[1]), np.float32)
        np.add.at(sums, a, counted)
        np.add.at(sums, b[a != b], counted[a != b])
        return terms, sums

    def _competitors_of(self, rows: Rows, side: int) -> Rows:
        known = self._competitors[side]
        if new := list(set(rows.tolist()) - known.keys()):
            found = self.tables[side].nearest(self.target(np.array(new), side), COMPETITORS)
            known.update(zip(new, found.copy(), strict=True))
        return np.array([known[row] for row in rows.tolist()])

    def _frequency_ratios(self, pairs: Rows) -> Vectors:
        """Return the log-ratio of the terms' frequency ranks. A rare word has a rare plural."""
        logs = np.log(np.minimum(pairs, self.tables[0].words) + 100, dtype=np.float32)
        return np.asarray(logs[:, 1] - logs[:, 0])


def _places(terms: Rows, rows: Rows) -> tuple[Rows, Mask]:
    places = np.minimum(terms.searchsorted(rows), len(terms) - 1)
    return places, terms[places] == rows


def _dots(a: Vectors, b: Vectors) -> Vectors:
    return np.asarray(np.einsum("ij,ij->i", a, b))
