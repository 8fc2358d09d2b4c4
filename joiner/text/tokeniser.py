"""Split whole texts into arrays of tokens, by the rules of `joiner.base.words`.

`ScannedText` does the work. It keeps punctuation and offsets, for reading sentences. The corpus
and the linker take its `Words`, and bags of words take `Tokens`, which adds stems.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache, cached_property
from itertools import count
from typing import NamedTuple

import numpy as np
import xxhash
from numpy.typing import NDArray

from joiner.base.arrays import Counts, Ids, Keys, Mask, Offsets, find, frozen, spans
from joiner.base.words import Tokeniser, compiled, parts_of
from joiner.formats.arrow import number_spans
from joiner_kernels.hashing import BASE

# A token's marks are bits that record how it was written, and what came before it.
Marks = NDArray[np.uint8]
CAPITAL = 1  # It has a capital letter.
PAUSE = 2  # Punctuation precedes this word, or it is such punctuation.
START = 4  # It starts a line, a sentence or a quotation, where any word may have a capital.
SMALL = 8  # It has a lower-case letter.
DIGIT = 16  # It has a digit.
WORD = 32  # It is not punctuation.
SPACE = 64  # White space precedes it.
LINE = 128  # It is the first of its line. No name runs on from the token before it.

LINE_END = "\0"  # The token for the end of a line.
LONGEST_WORD = 100  # A token of more characters is an address or encoded data.

_WIDE_SPACES = "".join(filter(str.isspace, map(chr, range(0x80, 0x3001))))  # beyond ASCII
_JOINTS = "- – '"  # Between two words, as in "left-wing" and "Obama's", these are no pause.
_INNER_JOINT = re.compile(r"(?<=\w)[-.](?=\w)")
_ENDING = re.compile(r"(?<=...)(?:ies|ing|ed|es|(?<![su])s|e|y)$")


def numbering() -> defaultdict[str, int]:
    """Return a mapping that gives each new key the next number."""
    return defaultdict(count().__next__)


class Types:
    """The distinct spellings of some tokens, and all that follows from a spelling alone."""

    def __init__(self, spellings: list[str], tokeniser: Tokeniser) -> None:
        self.spellings, self.tokeniser = spellings, tokeniser
        self._among: dict[str, Mask] = {}  # All the batches of a corpus ask the same.

    @cached_property
    def lengths(self) -> Counts:
        return np.fromiter(map(len, self.spellings), np.int64, len(self.spellings))

    @cached_property
    def marks(self) -> Marks:
        codes = _code_points("".join(self.spellings))
        used = np.flatnonzero(np.bincount(codes))
        table = np.zeros(used.max(initial=0) + 1, np.uint8)
        table[used] = [_character_marks(chr(code)) for code in used.tolist()]
        marks = np.bitwise_or.reduceat(table.take(codes), np.cumsum(self.lengths) - self.lengths)
        marks[marks & WORD > 0] &= ~np.uint8(PAUSE | START)  # The dot of "3.14" is no pause.
        return marks

    @property
    def keys(self) -> Keys:
        """A hash that ignores case. `new_york` has the key of "New York", "IL-6" that of "IL 6"."""
        return self._hashed[0]

    @property
    def sizes(self) -> NDArray[np.uint8]:
        """The number of parts that each key was made of: two for `new_york`."""
        return self._hashed[1]

    def among(self, words: str) -> Mask:
        """Say which are among some words, which have spaces between them."""
        if words not in self._among:
            self._among[words] = frozen(find(_listed(words), self.keys) >= 0)
        return self._among[words]

    @cached_property
    def _hashed(self) -> tuple[Keys, NDArray[np.uint8]]:
        """Stored extractors know their features by these hashes, so the function must stay."""
        lines = [x if x.isalnum() and x.isascii() else _spaced(x) for x in self.spellings]
        text = self.tokeniser.fold("\n".join([*lines, ""]))
        codes = _code_points(text.replace("ς", "σ").replace("“", '"').replace("”", '"'))
        stops = np.flatnonzero((codes == ord(" ")) | (codes == ord("\n")))
        starts, keys = np.append(0, stops + 1)[:-1], np.zeros(len(stops), np.int64)
        parts = np.arange(len(stops))
        for step in range(min((stops - starts).max(initial=0), LONGEST_WORD)):
            parts = parts[starts[parts] + step < stops[parts]]
            mixed = (keys[parts] ^ codes[starts[parts] + step]) * 0x5851F42D4C957F2D
            keys[parts] = mixed ^ (mixed >> 29)
        bounds = np.append(0, np.flatnonzero(codes[stops] == ord("\n")) + 1)
        return running_keys(keys, bounds)[bounds[1:] - 1], np.diff(bounds).astype(np.uint8)


def _spaced(token: str) -> str:
    return " ".join(parts_of(_INNER_JOINT.sub("_", token[:LONGEST_WORD]))) or "_"


def _code_points(text: str) -> Ids:
    return np.frombuffer(text.encode("utf-32-le", "replace"), np.int32)


@cache
def _character_marks(character: str) -> int:
    if character.isalnum():
        case = CAPITAL * (character != character.lower()) | SMALL * character.islower()
        return WORD | case | DIGIT * character.isnumeric()
    if character == LINE_END:
        return 0
    ends = compiled(r"[\p{Sentence_Terminal}\p{Quotation_Mark}:…]").match(character)
    return PAUSE | START if ends else PAUSE


@cache
def _listed(words: str) -> Keys:
    return np.unique(Types(words.split(), Tokeniser()).keys)


def running_keys(keys: Keys, bounds: Offsets, sizes: NDArray[np.uint8] | None = None) -> Keys:
    """Return, for each token, the hash of its run of tokens up to it. `bounds` divide the runs."""
    running, places, stops = keys.copy(), bounds[:-1] + 1, bounds[1:]
    while (going := places < stops).any():
        places, stops = places[going], stops[going]
        running[places] += running[places - 1] * (BASE if sizes is None else BASE ** sizes[places])
        places += 1
    return running


class Words(NamedTuple):
    """A text without its punctuation, which only the marks of the next word record."""

    types: Types
    ids: Ids
    marks: Marks

    def has(self, mark: int) -> Mask:
        return np.asarray(self.marks & mark > 0)

    def among(self, words: str) -> Mask:
        return self.types.among(words).take(self.ids)


def marks_of_words(marks: Marks, is_word: Mask) -> Marks:
    """Drop the punctuation, and pass its PAUSE and START on to the next word."""
    kept, dropped = np.append(marks[is_word], np.uint8(0)), np.flatnonzero(~is_word)
    following, passed = dropped - np.arange(len(dropped)), marks[dropped]
    for mark in PAUSE, START, LINE:
        kept[following[passed & mark > 0]] |= mark
    return kept[:-1]


class ScannedText:
    """Every word, punctuation mark and line end of a text, in order.

    Text repeats itself, so it is first cut at white space into chunks, and the tokeniser's rules
    are applied to each distinct chunk once. With `in_parts`, `new_york` becomes two tokens.
    """

    def __init__(self, text: str, tokeniser: Tokeniser, *, in_parts: bool = False) -> None:
        text = text.replace(LINE_END, " ")
        self._utf8 = (text.replace("_", " ") if in_parts else text).encode(errors="replace")
        codes = _with_ascii_spaces(self._utf8)
        self._edges = starts, stops = _chunk_edges(codes)
        sequence, chunks = number_spans(codes, starts, stops)

        # Most chunks are one plain word, which needs no rules.
        sizes, spellings = np.ones(len(chunks), np.int64), numbering()
        for place in [place for place, chunk in enumerate(chunks) if not chunk.isalnum()]:
            tokens = tokeniser.split(chunks[place].decode())
            if in_parts and not chunks[place].isascii():
                tokens = [part for token in tokens for part in tokeniser.words_in(token)]
            chunks[place], sizes[place] = " ".join(tokens).encode(), len(tokens)
        tokens = b" ".join(chunks).decode().split()
        self._spelt = np.fromiter(map(spellings.__getitem__, tokens), np.int32, len(tokens))
        self._firsts = np.append(0, np.cumsum(sizes))  # of each distinct chunk, in `_spelt`
        self._sizes = sizes.take(sequence)  # of each chunk of the text
        self._sources = spans(self._firsts.take(sequence), self._sizes)

        self.types = Types(list(spellings), tokeniser)
        self.ids: Ids = self._spelt.take(self._sources)
        self.is_line_end: Mask = self.ids == spellings.get(LINE_END, -1)
        self.marks = self._marks_in_chunks(spellings).take(self._sources)
        # Punctuation that was cut off its word is a chunk with no space before it.
        unspaced = np.flatnonzero((starts[1:] == stops[:-1]) & (self._sizes[1:] > 0))
        self.marks[np.cumsum(self._sizes)[unspaced]] &= ~np.uint8(SPACE)
        self.marks[:1] |= START | LINE | SPACE
        self.marks[1:][self.is_line_end[:-1]] |= START | LINE | SPACE

    def _marks_in_chunks(self, spellings: dict[str, int]) -> Marks:
        marks = np.append(self.types.marks.take(self._spelt), np.uint8(0))
        marks[self._firsts] |= SPACE
        joints = np.flatnonzero(
            np.isin(self._spelt, [spellings.get(x, -1) for x in _JOINTS.split()])
        )
        inner = (marks[joints] & SPACE == 0) & (marks[joints + 1] & (WORD | SPACE) == WORD)
        marks[joints[inner & (marks[joints - 1] & WORD > 0)]] = 0
        return marks

    @cached_property
    def is_word(self) -> Mask:
        """Line ends count as words, as they do in a corpus."""
        return (self.marks & WORD > 0) | self.is_line_end

    def words(self) -> Words:
        return Words(self.types, self.ids[self.is_word], marks_of_words(self.marks, self.is_word))

    def offsets(self) -> tuple[Offsets, Offsets]:
        """Return where each token starts and stops, in characters.

        If normalising changes the length of a chunk, they still lie inside that chunk.
        """
        continuing = np.flatnonzero(np.frombuffer(self._utf8, np.uint8) & 0xC0 == 0x80)
        first, last = (np.repeat(x - continuing.searchsorted(x), self._sizes) for x in self._edges)
        before = np.append(0, np.cumsum(self.types.lengths.take(self._spelt)))
        into = before[:-1] - np.repeat(before[self._firsts[:-1]], np.diff(self._firsts))
        starts = np.minimum(first + into.take(self._sources), last - 1)
        is_last = np.append(first[1:] != first[:-1], True)[: len(first)]
        return starts, np.where(is_last, last, np.append(starts[1:], 0)[: len(first)])


def _with_ascii_spaces(utf8: bytes) -> NDArray[np.uint8]:
    """Return the bytes with LINE_END for a line feed, and tabs for white space beyond ASCII."""
    codes = np.frombuffer(utf8.replace(b"\n", LINE_END.encode()), np.uint8).copy()
    leads = np.flatnonzero(codes >= 0xC2)
    pairs = codes.take(leads).astype(np.int32) << 8 | codes.take(leads + 1)
    spaces = [*map(str.encode, _WIDE_SPACES + "\u200b")]
    leads = leads[np.isin(pairs, [space[0] << 8 | space[1] for space in spaces])]
    for space in spaces if len(leads) else ():
        places = leads
        for step, code in enumerate(space):
            places = places[codes.take(places + step) == code]
        codes[places[:, None] + np.arange(len(space))] = ord("\t")
    return codes


def _chunk_edges(codes: NDArray[np.uint8]) -> tuple[Offsets, Offsets]:
    """Return where each chunk starts and stops.

    The usual punctuation around a word is cut off it too. That changes no token, and leaves far
    fewer distinct chunks.
    """

    def among(characters: bytes) -> Mask:
        found: Mask = codes == characters[0]
        for character in characters[1:]:
            found |= codes == character
        return found

    filled = (codes - np.uint8(9) > 4) & (codes - np.uint8(28) > 4)  # as `str.split` has it
    alone, closing = codes == ord(LINE_END), among(b',.;)"')
    blank = ~filled | alone
    alone |= codes == ord(":")  # No token holds one, and a graph may have a million ids that do.
    for _ in range(2):
        alone[:-1] |= closing[:-1] & (blank[1:] | alone[1:])
    alone[1:] |= among(b'("')[1:] & blank[:-1]
    inside = filled & ~alone
    joined = np.zeros(len(codes) + 1, bool)  # to the byte before
    joined[1:-1] = inside[1:] & inside[:-1]
    return np.flatnonzero(filled & ~joined[:-1]), np.flatnonzero(filled & ~joined[1:]) + 1


def words_by_line(lines: Sequence[str], tokeniser: Tokeniser) -> tuple[Words, Offsets]:
    """Return the words of the lines end to end, and the bounds between the lines."""
    text = "".join(f"{line.replace(chr(10), ' ')}\n" for line in lines)
    scanned = ScannedText(text, tokeniser, in_parts=True)
    types, ids, marks = scanned.words()
    is_end = scanned.is_line_end[scanned.is_word]
    bounds = np.append(0, np.flatnonzero(is_end) - np.arange(len(lines)))
    return Words(types, ids[~is_end], marks[~is_end]), bounds


def keys_of(texts: Iterable[str]) -> Keys:
    hashes = (xxhash.xxh3_64_intdigest(text.encode(errors="replace")) for text in texts)
    return np.fromiter(hashes, np.uint64).view(np.int64)


def stem(word: str) -> str:
    """Cut off an English ending. That does little harm to the words of other languages."""
    return _ENDING.sub("", word)


class Tokens(NamedTuple):
    """The words of some lines, end to end, in lower case and with their stems."""

    spellings: list[str]  # the distinct words
    ids: Ids  # for each token: its place in `spellings`
    stems: Keys
    marks: Marks
    lines: Ids  # the number of its line
    places: Ids  # its position in that line

    @classmethod
    def of(cls, lines: Sequence[str], tokeniser: Tokeniser) -> "Tokens":
        (types, ids, marks), bounds = words_by_line(lines, tokeniser)
        spellings, is_word = numbering(), (types.marks & WORD > 0).tolist()
        numbers = [
            spellings[tokeniser.fold(spelling)] if wanted else -1
            for spelling, wanted in zip(types.spellings, is_word, strict=True)
        ]
        ids = np.array(numbers, np.int32).take(ids)
        line_of = np.repeat(np.arange(len(lines), dtype=np.int32), np.diff(bounds))
        places = (np.arange(len(ids)) - bounds[line_of]).astype(np.int32)
        return cls(list(spellings), ids, keys_of(map(stem, spellings))[ids], marks, line_of, places)
