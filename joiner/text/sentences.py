"""Running text as hashed tokens, with their places and their sentences."""

from collections.abc import Sequence
from functools import cache, cached_property

import numpy as np
import regex

from joiner.base.arrays import Counts, Ids, Keys, Mask
from joiner.base.words import FUNCTION_WORDS, fold
from joiner_kernels.sentences import tokens as kernels
from joiner_kernels.sentences.tokens import (
    ALONE,
    BLANK_LINE,
    CAPITAL,
    DIGIT,
    LINE,
    SMALL,
    SPACE,
    WORD,
    Tokens,
)

_KINDS = {
    r"\n": SPACE | LINE,
    r"[\s_]": SPACE,
    r"[\p{Han}\p{Hiragana}\p{Thai}]": WORD | ALONE,
    r"[\p{Lu}\p{Lt}]": WORD | CAPITAL,
    r"\p{Ll}": WORD | SMALL,
    r"\p{N}": WORD | DIGIT,
    r"[\p{L}\p{M}]": WORD,
    r".": ALONE,
}
_ALIKE = {"“": '"', "”": '"', "ς": "σ"}

_STOPS, _WIDE_STOPS = ". ! ? … ; । ؟", "。 ！ ？"
_CLOSERS = "\" ' ) ] » 」 』"
_ABBREVIATIONS = """
    mr mrs ms dr prof st mt ft jr sr gen col lt sgt capt rev gov sen rep inc ltd co corp bros dept
    vs cf al ca approx fig figs no nos vol pp ed eds sp spp var etc
    jan feb apr aug sep sept oct nov dec
"""
GAP = "\n\n"
WRAPPED_WIDTH, MOST_WRAPPED = (40, 130), 8  # characters in a line, and lines in a sentence


@cache
def _character(code: int) -> tuple[int, int]:
    character = chr(code)
    kind = next(kind for pattern, kind in _KINDS.items() if regex.match(pattern, character))
    folded = fold(character)[0]
    return kind, ord(_ALIKE.get(folded, folded))


def tokens_of(text: str) -> Tokens:
    codes = np.frombuffer(text.encode("utf-32-le", "replace"), np.int32)
    used = np.flatnonzero(np.bincount(codes, minlength=1))
    table = np.zeros((2, used.max(initial=0) + 1), np.int32)
    table[:, used] = np.reshape([_character(code) for code in used.tolist()], (-1, 2)).T
    types = np.int64, np.int32, np.int32, np.uint8
    found = Tokens._make(np.empty(len(codes), kind) for kind in types)
    count = kernels.split(codes, table[0].astype(np.uint8), table[1], found)
    return Tokens._make(column[:count].copy() for column in found)


def tokens_by_line(lines: Sequence[str]) -> tuple[Tokens, Counts]:
    """Return the tokens of all the lines, and where each line's start."""
    tokens = tokens_of("\n".join(lines))
    places = np.cumsum([0, *(len(line) + 1 for line in lines)])
    return tokens, tokens.starts.searchsorted(places)


def running_keys(keys: Keys, starts: Counts) -> tuple[Keys, Keys]:
    """Return the key of each line up to each token, and that of each whole line, or else 0."""
    running, sizes = np.append(keys, 0), np.diff(starts)
    kernels.accumulate(running[:-1], np.repeat(np.arange(len(sizes)), sizes))
    return running[:-1], running[np.where(sizes > 0, starts[1:] - 1, -1)]


def line_keys(lines: Sequence[str]) -> Keys:
    tokens, starts = tokens_by_line(lines)
    return running_keys(tokens.keys, starts)[1]


@cache
def _listed(words: str) -> Keys:
    return np.unique(tokens_of(words).keys)


def among(keys: Keys, words: str) -> Mask:
    """Say which tokens are among some words. Their low bits rule out most at once."""
    listed, possible = _listed(words), np.zeros(1 << 16, bool)
    possible[listed.astype(np.uint16)] = True
    found: Mask = possible.take(keys.astype(np.uint16))
    found[found] = np.isin(keys[found], listed)
    return found


def previous(flags: Mask) -> Mask:
    return np.append(False, flags)[:-1]


def following(flags: Mask) -> Mask:
    return np.append(flags, False)[1:]


