"""The queries that the reranker is fitted on, with their right answers."""

from typing import NamedTuple

import numpy as np

from joiner.base.arrays import Ids
from joiner.base.sparse import sparse_rows
from joiner.predict.edges import sources_of
from joiner.predict.evidence import Evidence
from joiner.predict.queries import Queries, queries_of
from joiner_kernels.predict.features import Count
from joiner_kernels.predict.shortlist import Entities

MOST_ANSWERS = 20
# Some queries are asked again from their entity's text alone, so that the network learns to answer
# for unseen entities. A small graph adds more of them, until it has enough queries in all.
INDUCTIVE_SHARE, ENOUGH_QUERIES = 0.15, 2_500


class Example(NamedTuple):
    entity: int
    directed: int
    answers: Ids  # those to fit on
    others: Ids  # these are right too, and so must not be used as negatives
    inductive: bool = False
    # The vectors were trained on its answers. It can teach the network, but cannot judge it.
    seen: bool = False
    rejected: bool = False  # its `answers` were given as false
    fold: int = 0  # of the held-out triples, which says what evidence it is shown


def as_queries(examples: list[Example], entities: Entities) -> Queries:
    rows, directed = np.array([example[:2] for example in examples], np.int32).T
    inductive, vectors = (
        np.array([example.inductive for example in examples]),
        entities.vectors[rows],
    )
    if inductive.any():
        texts = entities.texts
        vectors[inductive, : texts.vectors.shape[1]] = texts.vectors[texts.rows[rows[inductive]]]
    required = sparse_rows([x.answers if x.rejected else x.answers[:0] for x in examples])
    return Queries(rows, directed, vectors, inductive, required=required)


def held_out_examples(triples: Ids, most: int, random: np.random.Generator) -> list[Example]:
    (queries, places), ends = queries_of(triples), triples[:, ::2].ravel()
    return [
        Example(
            int(queries.entities[query]),
            int(queries.directed[query]),
            ends[places[query][:MOST_ANSWERS]],
            ends[places[query][MOST_ANSWERS:]],
        )
        for query in random.permutation(len(queries.entities))[:most]
    ]


def rejected_examples(
    false: Ids, held_out: list[Example], random: np.random.Generator
) -> list[Example]:
    """Ask for the false facts too, though for no more of them than of the true ones."""
    right = {example[:2]: example.answers for example in held_out}
    examples = held_out_examples(false, len(held_out), random)
    return [
        x._replace(others=right.get(x[:2], x.others), seen=True, rejected=True) for x in examples
    ]


def inductive_examples(
    held_out: list[Example], evidence: Evidence, random: np.random.Generator
) -> list[Example]:
    """Repeat held-out queries without their entity's triples, and add others if they are few."""
    degrees = evidence.counts[:, Count.DEGREE]

    def draw(entities: Ids, count: int) -> list[int]:
        """Prefer entities with few triples, since those most resemble an unseen one."""
        priorities = random.random(len(entities)) * (degrees[entities] + 5)
        return list(np.argsort(priorities)[: max(count, 0)].tolist())

    entities = np.array([example.entity for example in held_out], np.int32)
    wanted = max(int(INDUCTIVE_SHARE * len(held_out)), ENOUGH_QUERIES - len(held_out))
    wanted -= int(np.count_nonzero(degrees[entities] == 0))
    examples = [
        x._replace(others=np.append(x.others, evidence.answers(*x[:2])), inductive=True)
        for x in (held_out[place] for place in draw(entities, wanted))
    ]
    groups, asked = evidence.groups.columns, {example[:2] for example in held_out}
    sources = sources_of(evidence.edges, groups)
    for place in draw(sources, wanted - len(examples)):
        if (query := (int(sources[place]), int(evidence.edges.labels[groups[place]]))) not in asked:
            answers = random.permutation(evidence.answers(*query))
            examples.append(Example(*query, answers[:1], answers[1:], inductive=True, seen=True))
    return examples
