"""Paths of up to three edges from an entity, and how often each kind of path ends at an answer.

One enumeration serves learning, features and reasons, so all three see the same paths.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from joiner_kernels.compiling import inlined, kernel, serial_entry
from joiner_kernels.formulas import wide
from joiner_kernels.tables import Floats, Ids, Offsets

# What an edge stands for. A longer path has a channel for its length, and whether it has text.
FACT, MENTIONS, MENTIONED, NAME, NEAR, CUE, CUED, BETWEEN, TWO, TWO_TEXT, THREE, THREE_TEXT = range(
    12
)
CHANNELS = 12
MOST_BUNDLES, MOST_FIRST = 60_000, 2_000
# For the second edge and the third: the most entities to go on from, and the most to reach.
MIDDLES, ENDS = (1_500, 200), (12_000, 4_000)
COSTS = 96


class Edges(NamedTuple):
    """Edges by source, in groups that share a label. A label's last bit is its direction."""

    firsts: Offsets  # for each source: its first group
    labels: Ids  # for each group, in order: facts, other edges, then cues, which paths never cross
    channels: NDArray[np.uint8]
    costs: NDArray[np.uint8]  # grow as the logarithm of the size, so hubs are given up first
    masses: Floats  # the sum of the weights, or 1 if that is more
    starts: Offsets  # its first edge
    ends: Ids  # for each edge
    weights: Floats  # how certain it is: a name that three entities share gives a third to each


# Paths that are the same but for their last entity. Those are the ends of one group.
BUNDLE = np.dtype(
    [
        ("kind", np.int64),  # a hash of the labels
        ("start", np.int64),
        ("size", np.int32),
        ("label", np.int32),  # of the last edge
        ("parent", np.int32),
        ("middle", np.int32),  # the entity before the last edge, or -1
        ("earlier", np.int32),  # and the one before that
        ("certainty", np.float32),
        ("chance", np.float32),  # that a random walk by these labels goes this way
        ("cost", np.int16),
        ("channel", np.int16),
    ]
)
Bundles = NDArray[Any]


class Walk(NamedTuple):
    bundles: Bundles
    ends_by_cost: Offsets


def make_walk() -> Walk:
    return Walk(np.zeros(MOST_BUNDLES, BUNDLE), np.zeros(COSTS, np.int64))


@inlined
def kind_of(before: int, label: int) -> int:
    """Never 0, which marks an empty place in a hash table."""
    mixed = (before + label + 1) * -7046029254386353131
    return (mixed ^ (mixed >> 29)) | 1


@inlined
def place_of(kinds: Offsets, kind: int) -> int:
    """Probe a hash table whose size is a power of two."""
    place = (kind >> 8) & (len(kinds) - 1)
    while kinds[place] and kinds[place] != kind:
        place = (place + 1) & (len(kinds) - 1)
    return place


@kernel
def answers_of(edges: Edges, source: int, label: int) -> tuple[int, int]:
    """Return where they lie among the edges. A source of -1 has none."""
    for group in range(edges.firsts[max(source, 0)], edges.firsts[source + 1]):
        if edges.labels[group] >= label:
            start = edges.starts[group]
            return start, edges.starts[group + 1] if edges.labels[group] == label else start
    return wide(0), wide(0)


@inlined
def is_new(bundle: Any, end: int, own: int) -> bool:
    """A path visits no entity twice."""
    return bool((end != own) & (end != bundle.middle) & (end != bundle.earlier))


@serial_entry
def list_paths(
    first: Edges, source: int, own: int, facts: bool, graph: Edges, walk: Walk
) -> tuple[int, int]:
    return find_paths(first, source, own, facts, graph, walk)


@kernel
def find_paths(
    first: Edges, source: int, own: int, facts: bool, graph: Edges, walk: Walk
) -> tuple[int, int]:
    """Fill the bundles, and return how many have one edge and how many there are.

    The first edge is one of `first`, so the source need not be in the graph. `own` is its entity.
    """
    direct, bundles = wide(0), walk.bundles
    for group in range(first.firsts[source], first.firsts[source + 1]):
        if direct < MOST_FIRST and (facts or first.channels[group] != FACT):
            bundle = bundles[direct]
            _end_with(bundle, first, group)
            bundle.kind, bundle.channel = kind_of(0, bundle.label), first.channels[group]
            bundle.parent = bundle.middle = bundle.earlier = -1
            direct += 1
    start, stop, last = wide(0), direct, first
    for length in range(2):
        start, stop = stop, _extend(walk, start, stop, last, graph, own, length)
        last = graph
    return direct, stop


