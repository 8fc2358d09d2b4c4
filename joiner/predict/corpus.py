"""Edges between the entities that a corpus mentions together, with a passage for each pair."""

from typing import NamedTuple

import numpy as np

from joiner.base.arrays import Counts, Ids, Keys, Offsets, firsts_of
from joiner.predict.edges import BETWEEN, NEAR, TOPIC, Links, cue_of, links
from joiner.store.dataset import BREAK
from joiner.store.graph import couple_keys
from joiner.store.mentions import Mentions
from joiner_kernels.hashing import BASE

MOST_MENTIONS = 2_000_000  # With more, only every second block of the corpus is read, and so on.
BLOCK = 100_000  # tokens
# At most this many pairs of entities get `NEAR` edges, and as many get `TOPIC` edges. There are at
# most twice as many `BETWEEN` edges.
MOST_PAIRS = 300_000
LEAST_PROBABILITY = 0.25  # A less probable mention is usually a part of a longer name.
FOLLOWING = 4  # A mention pairs with this many later ones, so that a list costs linear time.
REACH = 20  # Two mentions with more tokens than this between them do not form a pair.
# A cue is the sequence of words between two mentions. One longer than this seldom recurs.
LONGEST_CUE = 5
MARGIN = 4  # The tokens that are quoted on each side of a pair.
STRETCH = 1_000  # The corpus has no documents, so this many tokens stand for one.
FEWEST_FOR_TOPIC = 4  # A stretch's most mentioned entity is its topic, given this many mentions.


class LinkedCorpus(NamedTuple):
    tokens: Ids
    mentions: Mentions


class Passages(NamedTuple):
    """Positions in the dataset's tokens. A run holds no sentence of the user's documents."""

    pairs: Keys  # sorted, by `couple_keys`
    starts: Offsets
    stops: Offsets


def no_passages() -> Passages:
    return Passages(*np.empty((3, 0), np.int64))


def co_mentions(corpus: LinkedCorpus) -> tuple[list[Links], Passages]:
    tokens, mentions = corpus
    # A name whose words were too rare to keep could not be quoted.
    usable = (mentions.starts < mentions.stops) & (mentions.probabilities >= LEAST_PROBABILITY)
    usable &= mentions.starts // BLOCK % (np.count_nonzero(usable) // MOST_MENTIONS + 1) == 0
    starts, stops, entities, _ = mentions = mentions.where(usable)
    first, second = _close_pairs(tokens, mentions)
    keys = couple_keys(entities[first], entities[second])
    pairs, closest, pair_of, counts = np.unique(keys, True, True, True)
    mentioned = np.bincount(entities)
    strengths = counts / np.sqrt(mentioned[pairs >> 32] * mentioned[pairs & 0xFFFFFFFF])
    kept = np.sort(np.argsort(-counts * strengths, kind="stable")[:MOST_PAIRS])
    one, other = first[closest[kept]], second[closest[kept]]
    kinds = NEAR + np.searchsorted([2, 4, 10], counts[kept], side="right")
    near = links(entities[one], kinds, entities[other], np.minimum(strengths[kept], 1) ** 0.25)
    # Being mentioned together has no direction.
    edges = [near, near._replace(sources=near.ends, ends=near.sources), _topics(starts, entities)]

    cued = np.isin(pair_of, kept) & (starts[second] - stops[first] <= LONGEST_CUE)
    edges.append(_cues(tokens, mentions.where(first[cued]), mentions.where(second[cued])))
    return edges, _passages(tokens, pairs[kept], starts[one], stops[other])


def _close_pairs(tokens: Ids, mentions: Mentions) -> Counts:
    """Return pairs of mentions that are close in one line, as two rows, with the closest first."""
    starts, stops, entities, _ = mentions
    ends = stops.copy()  # of each mention's reach
    for _ in range(REACH + 1):
        ends += tokens.take(ends, mode="clip") != BREAK
    found = []
    for step in range(1, FOLLOWING + 1):
        first = np.flatnonzero(
            (starts[step:] < ends[:-step]) & (entities[step:] != entities[:-step])
        )
        found.append(np.stack([first, first + step]))
    pairs = np.concatenate(found, axis=1)
    return pairs[:, np.argsort(starts[pairs[1]] - stops[pairs[0]], kind="stable")]


def _topics(starts: Offsets, entities: Counts) -> Links:
    """Join the commonest entity of each stretch of text to the others there.

    An article names its subject most often, but seldom right beside the other entities.
    """
    cells, counts = np.unique(starts // STRETCH << 32 | entities, return_counts=True)
    order = np.lexsort((-counts, cells >> 32))
    cells, counts = cells[order], counts[order]
    leaders = firsts_of(cells >> 32)
    leader = np.repeat(leaders, np.diff(leaders, append=len(cells)))
    chosen = (counts[leader] >= FEWEST_FOR_TOPIC) & (cells != cells[leader])
    pairs, together = np.unique(
        (cells[leader] << 32 | cells & 0xFFFFFFFF)[chosen], return_counts=True
    )
    kept = np.argsort(-together, kind="stable")[:MOST_PAIRS]
    pairs, together = pairs[kept], together[kept]
    return links(pairs >> 32, TOPIC, pairs & 0xFFFFFFFF, together / (together + 1))


def _cues(tokens: Ids, first: Mentions, second: Mentions) -> Links:
    """Label a pair by the words between the two, where other pairs have those words too."""
    places = first.stops + np.arange(LONGEST_CUE)[:, None]
    between = np.where(places < second.starts, tokens.take(places, mode="clip"), -1)
    cues, pairs = cue_of(BETWEEN, *between), first.entities << 32 | second.entities
    once = np.unique(pairs * BASE + cues, return_index=True)[1]
    _, cue, counts = np.unique(cues[once], return_inverse=True, return_counts=True)
    once = once[counts[cue] > 2][: 2 * MOST_PAIRS]
    return links(first.entities[once], cues[once], second.entities[once])


def _passages(tokens: Ids, pairs: Keys, starts: Offsets, stops: Offsets) -> Passages:
    """Widen each pair's passage by the margin, as far as its line goes."""
    for _ in range(MARGIN):
        starts = starts - ((starts > 0) & (tokens[starts - 1] != BREAK))
        stops = stops + (tokens.take(stops, mode="clip") != BREAK)
    return Passages(pairs, starts, np.minimum(stops, len(tokens)))
