"""Draw up the shortlists of queries that share a directed relation, and compute their features."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from joiner_kernels.compiling import inlined, kernel, serial_entry
from joiner_kernels.formulas import wide
from joiner_kernels.graph.metrics import terms
from joiner_kernels.predict import paths, similarity
from joiner_kernels.predict.features import (
    OVERLAP_SCORES,
    OVERLAPS,
    PATH_SCORES,
    PATHS,
    VOTE_SCORES,
    VOTES,
    Channel,
    Count,
    Feature,
    PathScore,
    TermKind,
    Vote,
)
from joiner_kernels.predict.hierarchy import MOST_ANCESTORS, MOST_CLIMBED, add_hierarchy
from joiner_kernels.predict.paths import Edges, is_new, place_of
from joiner_kernels.predict.signals import MOST_SLOTS, Signals, clear, slot_of, top_k
from joiner_kernels.predict.similarity import KINDS, Index
from joiner_kernels.row import preview
from joiner_kernels.tables import LANES, Floats, Ids, Offsets, Sparse

# A shortlist has the vectors' best candidates, and a few more by each of these features.
BY_VECTORS, BY_FEATURE = 150, 12
PROPOSING = (
    *(PATHS + channel * PATH_SCORES + PathScore.ALL_RULES for channel in Channel),
    *(
        PATHS + channel * PATH_SCORES + PathScore.WEIGHTED_WALK
        for channel in (Channel.TWO_FACTS, Channel.TWO_WITH_TEXT, Channel.THREE_FACTS)
    ),
    *(
        VOTES + kind * VOTE_SCORES + vote
        for kind in (TermKind.FACTS, TermKind.WORDS, TermKind.SPELLING)
        for vote in (Vote.ALL_VOTERS, Vote.ALL_TERMS)
    ),
    *(VOTES + kind * VOTE_SCORES + Vote.COSINE for kind in (TermKind.WORDS, TermKind.SPELLING)),
)
LONGEST = BY_VECTORS + BY_FEATURE * (len(PROPOSING) + 1) + 1

# Longer lists of these are sampled.
MOST_KNOWN, MOST_NEIGHBOURS, MOST_ANSWERS = 100, 24, 1_000

# The rows of a query's `points`.
VECTOR, TEXT_VECTOR, WORD_MEAN, MOVED_VECTOR, MOVED_TEXT_VECTOR = range(5)


class TextPoints(NamedTuple):
    """Where the entities lie by their texts. The matrices have no columns if none was read."""

    rows: Ids  # for each entity; those with no text share a row
    vectors: Floats  # what the encoder makes of the text
    word_means: Floats  # the mean of the vectors of its words


class Entities(NamedTuple):
    """What is known of the graph's entities, or of texts that stand in for query entities."""

    edges: Edges
    bags: Sparse
    vectors: Floats
    texts: TextPoints
    counts: Floats  # with the columns of `Count`


class Batch(NamedTuple):
    """Queries that share a directed relation."""

    rows: Ids  # of the query entities, in their own `Entities`
    entities: Ids  # and in the graph, or -1
    inductive: NDArray[np.bool_]  # the query entity's own triples are not to be used
    points: Floats
    answer_points: Floats  # every entity's vector, as the relation sees it
    by_vectors: Ids  # for each query: its best candidates, and then -1
    excluded: Sparse  # for each query: its known answers, and the impossible ones
    required: Sparse  # for each query: entities that must be on its shortlist
    preferred: NDArray[np.bool_]  # if it is not empty, the features also propose among these


class Relation(NamedTuple):
    """What is known of one directed relation."""

    directed: int
    patterns: Offsets  # of its rules, as a hash table
    confidences: Floats  # for each place in that table
    sources: Ids  # the entities that have answers
    spans: Offsets  # where each source's answers lie among the edges
    answers: Ids  # the commonest first
    triples: int
    upward: int  # the directed relation from a class to its superclass, or -1
    breadth: int  # multiplies the size of each sample of entities


class Scratch(NamedTuple):
    """One thread's working memory. `shortlist` leaves it as it found it."""

    signals: Signals
    walk: paths.Walk
    spans: Offsets  # for each entity: where its answers lie among the edges
    profiles: Floats  # a row for each term
    tally: Floats  # for each slot
    spare: Ids
    marks: NDArray[np.uint8]  # for each entity
    listed: NDArray[np.bool_]  # for each entity: it is on the shortlist, or it may not be
    centre: Floats  # of a query's known answers
    queue: Ids