@inlined
def _end_with(bundle: Any, edges: Edges, group: int) -> None:
    bundle.start, bundle.size = edges.starts[group], edges.starts[group + 1] - edges.starts[group]
    bundle.label, bundle.cost = edges.labels[group], edges.costs[group]
    bundle.certainty, bundle.chance = 1, 1 / edges.masses[group]


@kernel
def _extend(
    walk: Walk, start: int, stop: int, last: Edges, graph: Edges, own: int, length: int
) -> int:
    """Add an edge to the cheapest of these bundles, and keep the cheapest results."""
    bundles = walk.bundles
    count, limit = stop, _cost_limit(bundles[start:stop], walk.ends_by_cost, MIDDLES[length])
    for number in range(start, stop):
        parent = bundles[number]
        if parent.cost >= limit or CUE <= parent.channel <= BETWEEN:
            continue
        has_text = parent.channel != FACT and parent.channel != TWO
        for edge in range(parent.start, parent.start + parent.size):
            middle, weight = last.ends[edge], last.weights[edge]
            if not is_new(parent, middle, own):
                continue
            for group in range(graph.firsts[middle], graph.firsts[middle + 1]):
                if graph.channels[group] >= CUE or count == len(bundles):
                    break
                bundle = bundles[count]
                _end_with(bundle, graph, group)
                if bundle.size == 1 and not is_new(parent, graph.ends[bundle.start], own):
                    continue
                bundle.kind = kind_of(parent.kind, bundle.label)
                bundle.channel = TWO + 2 * length + (has_text or graph.channels[group] != FACT)
                bundle.parent, bundle.middle, bundle.earlier = number, middle, parent.middle
                bundle.certainty = parent.certainty * weight
                bundle.chance *= parent.chance * weight
                bundle.cost = min(bundle.cost + parent.cost, COSTS - 1)
                count += 1
    kept, limit = stop, _cost_limit(bundles[stop:count], walk.ends_by_cost, ENDS[length])
    for number in range(stop, count):
        if bundles[number].cost < limit:
            bundles[kept] = bundles[number]
            kept += 1
    return kept


@kernel
def _cost_limit(bundles: Bundles, ends: Offsets, most: int) -> int:
    """Return the cost below which the bundles have no more than so many ends."""
    ends[:] = 0
    for bundle in bundles:
        if not CUE <= bundle.channel <= BETWEEN:
            ends[bundle.cost] += bundle.size
    for cost in range(COSTS):
        most -= ends[cost]
        if most < 0:
            return cost
    return COSTS


@serial_entry
def count_paths(
    graph: Edges, label: int, sources: Ids, walk: Walk, kinds: Offsets, tallies: Floats
) -> None:
    """Tally the paths from sources that have answers, in a hash table that stays half empty.

    A row is: right and all by certainty, right and all by chance, and the bundles with an answer.
    """
    is_answer, room = np.zeros(len(graph.firsts), np.float32), len(kinds) // 2
    for source in sources.astype(np.int64):
        start, stop = answers_of(graph, source, label)
        for answer in graph.ends[start:stop]:
            is_answer[answer] = 1
        count = find_paths(graph, source, source, source >= 0, graph, walk)[1]
        room = _tally(graph, label, source, walk.bundles[:count], is_answer, kinds, tallies, room)
        for answer in graph.ends[start:stop]:
            is_answer[answer] = 0


@kernel
def _tally(
    graph: Edges, label: int, source: int, bundles: Bundles, is_answer: Floats,
    kinds: Offsets, tallies: Floats, room: int,
) -> int:  # fmt: skip
    for bundle in bundles:
        place = place_of(kinds, bundle.kind)
        if bundle.kind == kind_of(0, label) or not (kinds[place] or room):
            continue
        room -= kinds[place] == 0
        kinds[place], right, tried = bundle.kind, np.float32(0), np.float32(0)
        for edge in range(bundle.start, bundle.start + bundle.size):
            weight = graph.weights[edge] * is_new(bundle, graph.ends[edge], source)
            right += weight * is_answer[graph.ends[edge]]
            tried += weight
        tallies[place, 0] += bundle.certainty * right
        tallies[place, 1] += bundle.certainty * tried
        tallies[place, 2] += bundle.chance * right
        tallies[place, 3] += bundle.chance * tried
        tallies[place, 4] += right > 0
    return room
