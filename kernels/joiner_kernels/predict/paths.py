"""Paths of up to three edges from an entity, and how often each pattern ends at an answer.

A pattern is a sequence of edge labels. With its confidence it is a rule, as in AMIE or PRA. One
enumeration serves learning, features and reasons, so that all three see the same paths.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from joiner_kernels.compiling import allocating_entry, inlined, kernel, serial_entry
from joiner_kernels.formulas import wide
from joiner_kernels.predict.features import Channel
from joiner_kernels.row import preview
from joiner_kernels.tables import Floats, Ids, Offsets

# These caps bound the time of a query. Paths through hubs are given up first.
MOST_BUNDLES, MOST_DIRECT = 60_000, 2_000
MOST_MIDDLES = 1_500, 200  # entities to go on from, by a second edge and by a third
MOST_ENDS = 12_000, 4_000  # entities to reach by those edges
COSTS = 96  # one more than the highest cost of a path
LOOK_AHEAD = 12  # bundles, whose places in a hash table are prefetched

# The columns of a pattern's tally. Paths are summed by their weight, and by their probability.
RIGHT_WEIGHT, ALL_WEIGHT, RIGHT_PROBABILITY, ALL_PROBABILITY, SUPPORT, CHANNEL = range(6)


class Edges(NamedTuple):
    """Adjacency lists. The edges that share a source and a label form a group.

    A source's groups are sorted by label: facts, then edges from text, and then those labelled by
    their words, which longer paths never use. A label's last bit is the edge's direction.
    """

    firsts: Offsets  # for each source: its first group
    labels: Ids  # for each group
    channels: NDArray[np.uint8]
    costs: NDArray[np.uint8]  # these grow as the logarithm of the group's size
    masses: Floats  # the sum of the group's weights, or 1 if that is more
    starts: Offsets  # the group's first edge
    ends: Ids  # for each edge
    weights: Floats  # 1 for a fact; a name that three entities share gives a third to each


# A bundle holds the paths that differ only in their last entity, which are the ends of one group.
BUNDLE = np.dtype(
    [
        ("pattern", np.int64),  # a hash of the labels
        ("start", np.int64),
        ("size", np.int32),
        ("label", np.int32),  # of the last edge
        ("parent", np.int32),  # the bundle that this one extends, or -1
        ("middle", np.int32),  # the entity before the last edge, or -1
        ("earlier", np.int32),  # and the one before that
        ("weight", np.float32),  # the product of the earlier edges' weights
        ("probability", np.float32),  # that a random walk with this pattern takes one such path
        ("cost", np.int16),
        ("channel", np.int16),
    ]
)
Bundles = NDArray[Any]


class Walk(NamedTuple):
    """Working memory for `find_paths`."""

    bundles: Bundles
    ends_by_cost: Offsets


def make_walk() -> Walk:
    return Walk(np.zeros(MOST_BUNDLES, BUNDLE), np.zeros(COSTS, np.int64))


@inlined
def extend_pattern(pattern: int, label: int) -> int:
    """Hash one more label into a pattern. The empty pattern is 0, and no other one is."""
    mixed = (pattern + label + 1) * -7046029254386353131
    return (mixed ^ (mixed >> 29)) | 1


@inlined
def first_place(patterns: Offsets, pattern: int) -> int:
    return (pattern >> 8) & (len(patterns) - 1)


@inlined
def place_of(patterns: Offsets, pattern: int) -> int:
    """Probe a hash table whose size is a power of two, and in which 0 marks a free place."""
    place = first_place(patterns, pattern)
    while patterns[place] and patterns[place] != pattern:
        place = (place + 1) & (len(patterns) - 1)
    return place


@kernel
def answers_of(edges: Edges, source: int, label: int) -> tuple[int, int]:
    """Return where a source's edges of one label start and stop. A source of -1 has none."""
    for group in range(edges.firsts[max(source, 0)], edges.firsts[source + 1]):
        if edges.labels[group] >= label:
            start = edges.starts[group]
            return start, edges.starts[group + 1] if edges.labels[group] == label else start
    return wide(0), wide(0)


