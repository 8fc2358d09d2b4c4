"""The graph that paths run over: the facts, and edges that the text adds."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from joiner.base.arrays import (
    Counts,
    Ids,
    Integers,
    Keys,
    Mask,
    Numbers,
    Vectors,
    firsts_of,
    pair_keys,
    spans,
)
from joiner_kernels.hashing import BASE
from joiner_kernels.predict.features import Channel
from joiner_kernels.predict.paths import Edges

# An edge's label is twice its kind, plus 1 if it runs backwards. A fact's kind is its relation, so
# its label is a directed relation. The kinds of edge that come from text start here:
TEXT = 1 << 26
MENTION = TEXT  # four kinds: a description's first, second, third and later mentions
NAMESAKE, NAME_END, NAME_PART = range(TEXT + 4, TEXT + 7)
NEAR = TEXT + 8  # four kinds, by how often the corpus mentions the two entities together
TOPIC = TEXT + 12  # from the main subject of a stretch of the corpus, to the others in it
# These are two families of kinds, with one for each hash of the words beside a mention in a
# description, or between two mentions in the corpus.
CUE, BETWEEN = 2 * TEXT, 3 * TEXT
DIFFERENCE = 4 * TEXT  # and a third, for each hash of the words in which two names differ
CUES = TEXT  # the size of each family


class Links(NamedTuple):
    """A list of edges, which `make_edges` sorts into adjacency lists."""

    sources: Ids
    labels: Counts
    ends: Ids
    weights: Vectors

    def reversed(self) -> "Links":
        return Links(self.ends, self.labels ^ 1, self.sources, self.weights)


def links(
    sources: Integers, kinds: Integers | int, ends: Integers, weights: Numbers | float = 1
) -> Links:
    labels, each_weight = (np.broadcast_to(value, len(ends)) for value in (kinds, weights))
    return Links(
        sources.astype(np.int32),
        2 * labels.astype(np.int64),
        ends.astype(np.int32),
        each_weight.astype(np.float32),
    )


def cue_of(family: int, *parts: Integers | Mask | int) -> Counts:
    """Return the kind of edge, within a family, that some words and flags hash to."""
    key: Keys = np.zeros(1, np.int64)
    for part in parts:
        key = (key + part + 1) * BASE
    return family + (key >> 20) % CUES


def channels_of(labels: Ids) -> NDArray[np.uint8]:
    bounds = [MENTION, NAMESAKE, NEAR, CUE, BETWEEN, DIFFERENCE]
    channels = np.array(
        [
            Channel.FACT,
            Channel.MENTIONS,
            Channel.NAME,
            Channel.NEAR,
            Channel.CUE,
            Channel.BETWEEN,
            Channel.DIFFERENCE,
        ],
        np.uint8,
    )
    found: NDArray[np.uint8] = channels[np.searchsorted(bounds, labels >> 1, side="right")]
    # Each of these two channels is followed by the one for its reversed edges.
    found += np.isin(found, [Channel.MENTIONS, Channel.CUE]) & (labels & 1 == 1)
    return found


def joined(parts: Iterable[Links]) -> Links:
    return Links(*map(np.concatenate, zip(*parts, strict=True)))


def make_edges(parts: Iterable[Links], sources: int) -> Edges:
    every = joined(parts)
    keys = pair_keys(every.sources, every.labels)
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
        costs=(2 * np.log2(np.diff(starts)) + 2 * (channels != Channel.FACT)).astype(np.uint8),
        masses=np.maximum(np.add.reduceat(weights, starts[:-1]), 1),
        starts=starts,
        ends=every.ends[order],
        weights=weights,
    )


def with_fact_edges(edges: Edges, facts: Edges) -> Edges:
    """Put `facts` in place of the edges' own facts. The edges from text stay, with no new sort."""
    text = np.flatnonzero(edges.channels != Channel.FACT)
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