def make_scratch(entities: int, dim: int, term_count: int) -> Scratch:
    slots = min(entities + 1, MOST_SLOTS)
    numbers = np.zeros(entities, np.int32), np.zeros(slots, np.int32)
    return Scratch(
        signals=Signals(np.zeros((OVERLAPS, slots), np.float32), *numbers),
        walk=paths.make_walk(),
        spans=np.zeros((entities, 2), np.int64),
        profiles=np.zeros((term_count, 4), np.float32),
        tally=np.zeros(slots, np.float32),
        spare=np.zeros(slots + BY_FEATURE + similarity.WIDEST * similarity.VOTERS, np.int32),
        marks=np.zeros(entities, np.uint8),
        listed=np.zeros(entities, np.bool_),
        centre=np.zeros(dim, np.float32),
        queue=np.zeros(MOST_ANCESTORS + MOST_CLIMBED, np.int32),
    )


@serial_entry
def shortlist(
    metric: Any, graph: Entities, index: Index, asking: Entities, relation: Relation, batch: Batch,
    scratch: Scratch, stops: Offsets, candidates: Ids, features: Floats,
) -> None:  # fmt: skip
    """Write each query's candidates and their features, end to end, and where its list stops.

    `asking` holds the query entities. It is `graph` itself unless they are texts. The relation must
    be loaded. `VECTOR_DISTANCE` gets the sum of the metric's terms, for the caller to finish.
    """
    start = 0
    for query in range(len(batch.rows)):
        row, entity = wide(batch.rows[query]), wide(batch.entities[query])
        use_facts = not batch.inductive[query]
        low, high = paths.answers_of(graph.edges, entity, relation.directed)
        known = graph.edges.ends[low : high if use_facts else low]
        _add_paths(asking.edges, row, entity, use_facts, graph.edges, relation, scratch)
        for kind in range(0 if use_facts else 1, KINDS - 1):
            similarity.add_votes(
                index, asking.bags, KINDS * row + kind, entity, graph.edges.ends, scratch.spans,
                relation.breadth, scratch.signals, VOTES + kind * VOTE_SCORES, scratch.tally,
                scratch.spare,
            )  # fmt: skip
        count = _choose(batch, query, relation, scratch, candidates[start:])
        stops[query], chosen = start + count, candidates[start : start + count]
        out = features[start : stops[query]]
        _load_query(index, asking, row, use_facts, known, relation.breadth, scratch.profiles, 1.0)
        _add_sparse(graph, index, chosen, float(len(known)), scratch, out)
        _load_query(index, asking, row, use_facts, known, relation.breadth, scratch.profiles, 0.0)
        _add_dense(metric, graph, chosen, batch, query, known, scratch.centre, out)
        _add_counts(
            graph, asking.counts[row], relation, batch, query, len(known), chosen, scratch, out
        )
        add_hierarchy(
            graph.edges, relation.upward, entity, known, chosen, scratch.signals,
            scratch.marks, scratch.queue, out,
        )  # fmt: skip
        clear(scratch.signals)
        start = stops[query]


@serial_entry
def hash_rules(patterns: Offsets, confidences: Floats, table: Offsets, values: Floats) -> None:
    for rule in range(len(patterns)):
        place = place_of(table, patterns[rule])
        table[place] = patterns[rule]
        values[place, 0], values[place, 1] = confidences[rule, 0], confidences[rule, 1]


@serial_entry
def load_relation(index: Index, relation: Relation, scratch: Scratch, on: int) -> None:
    """Put what the relation's queries share into the scratch, or take it out if `on` is 0."""
    for number, source in enumerate(relation.sources):
        for end in range(2):
            scratch.spans[source, end] = on * relation.spans[number, end]
    weight = float(on * len(relation.answers))
    profile = scratch.profiles[:, similarity.OF_ALL_ANSWERS]
    similarity.fill_profile(
        index.bags, relation.answers, relation.breadth * MOST_ANSWERS, weight, profile
    )


@kernel
def _load_query(
    index: Index, asking: Entities, row: int, use_facts: bool, known: Ids, breadth: int,
    profiles: Floats, on: float,
) -> None:  # fmt: skip
    """Fill the profiles of one query, or clear them if `on` is 0."""
    bags, edges = asking.bags, asking.edges
    # An entity's first and last bags come from its triples.
    first, last = KINDS * row + (not use_facts), KINDS * (row + 1) - (not use_facts)
    for place in range(bags.starts[first], bags.starts[last]):
        profiles[bags.columns[place], similarity.OF_QUERY_ENTITY] = on * bags.values[place]
    similarity.fill_profile(
        index.bags, known, breadth * MOST_KNOWN, on, profiles[:, similarity.OF_KNOWN_ANSWERS]
    )
    if use_facts:
        start, stop = neighbours_of(asking, row)
        neighbours = edges.ends[start:stop]
        profile = profiles[:, similarity.OF_NEIGHBOURS]
        similarity.fill_profile(index.bags, neighbours, breadth * MOST_NEIGHBOURS, on, profile)


