"""Learn from a vocabulary's own names which differences between words matter.

Where two aliases of one entity differ, the words on one side stand for those on the other. Where
the names of two entities differ by one word, that word matters.
"""

from typing import NamedTuple

import numpy as np

from joiner.base.arrays import (
    Ids,
    Keys,
    Mask,
    Numbers,
    Offsets,
    Reals,
    Rows,
    Vectors,
    find,
    pair_keys,
    spans,
)
from joiner.base.sparse import cells_of, heaviest, rows_of, sparse
from joiner.text.remainders import Remainders
from joiner_kernels.tables import Sparse

MOST_ALIASES = 12  # of each entity
MOST_ALIAS_PAIRS = 400_000  # A vocabulary that has more is sampled.
MOST_PRODUCTS = 16  # A longer difference between two aliases says little of any two words.
ALIGNMENT_STEPS = 4
MOST_PARTNERS = 32  # for each word
LEAST_STRENGTH = 0.02
SMOOTHING = 2  # added to a word's count, so that one example cannot look decisive


class WordPairs(NamedTuple):
    substitutes: Sparse  # for each word: how well others stand for it, from 0 to 1
    contrasts: Sparse  # see `Similarity.CONTRAST`
    needed: Vectors  # see `Trait`
    decisive: Vectors


class _Cells(NamedTuple):
    """Observed pairs of words, each with a weight."""

    distinct: Keys
    numbers: Rows  # of each observation, in `distinct`
    weights: Reals

    @classmethod
    def of(cls, firsts: Rows, seconds: Rows, weights: Reals) -> "_Cells":
        return cls(*np.unique(pair_keys(firsts, seconds), return_inverse=True), weights)

    def aligned(self, ones: Rows, others: Rows) -> "_Cells":
        """Weigh each pair by the chance that its two words stand for one another just there.

        This is EM as in IBM's translation model 1, but in both directions at once. `ones` and
        `others` number the occurrences of the words on the two sides.
        """
        strengths: Numbers = np.ones(len(ones))
        for _ in range(ALIGNMENT_STEPS + 1):
            totals = np.bincount(ones, strengths)[ones] * np.bincount(others, strengths)[others]
            shares = self.weights * strengths**2 / totals
            strengths = np.bincount(self.numbers, shares)[self.numbers] + 1e-9
        return self._replace(weights=shares)

    def totals(self, used: Mask) -> tuple[Rows, Rows, Reals]:
        sums = np.bincount(self.numbers, self.weights * used, len(self.distinct))
        firsts, seconds = np.divmod(self.distinct[sums > 0], 1 << 32)
        return firsts, seconds, sums[sums > 0].astype(np.float64)


class NameDifferences:
    """The differences within and between entities, from which any entities can be left out."""

    def __init__(
        self, bags: Sparse, firsts: Offsets, remainders: Remainders, left_out: Rows, words: int
    ) -> None:
        """`left_out` has the word that each remainder lacks, or -1 for a whole name."""
        self._words = words
        ones, others, entities, weights = _alias_pairs(firsts)
        self._entities, self._weights = entities, weights
        cells = np.sort(pair_keys(rows_of(bags), bags.columns)[: bags.starts[firsts[-1]]])
        self._sides = [_Side.of(bags, cells, *ends) for ends in ((ones, others), (others, ones))]
        here, there = self._sides
        is_short = (here.sizes * there.sizes <= MOST_PRODUCTS)[here.pairs]
        rows = np.flatnonzero(here.differs & is_short)
        cells, places = cells_of(np.append(0, there.sizes.cumsum()), here.pairs[rows])
        pairs = here.pairs[rows[places]]
        ends = here.words[rows[places]], there.words[there.differs][cells]
        together = _Cells.of(np.minimum(*ends), np.maximum(*ends), weights[pairs])
        self._substitutes = together.aligned(places, cells)
        self._substituting = entities[pairs]

        own, other = remainders.pairs_with(remainders)
        own, other = (rows[left_out[own] >= 0] for rows in (own, other))
        self._contrasts = _Cells.of(left_out[own], left_out[other] % (words + 1), np.ones(len(own)))
        self._contrasting = remainders.entities[own], remainders.entities[other]
        self._in_names = np.bincount(left_out[left_out >= 0], minlength=words)

    def word_pairs(self, used: Mask) -> WordPairs:
        """Learn from the entities of a mask."""
        words, weights = self._words, self._weights * used[self._entities]
        seen, dropped = np.full(words, float(SMOOTHING)), np.zeros(words)
        for here, there in self._sides, self._sides[::-1]:
            seen += np.bincount(here.words, weights[here.pairs], words)
            shares = here.differs * (weights / (1 + there.sizes))[here.pairs]
            dropped += np.bincount(here.words, shares, words)
        lows, highs, counts = self._substitutes.totals(used[self._substituting])
        strengths = np.sqrt(counts / np.sqrt(seen[lows] * seen[highs])).clip(max=1)
        lows, highs, strengths = (x[strengths > LEAST_STRENGTH] for x in (lows, highs, strengths))
        both_ways = np.append(lows, highs), np.append(highs, lows), np.tile(strengths, 2)

        are_used = used[self._contrasting[0]] & used[self._contrasting[1]]
        ones, others, counts = self._contrasts.totals(are_used)
        is_pair = others < words
        added = np.bincount(ones[~is_pair], counts[~is_pair], words)
        contrasts = ones[is_pair], others[is_pair], (counts / (1 + counts))[is_pair]
        return WordPairs(
            sparse(*heaviest(*both_ways, MOST_PARTNERS), words),
            sparse(*heaviest(*contrasts, MOST_PARTNERS), words),
            (1 - dropped / seen).astype(np.float32),
            (added / (self._in_names + SMOOTHING)).astype(np.float32),
        )


class _Side(NamedTuple):
    """The words of one alias of each pair."""

    pairs: Rows
    words: Ids
    differs: Mask  # The other alias lacks this word.
    sizes: Rows  # for each pair: how many of its words differ

    @classmethod
    def of(cls, bags: Sparse, sorted_cells: Keys, aliases: Rows, others: Rows) -> "_Side":
        cells, pairs = cells_of(bags.starts, aliases)
        words = bags.columns[cells]
        differs = find(sorted_cells, pair_keys(others[pairs], words)) < 0
        return cls(pairs, words, differs, np.bincount(pairs[differs], minlength=len(aliases)))


def _alias_pairs(firsts: Offsets) -> tuple[Rows, Rows, Rows, Reals]:
    """Return the pairs of one entity's aliases, their entities, and their weights."""
    sizes = np.minimum(np.diff(firsts), MOST_ALIASES)
    entities = np.flatnonzero(sizes > 1)
    entities = entities[:: (sizes * (sizes - 1) // 2).sum() // MOST_ALIAS_PAIRS + 1]
    laters, owners = spans(firsts[entities], sizes[entities]), np.repeat(entities, sizes[entities])
    before = laters - firsts[owners]
    entities = np.repeat(owners, before)
    return (
        spans(firsts[owners], before),
        np.repeat(laters, before),
        entities,
        1 / (sizes[entities] - 1),
    )
