"""Draw up the shortlists of queries that share a label, and describe each candidate.

Every feature is 0 or more. The kernel leaves its scratch as it found it.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from joiner_kernels.compiling import inlined, kernel, serial_entry
from joiner_kernels.formulas import wide
from joiner_kernels.predict import likeness as like
from joiner_kernels.predict import paths
from joiner_kernels.predict.likeness import BY_LIKENESS, BY_PROFILE, KINDS, Index
from joiner_kernels.predict.paths import CHANNELS, Edges, is_new, place_of
from joiner_kernels.predict.signals import MOST_SLOTS, Signals, best, clear, slot_of
from joiner_kernels.row import preview
from joiner_kernels.tables import LANES, Floats, Ids, Offsets, Sparse

BEST_RULE, ALL_RULES, WALK, CHANCE = range(4)  # signals, for each channel
BY_CHANNEL = 4
ALIKE = CHANNELS * BY_CHANNEL
SIGNALS = ALIKE + like.ROLES * BY_LIKENESS
PROFILES = SIGNALS
AROUND = PROFILES + KINDS * BY_PROFILE
DENSE = AROUND + 4
COUNTS = DENSE + 7
# From the vectors' best score; triples with this answer; all its triples; the query's answers.
GAP, ANSWERED, DEGREE, KNOWN = (COUNTS + column for column in (0, 4, 6, 10))
FEATURES = COUNTS + 15

BY_VECTORS, BY_SIGNAL = 150, 12
PROPOSING = (
    *(channel * BY_CHANNEL + ALL_RULES for channel in range(CHANNELS)),
    *(channel * BY_CHANNEL + WALK for channel in (paths.TWO, paths.TWO_TEXT, paths.THREE)),
    *(ALIKE + kind * BY_LIKENESS + s for kind in range(3) for s in (like.VOTES, like.ALL_TERMS)),
    *(ALIKE + kind * BY_LIKENESS + like.LIKENESS for kind in (like.WORDS, like.SPELLING)),
)
LONGEST = BY_VECTORS + BY_SIGNAL * (len(PROPOSING) + 1) + 1
SAMPLE, NEIGHBOURS = 100, 24  # of a query's known answers, and of a candidate's edges
NEVER = np.float32(-np.inf)


class Entities(NamedTuple):
    """What is known of the candidates, or of those who ask."""

    edges: Edges
    bags: Sparse
    vectors: Floats
    described: Floats  # the vector that its text alone gives. With no text, it has no columns
    worded: Floats  # the mean of its words' vectors
    counts: Floats  # its triples, its words, its namesakes and its mentions


class Queries(NamedTuple):
    rows: Ids  # among those who ask
    own: Ids  # the entity that asks, or -1
    masked: NDArray[np.bool_]  # it asks as if it had no triples
    points: Floats  # its three vectors; then the first two, moved by the relation
    scores: Floats  # of every entity, by the vectors. Those that cannot be answers become NEVER


class Label(NamedTuple):
    """A relation in one direction."""

    number: int
    kinds: Offsets  # its rules
    confidences: Floats  # by certainty, and by chance
    askers: Ids
    spans: Offsets  # where each asker's answers lie among the edges
    answers: Ids  # the commonest first
    facts: int
    reflexive: bool


class Scratch(NamedTuple):
    signals: Signals
    walk: paths.Walk
    spans: Offsets  # for each entity
    profiles: Floats  # for each term
    tally: Floats  # for each slot
    spare: Ids


def make_scratch(entities: int, terms: int) -> Scratch:
    slots = min(entities + 1, MOST_SLOTS)
    numbers = np.zeros(entities, np.int32), np.zeros(slots, np.int32)
    return Scratch(
        signals=Signals(np.zeros((SIGNALS, slots), np.float32), *numbers),
        walk=paths.make_walk(),
        spans=np.zeros((entities, 2), np.int64),
        profiles=np.zeros((terms, 4), np.float32),
        tally=np.zeros(slots, np.float32),
        spare=np.zeros(like.TERM_VOTERS * like.TERM_VOTES_EACH + 1, np.int32),
    )


@serial_entry
def shortlist(
    graph: Entities, index: Index, askers: Entities, label: Label, queries: Queries,
    by_signal: int, scratch: Scratch, stops: Offsets, candidates: Ids, features: Floats,
) -> None:  # fmt: skip
    """Write each query's candidates and their features, end to end, and where its list stops."""
    size = 4
    while size < 3 * len(label.kinds):
        size *= 2
    kinds, rules = np.zeros(size, np.int64), np.zeros(size, np.int32)
    for rule in range(len(label.kinds)):
        place = place_of(kinds, label.kinds[rule])
        kinds[place], rules[place] = label.kinds[rule], rule
    listed = np.zeros(len(graph.vectors), np.bool_)
    centre = np.zeros(graph.vectors.shape[1], np.float32)

    _note_label(index, label, scratch, wide(1))
    start = 0
    for query in range(len(queries.rows)):
        row, own = wide(queries.rows[query]), wide(queries.own[query])
        facts = not queries.masked[query]
        low, high = paths.answers_of(graph.edges, own, label.number)
        known = graph.edges.ends[low : high if facts else low]
        _add_paths(askers.edges, row, own, facts, graph.edges, kinds, rules, label, scratch)
        for kind in range(like.FACTS if facts else like.WORDS, like.ROLES):
            like.add_votes(
                index, askers.bags, KINDS * row + kind, own, graph.edges.ends, scratch.spans,
                scratch.signals, ALIKE + kind * BY_LIKENESS, scratch.tally, scratch.spare,
            )  # fmt: skip
        scores = queries.scores[query][: len(listed)]
        count = _choose(scores, known, own, label, by_signal, scratch, listed, candidates[start:])
        stops[query], chosen = start + count, candidates[start : start + count]
        out = features[start : stops[query]]
        _note_query(index, askers, row, facts, known, scratch.profiles, 1.0)
        _describe(graph, index, chosen, float(len(known)), scratch, out)
        _note_query(index, askers, row, facts, known, scratch.profiles, 0.0)
        _add_dense(graph, chosen, queries.points[query], known, centre, out)
        _add_counts(
            graph, askers.counts[row], label, queries, query, len(known), chosen, scratch, out
        )
        clear(scratch.signals)
        start = stops[query]
    _note_label(index, label, scratch, wide(0))