@inlined
def neighbours_of(graph: Entities, entity: int) -> tuple[int, int]:
    """Return where an entity's facts start and stop. They come before its other edges."""
    start = graph.edges.starts[graph.edges.firsts[entity]]
    return start, start + int(graph.counts[entity, Count.DEGREE])


@kernel
def _add_paths(
    first: Edges, row: int, entity: int, use_facts: bool, graph: Edges,
    relation: Relation, scratch: Scratch,
) -> None:  # fmt: skip
    signals, patterns, bundles = scratch.signals, relation.patterns, scratch.walk.bundles
    direct, count = paths.find_paths(first, row, entity, use_facts, graph, scratch.walk)
    for number in range(count):
        bundle, upcoming = bundles[number], bundles[min(number + paths.LOOK_AHEAD, count - 1)]
        preview(patterns, paths.first_place(patterns, upcoming.pattern))
        place, by_rule, by_walk = place_of(patterns, bundle.pattern), np.float32(0), np.float32(0)
        if patterns[place]:
            by_rule = bundle.weight * relation.confidences[place, 0]
            by_walk = bundle.probability * relation.confidences[place, 1]
        elif number >= direct or bundle.channel == Channel.DIFFERENCE:
            continue
        ends, weights = (
            (first.ends, first.weights) if number < direct else (graph.ends, graph.weights)
        )
        values = signals.values[PATHS + bundle.channel * PATH_SCORES :]
        for edge in range(bundle.start, bundle.start + min(bundle.size, paths.MOST_ENDS[0])):
            if is_new(bundle, ends[edge], entity):
                slot, weight = slot_of(signals, ends[edge]), weights[edge]
                best = values[PathScore.BEST_RULE, slot]
                values[PathScore.BEST_RULE, slot] = max(best, weight * by_rule)
                values[PathScore.ALL_RULES, slot] += weight * by_rule
                values[PathScore.WEIGHTED_WALK, slot] += weight * by_walk
                values[PathScore.WALK, slot] += weight * bundle.probability


@kernel
def _choose(batch: Batch, query: int, relation: Relation, scratch: Scratch, out: Ids) -> int:
    """Fill `out` with a query's candidates, and return how many there are."""
    signals, listed, count = scratch.signals, scratch.listed, wide(0)
    excluded = batch.excluded.columns[
        batch.excluded.starts[query] : batch.excluded.starts[query + 1]
    ]
    for entity in excluded:
        listed[entity] = True
        for feature in PROPOSING:  # otherwise it would take the place of another proposal
            signals.values[feature, signals.slots[entity]] = 0
    for feature in range(len(signals.values)):
        signals.values[feature, 0] = 0
    count = _append(batch.by_vectors[query], listed, out, count)
    used, best = signals.entities[0] + 1, scratch.spare[:BY_FEATURE]
    # The usual candidates stay beside the preferred ones, so that no probability changes.
    for only_preferred in range(1 + (len(batch.preferred) > 0)):
        for feature in PROPOSING:
            values = signals.values[feature][:used]
            if only_preferred:
                for slot in range(1, used):
                    scratch.tally[slot] = values[slot] * batch.preferred[signals.entities[slot]]
                values = scratch.tally[:used]
            found = best[: top_k(values, 0.0, best)]
            for place in range(len(found)):
                found[place] = signals.entities[found[place]]
            count = _append(found, listed, out, count)
    for slot in range(used if len(batch.preferred) else 0):
        scratch.tally[slot] = 0
    count = _append(relation.answers[:BY_FEATURE], listed, out, count)
    count = _append(batch.entities[query : query + 1], listed, out, count)
    required = batch.required.columns[
        batch.required.starts[query] : batch.required.starts[query + 1]
    ]
    count = _append(required, listed, out, count)
    for entity in out[:count]:
        listed[entity] = False
    for entity in excluded:
        listed[entity] = False
    return int(count)


@kernel
def _append(entities: Ids, listed: NDArray[np.bool_], out: Ids, count: int) -> int:
    for entity in entities:
        if entity >= 0 and not listed[entity]:
            listed[entity], out[count] = True, entity
            count += 1
    return count


