"""Running text with its punctuation, split into sentences."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from joiner.base.arrays import Ids, Keys, Mask, Offsets, spans
from joiner.base.words import FUNCTION_WORDS, Tokeniser
from joiner.text.source import BLANK_LINE, SourceText
from joiner.text.tokeniser import (
    CAPITAL,
    LINE,
    PAUSE,
    SMALL,
    SPACE,
    START,
    WORD,
    ScannedText,
    Words,
    marks_of_words,
    running_keys,
)

COMMON = " ".join(sorted(FUNCTION_WORDS))

_STOPS = ". ! ? … ; । ؟"
_WIDE_STOPS = "。 ！ ？"  # These end a sentence even with no space after them.
_CLOSERS = "\" ' ) ] » 」 』"
_ABBREVIATIONS = """
    mr mrs ms dr prof st mt ft jr sr gen col lt sgt capt rev gov sen rep inc ltd co corp bros dept
    vs cf al ca approx fig figs no nos vol pp ed eds sp spp var etc
    jan feb apr aug sep sept oct nov dec
"""
WRAPPED_WIDTH = 40, 130  # A line of so many characters may have been wrapped by an editor.
LONGEST_HEADING = 12  # tokens
LONGEST_STOPPED_HEADING = 5
MOST_WRAPPED = 8  # More lines than this without a full stop are a list, and not a sentence.


def previous(flags: Mask) -> Mask:
    """Say of each token whether the one before it is flagged."""
    return np.append(False, flags)[:-1]


def following(flags: Mask) -> Mask:
    """Say of each token whether the one after it is flagged."""
    return np.append(flags, False)[1:]


class Prose:
    """The tokens of a text, with their offsets in characters and their sentences."""

    source: SourceText  # Only `of_sources` sets this.

    def __init__(self, text: str, tokeniser: Tokeniser | None = None) -> None:
        # Scripts without spaces are read character by character, however the text was segmented.
        tokeniser = replace(tokeniser or Tokeniser(), segmented=False)
        scanned = ScannedText(text, tokeniser, in_parts=True)
        kept = ~scanned.is_line_end
        self.text, self.types = text, scanned.types
        self.ids, self.marks = scanned.ids[kept], scanned.marks[kept]
        self.keys = self.types.keys.take(self.ids)
        self.starts, self.stops = (offsets[kept] for offsets in scanned.offsets())
        self._opens_paragraph = ~previous(previous(kept))[kept]
        self.documents: Offsets = np.empty(
            0, np.int64
        )  # the token after each, if there are several

    @classmethod
    def of(cls, documents: Sequence[str], tokeniser: Tokeniser | None = None) -> "Prose":
        """No sentence runs on from one document into the next."""
        prose = cls(BLANK_LINE.join(documents), tokeniser)
        ends = np.cumsum([len(document) + len(BLANK_LINE) for document in documents])
        prose.documents = prose.starts.searchsorted(ends)
        return prose

    @classmethod
    def of_sources(cls, texts: Sequence[str], tokeniser: Tokeniser) -> "Prose":
        """Clean documents as the text reader gives them, and keep the way back in `source`."""
        source = SourceText(texts)
        prose = cls.of(source.documents, tokeniser)
        prose.source = source
        return prose

    def touched(self, starts: Offsets, ends: Offsets) -> tuple[Offsets, Offsets]:
        """Return the runs of tokens that some spans of `source.text` touch."""
        firsts, lasts = self.source.original(self.starts, self.stops)
        return lasts.searchsorted(starts, "right"), firsts.searchsorted(ends)

    @classmethod
    def of_sentences(cls, sentences: Sequence[str], tokeniser: Tokeniser | None = None) -> "Prose":
        """Read a text whose sentences are known already."""
        prose = cls.of(sentences, tokeniser)
        prose.firsts = np.append(0, prose.documents)
        return prose

    def pieces(self, tokens: Offsets) -> Offsets:
        """Return the number of each token's document."""
        return self.documents.searchsorted(tokens, "right")

    def __len__(self) -> int:
        return len(self.ids)

    def has(self, mark: int) -> Mask:
        return np.asarray(self.marks & mark > 0)

    def among(self, words: str) -> Mask:
        return self.types.among(words).take(self.ids)

    def ends_with(self, ending: str) -> Mask:
        found = [spelling.lower().endswith(ending) for spelling in self.types.spellings]
        return np.array(found, bool).take(self.ids)

    def quote(self, start: int, stop: int) -> str:
        return " ".join(self.text[self.starts[start] : self.stops[stop - 1]].split())

    def span_keys(self, starts: Offsets, stops: Offsets) -> Keys:
        """Return a hash of each run of tokens, none of which may be empty."""
        bounds = np.append(0, np.cumsum(stops - starts))
        running = running_keys(self.keys[spans(starts, stops - starts)], bounds)
        return np.asarray(running[bounds[1:] - 1])

    def sentence_texts(self) -> list[str]:
        return [self.quote(start, stop) for start, stop in pairwise(self.firsts.tolist())]

    def words(self) -> tuple[Words, Offsets]:
        """Return the words, in which each sentence counts as a line, and the token of each."""
        marks = self.marks & ~np.uint8(START | LINE)
        marks[self.is_joint] &= ~np.uint8(PAUSE)
        marks[self.firsts[self.firsts < len(self)]] |= START | LINE
        is_word = self.has(WORD)
        words = Words(self.types, self.ids[is_word], marks_of_words(marks, is_word))
        return words, np.flatnonzero(is_word)

    @cached_property
    def sentences(self) -> Ids:
        """For each token: the number of its sentence."""
        return np.repeat(np.arange(len(self.firsts) - 1, dtype=np.int32), np.diff(self.firsts))

    @cached_property
    def is_heading(self) -> Mask:
        """For each sentence: whether it is a short line with no full stop, above a longer line.

        WikiExtractor ends its headings with a full stop, so a very short line may have one.
        """
        lines = np.append(np.flatnonzero(self.has(LINE)), len(self))
        sizes, lasts = np.diff(lines), lines[1:] - 1
        below = np.append(sizes[1:], 0) * (self.pieces(lasts) == self.pieces(lines[1:]))
        is_open = ~self.among(f"{_STOPS} {_WIDE_STOPS} , :")[lasts] & (sizes <= LONGEST_HEADING)
        is_stopped = self.among(".")[lasts] & (sizes <= LONGEST_STOPPED_HEADING)
        is_heading = is_open & (below > sizes) | is_stopped & (below > 2 * LONGEST_HEADING)
        line = lines.searchsorted(self.firsts[:-1], "right") - 1
        return np.asarray(is_heading[line] & (np.diff(self.firsts) == sizes[line]))

    @cached_property
    def is_common(self) -> Mask:
        return self.among(COMMON)

    @cached_property
    def is_joint(self) -> Mask:
        """The hyphen of "left-wing" and the dot of "St.", which writers add and omit at will."""
        word, unspaced, dot = self.has(WORD), ~self.has(SPACE), self.among(".")
        inside = unspaced & previous(word) & following(word & unspaced)
        initial = (self.stops - self.starts == 1) & self.has(CAPITAL | SMALL)
        initial &= self.has(CAPITAL) | previous(dot)
        # The tokeniser keeps the inner dots of "U.S." and "e.g.", but not the last.
        dotted = np.array([x[-2:-1] == "." and x[0].isalpha() for x in self.types.spellings], bool)
        shortened = (dotted | self.types.among(_ABBREVIATIONS)).take(self.ids) | initial
        return (self.among("- –") & inside) | (dot & (inside | unspaced & previous(shortened)))

    @cached_property
    def firsts(self) -> Offsets:
        """The first token of each sentence, and then the number of tokens."""
        spaced, capital = self.has(SPACE), self.has(CAPITAL)
        # The dot of an abbreviation also ends a sentence before a word like "The".
        opens = capital & spaced & self.is_common & (self.stops - self.starts > 1)
        ended = self.among(_STOPS) & (~self.is_joint | following(opens | self.has(LINE)))
        wide, closer = self.among(_WIDE_STOPS), self.among(_CLOSERS) & ~spaced
        # "Mamma Mia! is a musical" is one sentence, since "is" has no capital.
        ended &= self.among(". ;") | ~following(self.has(SMALL) & ~capital)
        for _ in range(2):
            ended |= closer & previous(ended)
            wide |= closer & previous(wide)
        starts = (previous(ended) & spaced) | (previous(wide) & ~closer)
        lines = np.flatnonzero(self.has(LINE))
        starts[lines] |= ~self._are_wrapped(lines, ended | wide)
        return np.append(np.flatnonzero(starts), len(self))

    def _are_wrapped(self, lines: Offsets, ended: Mask) -> Mask:
        """Say which lines carry on the sentence above, unlike those after a heading or an item."""
        lasts, numbers = np.append(lines, len(self))[1:] - 1, np.arange(len(lines))
        widths, blank = self.stops[lasts] - self.starts[lines], self._opens_paragraph[lines]
        full = (WRAPPED_WIDTH[0] <= widths) & (widths <= WRAPPED_WIDTH[1])
        dangling = self.types.among(f"{COMMON} ,")[self.ids[lasts]]
        # The next line with a full stop must be near, and in the same paragraph.
        stopped = np.append(np.flatnonzero(np.diff(np.cumsum(ended)[lasts], prepend=0)), 1 << 40)
        next_stop = stopped[stopped.searchsorted(numbers)]
        paragraphs = np.cumsum(blank)
        closes = paragraphs.take(next_stop, mode="clip") == paragraphs
        closes &= next_stop - numbers < MOST_WRAPPED
        small = self.marks[lines] & (SMALL | CAPITAL) == SMALL
        carried = previous(full | dangling) & closes & self.has(WORD)[lines]
        return np.asarray((carried | small & previous(dangling)) & ~blank)


def line_keys(lines: Sequence[str]) -> Keys:
    """Return the hash of each line's tokens, or 0 if it has none."""
    prose = Prose.of_sentences(lines)
    running = running_keys(prose.keys, prose.firsts, prose.types.sizes.take(prose.ids))
    return np.append(running, 0)[np.where(np.diff(prose.firsts) > 0, prose.firsts[1:] - 1, -1)]
