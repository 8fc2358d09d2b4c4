"""List a relation's likeliest new facts over the whole graph."""

from dataclasses import replace

import numpy as np

from joiner.base import progress
from joiner.base.arrays import Numbers, Rows
from joiner.learn.calibration import log_odds
from joiner.learn.logistic import logistic
from joiner.predict.predictor import Predictor
from joiner.predict.queries import Queries
from joiner.predict.vectors import Batch
from joiner.queries.answers import Answer, Wanted
from joiner.queries.facts import best_answers, entity_answers, reasons_for
from joiner.store.dataset import ENTITIES, RELATIONS
from joiner.store.run import Run

MOST_QUERIES = 2_000  # heads, and as many tails: those that are likeliest to lack an answer
ANSWERS_EACH = 10  # that one query may propose, unless the list is too long for that


def new_facts(run: Run, relation: int, wanted: Wanted) -> list[Answer]:
    """A fact's probability is that its query lacks an answer, times that this answer is right."""
    predictor, everyone = Predictor.of(run), np.arange(run.count(ENTITIES))
    reranker, known = predictor.reranker, predictor.known
    assert reranker
    sides = []
    for directed in 2 * relation, 2 * relation + 1:
        missing = reranker.missing.chances(reranker.evidence, directed, everyone)
        asked = np.argsort(-missing, kind="stable")[: max(MOST_QUERIES, wanted.top)]
        sides.append((asked, np.full(len(asked), directed), missing[asked]))
    asked, both, missing = map(np.concatenate, zip(*sides, strict=True))
    queries = Queries(asked.astype(np.int32), both.astype(np.int32))
    top = min(wanted.top, max(ANSWERS_EACH, 4 * wanted.top // len(asked)))
    each = replace(wanted, top=top, hide_known=True)

    def propose(batch: Batch) -> tuple[Rows, Rows, Numbers]:
        places, answers, scores = best_answers(
            known, queries, batch, each, only_general=False
        ).found()
        return batch.rows[places], answers, missing[batch.rows[places]] * logistic(scores)

    progress.advance("Searching for new facts")
    proposals = predictor.rank(queries, propose, only_shortlist=True)
    rows, answers, chances = map(np.concatenate, zip(*proposals, strict=True))
    order = np.argsort(-chances, kind="stable")
    triples = queries.triples(rows[order], answers[order])
    # A fact may be proposed from both ends, and under a symmetric relation in both directions.
    ends = np.sort(triples[:, ::2]) if known.is_symmetric(relation) else triples[:, ::2]
    firsts = np.sort(np.unique(ends, axis=0, return_index=True)[1])[: wanted.top]
    chosen, triples = order[firsts], triples[firsts]

    tails = triples[:, 2].astype(np.int64)
    facts = entity_answers(run, predictor, triples, tails, log_odds(chances[chosen]))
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
