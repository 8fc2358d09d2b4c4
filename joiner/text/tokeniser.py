"""Tokenise much text at once, into arrays."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import count
from typing import NamedTuple

import numpy as np
import xxhash
from numpy.typing import NDArray

from joiner.base.arrays import Counts, Ids, Keys, spans
from joiner.base.strings import WIDE_SPACES, Bytes, StringTable
from joiner.base.words import START, Tokeniser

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
        codes, table = _with_ascii_spaces(text), StringTable()
        self._starts, self._stops = _chunk_edges(codes)
        self._sequence = sequence = table.number(codes, self._starts, self._stops)
        self._chunks = chunks = table.strings()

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

        self.spellings = spellings = numbering()
        size = np.array(sizes, np.int64)
        self._tokens, self._firsts = tokens, np.append(0, np.cumsum(size))  # of each distinct chunk
        placed = size.take(sequence)
        self._before = before = np.append(0, np.cumsum(placed))  # tokens, before each chunk
        source = np.arange(before[-1]) + np.repeat(
            self._firsts.take(sequence) - before[:-1], placed
        )
        spelt = np.fromiter(map(spellings.__getitem__, tokens), np.int32, len(tokens))
        self.ids: Ids = spelt.take(source)
        marks = np.append(np.array(token_marks, np.uint8).take(source), np.uint8(0))
        # Punctuation at the end of a chunk marks the token that comes next.
        gap_after = np.array(gaps, np.uint8).take(sequence)
        punctuated = np.flatnonzero(gap_after)
        np.bitwise_or.at(marks, before[punctuated + 1], gap_after[punctuated])
        marks[0] |= START
        self.marks: Marks = marks[:-1]

    def tokens_before(self, places: Counts, *, whole: bool) -> Counts:
        """Count the tokens that start before each byte of the text. If `whole`, they end by it."""
        chunks = np.searchsorted(self._stops, places, "right")
        counts: Counts = self._before[chunks]
        into = places - np.append(self._starts, places.max(initial=0))[chunks]
        inside = np.flatnonzero(into > 0)
        keys = self._sequence[chunks[inside]].astype(np.int64) << 32 | into[inside]
        distinct, key_of = np.unique(keys, return_inverse=True)
        found = (self._in_chunk(key >> 32, key & 0xFFFFFFFF, whole) for key in distinct.tolist())
        counts[inside] += np.fromiter(found, np.int64)[key_of]
        return counts

    def _in_chunk(self, number: int, size: int, whole: bool) -> int:
        chunk = self._chunks[number]
        place = len(chunk.encode()[:size].decode())
        chunk, end, passed = self._tokeniser.normalise(chunk), 0, 0
        for token in self._tokens[self._firsts[number] : self._firsts[number + 1]]:
            start = chunk.index(token, end)
            end = start + len(token)
            passed += end <= place if whole else start < place
        return passed


def _with_ascii_spaces(text: str) -> Bytes:
    """Return the text's bytes, with a tab for each of those of any other white space."""
    codes = np.frombuffer(text.encode(), np.uint8).copy()
    leads = np.flatnonzero(codes >= 0xC2)
    pairs = codes.take(leads).astype(np.int32) << 8 | codes.take(leads + 1)
    spaces = [*map(str.encode, WIDE_SPACES)]
    leads = leads[np.isin(pairs, [space[0] << 8 | space[1] for space in spaces])]
    for space in spaces if len(leads) else ():
        places = leads
        for step, code in enumerate(space):
            places = places[codes.take(places + step) == code]
        codes[places[:, None] + np.arange(len(space))] = ord("\t")
    return codes


def _chunk_edges(codes: Bytes) -> tuple[Counts, Counts]:
    """Cut "word, " as "word , " too. The tokens are the same, and far fewer chunks are distinct."""
    filled = (codes - np.uint8(9) > 4) & (codes - np.uint8(28) > 4)  # as `str.split` has it
    apart = ((codes[:-1] == ord(",")) | (codes[:-1] == ord("."))) & (codes[1:] == ord(" "))
    joined = np.zeros(len(codes) + 1, bool)  # to the byte before
    joined[1:-1] = filled[1:] & filled[:-1]
    joined[: len(apart)] &= ~apart
    return np.flatnonzero(filled & ~joined[:-1]), np.flatnonzero(filled & ~joined[1:]) + 1


_ENDING = re.compile(r"(?<=...)(?:ies|ing|ed|es|(?<![su])s|e|y)$")


def keys_of(texts: Iterable[str]) -> Keys:
    hashes = (xxhash.xxh3_64_intdigest(text.encode(errors="replace")) for text in texts)
    return np.fromiter(hashes, np.uint64).view(np.int64)


def stem(word: str) -> str:
    """Cut an English ending. Words of other languages lose little by it."""
    return _ENDING.sub("", word)


class Tokens(NamedTuple):
    """Lines of text, end to end. A token such as `new_york` is split into its parts."""

    spellings: list[str]  # in lower case
    ids: Ids
    stems: Keys
    marks: Marks
    lines: Ids
    places: Ids  # in its line

    @classmethod
    def of(cls, lines: Sequence[str], tokeniser: Tokeniser) -> "Tokens":
        text = "".join(f"{line.replace(chr(10), ' ')}\n" for line in lines).replace(LINE_END, " ")
        scanned, spellings = ScannedText(mark_line_ends(text), tokeniser), numbering()
        folded = map(tokeniser.fold, scanned.spellings)
        parts = [[] if token == LINE_END else tokeniser.words_in(token) for token in folded]
        sizes = np.fromiter(map(len, parts), np.int64, len(parts))
        numbers = np.fromiter((spellings[part] for some in parts for part in some), np.int32)
        placed = sizes[scanned.ids]
        ids = numbers[spans((np.cumsum(sizes) - sizes)[scanned.ids], placed)]
        ends = scanned.ids == scanned.spellings.get(LINE_END, -1)
        line_of = np.repeat(np.cumsum(ends, dtype=np.int32), placed)
        places = np.arange(len(ids)) - np.searchsorted(line_of, np.arange(len(lines)))[line_of]
        stems, marks = keys_of(map(stem, spellings))[ids], np.repeat(scanned.marks, placed)
        return cls(list(spellings), ids, stems, marks, line_of, places.astype(np.int32))
