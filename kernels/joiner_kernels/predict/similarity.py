"""Features from TF-IDF bags: the votes of similar entities, and the terms that entities share."""

from typing import NamedTuple

import numpy as np

from joiner_kernels.compiling import inlined, kernel, serial_entry
from joiner_kernels.formulas import unsigned, wide
from joiner_kernels.predict.features import Overlap, TermKind, Vote
from joiner_kernels.predict.signals import Signals, slot_of, top_k
from joiner_kernels.row import preview
from joiner_kernels.tables import LANES, Floats, Ids, Offsets, Sparse

KINDS = len(TermKind)
# The columns of a profile, which holds the weight of each term in some group of entities.
OF_QUERY_ENTITY, OF_KNOWN_ANSWERS, OF_NEIGHBOURS, OF_ALL_ANSWERS = range(4)

# These caps bound the time of a query, whatever hubs the graph has. A small graph can afford to
# multiply them by a breadth, up to the widest.
WIDEST = 4
VOTERS, VOTES_EACH = 50, 100
TERM_VOTERS, TERM_VOTES_EACH = 60, 12
# Added to denominators, so that a term which few entities have cannot look decisive.
VOTER_SMOOTHING, COUNT_SMOOTHING = 3, np.float32(5)


class Index(NamedTuple):
    bags: Sparse  # row `KINDS * entity + kind` has length 1
    postings: Sparse  # for each term: the entities in whose bags it weighs most
    counts: Floats  # for each term: how many entities have it


@kernel
def add_votes(
    index: Index, bags: Sparse, row: int, query_entity: int, answers: Ids, spans: Offsets,
    breadth: int, signals: Signals, first: int, tally: Floats, spare: Ids,
) -> None:  # fmt: skip
    """Compute the `Vote` features of one bag, into the signals from `first` on.

    `spans` says where each entity's own answers lie in `answers`.
    """
    values, postings = signals.values[first:], index.postings
    for place in range(bags.starts[row], bags.starts[row + 1]):
        term, voters, voted = bags.columns[place], 0, 0
        weight, cosines = bags.values[place], values[Vote.COSINE]
        for posting in range(
            np.uint64(postings.starts[term]), np.uint64(postings.starts[term + 1])
        ):
            other = unsigned(postings.columns[posting])
            if other == query_entity:
                continue
            cosines[slot_of(signals, other)] += weight * postings.values[posting]
            if voters < breadth * TERM_VOTERS and spans[other, 0] < spans[other, 1]:
                voters, start, stop = voters + 1, spans[other, 0], spans[other, 1]
                for answer in answers[start : min(stop, start + breadth * TERM_VOTES_EACH)]:
                    spare[unsigned(voted)] = slot = slot_of(signals, answer)
                    voted += tally[slot] == 0
                    tally[slot] += 1
        for number in range(unsigned(voted)):
            slot = unsigned(spare[number])
            confidence = tally[slot] / np.float32(voters + VOTER_SMOOTHING)
            values[Vote.BEST_TERM, slot] = max(values[Vote.BEST_TERM, slot], confidence)
            values[Vote.ALL_TERMS, slot] += confidence * confidence
            tally[slot] = 0

    used = signals.entities[0] + 1
    for slot in range(unsigned(1), unsigned(used)):
        other = unsigned(signals.entities[slot])
        tally[slot] = values[Vote.COSINE, slot] * (spans[other, 0] < spans[other, 1])
    for voter in spare[: top_k(tally[:used], 0.0, spare[: breadth * VOTERS])]:
        start, stop = spans[signals.entities[voter], 0], spans[signals.entities[voter], 1]
        for answer in answers[start : min(stop, start + breadth * VOTES_EACH)]:
            slot = slot_of(signals, answer)
            values[Vote.ALL_VOTERS, slot] += tally[voter] ** 2
            values[Vote.NEAREST_VOTER, slot] = max(values[Vote.NEAREST_VOTER, slot], tally[voter])
    tally[:used] = 0


@inlined
def prefetch_bags(bags: Sparse, entity: int) -> None:
    for place in range(bags.starts[KINDS * entity], bags.starts[KINDS * (entity + 1)], LANES):
        preview(bags.columns, place)
        preview(bags.values, place)


@kernel
def fill_profile(bags: Sparse, entities: Ids, most: int, weight: float, profile: Floats) -> None:
    """Give each term `weight` times the share of the entities that have it, in an even sample.

    A weight of 0 clears those terms again, which is faster than clearing the whole profile.
    """
    step = max(-(-len(entities) // most), 1)
    share = np.float32(weight / max(-(-len(entities) // step), 1))
    for number in range(0, len(entities), step):
        prefetch_bags(bags, wide(entities[number]))
    for number in range(0, len(entities), step):
        row = KINDS * wide(entities[number])
        for term in bags.columns[bags.starts[row] : bags.starts[row + KINDS]]:
            profile[term] = profile[term] + share if weight else 0


@inlined
def add_overlaps(index: Index, row: int, profiles: Floats, known: float, out: Floats) -> None:
    """Compute the `Overlap` features of one bag of a candidate. The query has `known` answers."""
    with_query = with_known = rarest = with_neighbours = with_all = np.float32(0)
    for place in range(np.uint64(index.bags.starts[row]), np.uint64(index.bags.starts[row + 1])):
        term, value = unsigned(index.bags.columns[place]), index.bags.values[place]
        rarity, square = np.float32(1) / (index.counts[term] + COUNT_SMOOTHING), value * value
        with_query += value * profiles[term, OF_QUERY_ENTITY]
        with_known += square * profiles[term, OF_KNOWN_ANSWERS]
        rarest = max(rarest, profiles[term, OF_KNOWN_ANSWERS] * np.float32(known) * rarity)
        with_neighbours += square * profiles[term, OF_NEIGHBOURS]
        with_all += square * profiles[term, OF_ALL_ANSWERS] * rarity
    out[Overlap.QUERY_ENTITY] = with_query
    out[Overlap.KNOWN_ANSWERS] = with_known
    out[Overlap.RAREST_WITH_KNOWN_ANSWERS] = rarest
    out[Overlap.NEIGHBOURS] = with_neighbours
    out[Overlap.ALL_ANSWERS] = with_all


@serial_entry
def typicality(
    index: Index, members: Ids, most: int, entities: Offsets, profile: Floats, out: Floats
) -> None:
    """For each bag of the `entities`, average the chance that one with such a term is a member.

    `profile` has a 0 for each term, and is left so. It is filled from the `most` members.
    """
    bags = index.bags
    fill_profile(bags, members, most, float(len(members)), profile)
    for number in range(len(entities)):
        for kind in range(KINDS):
            row, mean = KINDS * entities[number] + kind, np.float32(0)
            for place in range(bags.starts[row], bags.starts[row + 1]):
                term, value = bags.columns[place], bags.values[place]
                mean += value * value * profile[term] / (index.counts[term] + COUNT_SMOOTHING)
            out[number, kind] = mean
    fill_profile(bags, members, most, 0.0, profile)


@kernel
def cosine(a: Floats, b: Floats) -> np.float32:
    product = a_square = b_square = np.float32(0)
    for k in range(len(a)):
        product += a[k] * b[k]
        a_square += a[k] ** 2
        b_square += b[k] ** 2
    return np.float32(product / np.sqrt(a_square * b_square + np.float32(1e-20)))
