"""The graph that paths run over: the facts, and edges that the text adds."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from joiner.base.arrays import Counts, Ids, Integers, Mask, Numbers, Vectors, spans
from joiner.base.tokeniser import CAPITAL, PAUSE, START
from joiner.rerank.bags import firsts_of
from joiner.rerank.mentions import Matches, Names
from joiner.rerank.wording import Keys, Tokens, Wording
from joiner_kernels.rerank import paths
from joiner_kernels.rerank.paths import Edges
from joiner_kernels.sentences.tokens import BASE

# An edge's label is twice one of these, plus 1 if it runs backwards. A fact's is its relation's.
TEXT = 1 << 26
MENTION = TEXT  # four: the first name in a description, the second, the third, and the rest
NAMESAKE, NAME_END, NAME_PART = range(TEXT + 4, TEXT + 7)
NEAR = TEXT + 8  # four, by how often the corpus has the two together
TOPIC = TEXT + 12
CUE, BETWEEN, CUES = 2 * TEXT, 3 * TEXT, TEXT  # a hash of the words at a mention is added

MOST_MENTIONS = 700_000  # edges from all descriptions
PLAIN_WORD = 100  # mentions for each triple, beyond which a name is an ordinary word such as "a"
COMMON, FEW, COMMON_WORD = 0.15, 20, 10  # with more mentions for each description, fewer will do


class Links(NamedTuple):
    """Edges in no order."""

    sources: Ids
    labels: Counts
    ends: Ids
    weights: Vectors

    def reversed(self) -> "Links":
        return Links(self.ends, self.labels ^ 1, self.sources, self.weights)


def links(
    sources: Integers, kinds: Integers | int, ends: Integers, weights: Numbers | float = 1
) -> Links:
    labels, certainties = (np.broadcast_to(value, len(ends)) for value in (kinds, weights))
    return Links(
        sources.astype(np.int32),
        2 * labels.astype(np.int64),
        ends.astype(np.int32),
        certainties.astype(np.float32),
    )


def cue_of(family: int, *parts: Integers | Mask | int) -> Counts:
    key: Keys = np.zeros(1, np.int64)
    for part in parts:
        key = (key + part + 1) * BASE
    return family + (key >> 20) % CUES


def channels_of(labels: Ids) -> NDArray[np.uint8]:
    bounds = [MENTION, NAMESAKE, NEAR, CUE, BETWEEN]
    channels = np.array(
        [paths.FACT, paths.MENTIONS, paths.NAME, paths.NEAR, paths.CUE, paths.BETWEEN], np.uint8
    )
    found: NDArray[np.uint8] = channels[np.searchsorted(bounds, labels >> 1, side="right")]
    found += np.isin(found, [paths.MENTIONS, paths.CUE]) & (labels & 1 == 1)
    return found


def joined(parts: Iterable[Links]) -> Links:
    return Links(*map(np.concatenate, zip(*parts, strict=True)))


def make_edges(parts: Iterable[Links], sources: int) -> Edges:
    every = joined(parts)
    keys = every.sources.astype(np.int64) << 32 | every.labels
    order = np.argsort(keys, kind="stable")
    keys, weights = keys[order], every.weights[order]
    starts = np.append(firsts_of(keys), len(keys))
    groups = keys[starts[:-1]]
    labels = groups.astype(np.int32)
    channels = channels_of(labels)
    return Edges(
        firsts=np.searchsorted(groups >> 32, np.arange(sources + 1)),
        labels=labels,
        channels=channels,
        costs=(2 * np.log2(np.diff(starts)) + 2 * (channels != paths.FACT)).astype(np.uint8),
        masses=np.maximum(np.add.reduceat(weights, starts[:-1]), 1),
        starts=starts,
        ends=every.ends[order],
        weights=weights,
    )


def with_fact_edges(edges: Edges, facts: Edges) -> Edges:
    """Put `facts` in place of the edges' own facts. The edges from text stay, with no new sort."""
    text = np.flatnonzero(edges.channels != paths.FACT)
    sources = [np.repeat(np.arange(len(x.firsts) - 1), np.diff(x.firsts)) for x in (facts, edges)]
    owners = np.append(sources[0], sources[1][text])
    order = np.argsort(owners, kind="stable")

    def merged(of_facts: NDArray[Any], of_edges: NDArray[Any]) -> NDArray[Any]:
        return np.append(of_facts, of_edges[text])[order]

    sizes = merged(np.diff(facts.starts), np.diff(edges.starts))
    cells = spans(merged(facts.starts[:-1], len(facts.ends) + edges.starts[:-1]), sizes)
    return Edges(
        firsts=np.append(0, np.bincount(owners, minlength=len(edges.firsts) - 1).cumsum()),
        labels=merged(facts.labels, edges.labels),
        channels=merged(facts.channels, edges.channels),
        costs=merged(facts.costs, edges.costs),
        masses=merged(facts.masses, edges.masses),
        starts=np.append(0, sizes.cumsum()),
        ends=np.append(facts.ends, edges.ends)[cells],
        weights=np.append(facts.weights, edges.weights)[cells],
    )


def sources_of(edges: Edges, groups: Integers) -> Ids:
    return (np.searchsorted(edges.firsts, groups, side="right") - 1).astype(np.int32)


def plain_words(wording: Wording, names: Names, degrees: Counts) -> Mask:
    """Say which names are mentioned far too often to mean their entities."""
    text = wording.descriptions
    counts = np.bincount(names.find(text.stems, text.lines).names, minlength=len(names.keys))
    triples = np.maximum.reduceat(degrees[names.entities], names.starts[:-1])
    is_common = counts > COMMON * len(firsts_of(text.lines.astype(np.int64))) + FEW
    return np.asarray(counts > np.where(is_common, COMMON_WORD, PLAIN_WORD) * (triples + 2))


def text_links(wording: Wording, own: Ids, names: Names, plain: Mask) -> Iterator[Links]:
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
