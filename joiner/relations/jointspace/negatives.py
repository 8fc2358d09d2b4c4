"""Wrong pairs for a relation, most of them nearly right. Pairs are rows of the two tables."""

from enum import IntEnum

import numpy as np

from joiner.base.arrays import Counts
from joiner.jointspace.evidence import BLOCK, Directions, among, highest, is_directed


class Origin(IntEnum):
    """Where a pair comes from. From ITSELF on, a term is out of its place."""

    GIVEN = 0
    RANDOM = 1
    NEIGHBOURS_PARTNER = 2
    ITSELF = 3
    REVERSED = 4
    NEIGHBOUR = 5
    STRANGER = 6


NEAR_MISSES = (Origin.NEIGHBOURS_PARTNER, Origin.ITSELF, Origin.REVERSED, Origin.NEIGHBOUR)

NEAR_SHARE = 0.3  # of the sampled negatives, at most, are neighbours' partners
MOST_MISPLACED = 500  # positives that lend their terms; such pairs are soon learned
MOST_COMPARED = 5000  # examples among which a neighbour is sought
NEIGHBOURS = 3  # of a term, itself among them
FEWEST_SINGLE = 2 / 3  # distinct terms for each pair, where a term has one partner as a rule
MOST_REFLEXIVE = 0.2  # of the positives; with more, a term may well be its own partner


def sample_negatives(
    positives: Counts,
    firsts: Counts,
    seconds: Counts,
    count: int,
    random: np.random.Generator,
    known: Counts | None = None,
) -> Counts:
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
    positives: Counts,
    tables: tuple[Directions, Directions],
    per_pair: int,
    known: Counts,
    random: np.random.Generator,
) -> Counts:
    """Give terms the partners of the nearest other examples, and never a `known` pair.

    Where a term has several partners, its neighbour's is likely to be one, so it gets none.
    """
    count, found = int(NEAR_SHARE * per_pair + 0.5), [positives[:0]]
    others = random.permutation(positives)[:MOST_COMPARED]
    for side in _single_sides(positives) if count else ():
        units = tables[side][others[:, side]]
        for block in np.array_split(positives, len(positives) // BLOCK + 1):
            nearest = highest(tables[side][block[:, side]] @ units.T, count + 1)
            pairs = others[nearest.ravel()]
            pairs[:, side] = block[:, side].repeat(nearest.shape[1])
            found.append(pairs)
    pairs = np.unique(np.concatenate(found), axis=0)
    return random.permutation(pairs[~among(pairs, known)])[: count * len(positives)]


def misplaced(
    positives: Counts,
    chosen: Counts,
    tables: tuple[Directions, Directions],
    random: np.random.Generator,
) -> list[tuple[Origin, Counts]]:
    """Put a term of each `chosen` positive where it does not belong, or a stranger in its place."""
    chosen, found = random.permutation(chosen)[:MOST_MISPLACED], []

    def replaced(side: int, rows: Counts) -> Counts:
        return np.column_stack([chosen[:, 0], rows] if side else [rows, chosen[:, 1]])

    if tables[0] is tables[1]:
        if (positives[:, 0] == positives[:, 1]).mean() < MOST_REFLEXIVE:
            found.append((Origin.ITSELF, random.permuted(chosen, axis=1)[:, [0, 0]]))
        if is_directed(positives, tables[0]):
            found.append((Origin.REVERSED, chosen[:, ::-1]))
            for side in _single_sides(positives):
                near = tables[0].nearest(tables[0][chosen[:, side]], NEIGHBOURS)
                pairs = np.concatenate([replaced(1 - side, rows) for rows in near.T])
                found.append((Origin.NEIGHBOUR, pairs[pairs[:, 0] != pairs[:, 1]]))
    for side, table in enumerate(tables):
        strangers = np.setdiff1d(np.arange(len(table.common)), positives[:, side])
        if 2 * len(strangers) > len(table.common):  # or the table holds only terms of that kind
            found.append((Origin.STRANGER, replaced(side, random.choice(strangers, len(chosen)))))
    return found


def _single_sides(positives: Counts) -> list[int]:
    return [s for s in (0, 1) if len(np.unique(positives[:, s])) >= FEWEST_SINGLE * len(positives)]
