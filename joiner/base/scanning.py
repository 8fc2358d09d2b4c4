"""Tokenise much text at once, into arrays."""

from collections import defaultdict
from itertools import chain, count

import numpy as np
from numpy.typing import NDArray

from joiner.base.arrays import Counts, Ids, spans
from joiner.base.tokeniser import START, Tokeniser

Marks = NDArray[np.uint8]

LINE_END = "\0"  # stands for a line's end as a token, so the text itself must hold none


def numbering() -> defaultdict[str, int]:
    """Return a mapping that gives each new key the next number."""
    return defaultdict(count().__next__)


def mark_line_ends(text: str) -> str:
    return text.replace("\n", f" {LINE_END}\n")


class ScannedText:
    """Text repeats itself, so only the distinct chunks between white space meet the regex."""

    def __init__(self, text: str, tokeniser: Tokeniser) -> None:
        self._tokeniser, scan = tokeniser, tokeniser.scan
        self._chunks = chunks = numbering()
        # Line by line, so that each string is looked up and freed while it is still in the cache.
        split = chain.from_iterable(map(str.split, _set_punctuation_apart(text).split("\n")))
        self._sequence = sequence = np.fromiter(map(chunks.__getitem__, split), np.int32)

        tokens: list[str] = []
        token_marks: list[int] = []
        sizes, gaps = [], []
        for chunk in chunks:
            if chunk.isalnum() and chunk.isascii():  # a bare word, as most of them are
                tokens.append(chunk)
                token_marks.append(chunk != chunk.lower())
                sizes.append(1)
                gaps.append(0)
                continue
            found, found_marks, gap = ([chunk], [0], START) if chunk == LINE_END else scan(chunk)
            tokens += found
            token_marks += found_marks
            sizes.append(len(found))
            gaps.append(gap)
        self._tokens, self._sizes = tokens, sizes

        self.spellings = spellings = numbering()
        size = np.array(sizes, np.int64)
        self._placed = placed = size.take(sequence)
        self._source = source = spans((np.cumsum(size) - size).take(sequence), placed)
        self.ids: Ids = np.fromiter(map(spellings.__getitem__, tokens), np.int32, len(tokens))[
            source
        ]
        marks = np.append(np.array(token_marks, np.uint8)[source], np.uint8(0))
        # Punctuation at the end of a chunk marks the token that comes next.
        gap_after = np.array(gaps, np.uint8).take(sequence)
        punctuated = np.flatnonzero(gap_after)
        np.bitwise_or.at(marks, np.cumsum(placed)[punctuated], gap_after[punctuated])
        marks[0] |= START
        self.marks: Marks = marks[:-1]

    def extents(self) -> Counts:
        """Return where each token starts and ends, as two rows. White space is not counted."""
        starts, first = [], 0
        chunks = map(self._tokeniser.normalise, self._chunks)
        for chunk, size in zip(chunks, self._sizes, strict=True):
            end = 0
            for token in self._tokens[first : first + size]:
                starts.append(chunk.index(token, end))
                end = starts[-1] + len(token)
            first += size
        in_chunk = np.array([starts, starts], np.int64)
        in_chunk[1] += np.fromiter(map(len, self._tokens), np.int64)
        lengths = np.fromiter(map(len, self._chunks), np.int64)[self._sequence]
        return in_chunk[:, self._source] + np.repeat(np.cumsum(lengths) - lengths, self._placed)


def _set_punctuation_apart(text: str) -> str:
    """Write "word, " as "word , ". The tokens are the same, and far fewer chunks are distinct."""
    data = np.frombuffer(text.encode(), np.uint8)
    stops = np.flatnonzero((data[:-1] == ord(",")) | (data[:-1] == ord(".")))
    return np.insert(data, stops[data[stops + 1] == ord(" ")], ord(" ")).tobytes().decode()
