"""Edges from an entity to those that its names and its description mention."""

from collections.abc import Iterator

import numpy as np

from joiner.base.arrays import Counts, Ids, Mask, firsts_of
from joiner.base.words import CAPITAL, PAUSE, START
from joiner.predict.edges import CUE, MENTION, NAME_END, NAME_PART, NAMESAKE, Links, cue_of, links
from joiner.text.entity_tokens import EntityTokens
from joiner.text.name_index import Matches, Names
from joiner.text.tokeniser import Tokens

MOST_MENTIONS = 700_000  # edges from all descriptions
PLAIN_WORD = 100  # mentions for each triple, beyond which a name is an ordinary word such as "a"
COMMON, FEW, COMMON_WORD = 0.15, 20, 10  # with more mentions for each description, fewer will do


def plain_words(wording: EntityTokens, names: Names, degrees: Counts) -> Mask:
    """Say which names are mentioned far too often to mean their entities."""
    text = wording.descriptions
    counts = np.bincount(names.find(text.stems, text.lines).names, minlength=len(names.keys))
    triples = np.maximum.reduceat(degrees[names.entities], names.starts[:-1])
    is_common = counts > COMMON * len(firsts_of(text.lines.astype(np.int64))) + FEW
    return np.asarray(counts > np.where(is_common, COMMON_WORD, PLAIN_WORD) * (triples + 2))


def text_links(wording: EntityTokens, own: Ids, names: Names, plain: Mask) -> Iterator[Links]:
    """Yield the edges from some texts to the entities that they name. `own` are their entities."""
    yield from _mention_links(wording.descriptions, own, names, plain)
    tokens = wording.names
    found = names.find(tokens.stems, tokens.lines)
    found = found.where(~plain[found.names])
    at_end = np.append(tokens.places, 0)[found.stops] == 0
    kinds = np.where(
        at_end, np.where(tokens.places[found.starts] == 0, NAMESAKE, NAME_END), NAME_PART
    )
    sources = wording.owners[tokens.lines[found.starts]]
    places, ends, namesakes = _bearers(found, sources, own, names)
    yield links(sources[places], kinds[places], ends, 1 / namesakes)


def _mention_links(text: Tokens, own: Ids, names: Names, plain: Mask) -> Iterator[Links]:
    found = names.find(text.stems, text.lines)
    found = found.where(~plain[found.names])
    inner, sources = found.is_inner(), text.lines[found.starts]
    places, ends, namesakes = _bearers(found, sources, own, names)
    # Names are counted from the first that is not the entity's own.
    counted = np.zeros(len(inner), bool)
    counted[places] = True
    number = np.cumsum(counted & ~inner)
    before: Counts = (number - (counted & ~inner))[np.searchsorted(sources, sources)]
    ordinals = np.maximum(number - before - 1, 0)[places]
    kept = np.sort(np.argsort(ordinals, kind="stable")[:MOST_MENTIONS])
    places, ends, ordinals = places[kept], ends[kept], ordinals[kept]
    weights = np.where(inner[places], 0.5, 1) / namesakes[kept]

    starts, stops = found.starts[places], found.stops[places]
    stems, marks = np.append(text.stems, 0), np.append(text.marks, START)
    place = text.places[starts]
    preceding = np.where(
        marks[starts] & PAUSE, marks[starts] & START, stems[starts - 1] * (place > 0)
    )
    following = np.where(marks[stops] & (PAUSE | START), 0, stems[stops])
    shape = np.minimum(stops - starts, 3), marks[starts] & CAPITAL, inner[places], following == 0
    for kinds in (
        MENTION + np.minimum(ordinals, 3),
        cue_of(CUE, 0, preceding, following == 0),
        cue_of(CUE, 1, following, np.minimum(ordinals, 2)),
        cue_of(CUE, 2, np.log2(1 + ordinals).astype(np.int64), *shape),
    ):
        yield links(sources[places], kinds, ends, weights)


def _bearers(found: Matches, sources: Ids, own: Ids, names: Names) -> tuple[Counts, Ids, Counts]:
    """Keep each source's first mention of each other entity."""
    places, ends, namesakes = names.bearers(found.names)
    firsts = np.unique(sources[places].astype(np.int64) << 32 | ends, return_index=True)[1]
    kept = np.sort(firsts[own[sources[places[firsts]]] != ends[firsts]])
    return places[kept], ends[kept], namesakes[kept]
