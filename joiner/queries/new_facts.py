"""List a relation's likeliest new facts over the whole graph."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from joiner.base import progress
from joiner.base.arrays import Ids, Mask, Numbers, Rows, stacked, taken
from joiner.base.sparse import sparse_rows
from joiner.predict.predictor import Predictor
from joiner.predict.queries import Queries
from joiner.predict.vectors import Batch
from joiner.queries.answers import Answer, Wanted
from joiner.queries.facts import (
    IMPOSSIBLE,
    best_answers,
    entity_answers,
    predictor_for,
    reasons_for,
)
from joiner.store.dataset import ENTITIES, RELATIONS
from joiner.store.run import Run

# Heads and tails are asked in rounds, beginning with the most promising.
# Either side stops once this many of its queries in a row have added nothing to the list.
ROUND, PATIENCE = 1_024, 1_000
ANSWERS_EACH = 10  # that one query may propose, unless the list is too long for that
# So many proposals are checked from their other end: a multiple of the list's length, or more.
CHECKED_EACH, FEWEST_CHECKED = 3, 300


class Proposals(NamedTuple):
    entities: Ids  # those of the queries
    directed: Ids
    places: Rows  # of each query, in the order in which its side is asked
    answers: Rows
    scores: Numbers

    @property
    def triples(self) -> Ids:
        return Queries(self.entities, self.directed).triples(
            np.arange(len(self.answers)), self.answers
        )


def _sides(predictor: Predictor, relation: int, allowed: Mask | None) -> Iterator[Queries]:
    """Yield the queries for tails and for heads. Those outside `allowed` need an answer inside."""
    from joiner.predict.screening import by_promise  # Numba and SciPy take a while to import

    reranker = predictor.reranker
    assert reranker
    for directed in 2 * relation, 2 * relation + 1:
        ranked = by_promise(reranker.evidence, reranker.missing, directed)
        is_free = np.ones(len(ranked), bool) if allowed is None else allowed[ranked]
        for entities, own in (ranked[is_free], None), (ranked[~is_free], allowed):
            if len(entities):
                yield Queries(entities, np.full(len(entities), directed, np.int32), allowed=own)


def _search(predictor: Predictor, relation: int, wanted: Wanted) -> Proposals:
    """Return the best proposals, in order, and enough of the next best to check."""
    kept = max(CHECKED_EACH * wanted.top, FEWEST_CHECKED)
    known, no_ids, no_rows = predictor.known, np.empty(0, np.int32), np.empty(0, np.int64)
    best = Proposals(no_ids, no_ids, no_rows, no_rows, np.empty(0, np.float32))
    waiting = [(side, 0) for side in _sides(predictor, relation, wanted.allowed)]

    def ask(side: Queries, first: int, floor: float) -> Proposals:
        own = slice(first, first + ROUND)
        part = side._replace(entities=side.entities[own], directed=side.directed[own])
        top = max(ANSWERS_EACH, 2 * wanted.top // min(len(side.entities), PATIENCE))
        each = replace(wanted, top=top, hide_known=True)

        def propose(batch: Batch) -> Proposals:
            batch.scores[batch.scores <= floor] = -np.inf  # so these need no search for a proof
            places, answers, scores = best_answers(known, part, batch, each, only_general=False)
            rows = batch.rows[places]
            return Proposals(
                part.entities[rows], part.directed[rows], first + rows, answers, scores
            )

        return stacked([*predictor.rank(part, propose, only_shortlist=True)])

    while waiting:
        side, asked = waiting.pop(0)
        floor = best.scores[-1] if len(best.scores) == kept else -np.inf
        found = stacked([best, ask(side, asked, floor)])
        found = taken(found, np.argsort(-found.scores, kind="stable"))
        # A fact may be proposed from both ends, and under a symmetric relation in both directions.
        ends = found.triples[:, ::2]
        ends = np.sort(ends) if known.is_symmetric(relation) else ends
        best = taken(found, np.sort(np.unique(ends, axis=0, return_index=True)[1])[:kept])
        is_own = (best.directed == side.directed[0]) & np.isin(best.entities, side.entities)
        last = best.places[: wanted.top][is_own[: wanted.top]].max(initial=0)
        if asked + ROUND < min(len(side.entities), last + PATIENCE):
            waiting.append((side, asked + ROUND))
    return best


def _from_both_ends(predictor: Predictor, proposals: Proposals) -> Proposals:
    """Average each fact's log-odds with those from its other end, and sort the facts again.

    A list of the highest scores over a whole graph is rich in lucky errors, which the other end
    seldom repeats.
    """
    required = sparse_rows(list(proposals.entities[:, None]))
    queries = Queries(proposals.answers.astype(np.int32), proposals.directed ^ 1, required=required)
    other = np.empty_like(proposals.scores)

    def note(batch: Batch) -> None:
        places = np.arange(len(batch.rows))
        other[batch.rows] = batch.scores_of(places, proposals.entities[batch.rows])

    list(predictor.rank(queries, note, only_shortlist=True))
    means = (proposals.scores + np.maximum(other, IMPOSSIBLE)) / 2
    return taken(proposals._replace(scores=means), np.argsort(-means, kind="stable"))


def new_facts(run: Run, relation: int, wanted: Wanted) -> list[Answer]:
    """With `wanted.allowed`, at least one end of each fact is an allowed entity."""
    predictor = predictor_for(run, wanted)
    progress.advance("Searching for new facts")
    checked = _from_both_ends(predictor, _search(predictor, relation, wanted))
    best = taken(checked, slice(wanted.top))
    triples, queries = best.triples, Queries(best.entities, best.directed)
    tails = triples[:, 2].astype(np.int64)
    facts = entity_answers(run, predictor, triples, tails, best.scores)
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
        for query, (fact, head, answer) in enumerate(
            zip(facts, triples[:, 0].tolist(), best.answers.tolist(), strict=True)
        )
    ]