@kernel
def _note_label(index: Index, label: Label, scratch: Scratch, on: int) -> None:
    for number, asker in enumerate(label.askers):
        for end in range(2):
            scratch.spans[asker, end] = on * label.spans[number, end]
    weight, profile = float(on * len(label.answers)), scratch.profiles[:, like.ANSWERS]
    like.note_terms(index.bags, label.answers, 10 * SAMPLE, weight, profile)


@kernel
def _note_query(
    index: Index, askers: Entities, row: int, facts: bool, known: Ids, profiles: Floats, on: float
) -> None:
    bags, edges = askers.bags, askers.edges
    first, last = KINDS * row + (not facts), KINDS * row + like.ROLES + facts
    for place in range(bags.starts[first], bags.starts[last]):
        profiles[bags.columns[place], like.OWN] = on * bags.values[place]
    like.note_terms(index.bags, known, SAMPLE, on, profiles[:, like.KNOWN])
    if facts:
        neighbours = edges.ends[edges.starts[edges.firsts[row]] :][: int(askers.counts[row, 0])]
        like.note_terms(index.bags, neighbours, NEIGHBOURS, on, profiles[:, like.NEIGHBOURS])


@kernel
def _add_paths(
    first: Edges, row: int, own: int, facts: bool, graph: Edges,
    kinds: Offsets, rules: Ids, label: Label, scratch: Scratch,
) -> None:  # fmt: skip
    signals = scratch.signals
    direct, count = paths.find_paths(first, row, own, facts, graph, scratch.walk)
    for number in range(count):
        bundle = scratch.walk.bundles[number]
        place, by_certainty, by_chance = place_of(kinds, bundle.kind), np.float32(0), np.float32(0)
        if kinds[place]:
            by_certainty = bundle.certainty * label.confidences[rules[place], 0]
            by_chance = bundle.chance * label.confidences[rules[place], 1]
        elif number >= direct:
            continue
        ends, weights = (
            (first.ends, first.weights) if number < direct else (graph.ends, graph.weights)
        )
        values = signals.values[bundle.channel * BY_CHANNEL :]
        for edge in range(bundle.start, bundle.start + min(bundle.size, paths.ENDS[0])):
            if is_new(bundle, ends[edge], own):
                slot, weight = slot_of(signals, ends[edge]), weights[edge]
                values[BEST_RULE, slot] = max(values[BEST_RULE, slot], weight * by_certainty)
                values[ALL_RULES, slot] += weight * by_certainty
                values[WALK, slot] += weight * by_chance
                values[CHANCE, slot] += weight * bundle.chance


@kernel
def _choose(
    scores: Floats, known: Ids, own: int, label: Label, by_signal: int,
    scratch: Scratch, listed: NDArray[np.bool_], out: Ids,
) -> int:  # fmt: skip
    """Only the answers that training saw are left out, so no held-out triple has a say."""
    signals = scratch.signals
    for answer in known:
        scores[answer] = NEVER
        for signal in PROPOSING:
            if signal < ALIKE or (signal - ALIKE) % BY_LIKENESS != like.LIKENESS:
                signals.values[signal, signals.slots[answer]] = 0
    if own >= 0 and not label.reflexive:
        scores[own] = NEVER
    signals.values[:, 0] = 0
    count = best(scores, -np.inf, out[:BY_VECTORS])
    for entity in out[:count]:
        listed[entity] = True
    for signal in PROPOSING:
        values = signals.values[signal][: signals.entities[0] + 1]
        for slot in scratch.spare[: best(values, 0.0, scratch.spare[:by_signal])]:
            count = _list(signals.entities[slot], scores, listed, out, count)
    for entity in label.answers[:by_signal]:
        count = _list(entity, scores, listed, out, count)
    if own >= 0 and by_signal:
        count = _list(own, scores, listed, out, count)
    for entity in out[:count]:
        listed[entity] = False
    return count


