"""Count the links from each word to each entity."""

import numpy as np

from joiner.arrays import Counts
from joiner.evidence import LINK_ROW, Evidence, pair_keys
from joiner.text.counting import BoundedCounter
from joiner.text.entity_links import NO_ENTITY
from joiner.text.merging import MergedBatch
from joiner.text.tokenise import CAPITAL, START

MOST_PAIRS = 4_000_000


class LinkTally:
    """Counts the links whose text is exactly one word of the merged corpus."""

    def __init__(self, word_count: int) -> None:
        self._pairs = BoundedCounter(MOST_PAIRS, np.int64)
        self.all_links, self._capitalised = np.zeros((2, word_count), np.int64)

    def add(self, batch: MergedBatch, links: Counts) -> None:
        if not len(links):
            return
        edges = np.append(batch.heads, True)
        starts, stops = batch.covering(links[:, :2]).T
        exact = edges[links[:, 0]] & edges[links[:, 1]] & (stops - starts == 1)
        starts, entities = starts[exact], links[exact, 2]
        words = batch.ids[starts]
        np.add.at(self.all_links, words, 1)
        np.add.at(self._capitalised, words[batch.marks[starts] & (CAPITAL | START) == CAPITAL], 1)
        known = entities != NO_ENTITY
        self._pairs.add_each(pair_keys(words[known], entities[known]))

    def rows(self) -> Evidence:
        """Return a row for each word and entity, with only the counts of links filled in."""
        keys, links = self._pairs.totals()
        rows = np.zeros(len(keys), LINK_ROW)
        rows["word"], rows["entity"], rows["links"] = keys >> 32, keys & 0xFFFFFFFF, links
        rows["all_links"] = self.all_links[rows["word"]]
        rows["capitalised_links"] = self._capitalised[rows["word"]]
        return rows
