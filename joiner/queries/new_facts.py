"""List a relation's likeliest new facts over the whole graph."""

from dataclasses import replace
from functools import partial

import numpy as np

from joiner.base import progress
from joiner.base.arrays import Numbers, Rows
from joiner.predict.queries import Queries
from joiner.predict.vectors import Batch
from joiner.queries.answers import Answer, Wanted
from joiner.queries.facts import best_answers, entity_answers, predictor_for, reasons_for
from joiner.store.dataset import ENTITIES, RELATIONS
from joiner.store.run import Run

MOST_QUERIES = 2_000  # heads, and as many tails: those that are likeliest to lack an answer
ANSWERS_EACH = 10  # that one query may propose, unless the list is too long for that


def new_facts(run: Run, relation: int, wanted: Wanted) -> list[Answer]:
    """With `wanted.allowed`, at least one end of each fact is an allowed entity."""
    predictor = predictor_for(run, wanted)
    known, reranker, everyone = predictor.known, predictor.reranker, np.arange(run.count(ENTITIES))
    assert reranker
    parts = []
    for directed in 2 * relation, 2 * relation + 1:
        missing = reranker.missing.chances(reranker.evidence, directed, everyone)
        ranked = np.argsort(-missing, kind="stable").astype(np.int32)
        is_free = np.ones(len(ranked), bool) if wanted.allowed is None else wanted.allowed[ranked]
        for entities, allowed in (ranked[is_free], None), (ranked[~is_free], wanted.allowed):
            if len(asked := entities[: max(MOST_QUERIES, wanted.top)]):
                parts.append(
                    Queries(asked, np.full(len(asked), directed, np.int32), allowed=allowed)
                )
    entities, both = (np.concatenate([part[field] for part in parts]) for field in range(2))
    queries = Queries(entities, both)

    def propose(part: Queries, first: int, batch: Batch) -> tuple[Rows, Rows, Numbers]:
        top = min(wanted.top, max(ANSWERS_EACH, 2 * wanted.top // len(part.entities)))
        each = replace(wanted, top=top, hide_known=True)
        places, answers, scores = best_answers(known, part, batch, each, only_general=False)
        return first + batch.rows[places], answers, scores

    progress.advance("Searching for new facts")
    proposals, first = list[tuple[Rows, Rows, Numbers]](), 0
    for part in parts:
        proposals += predictor.rank(part, partial(propose, part, first), only_shortlist=True)
        first += len(part.entities)
    rows, answers, scores = map(np.concatenate, zip(*proposals, strict=True))
    order = np.argsort(-scores, kind="stable")
    triples = queries.triples(rows[order], answers[order])
    # A fact may be proposed from both ends, and under a symmetric relation in both directions.
    ends = np.sort(triples[:, ::2]) if known.is_symmetric(relation) else triples[:, ::2]
    firsts = np.sort(np.unique(ends, axis=0, return_index=True)[1])[: wanted.top]
    chosen, triples = order[firsts], triples[firsts]

    tails = triples[:, 2].astype(np.int64)
    facts = entity_answers(run, predictor, triples, tails, scores[chosen])
    return [
        replace(
            fact,
            head=run.keys(ENTITIES)[head],
            head_name=run.name(ENTITIES, head),
            relation=run.keys(RELATIONS)[relation],
            relation_name=run.name(RELATIONS, relation),
            tail=fact.id,
            tail_name=fact.name,
            reasons=reasons_for(run, predictor, queries, query, [answer], wanted)[0]
            if wanted.explain
            else None,
        )
        for fact, head, query, answer in zip(
            facts,
            triples[:, 0].tolist(),
            rows[chosen].tolist(),
            answers[chosen].tolist(),
            strict=True,
        )
    ]
