"""Clean documents for the tokeniser, and trace a place in the clean text back to its source."""

import re
from collections.abc import Iterator, Sequence
from itertools import accumulate

import numpy as np

from joiner.base.arrays import Offsets
from joiner.base.words import compiled, normalise
from joiner.formats.text.hyperlinks import COLOUR_CODE, find_links, split_links
from joiner.formats.text.titles import ESCAPE, unescape

BLANK_LINE = "\n\n"

_MARKUP = re.compile(f"{ESCAPE.pattern}|{COLOUR_CODE.pattern}")
# A letter with its accents, or a character that `normalise` removes or replaces.
_COMPOSABLE = r".?[\p{M}\p{NFC_QC=M}]+|[\p{Cf}\p{NFC_QC=N}]"

_Edit = tuple[int, int, str]  # where some characters start and end, and what replaces them


class SourceText:
    """Documents end to end, with a blank line between them, before and after cleaning.

    Cleaning composes accents, decodes escapes such as `&amp;`, and removes the tags of hyperlinks
    and invisible characters. A reader's marks around a hyperlink are no part of either text.
    """

    def __init__(self, texts: Sequence[str]) -> None:
        self.documents: list[str] = []  # after cleaning
        self.titles: list[str] = []  # of the page that each hyperlink points at
        sources, links, firsts = [], list[int](), [0]
        edits, growth = [(-1, 0, 0)], 0
        for runs, titles in map(split_links, texts):
            first, source = firsts[-1], "".join(runs)
            self.titles += titles
            links += (first + end for end in accumulate(map(len, runs[:-1])))
            tags: list[_Edit] = []
            for title, (start, end), (inner_start, inner_end) in find_links(source):
                tags += (start, inner_start, ""), (inner_end, end, "")
                if title:
                    self.titles.append(title)
                    links += first + inner_start, first + inner_end
            clean = normalise(source)
            is_composed = clean is source or clean == source.replace("’", "'")
            if tags or not is_composed or ("&" in source or "\x1b" in source):
                parts, position = list[str](), 0
                for start, end, new in sorted([*tags, *_edits(source, is_composed)]):
                    if start >= position:
                        parts += source[position:start], new
                        place = first + start + growth
                        edits.append((place, place + len(new), first + end))
                        position, growth = end, growth + len(new) - (end - start)
                clean = "".join([*parts, source[position:]]).replace("’", "'")
            sources.append(source)
            self.documents.append(clean)
            firsts.append(first + len(source) + len(BLANK_LINE))
        self.text = BLANK_LINE.join(sources)  # before cleaning
        self.firsts: Offsets = np.array(firsts)  # where each document starts in `text`
        self.links: Offsets = np.array(links, np.int64).reshape(-1, 2)  # their starts and ends
        # Each edit's start and end in the clean text, and its end in the source.
        self._edits = np.array(edits, np.int64).T

    def original(self, starts: Offsets, ends: Offsets) -> tuple[Offsets, Offsets]:
        """Turn spans of the clean text into spans of `text`."""
        new_starts, new_ends, old_ends = self._edits
        before, touched = new_ends.searchsorted(starts, "right"), new_starts.searchsorted(ends)
        shifts = old_ends - new_ends
        return starts + shifts[before - 1], ends + shifts[touched - 1]


def _edits(source: str, is_composed: bool) -> Iterator[_Edit]:
    for found in _MARKUP.finditer(source):
        new = unescape(found[0]) if found[0][0] == "&" else ""
        if new != found[0]:
            yield *found.span(), normalise(new)
    for cluster in () if is_composed else compiled(_COMPOSABLE).finditer(source):
        if (new := normalise(cluster[0])) != cluster[0]:
            yield cluster.start(), cluster.end(), new