class Prose:
    def __init__(
        self, text: str, tokens: Tokens | None = None, firsts: Counts | None = None
    ) -> None:
        """`firsts` is each sentence's first token, and then their number, where that is known."""
        self.text = text
        self.keys, self.starts, self.stops, self.shapes = tokens or tokens_of(text)
        self.firsts = self._split() if firsts is None else firsts
        self._breaks = np.empty(0, np.int64)

    @classmethod
    def of(cls, pieces: Sequence[str]) -> "Prose":
        """No sentence runs on from one piece into the next."""
        prose = cls(GAP.join(pieces))
        prose._breaks = prose.starts.searchsorted(np.cumsum([len(x) + len(GAP) for x in pieces]))
        return prose

    def pieces(self, places: Counts) -> Counts:
        return self._breaks.searchsorted(places, "right")

    def __len__(self) -> int:
        return len(self.keys)

    def has(self, shape: int) -> Mask:
        return np.asarray(self.shapes & shape > 0)

    def among(self, words: str) -> Mask:
        return among(self.keys, words)

    def quote(self, start: int, stop: int) -> str:
        return " ".join(self.text[self.starts[start] : self.stops[stop - 1]].split())

    @cached_property
    def sentences(self) -> Ids:
        """For each token: the number of its sentence."""
        return np.repeat(np.arange(len(self.firsts) - 1, dtype=np.int32), np.diff(self.firsts))

    @cached_property
    def is_common(self) -> Mask:
        return self.among(" ".join(sorted(FUNCTION_WORDS)))

    @cached_property
    def is_joint(self) -> Mask:
        """The hyphen of "IL-6" and the dots of "U.S.", which writers add and omit at will."""
        word, glued = self.has(WORD), ~self.has(SPACE)
        inside = glued & previous(word) & following(word & glued)
        initial = (self.stops - self.starts == 1) & self.has(CAPITAL | SMALL)
        initial &= self.has(CAPITAL) | previous(self.among("."))
        abbreviated = glued & previous(initial | self.among(_ABBREVIATIONS))
        return (self.among("- ‐ ‑ –") & inside) | (self.among(".") & (inside | abbreviated))

    def _split(self) -> Counts:
        opens = (
            self.has(CAPITAL) & self.has(SPACE) & self.is_common & (self.stops - self.starts > 1)
        )
        ended = self.among(_STOPS) & (~self.is_joint | following(opens | self.has(LINE)))
        wide, closer = self.among(_WIDE_STOPS), self.among(_CLOSERS) & ~self.has(SPACE)
        # "Mamma Mia! is a musical" goes on.
        ended &= self.among(". ;") | ~following(self.has(SMALL) & ~self.has(CAPITAL))
        for _ in range(2):
            ended |= closer & previous(ended)
            wide |= closer & previous(wide)
        starts = (previous(ended) & self.has(SPACE)) | (previous(wide) & ~closer)
        lines = np.flatnonzero(self.has(LINE))
        starts[lines] |= ~self._are_wrapped(lines, ended | wide)
        return np.append(np.flatnonzero(starts), len(self))

    def _are_wrapped(self, lines: Counts, ended: Mask) -> Mask:
        """Say which lines carry on the sentence above, unlike those after a heading or an item."""
        lasts, numbers = np.append(lines, len(self))[1:] - 1, np.arange(len(lines))
        widths, blank = self.stops[lasts] - self.starts[lines], self.has(BLANK_LINE)[lines]
        full = (WRAPPED_WIDTH[0] <= widths) & (widths <= WRAPPED_WIDTH[1])
        dangling = self.is_common[lasts] | among(self.keys[lasts], ",")
        # The next line with a full stop must be near, and in the same paragraph.
        stopped = np.append(np.flatnonzero(np.diff(np.cumsum(ended)[lasts], prepend=0)), 1 << 40)
        next_stop = stopped[stopped.searchsorted(numbers)]
        paragraphs = np.cumsum(blank)
        closes = paragraphs.take(next_stop, mode="clip") == paragraphs
        closes &= next_stop - numbers < MOST_WRAPPED
        small = self.shapes[lines] & (SMALL | CAPITAL) == SMALL
        carried = previous(full | dangling) & closes & self.has(WORD)[lines]
        return np.asarray((carried | small & previous(dangling)) & ~blank)
