"""Find the pairs of names that differ by one word."""

from typing import NamedTuple

import numpy as np

from joiner.base.arrays import Ids, Keys, Rows, firsts_of, spans
from joiner.text.entity_tokens import EntityTokens

# A remainder that many names share, such as "abnormal ... morphology", says little of any two.
LARGEST_GROUP = 16
MOST_WORDS = 1_500_000  # in all the names; a larger graph goes without these pairs


class Remainders(NamedTuple):
    """Each entity's main name, whole and without each word in turn, sorted by what remains."""

    keys: Keys  # the sum of the remaining stems' hashes
    left_out: Keys  # the stem, or 0 for the whole name
    entities: Ids

    @classmethod
    def of(cls, text: EntityTokens) -> "Remainders":
        tokens, is_main = text.names, np.zeros(len(text.owners), bool)
        is_main[firsts_of(text.owners.astype(np.int64))] = True
        is_kept = is_main[tokens.lines]
        if is_kept.sum() > MOST_WORDS:
            is_kept[:] = False
        stems, lines = tokens.stems[is_kept], tokens.lines[is_kept]
        firsts = firsts_of(lines.astype(np.int64))
        wholes, sizes = np.add.reduceat(stems, firsts), np.diff(firsts, append=len(stems))
        has_others = np.repeat(sizes > 1, sizes)
        keys = np.append(wholes, (np.repeat(wholes, sizes) - stems)[has_others])
        left_out = np.append(0 * wholes, stems[has_others])
        entities = text.owners[np.append(lines[firsts], lines[has_others])]
        order = np.argsort(keys, kind="stable")
        return cls(keys[order], left_out[order], entities[order])

    def pairs_with(self, others: "Remainders") -> tuple[Rows, Rows]:
        """Return the rows here and in `others` that leave the same remainder, by another word."""
        starts, stops = (others.keys.searchsorted(self.keys, side) for side in ("left", "right"))
        sizes = np.where(stops - starts <= LARGEST_GROUP, stops - starts, 0)
        own, other = np.repeat(np.arange(len(sizes)), sizes), spans(starts, sizes)
        differ = self.left_out[own] != others.left_out[other]
        return own[differ], other[differ]
