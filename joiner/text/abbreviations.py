"""Abbreviations that a document defines, by the algorithm of Schwartz and Hearst (2003)."""

from collections.abc import Iterator
from itertools import repeat

import numpy as np

from joiner.base.arrays import Offsets, find, pair_keys, spans
from joiner.store.mentions import Mentions
from joiner.text.sentences import Prose, previous
from joiner.text.tokeniser import CAPITAL, WORD

LONGEST = 10  # characters of an abbreviation
SIZES = 1, 3, 5  # its tokens, as in "CSF", "G-CSF" and "Ara-C-TP"


def with_abbreviations(prose: Prose, mentions: Mentions) -> Mentions:
    """After "atrial septal defect (ASD)", each "ASD" in the document is a mention of that entity.

    If the long form is not a mention, neither is the abbreviation, whatever else it may name.
    """
    for size in SIZES:  # A longer one replaces its parts.
        if definitions := [*_definitions(prose, size)]:
            mentions = _with_uses(prose, mentions, size, np.array(definitions, np.int64))
    return mentions


def _with_uses(prose: Prose, mentions: Mentions, size: int, definitions: Offsets) -> Mentions:
    shorts, starts, stops = definitions.T
    # The long form's mention may start earlier, since one letter can stand for several words.
    rows = find(mentions.stops, stops)
    rows[np.append(mentions.starts, 0)[rows] > starts] = -1
    places, used = _uses(prose, shorts, size)
    is_free = np.diff(places, prepend=-size) >= size
    firsts = np.append(mentions.starts, len(prose))
    for edge in places, places + size:  # A part of a longer name is left to that name.
        is_free &= firsts[mentions.stops.searchsorted(edge, "right")] >= edge
    places, rows = places[is_free], rows[used[is_free]]
    kept = mentions.where(find(spans(places, np.full(len(places), size)), mentions.starts) < 0)
    places, rows = places[rows >= 0], rows[rows >= 0]
    return kept.merged_with(mentions.where(rows)._replace(starts=places, stops=places + size))


def _uses(prose: Prose, shorts: Offsets, size: int) -> tuple[Offsets, Offsets]:
    """Return the places that spell a defined abbreviation or its plural, and their definitions.

    That is the latest definition in the document, or else its first.
    """
    spellings, lasts = prose.types.spellings, prose.ids[size - 1 :]
    numbers = {spellings[own].removesuffix("s"): own for own in lasts[shorts].tolist()}
    numbers |= {f"{spelling}s": own for spelling, own in numbers.items()}
    singular = np.fromiter(map(numbers.get, spellings, repeat(-1)), np.int64)[lasts]
    places = np.flatnonzero(singular >= 0)
    keys = pair_keys(prose.pieces(places), singular[places])
    for offset in range(size - 1):
        keys = pair_keys(np.unique(keys, return_inverse=True)[1], prose.ids[places + offset])
    distinct, groups = np.unique(keys[places.searchsorted(shorts)], return_inverse=True)
    own = find(distinct, keys)
    places, own, codes = places[own >= 0], own[own >= 0], pair_keys(groups, shorts)
    order = np.argsort(codes)
    latest = codes[order].searchsorted(pair_keys(own, places), "right") - 1
    return places, order[np.maximum(latest, groups[order].searchsorted(own))]


def _definitions(prose: Prose, size: int) -> Iterator[tuple[int, int, int]]:
    """Yield the first token of each abbreviation, and the start and stop of its long form."""
    opens, closes, spellings = prose.among("( （"), prose.among(") ） , ;"), prose.types.spellings
    closers = np.append(np.flatnonzero(closes), len(prose))
    ends = np.flatnonzero(previous(prose.has(WORD)) & (opens | closes))
    places = ends[ends >= size] - size
    for offset in range(1, size, 2):
        places = places[prose.is_joint[places + offset] & ~prose.among(".")[places + offset]]
    is_bracketed = previous(opens)[places] & closes[places + size]
    has_capital = prose.has(CAPITAL)[places[:, None] + np.arange(size)].any(axis=1)
    for place in places[has_capital & (is_bracketed | opens[places + size])].tolist():
        parts = [spellings[own] for own in prose.ids[place : place + size : 2].tolist()]
        short = "".join(parts)
        if not 2 <= len(short) <= LONGEST or _is_word(short) or all(map(_is_word, parts)):
            continue
        most = 2 * min(len(short) + 5, 2 * len(short))  # tokens, since hyphens count too
        if comes_last := closes[place + size]:
            first, stop = max(prose.firsts[prose.sentences[place]], place - 1 - most), place - 1
        else:  # "ASD (atrial septal defect)"
            first = place + size + 1
            stop = closers[closers.searchsorted(first)]
        words = [spellings[own] for own in prose.ids[first : min(stop, first + most)].tolist()]
        letters = [x for x in short.removesuffix("s").lower() if x.isalnum()]
        start = max(_start_by_letters(letters, words), _start_by_initials(letters, words))
        is_whole = comes_last or (start == 0 and len(words) == stop - first)
        if start >= 0 and is_whole and len("".join(words[start:])) > len(short):
            yield place, first + start, stop


def _is_word(spelling: str) -> bool:
    return spelling[1:].isalpha() and spelling[1:].islower()


def _start_by_letters(letters: list[str], words: list[str]) -> int:
    """Find the letters in the words, from the right, or return -1. The first starts a word."""
    text = " ".join(["", *words]).lower()
    position = len(text)
    for letter in reversed(letters[1:]):
        if (position := text.rfind(letter, 0, position)) < 0:
            return -1
    position = text.rfind(f" {letters[0]}", 0, position)
    return -1 if position < 0 else text.count(" ", 0, position)


def _start_by_initials(letters: list[str], words: list[str]) -> int:
    """Initials may keep the order of another language, as in "myotonic dystrophy (DM)"."""
    lasts = [place for place, word in enumerate(words) if word[0].isalnum()][-len(letters) :]
    return lasts[0] if sorted(words[place][0].lower() for place in lasts) == sorted(letters) else -1