@inlined
def _list(entity: int, scores: Floats, listed: NDArray[np.bool_], out: Ids, count: int) -> int:
    if listed[entity] or scores[entity] == NEVER:
        return count
    listed[entity], out[count] = True, entity
    return count + 1


@kernel
def _describe(
    graph: Entities, index: Index, chosen: Ids, known: float, scratch: Scratch, out: Floats
) -> None:
    signals, edges = scratch.signals, graph.edges
    for entity in chosen:  # the waits for memory overlap only in a loop that does little else
        like.preview_bags(index.bags, wide(entity))
        preview(edges.ends, edges.starts[edges.firsts[entity]])
    for number, entity in enumerate(chosen):
        for first in range(0, graph.vectors.shape[1], LANES):  # for `_add_dense`
            preview(graph.vectors[entity], first)
            preview(graph.described[entity], first)
            preview(graph.worded[entity], first)
        row, slot = out[number], signals.slots[entity]
        for signal in range(SIGNALS):
            row[signal] = signals.values[signal, slot]
        for kind in range(KINDS):
            part = row[PROFILES + kind * BY_PROFILE :]
            like.compare(index, KINDS * wide(entity) + kind, scratch.profiles, known, part)
        around = edges.ends[edges.starts[edges.firsts[entity]] :][: int(graph.counts[entity, 0])]
        step = len(around) // NEIGHBOURS + 1
        for kind in range(2):  # how like the asker the candidate's neighbours are
            likeness = signals.values[ALIKE + (like.WORDS + kind) * BY_LIKENESS]
            most = summed = np.float32(0)
            for place in range(0, len(around), step):
                value = likeness[signals.slots[around[place]]]
                most, summed = max(most, value), summed + value * value
            row[AROUND + 2 * kind] = most
            row[AROUND + 2 * kind + 1] = summed * step / (len(around) + 1)


@kernel
def _add_dense(
    graph: Entities, chosen: Ids, points: Floats, known: Ids, centre: Floats, out: Floats
) -> None:
    centre[:] = 0
    for answer in known[:SAMPLE]:
        for k in range(len(centre)):
            centre[k] += graph.vectors[answer, k]
    for number, entity in enumerate(chosen):
        row, vector, described = out[number, DENSE:], graph.vectors[entity], graph.described[entity]
        row[0], row[1] = _angle(vector, points[0]), _angle(vector, centre)
        row[2], row[3] = _angle(described, points[1]), _angle(graph.worded[entity], points[2])
        row[4], row[5] = _distance(described, points[3]), _distance(described, points[4])
        row[6] = _distance(vector[: len(described)], points[4])


@kernel
def _angle(a: Floats, b: Floats) -> float:
    """Return one less the cosine."""
    product = a_square = b_square = np.float32(0)
    for k in range(len(a)):
        product, a_square, b_square = (
            product + a[k] * b[k],
            a_square + a[k] ** 2,
            b_square + b[k] ** 2,
        )
    return float(max(1 - product / np.sqrt(a_square * b_square + np.float32(1e-20)), 0))


@kernel
def _distance(a: Floats, b: Floats) -> float:
    summed = np.float32(0)
    for k in range(len(a)):
        summed += abs(a[k] - b[k])
    return float(summed)


@kernel
def _add_counts(
    graph: Entities, counts: Floats, label: Label, queries: Queries, query: int, known: int,
    chosen: Ids, scratch: Scratch, out: Floats,
) -> None:  # fmt: skip
    scores, facts = queries.scores[query], label.facts
    for number, entity in enumerate(chosen):
        row = out[number, COUNTS:]
        row[0], row[1] = scores[chosen[0]] - scores[entity], min(number, BY_VECTORS)
        row[2], row[3] = max(-scores[entity], 0), entity == queries.own[query]
        start, stop = paths.answers_of(graph.edges, wide(entity), label.number ^ 1)
        row[4], row[5] = stop - start, scratch.spans[entity, 1] - scratch.spans[entity, 0]
        for column in range(4):
            row[6 + column] = graph.counts[entity, column]
        row[10], row[11] = known, counts[0] * (not queries.masked[query])
        row[12] = facts / (len(label.askers) + 1)
        row[13], row[14] = facts / (len(label.answers) + 1), counts[1]
