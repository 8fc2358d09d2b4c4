"""Complete, score and discover triples with the run's reranker."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from joiner.base import progress
from joiner.base.arrays import Counts, Ids, Vectors
from joiner.learn.logistic import logistic
from joiner.predict.known import KnownFacts
from joiner.predict.newcomers import ask_as_newcomers
from joiner.predict.reasons import Reasons
from joiner.predict.reranker import CERTAIN, Reranker
from joiner.predict.shortlists import Asked
from joiner.queries.answers import ONLY_VECTORS, Answer, Wanted
from joiner.queries.terms import Pattern, Term, answer_for, entities_of, vectors_of
from joiner.store.dataset import ENTITIES, RELATIONS, WORDS
from joiner.store.run import Run
from joiner_eval.search import rivals

MOST_ASKERS = 2_000  # on each side, for the new facts of a relation
LEAST = -100.0  # the score of an entity as its own answer, under a relation with no self-loops
EACH = 10  # facts that one of them may propose, unless there are too few askers


def predict_reranked(run: Run, patterns: Sequence[Pattern], wanted: Wanted) -> list[list[Answer]]:
    """Each pattern has its relation. A full one is asked for its tail, which must be an entity."""
    reranker, given = Reranker.of(run), [head or tail for head, _, tail in patterns]
    terms = list(filter(None, given))
    labels = np.array(
        [2 * (relation or 0) + (not head) for head, relation, _ in patterns], np.int32
    )
    tails = np.array([entities_of(run, [t])[0] if h and t else -1 for h, _, t in patterns])
    entities = entities_of(run, terms)
    answers: dict[int, list[Answer]] = {}
    if len(places := np.flatnonzero(entities >= 0)):
        asked = reranker.ask(entities[places], labels[places])
        answers |= dict(
            zip(places.tolist(), _answer(run, asked, tails[places], wanted), strict=True)
        )
    if len(places := np.flatnonzero(entities < 0)):
        asked, texts = as_newcomers(
            run, reranker, [terms[place] for place in places], labels[places]
        )
        answers |= dict(
            zip(places.tolist(), _answer(run, asked, tails[places], wanted, texts), strict=True)
        )
    return [answers[place] for place in range(len(patterns))]


def rerank_relations(
    run: Run, patterns: Sequence[Pattern], shortlists: list[list[Answer]], wanted: Wanted
) -> list[list[Answer]]:
    """Share the probability among the vectors' best relations, by how likely each triple is."""
    reranker, rows = Reranker.of(run), {key: row for row, key in enumerate(run.keys(RELATIONS))}
    ends = entities_of(run, [term for head, _, tail in patterns for term in (head, tail) if term])
    sizes = [len(answers) for answers in shortlists]
    ends = ends.reshape(-1, 2).repeat(sizes, axis=0)
    forwards = np.array([2 * rows[a.id] for answers in shortlists for a in answers], np.int32)
    askers, labels, others = ends.T.ravel(), np.append(forwards, forwards + 1), ends.T[::-1].ravel()
    asked, logs = reranker.ask(askers, labels), np.empty(len(labels))

    def note(queries: Counts, scores: Vectors) -> None:
        own = np.maximum(scores[np.arange(len(queries)), others[queries]], LEAST)
        logs[queries] = np.log(logistic(own))

    list(reranker.rank(asked, note))
    logs += np.log(reranker.lacking(askers, labels) + 1e-30)
    weights, found = np.exp(logs.reshape(2, -1).mean(axis=0)), []
    for answers, first in zip(shortlists, np.cumsum([0, *sizes]).tolist(), strict=False):
        own, known = (
            weights[first : first + len(answers)],
            np.array([a.known for a in answers], bool),
        )
        chances = np.where(known, 1, own / (own[~known].sum() + 1e-300))
        found.append(
            [
                replace(
                    answers[place],
                    score=_log_odds(chances[place]),
                    probability=float(chances[place]),
                    reasons=_reasons(run, asked, first + place, [others[first + place]], wanted)[0]
                    if wanted.explain
                    else None,
                )
                for place in np.argsort(-chances, kind="stable")[: wanted.top].tolist()
            ]
        )
    return found


def _log_odds(chance: float) -> float:
    return float(np.log(max(chance, 1e-40)) - np.log(max(1 - chance, np.exp(-CERTAIN))))


def _reasons(
    run: Run,
    asked: Asked,
    query: int,
    answers: list[int],
    wanted: Wanted,
    text: tuple[str, str] | None = None,
) -> list[list[str]]:
    reasons = Reasons(run, Reranker.of(run).evidence, asked, query, text, wanted.quote)
    triples = _triples(asked.own[query], asked.labels[query], np.array(answers))
    return [
        reasons.of(answer, triple[0], KnownFacts.of(run).proof(*triple)) or [ONLY_VECTORS]
        for answer, triple in zip(answers, triples.tolist(), strict=True)
    ]


def as_newcomers(
    run: Run, reranker: Reranker, terms: Sequence[Term], labels: Ids
) -> tuple[Asked, list[tuple[str, str]]]:
    """A word that stands for no entity asks as a name would, from its own vector."""
    from joiner.queries.texts import TextEmbedder, name_and_description

    texts = [run.keys(WORDS)[t.row].replace("_", " ") if t.text is None else t.text for t in terms]
    some, evidence = TextEmbedder.of(run).embed_queries(tuple(texts)), reranker.evidence
    asked = ask_as_newcomers(evidence, some.wording, vectors_of(run, terms), some.worded, labels)
    return asked, [(name or "it", text) for name, text in map(name_and_description, texts)]


