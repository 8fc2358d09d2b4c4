"""Find the entities' names in a text, by the hashes of their stems."""

from itertools import count
from typing import NamedTuple

import numpy as np

from joiner.base.arrays import Counts, Ids, Keys, Mask, find, spans, taken
from joiner.text.entity_tokens import EntityTokens
from joiner.text.tokeniser import Tokens
from joiner_kernels.hashing import BASE
from joiner_kernels.sentences.tokens import accumulate

LONGEST_NAME = 8  # tokens
MOST_NAMESAKES = 48


class Matches(NamedTuple):
    """Sorted by start, and the longest first."""

    starts: Counts
    stops: Counts
    names: Counts

    def where(self, chosen: Mask | Counts) -> "Matches":
        return taken(self, chosen)

    def is_inner(self) -> Mask:
        """Say which lie inside a longer one."""
        return self.stops <= np.append(0, np.maximum.accumulate(self.stops))[:-1]


def running_keys(tokens: Tokens) -> Keys:
    """Return, for each token, the hash of its line up to it."""
    keys: Keys = tokens.stems.copy()
    accumulate(keys, tokens.lines.astype(np.int64))
    return keys


def line_ends(tokens: Tokens) -> Counts:
    """Return the last token of each line that has any."""
    return np.flatnonzero(np.diff(tokens.lines, append=-1))


class Names(NamedTuple):
    keys: Keys  # sorted
    starts: Counts  # where each one's entities lie
    entities: Ids
    prefixes: Keys  # sorted; whole names too

    @classmethod
    def of(cls, wording: EntityTokens) -> "Names":
        tokens, keys, ends = wording.names, running_keys(wording.names), line_ends(wording.names)
        ends = ends[tokens.places[ends] < LONGEST_NAME]
        names, numbers = np.unique(keys[ends], return_inverse=True)
        pairs = np.unique(numbers * wording.count + wording.owners[tokens.lines[ends]])
        numbers, entities = np.divmod(pairs, wording.count)
        prefixes = np.unique(keys[tokens.places < LONGEST_NAME])
        starts = np.searchsorted(numbers, np.arange(len(names) + 1))
        return cls(names, starts, entities.astype(np.int32), prefixes)

    def find(self, stems: Keys, lines: Ids, shifts: Keys | None = None) -> Matches:
        """A token that stands for n stems has their hash, and a shift of `BASE` to the n."""
        starts, keys, found = np.arange(len(stems)), stems, []
        for length in count(1):
            alive = find(self.prefixes, keys) >= 0
            starts, keys = starts[alive], keys[alive]
            names = find(self.keys, keys)
            found.append(np.stack([starts, starts + length, names])[:, names >= 0])
            going = starts + length < len(lines)
            going &= lines.take(starts + length, mode="clip") == lines[starts]
            starts, following = starts[going], starts[going] + length
            keys = keys[going] * (BASE if shifts is None else shifts[following]) + stems[following]
            if not len(starts):
                break
        rows = np.concatenate(found[::-1], axis=1)
        mentions = Matches(*rows[:, np.argsort(rows[0], kind="stable")])
        return mentions.where(np.diff(self.starts)[mentions.names] <= MOST_NAMESAKES)

    def bearers(self, names: Counts) -> tuple[Counts, Ids, Counts]:
        """Return a row for each entity of each name: the name's place, it, and its namesakes."""
        sizes = np.diff(self.starts)[names]
        places = np.repeat(np.arange(len(names)), sizes)
        return places, self.entities[spans(self.starts[names], sizes)], sizes[places]
