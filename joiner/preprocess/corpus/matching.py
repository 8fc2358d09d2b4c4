"""Find every pattern in an array of tokens at once, by walking a trie one level at a time."""

from collections.abc import Mapping, Sequence
from itertools import chain

import numpy as np

from joiner.base.arrays import Counts, Ids, spans
from joiner.base.words import CAPITAL, PAUSE
from joiner.preprocess.corpus.names import Pattern
from joiner.text.tokeniser import Marks


class Matcher:
    def __init__(self, patterns: Sequence[Pattern], forms: Mapping[str, int]) -> None:
        """Every part of every pattern must be among `forms`."""
        self._width = len(forms)
        self._roots = np.zeros(len(forms), np.int32)  # the node after each first token, or 0
        self._continues = np.zeros(len(forms), bool)
        self.lengths = np.array([len(pattern.parts) for pattern in patterns], np.int64)
        self._offsets = np.cumsum(self.lengths) - self.lengths
        parts = chain.from_iterable(pattern.parts for pattern in patterns)
        numbers = np.fromiter(map(forms.__getitem__, parts), np.int64)

        # An edge is node * width + form. Edges are in order, and each leads to its place plus 1.
        self._edges = np.empty(0, np.int64)
        end_nodes = np.zeros(len(patterns), np.int64)
        for step in range(self.lengths.max(initial=0)):
            going = np.flatnonzero(self.lengths > step)
            form = numbers[self._offsets[going] + step]
            edges, places = np.unique(end_nodes[going] * self._width + form, return_inverse=True)
            end_nodes[going] = len(self._edges) + 1 + places
            self._edges = np.append(self._edges, edges)
            if step:
                self._continues[form] = True
            else:
                self._roots[form] = end_nodes[going]

        self._by_end = np.argsort(end_nodes, kind="stable")
        self._ending = np.bincount(end_nodes, minlength=len(self._edges) + 1)
        self._first_ending = np.cumsum(self._ending) - self._ending

        self._needed = np.array([mark for p in patterns for mark in p.needed], np.uint8)
        self._barred = np.array([mark for p in patterns for mark in p.barred], np.uint8)
        self._whole = np.array([pattern.whole for pattern in patterns], bool)

    def find(self, forms: Ids, marks: Marks) -> Counts:
        """Return the start and the pattern of each match, as two rows. Matches may overlap."""
        forms, marks = np.pad(forms, (0, 1)), np.pad(marks, (0, 1))  # a line's end stops any walk
        starts = np.flatnonzero(
            (self._roots > 0).take(forms[:-1]) & self._continues.take(forms[1:])
        )
        nodes = self._roots[forms[starts]].astype(np.int64)
        found = [np.empty((2, 0), np.int64)]
        length = 1
        while len(starts):
            wanted = nodes * self._width + forms[starts + length]
            places = np.searchsorted(self._edges, wanted).clip(max=len(self._edges) - 1)
            alive = self._edges[places] == wanted
            starts, nodes = starts[alive], places[alive] + 1
            length += 1
            found.append(self._agreeing(starts, nodes, length, marks))
        return np.concatenate(found, axis=1)

    def _agreeing(self, starts: Counts, nodes: Counts, length: int, marks: Marks) -> Counts:
        """Check the patterns that end at these nodes against capitals and punctuation."""
        patterns = self._by_end[spans(self._first_ending[nodes], self._ending[nodes])]
        starts = np.repeat(starts, self._ending[nodes])
        agree = ~self._whole[patterns] | (marks[starts + length] & (CAPITAL | PAUSE) != CAPITAL)
        for step in range(length):
            rule = self._offsets[patterns] + step
            needed = self._needed[rule]
            agree &= marks[starts + step] & (needed | self._barred[rule]) == needed
        return np.stack([starts[agree], patterns[agree]])


def without_overlaps(matches: Counts, lengths: Counts) -> Counts:
    """Keep the longest of matches that overlap, then the leftmost, then the first pattern."""
    starts, patterns = matches = matches[:, np.lexsort(matches[::-1])]
    ends = starts + lengths[patterns]
    contested = np.zeros(len(starts), bool)
    contested[1:] = starts[1:] < np.maximum.accumulate(ends)[:-1]
    contested[:-1] |= ends[:-1] > starts[1:]

    keep = ~contested
    rivals = np.flatnonzero(contested)
    rivals = rivals[np.argsort(-lengths[patterns[rivals]], kind="stable")]
    taken = bytearray(int(ends.max(initial=0)))
    for rival, start, end in np.column_stack([rivals, starts[rivals], ends[rivals]]).tolist():
        # Whatever is taken is at least as long, so an overlap covers one of the two ends.
        if not taken[start] and not taken[end - 1]:
            taken[start:end] = b"\1" * (end - start)
            keep[rival] = True
    return matches[:, keep]
