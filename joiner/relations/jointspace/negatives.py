"""Negative examples for a relation, many of them near misses. Pairs are rows of the two tables."""

from enum import IntEnum

import numpy as np

from joiner.base.arrays import Rows
from joiner.relations.jointspace.features import (
    BLOCK,
    Directions,
    is_directed,
    pairs_among,
    top_columns,
)


class Origin(IntEnum):
    """Where a pair comes from, with an example of a negative for (kidney, renal).

    From ITSELF on, a pair is *misplaced*: one of its terms is of the wrong type for its side.
    """

    GIVEN = 0
    RANDOM = 1  # (kidney, facial)
    NEIGHBOURS_PARTNER = 2  # (kidney, hepatic)
    ITSELF = 3  # (kidney, kidney)
    REVERSED = 4  # (renal, kidney)
    NEIGHBOUR = 5  # (kidney, liver)
    ANY_WORD = 6  # (kidney, river)


NEAR_MISSES = (Origin.NEIGHBOURS_PARTNER, Origin.ITSELF, Origin.REVERSED, Origin.NEIGHBOUR)

# At most this share of the sampled negatives are neighbours' partners.
NEAR_SHARE = 0.3
# Misplaced pairs are easy to learn, so only this many positives are turned into them.
MAX_MISPLACED = 500
# A term's nearest examples are sought in a sample of this size.
MAX_COMPARED = 5000
# A term is paired with this many of its nearest words, one of which is itself and is dropped.
NEIGHBOURS = 3
# If a side has this many distinct terms for each pair, then its terms usually have one partner.
MIN_SINGLE = 2 / 3
# If more of the positives pair a term with itself, then such a pair is no negative.
MAX_REFLEXIVE = 0.2


def sample_negatives(
    positives: Rows,
    firsts: Rows,
    seconds: Rows,
    count: int,
    random: np.random.Generator,
    known: Rows | None = None,
) -> Rows:
    """Draw `count` distinct pairs, or as many as there are.

    They are uniform over `firsts` by `seconds`, and never among `positives` or `known`.
    """
    firsts, seconds = np.unique(firsts), np.unique(seconds)
    barred = positives if known is None else np.concatenate([positives, known])
    barred = barred[np.isin(barred[:, 0], firsts) & np.isin(barred[:, 1], seconds)]
    cells = np.unique(
        np.searchsorted(firsts, barred[:, 0]) * len(seconds)
        + np.searchsorted(seconds, barred[:, 1])
    )
    free = len(firsts) * len(seconds) - len(cells)
    if not free:
        return np.empty((0, 2), np.int64)
    # Draw ranks among the free cells, then step over the barred cells that precede each.
    ranks = random.choice(free, min(free, count), replace=False)
    drawn = ranks + np.searchsorted(cells - np.arange(len(cells)), ranks, side="right")
    return np.column_stack([firsts[drawn // len(seconds)], seconds[drawn % len(seconds)]])


def neighbours_partners(
    positives: Rows,
    tables: tuple[Directions, Directions],
    per_pair: int,
    known: Rows,
    random: np.random.Generator,
) -> Rows:
    """Give terms the partners of the nearest other examples, and never a `known` pair.

    Where a term has several partners, its neighbour's is likely to be one, so it gets none.
    """
    count, found = int(NEAR_SHARE * per_pair + 0.5), [positives[:0]]
    others = random.permutation(positives)[:MAX_COMPARED]
    for side in _single_sides(positives) if count else ():
        units = tables[side][others[:, side]]
        for block in np.array_split(positives, len(positives) // BLOCK + 1):
            nearest = top_columns(tables[side][block[:, side]] @ units.T, count + 1)
            pairs = others[nearest.ravel()]
            pairs[:, side] = block[:, side].repeat(nearest.shape[1])
            found.append(pairs)
    pairs = np.unique(np.concatenate(found), axis=0)
    return random.permutation(pairs[~pairs_among(pairs, known)])[: count * len(positives)]


def misplaced(
    positives: Rows,
    chosen: Rows,
    tables: tuple[Directions, Directions],
    random: np.random.Generator,
) -> list[tuple[Origin, Rows]]:
    """Put a term of each `chosen` positive where it does not belong, or any word in its place."""
    chosen, found = random.permutation(chosen)[:MAX_MISPLACED], []

    def replaced(side: int, rows: Rows) -> Rows:
        return np.column_stack([chosen[:, 0], rows] if side else [rows, chosen[:, 1]])

    if tables[0] is tables[1]:
        if (positives[:, 0] == positives[:, 1]).mean() < MAX_REFLEXIVE:
            found.append((Origin.ITSELF, random.permuted(chosen, axis=1)[:, [0, 0]]))
        if is_directed(positives, tables[0]):
            found.append((Origin.REVERSED, chosen[:, ::-1]))
            for side in _single_sides(positives):
                near = tables[0].nearest(tables[0][chosen[:, side]], NEIGHBOURS)
                pairs = np.concatenate([replaced(1 - side, rows) for rows in near.T])
                found.append((Origin.NEIGHBOUR, pairs[pairs[:, 0] != pairs[:, 1]]))
    for side, table in enumerate(tables):
        outsiders = np.setdiff1d(np.arange(len(table.common)), positives[:, side])
        if 2 * len(outsiders) > len(table.common):  # or the table holds only terms of that kind
            found.append((Origin.ANY_WORD, replaced(side, random.choice(outsiders, len(chosen)))))
    return found


def _single_sides(positives: Rows) -> list[int]:
    return [s for s in (0, 1) if len(np.unique(positives[:, s])) >= MIN_SINGLE * len(positives)]
