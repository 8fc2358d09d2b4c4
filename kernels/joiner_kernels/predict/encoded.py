"""Features from the vectors that a pretrained encoder gave the entities' texts.

Each query comes with its entity's standardised cosine with every entity: how many standard
deviations that lies above their mean. So the features mean the same whichever model was used.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from joiner_kernels.compiling import allocating_entry, kernel
from joiner_kernels.formulas import wide
from joiner_kernels.predict.features import Feature
from joiner_kernels.predict.paths import answers_of
from joiner_kernels.predict.shortlist import Entities, Relation, neighbours_of
from joiner_kernels.predict.signals import top_k
from joiner_kernels.tables import Floats, Ids, Offsets

VOTERS, VOTES_EACH = 30, 100
# The linear model takes the logarithm of a vote. The nearest voter's is 1, and this is negligible.
VOTE_FLOOR = 0.02
# A shortlist gains the most similar entities, and the answers that get the most votes.
BY_COSINE, BY_VOTE = 16, 16
# Longer lists of entities are sampled evenly: to compare with each candidate, or for anything else.
# A relation's breadth multiplies these, and the votes of each voter.
MOST_COMPARED, MOST_READ = 12, 100


class Encodings(NamedTuple):
    vectors: NDArray[np.int8]
    scales: Floats  # that give each vector length 1


class Similar(NamedTuple):
    """A row for each query of one directed relation."""

    entities: Ids  # or -1
    inductive: NDArray[np.bool_]  # the query entity's own triples are not to be used
    cosines: Floats  # standardised
    voters: Ids  # the most similar of the relation's sources, as places among them, and then -1


@allocating_entry
def propose(graph: Entities, relation: Relation, similar: Similar, proposed: Ids) -> None:
    """Fill in each query's voters and its proposed candidates. Both must come filled with -1."""
    of_sources = np.empty(len(relation.sources), np.float32)
    votes, reached = (
        np.zeros((2, len(graph.counts)), np.float32),
        np.empty(VOTERS * VOTES_EACH * relation.breadth, np.int32),
    )
    shares, best = np.empty(len(reached), np.float32), np.empty(BY_VOTE, np.int32)
    for query in range(len(proposed)):
        cosines, voters = similar.cosines[query], similar.voters[query]
        for place, source in enumerate(relation.sources):
            of_sources[place] = cosines[source] * (source != similar.entities[query])
        top_k(of_sources, 0.0, voters)
        top_k(cosines, 0.0, proposed[query, :BY_COSINE])
        count = _vote(graph, relation, cosines, voters, votes, reached)
        for place in range(count):
            shares[place] = votes[0, reached[place]]
            votes[:, reached[place]] = 0
        for place in range(top_k(shares[:count], 0.0, best)):
            proposed[query, BY_COSINE + place] = reached[best[place]]


@allocating_entry
def describe(
    graph: Entities, encodings: Encodings, relation: Relation, similar: Similar,
    starts: Offsets, candidates: Ids, features: Floats,
) -> None:  # fmt: skip
    """Fill in the `ENCODED` features of shortlists that lie end to end."""
    votes, reached = (
        np.zeros((2, len(graph.counts)), np.float32),
        np.empty(VOTERS * VOTES_EACH * relation.breadth, np.int32),
    )
    edges, most = graph.edges, relation.breadth * MOST_READ
    rows = np.empty((1 + relation.breadth * MOST_COMPARED, encodings.vectors.shape[1]), np.float32)
    for query in range(len(starts) - 1):
        entity, cosines = wide(similar.entities[query]), similar.cosines[query]
        chosen = candidates[starts[query] : starts[query + 1]]
        out = features[starts[query] : starts[query + 1]]
        count = _vote(graph, relation, cosines, similar.voters[query], votes, reached)
        for number, candidate in enumerate(chosen):
            row, own = out[number], wide(candidate)
            row[Feature.ENCODED_COSINE] = max(cosines[candidate], 0)
            row[Feature.ENCODED_VOTE] = votes[0, candidate]
            row[Feature.ENCODED_SHARP_VOTE] = np.log1p(votes[1, candidate] / VOTE_FLOOR)
            start, stop = answers_of(edges, own, relation.directed ^ 1)
            _summarise(
                cosines, edges.ends[start:stop], most, entity, row[Feature.ENCODED_SOURCES :]
            )
            start, stop = neighbours_of(graph, own)
            _summarise(cosines, edges.ends[start:stop], most, entity, row[Feature.ENCODED_AROUND :])
        for answer in reached[:count]:
            votes[:, answer] = 0

        if entity >= 0 and not similar.inductive[query]:
            start, stop = answers_of(edges, entity, relation.directed)
            group, column = edges.ends[start:stop], Feature.ENCODED_KNOWN.value
            _compare(encodings, group, most, chosen, rows, out, column)
            start, stop = neighbours_of(graph, entity)
            group, column = edges.ends[start:stop], Feature.ENCODED_NEIGHBOURS.value
            _compare(encodings, group, most, chosen, rows, out, column)


@kernel
def _vote(
    graph: Entities, relation: Relation, cosines: Floats, voters: Ids, votes: Floats, reached: Ids
) -> int:
    """Add two votes to each voter's answers, list those in `reached`, and return how many."""
    count = 0
    for voter in voters:
        if voter < 0:
            break
        cosine, (start, stop) = cosines[relation.sources[voter]], relation.spans[voter]
        sharp = np.exp(cosine - cosines[relation.sources[voters[0]]]) ** 2
        for answer in graph.edges.ends[start : min(stop, start + relation.breadth * VOTES_EACH)]:
            reached[count] = answer
            count += votes[0, answer] == 0
            votes[0, answer] += (np.float32(0.1) + cosine) ** 3
            votes[1, answer] += sharp
    return count


@kernel
def _summarise(cosines: Floats, entities: Ids, most: int, left_out: int, out: Floats) -> None:
    """Write the mean and the highest of some entities' cosines."""
    total = best = count = np.float32(0)
    for place in range(0, len(entities), len(entities) // most + 1):
        if entities[place] != left_out:
            cosine = cosines[entities[place]]
            total, best, count = total + cosine, max(best, cosine), count + np.float32(1)
    # One more entity at the usual cosine keeps a single close one from looking like a whole group.
    out[0], out[1] = np.maximum(total / (count + 1) + 1, 0), best


@kernel
def _compare(
    encodings: Encodings, group: Ids, most: int, chosen: Ids, rows: Floats, out: Floats, column: int
) -> None:
    """Write each candidate's cosine with the centre of a group, and with its nearest member."""
    vectors, scales = encodings
    rows[0], count, square = 0, 1, np.float32(1e-9)
    for place in range(0, len(group), len(group) // most + 1):
        for k in range(rows.shape[1]):
            rows[0, k] += vectors[group[place], k] * scales[group[place]]
    for k in range(rows.shape[1]):
        square += rows[0, k] ** 2
    for place in range(0, len(group), len(group) // (len(rows) - 1) + 1):
        for k in range(rows.shape[1]):
            rows[count, k] = vectors[group[place], k] * scales[group[place]]
        count += 1
    for number, candidate in enumerate(chosen):
        vector, row = vectors[candidate], out[number]
        for member in range(count):
            other, product = rows[member], np.float32(0)
            for k in range(len(vector)):
                product += other[k] * np.float32(vector[k])
            product *= scales[candidate] / (1 if member else np.sqrt(square))
            cell = column + (member > 0)
            row[cell] = max(row[cell], product)
