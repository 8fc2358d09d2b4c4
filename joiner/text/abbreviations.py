"""Abbreviations that a document defines, by the algorithm of Schwartz and Hearst (2003)."""

from collections.abc import Iterator
from itertools import repeat

import numpy as np

from joiner.base.arrays import Offsets, find, pair_keys
from joiner.store.mentions import Mentions
from joiner.text.sentences import Prose, following, previous
from joiner.text.tokeniser import CAPITAL, WORD

LONGEST = 10  # characters of an abbreviation


def with_abbreviations(prose: Prose, mentions: Mentions) -> Mentions:
    """After "atrial septal defect (ASD)", each "ASD" in the document is a mention of that entity.

    If the long form is not a mention, neither is the abbreviation, whatever else it may name.
    """
    shorts, starts, stops = np.array([*_definitions(prose)], np.int64).reshape(-1, 3).T
    if not len(shorts):
        return mentions
    # The long form's mention may start earlier, since one letter can stand for several words.
    rows = find(mentions.stops, stops)
    rows[np.append(mentions.starts, 0)[rows] > starts] = -1
    places, definitions = _uses(prose, shorts)
    around = mentions.stops.searchsorted(places, "right")
    firsts, ends = (np.append(x, len(prose) + 1)[around] for x in mentions[:2])
    is_free = (firsts > places) | (ends - firsts == 1)  # and not a part of a longer name
    places, rows = places[is_free], rows[definitions[is_free]]
    places, kept = places[rows >= 0], mentions.where(find(places, mentions.starts) < 0)
    defined = mentions.where(rows[rows >= 0])._replace(starts=places, stops=places + 1)
    return kept.merged_with(defined)


def _uses(prose: Prose, shorts: Offsets) -> tuple[Offsets, Offsets]:
    """Return the tokens that spell a defined abbreviation or its plural, and their definitions.

    That is the latest definition in the document, or else its first.
    """
    spellings = prose.types.spellings
    numbers = {spellings[own].removesuffix("s"): own for own in prose.ids[shorts].tolist()}
    numbers |= {f"{spelling}s": own for spelling, own in numbers.items()}
    singular = np.fromiter(map(numbers.get, spellings, repeat(-1)), np.int64)[prose.ids]
    places = np.flatnonzero(singular >= 0)
    keys, wanted = (pair_keys(prose.pieces(x), singular[x]) for x in (shorts, places))
    distinct, groups = np.unique(keys, return_inverse=True)
    own = find(distinct, wanted)
    places, own, codes = places[own >= 0], own[own >= 0], pair_keys(groups, shorts)
    order = np.argsort(codes)
    latest = codes[order].searchsorted(pair_keys(own, places), "right") - 1
    return places, order[np.maximum(latest, groups[order].searchsorted(own))]


def _definitions(prose: Prose) -> Iterator[tuple[int, int, int]]:
    """Yield the token of each abbreviation, and the start and stop of its long form."""
    opens, spellings = prose.among("( （"), prose.types.spellings
    closers = np.append(np.flatnonzero(prose.among(") ） , ;")), len(prose))
    may_be_short = prose.has(CAPITAL) & prose.has(WORD)
    is_bracketed = previous(opens) & following(prose.among(") ） , ;"))
    for place in np.flatnonzero(may_be_short & (is_bracketed | following(opens))).tolist():
        short = spellings[prose.ids[place]]
        if not 2 <= len(short) <= LONGEST or (short[1:].isalpha() and short[1:].islower()):
            continue
        most = 2 * min(len(short) + 5, 2 * len(short))  # tokens, since hyphens count too
        if is_bracketed[place]:
            first, stop = max(prose.firsts[prose.sentences[place]], place - 1 - most), place - 1
        else:  # "ASD (atrial septal defect)"
            first, stop = place + 2, closers[closers.searchsorted(place + 2)]
        words = [spellings[own] for own in prose.ids[first : min(stop, first + most)].tolist()]
        start = long_form_start(short.removesuffix("s"), words)
        is_whole = is_bracketed[place] or (start == 0 and len(words) == stop - first)
        if start is not None and is_whole and len("".join(words[start:])) > len(short):
            yield place, first + start, stop


def long_form_start(short: str, words: list[str]) -> int | None:
    """Find the abbreviation's letters in the words, from the right. Its first starts a word."""
    text, letters = " ".join(["", *words]).lower(), [x for x in short.lower() if x.isalnum()]
    position = len(text)
    for letter in reversed(letters[1:]):
        if (position := text.rfind(letter, 0, position)) < 0:
            return None
    position = text.rfind(f" {letters[0]}", 0, position)
    return None if position < 0 else text.count(" ", 0, position)
