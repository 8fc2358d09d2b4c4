"""Find every pattern in an array of tokens at once, by walking a trie one level at a time."""

from collections.abc import Mapping, Sequence

import numpy as np

from joiner.base.arrays import Counts, Ids, spans
from joiner.base.scanning import Marks
from joiner.base.tokeniser import CAPITAL, PAUSE
from joiner.preprocess.corpus.names import Pattern


class Matcher:
    def __init__(self, patterns: Sequence[Pattern], forms: Mapping[str, int]) -> None:
        """Every part of every pattern must be among `forms`."""
        self._width = len(forms)
        self._roots = np.zeros(len(forms), np.int32)  # the node after each first token, or 0
        self._continues = np.zeros(len(forms), bool)
        children: dict[int, int] = {}  # by node * width + form
        ends = []
        for pattern in patterns:
            node = 0
            for part in pattern.parts:
                form = forms[part]
                child = children.setdefault(node * self._width + form, len(children) + 1)
                if node:
                    self._continues[form] = True
                else:
                    self._roots[form] = child
                node = child
            ends.append(node)
        edges = np.fromiter(children, np.int64)
        self._children = np.argsort(edges) + 1
        self._edges = np.sort(edges)

        end_nodes = np.array(ends, np.int64)
        self._by_end = np.argsort(end_nodes, kind="stable")
        self._ending = np.bincount(end_nodes, minlength=len(children) + 1)
        self._first_ending = np.cumsum(self._ending) - self._ending

        self.lengths = np.array([len(pattern.parts) for pattern in patterns], np.int64)
        self._offsets = np.cumsum(self.lengths) - self.lengths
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
            starts, nodes = starts[alive], self._children[places[alive]]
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
