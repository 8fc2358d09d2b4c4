"""List the graph's least supported facts, each with its problem, reasons and a better answer."""

import numpy as np

from joiner.base.arrays import Ids, Mask, Numbers, Rows
from joiner.base.sparse import sparse_rows
from joiner.learn.logistic import logistic
from joiner.predict import support
from joiner.predict.known import KnownFacts
from joiner.predict.predictor import Predictor
from joiner.predict.problems import PROBLEMS, Codes, find_problems
from joiner.predict.queries import Queries
from joiner.predict.vectors import Batch
from joiner.queries.answers import ONLY_VECTORS, Finding, Wanted
from joiner.queries.facts import best_answers, reasons_for
from joiner.store.dataset import ENTITIES, RELATIONS
from joiner.store.graph import CONFIRMED, are_among
from joiner.store.run import Run

# On a large graph, only the facts that the vectors fit worst are judged. A query is slower in a
# larger graph, so their number is this budget over the number of entities, kept within the bounds.
JUDGING_BUDGET, JUDGED_BOUNDS = 2e10, (20_000, 100_000)
# A fact may look unsupported only because its support was hidden with it. So this share of the
# facts, the worst, are judged again with far fewer hidden.
REJUDGED_SHARE = 0.03
VECTOR_WEIGHT = 1.0  # of one standard deviation in the vectors' score, against a log-probability
# Some relations are hard to predict even where they are right. This share of a relation's median is
# taken off its facts' scores. Taking it all would hide that such relations do have more errors.
RELATION_WEIGHT = 0.3
# Another answer is suggested if it has this probability, and this many times that of the fact.
SUGGESTED_PROBABILITY, SUGGESTED_RATIO = 0.3, 3
MOST_OTHER_ANSWERS = 2  # where a head has more, one more answer would not replace the doubted one

_EXPLANATIONS = {
    "unsupported": "Little in the rest of the graph or in the text points to this fact.",
    "second answer": "Nearly every other entity has only one such fact, and this is a second one.",
    "redundant": "It is more general than another fact, from which it follows.",
    "wrong kind": "One of its ends is unlike the other entities on that side of the relation.",
    "reversed": "The same fact turned round suits the graph better.",
    "cycle": "It closes a cycle in a hierarchy.",
    "self-loop": "It joins an entity to itself, which this relation otherwise seldom does.",
}


def audit(run: Run, relation: int | None, top: int, explain: bool) -> list[Finding]:
    facts = run.facts
    is_wanted = np.ones(len(facts), bool) if relation is None else facts[:, 1] == relation
    is_wanted &= ~are_among(facts, run.triples(CONFIRMED))
    if not is_wanted.any():
        return []
    scores, problems = score_facts(run, is_wanted)
    rows = np.flatnonzero(is_wanted & np.isfinite(scores))
    rows = rows[np.argsort(scores[rows], kind="stable")[:top]]
    # A long list is explained in parts, so that no part hides much of the graph.
    parts = np.array_split(rows, int(len(rows) / len(facts) / support.MOST_HIDDEN) + 1)
    return [
        finding
        for part in parts
        if len(part)
        for finding in _findings(run, part, scores[part], problems[part], explain)
    ]


def score_facts(run: Run, is_wanted: Mask) -> tuple[Numbers, Codes]:
    """Return the score and the problem of each of the run's facts. One not judged scores inf."""
    facts, by_vectors = run.facts, VECTOR_WEIGHT * support.vector_support(run)
    rows = np.flatnonzero(is_wanted)
    most = int(np.clip(JUDGING_BUDGET / run.count(ENTITIES), *JUDGED_BOUNDS))
    rows = rows[np.argsort(by_vectors[rows], kind="stable")[:most]]
    found = support.Support(np.zeros(len(facts)), *np.ones((2, len(facts))))
    is_judged = np.isin(np.arange(len(facts)), rows)
    for stage in "Judging each fact", "Judging the worst again":
        for column, values in zip(found, support.judge(run, rows, stage), strict=True):
            column[rows] = values
        usual = support.medians_by(facts[:, 1], found.log_chances, is_judged)
        scores = found.log_chances + by_vectors - RELATION_WEIGHT * usual
        rows = rows[np.argsort(scores[rows], kind="stable")[: int(REJUDGED_SHARE * len(rows)) + 1]]

    problems = find_problems(run, found, scores)
    # A problem of form counts by how rare it is in its relation, as a log-probability.
    _, kinds, counts = np.unique(facts[:, 1] * len(PROBLEMS) + problems, False, True, True)
    rarities = np.log(counts[kinds] / np.bincount(facts[:, 1])[facts[:, 1]])
    has_problem = problems > 0
    scores = np.where(
        has_problem, np.minimum(scores, np.median(scores[is_judged])) + rarities, scores
    )
    return np.where(is_judged | has_problem, scores, np.inf), problems