@inlined
def is_new(bundle: Any, end: int, origin: int) -> bool:
    """Say whether a path from `origin` can go on to `end`. It may visit no entity twice."""
    return bool((end != origin) & (end != bundle.middle) & (end != bundle.earlier))


@inlined
def _can_be_extended(channel: int) -> bool:
    """Edges that are labelled by their words stand alone, and a path with text has two edges."""
    return channel < Channel.CUE or channel == Channel.TWO_FACTS


@serial_entry
def list_paths(
    first: Edges, source: int, origin: int, use_facts: bool, graph: Edges, walk: Walk
) -> tuple[int, int]:
    """Do as `find_paths` does, for a caller in Python."""
    return find_paths(first, source, origin, use_facts, graph, walk)


@kernel
def find_paths(
    first: Edges, source: int, origin: int, use_facts: bool, graph: Edges, walk: Walk
) -> tuple[int, int]:
    """Fill the walk's bundles, and return how many have one edge and how many there are in all.

    A path's first edge comes from row `source` of `first`, so it may start at a text that is not
    in the graph. `origin` is the source's entity in the graph, or -1. Without `use_facts`, the
    source has only the edges that a new text could have: no facts, and no mentions in the corpus.
    """
    direct, bundles = wide(0), walk.bundles
    for group in range(first.firsts[source], first.firsts[source + 1]):
        channel = first.channels[group]
        is_from_own_text = channel != Channel.FACT and channel != Channel.NEAR
        is_from_own_text &= channel != Channel.BETWEEN
        if direct < MOST_DIRECT and (use_facts or is_from_own_text):
            bundle = bundles[direct]
            _end_with(bundle, first, group)
            bundle.pattern, bundle.channel = extend_pattern(0, bundle.label), channel
            bundle.parent = bundle.middle = bundle.earlier = -1
            direct += 1
    start, stop, last = wide(0), direct, first
    for step in range(2):
        start, stop = stop, _extend(walk, start, stop, last, graph, origin, step)
        last = graph
    return direct, stop


@inlined
def _end_with(bundle: Any, edges: Edges, group: int) -> None:
    bundle.start, bundle.size = edges.starts[group], edges.starts[group + 1] - edges.starts[group]
    bundle.label, bundle.cost = edges.labels[group], edges.costs[group]
    bundle.weight, bundle.probability = 1, 1 / edges.masses[group]


@kernel
def _extend(
    walk: Walk, start: int, stop: int, last: Edges, graph: Edges, origin: int, step: int
) -> int:
    """Add an edge to the cheapest of these bundles, and keep the cheapest results.

    `step` is 0 for a path's second edge, and 1 for its third. Return where the new bundles stop.
    """
    bundles = walk.bundles
    ends = walk.ends_by_cost
    ends[:] = 0
    for parent in bundles[start:stop]:
        ends[parent.cost] += parent.size * _can_be_extended(parent.channel)
    count, limit = stop, _cost_limit(ends, MOST_MIDDLES[step])
    for number in range(start, stop):
        parent = bundles[number]
        if parent.cost >= limit or not _can_be_extended(parent.channel):
            continue
        for edge in range(parent.start, parent.start + parent.size):
            middle, weight = last.ends[edge], last.weights[edge]
            if not is_new(parent, middle, origin):
                continue
            for group in range(graph.firsts[middle], graph.firsts[middle + 1]):
                channel = graph.channels[group]
                is_allowed = channel == Channel.FACT if step else channel < Channel.CUE
                if not is_allowed or count == len(bundles):
                    break
                bundle = bundles[count]
                _end_with(bundle, graph, group)
                if bundle.size == 1 and not is_new(parent, graph.ends[bundle.start], origin):
                    continue
                has_text = step == 0 and (parent.channel != Channel.FACT or channel != Channel.FACT)
                bundle.pattern = extend_pattern(parent.pattern, bundle.label)
                bundle.channel = Channel.TWO_FACTS + 2 * step + has_text
                bundle.parent, bundle.middle, bundle.earlier = number, middle, parent.middle
                bundle.weight = parent.weight * weight
                bundle.probability *= parent.probability * weight
                bundle.cost = min(bundle.cost + parent.cost, COSTS - 1)
                count += 1
    ends[:] = 0
    for bundle in bundles[stop:count]:
        ends[bundle.cost] += bundle.size
    kept, limit = stop, _cost_limit(ends, MOST_ENDS[step])
    for number in range(stop, count):
        if bundles[number].cost < limit:
            bundles[kept] = bundles[number]
            kept += 1
    return kept


