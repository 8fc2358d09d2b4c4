"""Entities as TF-IDF bags of terms: which are alike, and what the like ones answer."""

from typing import NamedTuple

import numpy as np

from joiner_kernels.compiling import inlined, kernel
from joiner_kernels.formulas import wide
from joiner_kernels.predict.signals import Signals, best, slot_of
from joiner_kernels.row import preview
from joiner_kernels.tables import LANES, Floats, Ids, Offsets, Sparse

# An entity has a bag of each kind. A role is a label that it has edges of.
FACTS, WORDS, SPELLING, ROLES = range(4)
KINDS = 4
LIKENESS, VOTES, NEAREST_VOTER, BEST_TERM, ALL_TERMS = range(5)  # signals, for each kind but roles
BY_LIKENESS = 5
OWN, KNOWN, NEIGHBOURS, ANSWERS = range(4)  # whose terms a candidate's are compared with
BY_PROFILE = 5

VOTERS, VOTES_EACH = 50, 100
TERM_VOTERS, TERM_VOTES_EACH = 60, 12


class Index(NamedTuple):
    bags: Sparse  # row `KINDS * entity + kind`, of length 1
    postings: Sparse  # for each term: some of the entities that have it
    counts: Floats  # and how many have it


@kernel
def add_votes(
    index: Index, bags: Sparse, row: int, own: int, answers: Ids, spans: Offsets,
    signals: Signals, first: int, tally: Floats, spare: Ids,
) -> None:  # fmt: skip
    """Fill the signals from `first` on. `spans` says where each entity's `answers` lie."""
    values, postings = signals.values[first:], index.postings
    for place in range(bags.starts[row], bags.starts[row + 1]):
        term, voters, voted = bags.columns[place], 0, 0
        for posting in range(postings.starts[term], postings.starts[term + 1]):
            other = postings.columns[posting]
            if other == own:
                continue
            values[LIKENESS, slot_of(signals, other)] += (
                bags.values[place] * postings.values[posting]
            )
            start, stop = spans[other, 0], spans[other, 1]
            if start < stop and voters < TERM_VOTERS:
                voters += 1
                for answer in answers[start : min(stop, start + TERM_VOTES_EACH)]:
                    spare[voted] = slot = slot_of(signals, answer)
                    voted += tally[slot] == 0
                    tally[slot] += 1
        for slot in spare[:voted]:  # the confidence of the rule "this term, so that answer"
            confidence = tally[slot] / np.float32(voters + 3)
            values[BEST_TERM, slot] = max(values[BEST_TERM, slot], confidence)
            values[ALL_TERMS, slot] += confidence * confidence
            tally[slot] = 0

    used = signals.entities[0] + 1
    for slot in range(1, used):
        other = signals.entities[slot]
        tally[slot] = values[LIKENESS, slot] * (spans[other, 0] < spans[other, 1])
    for voter in spare[: best(tally[:used], 0.0, spare[:VOTERS])]:
        start, stop = spans[signals.entities[voter], 0], spans[signals.entities[voter], 1]
        for answer in answers[start : min(stop, start + VOTES_EACH)]:
            slot = slot_of(signals, answer)
            values[VOTES, slot] += tally[voter] ** 2
            values[NEAREST_VOTER, slot] = max(values[NEAREST_VOTER, slot], tally[voter])
    tally[:used] = 0


@inlined
def preview_bags(bags: Sparse, entity: int) -> None:
    for place in range(bags.starts[KINDS * entity], bags.starts[KINDS * (entity + 1)], LANES):
        preview(bags.columns, place)
        preview(bags.values, place)


@kernel
def note_terms(bags: Sparse, entities: Ids, most: int, weight: float, profile: Floats) -> None:
    """Add up the terms of an even sample of the entities. A weight of 0 wipes them again."""
    step = max(-(-len(entities) // most), 1)
    share = np.float32(weight / max(-(-len(entities) // step), 1))
    for number in range(0, len(entities), step):
        preview_bags(bags, wide(entities[number]))
    for number in range(0, len(entities), step):
        row = KINDS * wide(entities[number])
        for term in bags.columns[bags.starts[row] : bags.starts[row + KINDS]]:
            profile[term] = profile[term] + share if weight else 0


@inlined
def compare(index: Index, row: int, profiles: Floats, known: float, out: Floats) -> None:
    """Write how one bag of a candidate fits each profile."""
    own = like_known = surest = like_neighbours = like_answers = np.float32(0)
    for place in range(index.bags.starts[row], index.bags.starts[row + 1]):
        term, value = index.bags.columns[place], index.bags.values[place]
        rarity, square = np.float32(1) / (index.counts[term] + np.float32(5)), value * value
        own += value * profiles[term, OWN]
        like_known += square * profiles[term, KNOWN]
        surest = max(surest, profiles[term, KNOWN] * np.float32(known) * rarity)
        like_neighbours += square * profiles[term, NEIGHBOURS]
        like_answers += square * profiles[term, ANSWERS] * rarity
    out[0], out[1], out[2], out[3], out[4] = own, like_known, surest, like_neighbours, like_answers
