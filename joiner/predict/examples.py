"""The queries that the reranker is fitted on."""

from typing import NamedTuple

import numpy as np

from joiner.base.arrays import Counts, Ids, Mask
from joiner.predict.edges import sources_of
from joiner.predict.evidence import Evidence

MOST_QUERIES, MOST_ANSWERS = 20_000, 20
MASKED_SHARE = 0.15
ENOUGH = 2_500  # queries; a small graph makes up the rest by asking as newcomers


class Example(NamedTuple):
    entity: int
    label: int
    answers: Ids  # those to fit on
    others: Ids  # right too, and so not counted as wrong
    masked: bool = False  # it is asked without the entity's triples, as a newcomer would ask
    seen: bool = False  # the vectors have learnt its answers, so it teaches, but proves nothing


def columns(examples: list[Example]) -> tuple[Ids, Ids, Mask]:
    """Return the entities, the labels, and which are masked."""
    entities, labels, masked = np.array(
        [(x.entity, x.label, x.masked) for x in examples], np.int32
    ).T
    return entities, labels, masked > 0


def queries_of(triples: Ids) -> tuple[Ids, Ids, list[Counts]]:
    """Return each distinct query's entity and label, and where its answers are among the ends.

    Triple `i` has its head at `2 * i` and its tail at `2 * i + 1`.
    """
    labels = 2 * triples[:, 1:2] + np.array([1, 0], np.int64)
    keys = (triples[:, ::-2].astype(np.int64) << 32 | labels).ravel()
    order = np.argsort(keys, kind="stable")
    queries, firsts = np.unique(keys[order], return_index=True)
    return (queries >> 32).astype(np.int32), queries.astype(np.int32), np.split(order, firsts[1:])


def held_examples(held: Ids, random: np.random.Generator) -> list[Example]:
    entities, labels, places = queries_of(held)
    ends = held[:, ::2].ravel()
    return [
        Example(
            int(entities[query]),
            int(labels[query]),
            ends[places[query][:MOST_ANSWERS]],
            ends[places[query][MOST_ANSWERS:]],
        )
        for query in random.permutation(len(entities))[:MOST_QUERIES]
    ]


def masked_examples(
    held: list[Example], evidence: Evidence, random: np.random.Generator
) -> list[Example]:
    """Ask some again as newcomers, unless enough are. Those in few triples are the likest."""

    def drawn(entities: Ids, count: int) -> list[int]:
        lots = random.random(len(entities)) * (evidence.counts[entities, 0] + 5)
        return list(np.argsort(lots)[: max(count, 0)].tolist())

    entities = columns(held)[0]
    newcomers = int((evidence.counts[entities, 0] == 0).sum())
    wanted = max(int(MASKED_SHARE * len(held)), ENOUGH - len(held)) - newcomers
    examples = [
        x._replace(others=np.append(x.others, evidence.answers(x.entity, x.label)), masked=True)
        for x in (held[place] for place in drawn(entities, wanted))
    ]
    groups, asked = evidence.groups.columns, {x[:2] for x in held}
    askers = sources_of(evidence.edges, groups)
    for place in drawn(askers, wanted - len(examples)):
        if (query := (int(askers[place]), int(evidence.edges.labels[groups[place]]))) not in asked:
            answers = random.permutation(evidence.answers(*query))
            examples.append(Example(*query, answers[:1], answers[1:], masked=True, seen=True))
    return examples