@kernel
def _add_sparse(
    graph: Entities, index: Index, chosen: Ids, known: float, scratch: Scratch, out: Floats
) -> None:
    """Fill in the features that come from paths and from TF-IDF bags."""
    signals = scratch.signals
    # Cache misses overlap only in a loop that does little else, so prefetching has its own.
    for entity in chosen:
        similarity.prefetch_bags(index.bags, wide(entity))
    for number, entity in enumerate(chosen):
        for first in range(0, graph.vectors.shape[1], LANES):  # `_add_dense` reads these next
            preview(graph.vectors[entity], first)
            preview(graph.texts.vectors[graph.texts.rows[entity]], first)
            preview(graph.texts.word_means[graph.texts.rows[entity]], first)
        row, slot = out[number], signals.slots[entity]
        for feature in range(OVERLAPS):
            row[feature] = signals.values[feature, slot]
        for kind in range(KINDS):
            part = row[OVERLAPS + kind * OVERLAP_SCORES :]
            bag = KINDS * wide(entity) + kind
            similarity.add_overlaps(index, bag, scratch.profiles, known, part)


@kernel
def _add_dense(
    metric: Any, graph: Entities, chosen: Ids, batch: Batch, query: int, known: Ids,
    centre: Floats, out: Floats,
) -> None:  # fmt: skip
    """Fill in the distances between vectors."""
    points = batch.points[query]
    centre[:] = 0
    for answer in known[:MOST_KNOWN]:
        for k in range(len(centre)):
            centre[k] += graph.vectors[answer, k]
    for number, entity in enumerate(chosen):
        row, vector, own = out[number], graph.vectors[entity], graph.texts.rows[entity]
        text, words = graph.texts.vectors[own], graph.texts.word_means[own]
        moved, point, summed = points[MOVED_VECTOR], batch.answer_points[entity], np.float32(0)
        for k in range(len(point)):
            summed += terms(metric, moved[k], point[k])
        row[Feature.VECTOR_DISTANCE] = summed
        row[Feature.ENTITY_DISTANCE] = _cosine_distance(vector, points[VECTOR])
        row[Feature.KNOWN_ANSWERS_DISTANCE] = _cosine_distance(vector, centre)
        row[Feature.TEXT_DISTANCE] = _cosine_distance(text, points[TEXT_VECTOR])
        row[Feature.WORDS_DISTANCE] = _cosine_distance(words, points[WORD_MEAN])
        row[Feature.MOVED_TO_TEXT] = _l1_distance(text, points[MOVED_VECTOR])
        row[Feature.TEXT_MOVED_TO_TEXT] = _l1_distance(text, points[MOVED_TEXT_VECTOR])
        row[Feature.TEXT_MOVED] = _l1_distance(vector[: len(text)], points[MOVED_TEXT_VECTOR])


@kernel
def _cosine_distance(a: Floats, b: Floats) -> float:
    return max(float(1 - similarity.cosine(a, b)), 0.0)


@kernel
def _l1_distance(a: Floats, b: Floats) -> float:
    summed = np.float32(0)
    for k in range(len(a)):
        summed += abs(a[k] - b[k])
    return float(summed)


@kernel
def _add_counts(
    graph: Entities, query_counts: Floats, relation: Relation, batch: Batch, query: int,
    known: int, chosen: Ids, scratch: Scratch, out: Floats,
) -> None:  # fmt: skip
    """Fill in the counts of the candidate, the query and the relation."""
    for number, entity in enumerate(chosen):
        row, counts = out[number], graph.counts[entity]
        row[Feature.VECTOR_RANK] = min(number, BY_VECTORS)
        row[Feature.IS_QUERY_ENTITY] = entity == batch.entities[query]
        start, stop = paths.answers_of(graph.edges, wide(entity), relation.directed ^ 1)
        row[Feature.TIMES_AN_ANSWER] = stop - start
        row[Feature.TIMES_A_QUERY] = scratch.spans[entity, 1] - scratch.spans[entity, 0]
        row[Feature.DEGREE] = counts[Count.DEGREE]
        row[Feature.DESCRIPTION_LENGTH] = counts[Count.DESCRIPTION_LENGTH]
        row[Feature.NAMESAKES] = counts[Count.NAMESAKES]
        row[Feature.MENTIONS] = counts[Count.MENTIONS]
        row[Feature.KNOWN_ANSWERS] = known
        row[Feature.QUERY_DEGREE] = query_counts[Count.DEGREE] * (not batch.inductive[query])
        row[Feature.ANSWERS_PER_ENTITY] = relation.triples / (len(relation.sources) + 1)
        row[Feature.ENTITIES_PER_ANSWER] = relation.triples / (len(relation.answers) + 1)
        row[Feature.QUERY_DESCRIPTION_LENGTH] = query_counts[Count.DESCRIPTION_LENGTH]
