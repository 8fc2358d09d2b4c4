"""Edges from an entity to those that its names and its description mention.

Every namesake gets an edge, with a share of the weight, and the reranker learns which to trust.
"""

from collections.abc import Iterator

import numpy as np

from joiner.base.arrays import Counts, Ids, Mask, Rows, firsts_of, pair_keys
from joiner.predict.edges import CUE, MENTION, NAME_END, NAME_PART, NAMESAKE, Links, cue_of, links
from joiner.text.entity_tokens import EntityTokens
from joiner.text.name_index import Matches, NameIndex
from joiner.text.tokeniser import CAPITAL, PAUSE, START, Tokens

MOST_MENTIONS = 700_000  # This bounds the edges from all descriptions together.
# A name with more mentions than this for each triple of its entity is an ordinary word, like "a".
MENTIONS_PER_TRIPLE = 100
# The bar is lower for a name that is common in the descriptions.
COMMON_MENTIONS_PER_TRIPLE = 10
COMMON_SHARE = 0.15  # A name is common if it has this many mentions for each description,
FEWEST_COMMON = 20  # and this many more, so that a small graph has no common names by chance.


def plain_words(text: EntityTokens, names: NameIndex, degrees: Counts) -> Mask:
    """Say which names are mentioned far too often to mean their entities."""
    tokens = text.descriptions
    counts = np.bincount(names.find(tokens.stems, tokens.marks).names, minlength=len(names.keys))
    triples = np.maximum.reduceat(degrees[names.entities], names.starts[:-1])
    is_common = (
        counts > COMMON_SHARE * len(firsts_of(tokens.lines.astype(np.int64))) + FEWEST_COMMON
    )
    most = np.where(is_common, COMMON_MENTIONS_PER_TRIPLE, MENTIONS_PER_TRIPLE) * (triples + 2)
    return np.asarray(counts > most)


def text_links(text: EntityTokens, own: Ids, names: NameIndex, plain: Mask) -> Iterator[Links]:
    """Yield the edges from some texts to the entities that they name. `own` are their entities."""
    yield from _mention_links(text.descriptions, own, names, plain)
    tokens = text.names
    found = names.find(tokens.stems, tokens.marks)
    found = found.where(~plain[found.names])
    at_end = np.append(tokens.places, 0)[found.stops] == 0
    kinds = np.where(
        at_end, np.where(tokens.places[found.starts] == 0, NAMESAKE, NAME_END), NAME_PART
    )
    sources = text.owners[tokens.lines[found.starts]]
    places, ends, namesakes = _first_mentions(found, sources, own, names)
    yield links(sources[places], kinds[places], ends, 1 / namesakes)


def _mention_links(text: Tokens, own: Ids, names: NameIndex, plain: Mask) -> Iterator[Links]:
    """Yield four edges for each mention in a description, which differ in their labels."""
    found = names.find(text.stems, text.marks)
    found = found.where(~plain[found.names])
    inner, sources = found.is_inner(), text.lines[found.starts]
    places, ends, namesakes = _first_mentions(found, sources, own, names)
    # A mention's ordinal counts the other entities that the description has named before it.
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
        cue_of(CUE, 0, preceding, following == 0),  # by the word before the name
        cue_of(CUE, 1, following, np.minimum(ordinals, 2)),  # by the word after it
        cue_of(CUE, 2, np.log2(1 + ordinals).astype(np.int64), *shape),  # by its own shape
    ):
        yield links(sources[places], kinds, ends, weights)


def _first_mentions(
    found: Matches, sources: Ids, own: Ids, names: NameIndex
) -> tuple[Rows, Ids, Counts]:
    """Return each source's first match of each other entity, that entity, and its namesakes."""
    places, ends = names.bearers(found.names)
    firsts = np.unique(pair_keys(sources[places], ends), return_index=True)[1]
    kept = np.sort(firsts[own[sources[places[firsts]]] != ends[firsts]])
    return places[kept], ends[kept], names.namesakes(found.names[places[kept]])