def _answer(
    run: Run, asked: Asked, tails: Counts, wanted: Wanted, texts: Sequence[tuple[str, str]] = ()
) -> list[list[Answer]]:
    reranker, known = Reranker.of(run), KnownFacts.of(run)
    answers: list[list[Answer]] = [[] for _ in asked.rows]

    def choose(queries: Counts, scores: Vectors) -> list[tuple[int, Counts, Vectors, float | None]]:
        chosen: list[tuple[int, Counts, Vectors, float | None]] = []
        for query, row in zip(queries.tolist(), scores, strict=True):
            if (tail := tails[query : query + 1]) >= 0:
                rank = 0.5 + float(rivals(row[None], row[tail])[0])
                chosen.append((query, tail, np.maximum(row[tail], LEAST), rank))
            else:
                best = _best(
                    row, asked.own[query], asked.labels[query], wanted, known, listing=False
                )
                chosen.append((query, best, row[best], None))
        return chosen

    for some in reranker.rank(asked, choose):
        for query, entities, scores, rank in some:
            triples = _triples(asked.own[query], asked.labels[query], entities)
            found = _answers(run, triples, entities, scores, rank)
            if wanted.explain:
                reasons = _reasons(
                    run, asked, query, entities.tolist(), wanted, texts[query] if texts else None
                )
                found = [replace(a, reasons=why) for a, why in zip(found, reasons, strict=True)]
            answers[query] = found
    return answers


def _triples(own: int, label: int, answers: Counts) -> Ids:
    triples = np.full((len(answers), 3), own, np.int32)
    triples[:, 1], triples[:, 0 if label & 1 else 2] = label >> 1, answers
    return triples


def _best(
    scores: Vectors, own: int, label: int, wanted: Wanted, known: KnownFacts, listing: bool
) -> Counts:
    """Of two that tie, the earlier entity leads. `listing` is for a relation's new facts."""
    count, contradicting = wanted.top + 16, known.contradicting(own, label)
    while True:
        floor = np.partition(scores, -count)[-count] if count < len(scores) else -np.inf
        best = np.flatnonzero((scores >= floor) & (scores > -np.inf))
        triples = _triples(own, label, best)
        hidden = (known.hold(triples) | np.isin(best, contradicting)) & wanted.hide_known
        if wanted.hide_implied:
            hidden |= known.imply(triples, only_general=not listing)
        best = best[~hidden]
        # Further down, a query has nothing that could earn a place among other queries' answers.
        if (
            len(best) >= wanted.top
            or count >= len(scores)
            or (listing and count > 2 * wanted.top + 100)
        ):
            return best[np.argsort(-scores[best], kind="stable")[: wanted.top]]
        count *= 8


def _answers(
    run: Run, triples: Ids, entities: Counts, scores: Vectors, rank: float | None = None
) -> list[Answer]:
    known = KnownFacts.of(run)
    columns = entities, scores, logistic(scores), known.hold(triples), known.imply(triples)
    return [
        replace(
            answer_for(run, ENTITIES, entity, score, is_known, rank),
            probability=chance,
            implied=is_implied,
        )
        for entity, score, chance, is_known, is_implied in zip(
            *(c.tolist() for c in columns), strict=True
        )
    ]


def discover(run: Run, relation: int, wanted: Wanted) -> list[Answer]:
    """Return the likeliest facts of a relation that the user did not give, from either end."""
    reranker, known = Reranker.of(run), KnownFacts.of(run)
    sides = []
    for label in 2 * relation, 2 * relation + 1:
        lacking = reranker.gaps.chances(reranker.evidence, label, np.arange(run.count(ENTITIES)))
        askers = np.argsort(-lacking, kind="stable")[: max(MOST_ASKERS, wanted.top)]
        sides.append(
            (askers.astype(np.int32), np.full(len(askers), label, np.int32), lacking[askers])
        )
    askers, labels, lacking = map(np.concatenate, zip(*sides, strict=True))
    asked = reranker.ask(askers.astype(np.int32), labels)
    each = replace(wanted, top=min(wanted.top, max(EACH, 4 * wanted.top // len(askers))))

    def propose(queries: Counts, scores: Vectors) -> list[tuple[float, int, int]]:
        found = []
        for query, row in zip(queries.tolist(), scores, strict=True):
            row[reranker.evidence.answers(askers[query], labels[query])] = -np.inf
            best = _best(row, askers[query], labels[query], each, known, listing=True)
            chances = (lacking[query] * logistic(row[best])).tolist()
            found += [
                (chance, query, answer)
                for chance, answer in zip(chances, best.tolist(), strict=True)
            ]
        return found

    progress.advance("Searching for new facts")
    facts: dict[tuple[int, ...], Answer] = {}
    proposals = [proposal for some in reranker.rank(asked, propose) for proposal in some]
    for chance, query, answer in sorted(proposals, key=lambda proposal: -proposal[0]):
        triples = _triples(askers[query], labels[query], np.array([answer]))
        triple = tuple(triples[0].tolist())
        if triple in facts or (triple[::-1] in facts and known.is_symmetric(relation)):
            continue
        odds = np.array([_log_odds(chance)])
        (found,) = _answers(run, triples, triples[:, 2].astype(np.int64), odds)
        facts[triple] = replace(
            found,
            head=run.keys(ENTITIES)[triple[0]],
            head_name=run.name(ENTITIES, triple[0]),
            relation=run.keys(RELATIONS)[relation],
            relation_name=run.name(RELATIONS, relation),
            tail=found.id,
            tail_name=found.name,
            reasons=_reasons(run, asked, query, [answer], wanted)[0] if wanted.explain else None,
        )
        if len(facts) == wanted.top:
            break
    return list(facts.values())