@kernel
def _cost_limit(ends: Offsets, most: int) -> int:
    """Given the number of ends at each cost, return the cost below which there are `most`."""
    for cost in range(COSTS):
        most -= ends[cost]
        if most < 0:
            return cost
    return COSTS


class Tallies(NamedTuple):
    """The sums of the patterns lie in the order in which those were met, to use less cache."""

    table: Offsets  # a hash table of the patterns
    rows: Ids  # for each place in the table
    patterns: Offsets  # for each row
    sums: Floats


def make_tallies(size: int) -> Tallies:
    """`size` is a power of two. There is room for half as many patterns."""
    sums = np.zeros((size // 2, CHANNEL + 1), np.float32)
    return Tallies(
        np.zeros(size, np.int64), np.empty(size, np.int32), np.empty(len(sums), np.int64), sums
    )


@allocating_entry
def count_paths(graph: Edges, label: int, sources: Ids, walk: Walk, tallies: Tallies) -> int:
    """Tally, for each pattern, the paths from these sources and those that end at an answer.

    Return the number of patterns. Once the tallies are full, they take no new one.
    """
    is_answer, count = np.zeros(len(graph.firsts), np.float32), wide(0)
    for number in range(len(sources)):
        source = wide(sources[number])
        start, stop = answers_of(graph, source, label)
        for answer in graph.ends[start:stop]:
            is_answer[answer] = 1
        # A literal True here would make Numba compile `find_paths` a second time.
        bundles = walk.bundles[: find_paths(graph, source, source, source >= 0, graph, walk)[1]]
        count = _tally(graph, label, source, bundles, is_answer, tallies, count)
        for answer in graph.ends[start:stop]:
            is_answer[answer] = 0
    return int(count)


@kernel
def _tally(
    graph: Edges, label: int, source: int, bundles: Bundles, is_answer: Floats, tallies: Tallies,
    count: int,
) -> int:  # fmt: skip
    table, rows, patterns, sums = tallies
    for number, bundle in enumerate(bundles):
        upcoming = first_place(table, bundles[min(number + LOOK_AHEAD, len(bundles) - 1)].pattern)
        preview(table, upcoming)
        preview(rows, upcoming)
        place = place_of(table, bundle.pattern)
        if not table[place]:
            if count == len(patterns) or bundle.pattern == extend_pattern(0, label):
                continue
            table[place] = patterns[count] = bundle.pattern
            rows[place], sums[count, CHANNEL] = count, bundle.channel
            count += 1
        row, right, tried = sums[rows[place]], np.float32(0), np.float32(0)
        for edge in range(bundle.start, bundle.start + bundle.size):
            weight = graph.weights[edge] * is_new(bundle, graph.ends[edge], source)
            right += weight * is_answer[graph.ends[edge]]
            tried += weight
        row[RIGHT_WEIGHT] += bundle.weight * right
        row[ALL_WEIGHT] += bundle.weight * tried
        row[RIGHT_PROBABILITY] += bundle.probability * right
        row[ALL_PROBABILITY] += bundle.probability * tried
        row[SUPPORT] += right > 0
    return count
