"""Features of a candidate's place in a hierarchy of classes, beside the query's known answers."""

import numpy as np
from numpy.typing import NDArray

from joiner_kernels.compiling import kernel
from joiner_kernels.formulas import wide
from joiner_kernels.predict.features import VOTE_SCORES, VOTES, Feature, TermKind, Vote
from joiner_kernels.predict.paths import Edges, answers_of
from joiner_kernels.predict.signals import Signals
from joiner_kernels.tables import Floats, Ids

MOST_ANCESTORS = 4_096  # of all the known answers together
MOST_CLIMBED, MOST_CHILDREN = 24, 24  # for each candidate
KNOWN, ABOVE_KNOWN = 1, 2  # the marks of a known answer, and of an ancestor of one
FACT_VOTES = VOTES + TermKind.FACTS * VOTE_SCORES + Vote.ALL_VOTERS
WORD_VOTES = VOTES + TermKind.WORDS * VOTE_SCORES + Vote.ALL_VOTERS


@kernel
def add_hierarchy(
    edges: Edges, upward: int, query_entity: int, known: Ids, chosen: Ids, signals: Signals,
    marks: NDArray[np.uint8], queue: Ids, out: Floats,
) -> None:  # fmt: skip
    """`upward` is the directed relation from a class to its superclass, or -1 if there is none."""
    out[:, Feature.IS_ABOVE_KNOWN : Feature.CHILD_VOTES + 1] = 0
    if upward < 0:
        return
    marked = _mark_ancestors(edges, upward, known, marks, queue[:MOST_ANCESTORS])
    for number, entity in enumerate(chosen):
        row = out[number]
        row[Feature.IS_ABOVE_KNOWN] = marks[entity] == ABOVE_KNOWN
        if marked:
            _climb(edges, upward, wide(entity), marks, queue[MOST_ANCESTORS:], row)
        for direction in range(2):
            start, stop = answers_of(edges, wide(entity), upward ^ direction)
            best = np.float32(0)
            for other in edges.ends[start : min(stop, start + MOST_CHILDREN)]:
                # The query entity's own edges are hidden from an inductive query.
                slot = signals.slots[other] * (other != query_entity)
                best = max(
                    best, signals.values[FACT_VOTES, slot] + signals.values[WORD_VOTES, slot]
                )
            row[Feature.PARENT_VOTES + direction] = best
    for entity in queue[:marked]:
        marks[entity] = 0


@kernel
def _mark_ancestors(
    edges: Edges, upward: int, known: Ids, marks: NDArray[np.uint8], queue: Ids
) -> int:
    """Mark the known answers and their ancestors, list them in `queue`, and return how many."""
    count = done = wide(0)
    for entity in known[: len(queue) // 2]:
        marks[entity], queue[count] = KNOWN, entity
        count += 1
    while done < count:
        start, stop = answers_of(edges, wide(queue[done]), upward)
        for parent in edges.ends[start:stop]:
            if not marks[parent] and count < len(queue):
                marks[parent], queue[count] = ABOVE_KNOWN, parent
                count += 1
        done += 1
    return int(count)


@kernel
def _climb(
    edges: Edges, upward: int, entity: int, marks: NDArray[np.uint8], queue: Ids, row: Floats
) -> None:
    """Search upwards, level by level, for the nearest marked ancestor."""
    queue[0], first, count, depth = entity, 0, 1, 0
    while first < count and not row[Feature.NEAR_KNOWN]:
        level_stop, depth = count, depth + 1
        for child in queue[first:level_stop]:
            start, stop = answers_of(edges, wide(child), upward)
            for parent in edges.ends[start:stop]:
                if marks[parent]:
                    row[Feature.NEAR_KNOWN] = 1 / depth
                if marks[parent] == KNOWN:
                    row[Feature.BELOW_KNOWN] = 1 / depth
                if count < MOST_CLIMBED:
                    queue[count] = parent
                    count += 1
        first = level_stop