def _findings(
    run: Run, rows: Rows, scores: Numbers, problems: Codes, explain: bool
) -> list[Finding]:
    triples, hidden = run.facts[rows], np.isin(np.arange(len(run.facts)), rows)
    predictor = Predictor(run, KnownFacts(run, run.facts[~hidden]))
    queries = Queries(triples[:, 0], 2 * triples[:, 1], required=sparse_rows([*triples[:, 2:]]))
    known, keys = KnownFacts.of(run), run.keys(ENTITIES)
    better = _better_answers(predictor, known, queries, triples[:, 2])
    is_general = predictor.known.imply(triples, only_general=True)

    def evidence(query: int, answer: int, title: str) -> list[str]:
        (reasons,) = reasons_for(run, predictor, queries, query, [answer], Wanted(1, True, True))
        shown = [reason for reason in reasons if reason != ONLY_VECTORS][: None if explain else 1]
        return [f"{title}: {reason}" for reason in shown]

    assert predictor.reranker
    findings = []
    for query, (head, relation, tail) in enumerate(triples.tolist()):
        problem, suggestion = PROBLEMS[problems[query]], None
        # A general annotation is no error, so it is named only here, where it cannot lower a score.
        if problem == "unsupported" and is_general[query]:
            problem = "redundant"
        others = predictor.reranker.evidence.answers(head, 2 * relation).tolist()
        reasons = [_EXPLANATIONS[problem], *_other_answers(run, head, others)]
        if problem == "redundant" and (via := known.detour(head, relation, tail)) is not None:
            reasons.append(
                f"{run.name(ENTITIES, via)} already lies under {run.name(ENTITIES, tail)}."
            )
        elif explain or problem == "redundant":
            reasons += evidence(query, tail, "For it")
        if problem == "reversed":
            turned = triples[[query], ::-1]
            is_decided = (known.hold(turned) | known.reject(turned))[0]
            suggestion = None if is_decided else _spell(run, tail, relation, head)
        elif problem != "redundant" and query in better and len(others) <= MOST_OTHER_ANSWERS:
            answer, chance = better[query]
            suggestion = _spell(run, head, relation, answer)
            reasons += evidence(query, answer, f"For {run.name(ENTITIES, answer)} ({chance:.0%})")
        findings.append(
            Finding(
                head=keys[head],
                relation=run.keys(RELATIONS)[relation],
                tail=keys[tail],
                head_name=run.name(ENTITIES, head),
                relation_name=run.name(RELATIONS, relation),
                tail_name=run.name(ENTITIES, tail),
                score=float(scores[query]),
                problem=problem,
                suggestion=suggestion,
                reasons=reasons,
            )
        )
    return findings


def _better_answers(
    predictor: Predictor, known: KnownFacts, queries: Queries, tails: Ids
) -> dict[int, tuple[int, float]]:
    """Return, for some of the queries, a much likelier answer than the tail, and its chance.

    The predictor lacks the doubted facts. An answer that `known` holds or implies adds nothing.
    """

    def choose(batch: Batch) -> list[tuple[int, tuple[int, float]]]:
        own = logistic(batch.scores_of(np.arange(len(batch.rows)), tails[batch.rows]))
        wanted = Wanted(1, True, False)
        places, answers, scores = best_answers(predictor.known, queries, batch, wanted, False)
        rows, chances = batch.rows[places], logistic(scores)
        is_better = chances >= np.maximum(SUGGESTED_PROBABILITY, SUGGESTED_RATIO * own[places])
        proposed = queries.triples(rows, answers)
        is_better &= ~(known.hold(proposed) | known.imply(proposed, only_general=True))
        columns = (column[is_better].tolist() for column in (rows, answers, chances))
        return [(row, (answer, chance)) for row, answer, chance in zip(*columns, strict=True)]

    return dict(
        pair for some in predictor.rank(queries, choose, only_shortlist=True) for pair in some
    )


def _other_answers(run: Run, head: int, others: list[int]) -> list[str]:
    names = ", ".join(run.name(ENTITIES, other) for other in others[:3])
    more = f", and {len(others) - 3:,} more" if len(others) > 3 else ""
    return [f"The other answers for {run.name(ENTITIES, head)}: {names}{more}."] if others else []


def _spell(run: Run, head: int, relation: int, tail: int) -> str:
    ends = [(run.name(ENTITIES, end), run.keys(ENTITIES)[end]) for end in (head, tail)]
    first, second = (key if name == key else f"{name} ({key})" for name, key in ends)
    return f"{first} -[{run.name(RELATIONS, relation)}]-> {second}"
