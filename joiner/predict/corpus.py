"""Edges between the entities that a corpus mentions together, with a passage for each pair."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from joiner.base.arrays import Counts, Ids, Keys, firsts_of
from joiner.predict.edges import BETWEEN, NEAR, TOPIC, Links, cue_of, links
from joiner.store.graph import couple_keys
from joiner.text.name_index import LONGEST_NAME, Matches, Names, line_ends, running_keys
from joiner.text.tokeniser import Tokens
from joiner_kernels.hashing import BASE

BLOCK, MOST_BLOCKS = 1_000_000, 100  # a longer corpus is sampled
MOST_MENTIONS, MOST_PAIRS = 2_000_000, 300_000
FOLLOWING, REACH = 4, 20  # a mention pairs with so many later ones, within so many tokens
LONGEST_CUE, MARGIN = 5, 4  # tokens between a pair, and quoted on each side of it
STRETCH, FEWEST_FOR_TOPIC = (
    1_000,
    4,
)  # tokens, and mentions in them of the entity that they are about


class AnchoredCorpus(NamedTuple):
    tokens: Ids  # with -1 after each line
    words: Tokens  # a line for each word of the vocabulary
    anchored: Ids  # for each word: its entity, or -1
    hyperlinks: Counts  # rows of start, stop and entity


class Passages(NamedTuple):
    """Positions in the dataset's tokens. A run holds no sentence of the user's documents."""

    pairs: Keys  # sorted, by `couple_keys`
    starts: Counts
    stops: Counts


def no_passages() -> Passages:
    return Passages(*np.empty((3, 0), np.int64))


def co_mentions(
    corpus: AnchoredCorpus, names: Names, degrees: Counts
) -> tuple[list[Links], Passages]:
    found, count = [np.empty((4, 0), np.int64)], 0
    for block in _mentions(corpus, names, degrees):
        found.append(block)
        if (count := count + block.shape[1]) > MOST_MENTIONS:
            break
    mentions = np.concatenate(found, axis=1)
    starts, stops, entities, lines = mentions = mentions[:, np.argsort(mentions[0])]
    couples = []
    for step in range(1, FOLLOWING + 1):
        near = (starts[step:] - stops[:-step] <= REACH) & (lines[step:] == lines[:-step])
        first = np.flatnonzero(near & (entities[step:] != entities[:-step]))
        couples.append(np.stack([first, first + step]))
    first, second = np.concatenate(couples, axis=1)
    order = np.argsort(starts[second] - stops[first], kind="stable")
    first, second = first[order], second[order]
    keys = couple_keys(entities[first], entities[second])
    pairs, closest, pair_of, counts = np.unique(keys, True, True, True)
    mentioned = np.bincount(entities, minlength=len(degrees))
    strengths = counts / np.sqrt(mentioned[pairs >> 32] * mentioned[pairs & 0xFFFFFFFF])
    kept = np.sort(np.argsort(-counts * strengths, kind="stable")[:MOST_PAIRS])
    one, other = first[closest[kept]], second[closest[kept]]
    kinds = NEAR + np.searchsorted([2, 4, 10], counts[kept], side="right")
    near = links(entities[one], kinds, entities[other], np.minimum(strengths[kept], 1) ** 0.25)
    # Being mentioned together has no direction.
    edges = [near, near._replace(sources=near.ends, ends=near.sources), _topics(starts, entities)]

    cued = np.isin(pair_of, kept) & (starts[second] - stops[first] <= LONGEST_CUE)
    edges.append(_cues(corpus.tokens, mentions[:, first[cued]], mentions[:, second[cued]]))
    return edges, _passages(corpus.tokens, pairs[kept], starts[one], stops[other])


def _mentions(corpus: AnchoredCorpus, names: Names, degrees: Counts) -> Iterator[Counts]:
    """Yield rows of start, stop, entity and line. A single word counts only if it is anchored."""
    parts = corpus.words
    stems, sizes = np.zeros((2, len(corpus.anchored) + 1), np.int64)  # the last is for a line's end
    ends = line_ends(parts)
    stems[parts.lines[ends]], sizes[parts.lines[ends]] = (
        running_keys(parts)[ends],
        parts.places[ends] + 1,
    )
    shifts, anchored = BASE ** np.minimum(sizes, LONGEST_NAME), np.append(corpus.anchored, -1)
    # A name that several entities share is taken for the one in most triples.
    ranked = degrees[names.entities] << 32 | names.entities
    likeliest = np.maximum.reduceat(ranked, names.starts[:-1]) & 0xFFFFFFFF

    blocks = np.arange(0, len(corpus.tokens), BLOCK)
    for start in np.random.default_rng(0).permutation(blocks)[:MOST_BLOCKS]:
        block = corpus.tokens[start : start + BLOCK]
        lines = np.cumsum(block < 0, dtype=np.int32)
        low, high = np.searchsorted(corpus.hyperlinks[:, 0], [start, start + BLOCK])
        linked = corpus.hyperlinks[low:high].T - [[start], [start], [0]]
        words = np.flatnonzero(anchored[block] >= 0)
        named = names.find(stems[block], lines, shifts[block])
        named = named.where((named.stops - named.starts > 1) | (sizes[block[named.starts]] > 1))
        rows = np.hstack(
            [
                linked[:, linked[0] < linked[1]],
                [words, words + 1, anchored[block[words]]],
                [named.starts, named.stops, likeliest[named.names]],
            ]
        )
        found = Matches(*rows[:, np.lexsort((-rows[1], rows[0]))])
        found = found.where(~found.is_inner())
        yield np.stack(
            [
                start + found.starts,
                start + found.stops,
                found.names,
                start + lines[found.starts].astype(np.int64),
            ]
        )


def _topics(starts: Counts, entities: Counts) -> Links:
    """An article seldom names its subject beside the others, but it names it most."""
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


def _cues(tokens: Ids, first: Counts, second: Counts) -> Links:
    """Label a pair by the words between the two, where other pairs have those words too."""
    places = first[1] + np.arange(LONGEST_CUE)[:, None]
    between = np.where(places < second[0], tokens.take(places, mode="clip"), -1)
    cues, pairs = cue_of(BETWEEN, *between), first[2] << 32 | second[2]
    once = np.unique(pairs * BASE + cues, return_index=True)[1]
    _, cue, counts = np.unique(cues[once], return_inverse=True, return_counts=True)
    once = once[counts[cue] > 2][: 2 * MOST_PAIRS]
    return links(first[2, once], cues[once], second[2, once])


def _passages(tokens: Ids, pairs: Keys, starts: Counts, stops: Counts) -> Passages:
    for _ in range(MARGIN):  # as far as the line goes
        starts = starts - ((starts > 0) & (tokens[starts - 1] >= 0))
        stops = stops + (tokens.take(stops, mode="clip") >= 0)
    return Passages(pairs, starts, np.minimum(stops, len(tokens)))
