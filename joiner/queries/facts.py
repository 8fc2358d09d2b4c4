"""Fill in the missing part of a triple, or score a full one."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from joiner.base.arrays import Ids, Integers, Mask, Numbers, Rows
from joiner.learn.calibration import log_odds
from joiner.learn.logistic import logistic
from joiner.predict.known import KnownFacts
from joiner.predict.predictor import Predictor
from joiner.predict.queries import Queries
from joiner.predict.vectors import Batch
from joiner.queries.answers import ONLY_VECTORS, Answer, Wanted
from joiner.queries.terms import Pattern, Term, answer_for, entities_of, flagged, vectors_of
from joiner.store.dataset import ENTITIES, RELATIONS, WORDS
from joiner.store.graph import FALSE, are_among
from joiner.store.run import Run
from joiner_eval.scorer import score_relations
from joiner_eval.search import TopK, count_competitors

RELATIONS_RERANKED = 24  # the vectors' best ones, for a query that lacks the relation
SHORT_LIST = 50  # answers to one query
IMPOSSIBLE = np.float32(-100)  # the log-odds that are shown for an answer that cannot be right

Task = Callable[[Run, Predictor, list[Pattern], Wanted], list[list[Answer]]]


def predict(run: Run, patterns: Sequence[Pattern], wanted: Wanted) -> list[list[Answer]]:
    """Return the answers to each pattern. Those that need the same work are answered together."""
    groups = defaultdict[tuple[Task, bool, bool], list[int]](list)
    for number, (head, relation, tail) in enumerate(patterns):
        in_graph = entities_of(run, [term for term in (head, tail) if term]) >= 0
        task: Task = _score if head and tail else _complete
        if relation is None:
            task = _rank_relations
        # The reranker can read a text or a word as the query, but its answers are all entities.
        can_rerank = task is _complete or bool(in_graph[-1] if task is _score else in_graph.all())
        groups[task, can_rerank, bool(in_graph[0])].append(number)
    answers: list[list[Answer]] = [[] for _ in patterns]
    usual = predictor_for(run, wanted)
    for (task, can_rerank, _), numbers in groups.items():
        predictor = usual if can_rerank else Predictor(run, usual.known, rerank=False)
        found = task(run, predictor, [patterns[number] for number in numbers], wanted)
        for number, some in zip(numbers, found, strict=True):
            answers[number] = flagged(some, patterns[number])
    return answers


def predictor_for(run: Run, wanted: Wanted) -> Predictor:
    if wanted.false is None:
        return Predictor.of(run)
    true = wanted.false[:0] if wanted.true is None else wanted.true
    stored, kept = run.triples(FALSE), ~are_among(run.facts, wanted.false)
    stored = stored[~are_among(stored, np.concatenate([true, wanted.false]))]
    added = true[~KnownFacts.of(run).hold(true)]
    facts, false = np.concatenate([run.facts[kept], added]), np.concatenate([stored, wanted.false])
    return Predictor(run, KnownFacts(run, facts, false), revised=len(added) > 0 or not kept.all())


def queries_from(run: Run, predictor: Predictor, terms: Sequence[Term], directed: Ids) -> Queries:
    """Either every term stands for an entity, or none does."""
    entities = entities_of(run, terms)
    if not predictor.reranker:
        return Queries(entities, directed, vectors_of(run, terms))
    if entities[0] >= 0:
        return Queries(entities, directed)
    from joiner.predict.unseen import describe_texts  # Numba takes a while to import
    from joiner.queries.texts import TextEmbedder
    from joiner.text.encoded_texts import TextVectors

    strings = tuple(_text_of(run, term) for term in terms)
    embedded, pretrained = TextEmbedder.of(run).embed_queries(strings), TextVectors.of(run)
    vectors, evidence = vectors_of(run, terms), predictor.reranker.evidence
    encoded = pretrained.encode(strings) if pretrained else None
    if pretrained and encoded is not None:
        # The run's own words say little of a text that it can only guess at.
        unsure = np.flatnonzero(embedded.is_empty | embedded.has_guess)
        vectors[unsure] = pretrained.among_similar(encoded[unsure], run.vectors(ENTITIES))
    texts = describe_texts(evidence, embedded.tokens, vectors, embedded.word_means)
    return Queries(entities, directed, vectors, np.ones(len(terms), bool), texts, encoded=encoded)


def best_answers(
    known: KnownFacts, queries: Queries, batch: Batch, wanted: Wanted, only_general: bool
) -> tuple[Rows, Rows, Numbers]:
    """Return the place in the batch, the entity and the score of each query's best answers.

    The known and implied ones are left out, if they are not wanted.
    """

    def hides(places: Rows, columns: Rows) -> Mask:
        triples = queries.triples(batch.rows[places], batch.entities_at(places, columns))
        hidden = known.hold(triples) & wanted.hide_known
        return hidden | known.imply(triples, only_general) if wanted.hide_implied else hidden

    best = TopK(len(batch.rows), min(wanted.top, batch.scores.shape[1]), hides)
    best.offer(0, 0, batch.scores)
    places, columns, scores = best.found()
    return places, batch.entities_at(places, columns), scores


def entity_answers(
    run: Run, predictor: Predictor, triples: Ids, entities: Integers, scores: Numbers
) -> list[Answer]:
    """Describe the answers that complete some triples."""
    known, keys = predictor.known, run.keys(ENTITIES)
    chances = logistic(scores).tolist() if predictor.reranker else [None] * len(scores)
    columns = entities, scores, known.hold(triples), known.imply(triples)
    return [
        Answer(
            keys[entity],
            run.name(ENTITIES, entity),
            "entity",
            score,
            is_known,
            probability=chance,
            implied=implied,
        )
        for chance, entity, score, is_known, implied in zip(
            chances, *(column.tolist() for column in columns), strict=True
        )
    ]


def reasons_for(
    run: Run,
    predictor: Predictor,
    queries: Queries,
    query: int,
    answers: list[int],
    wanted: Wanted,
    term: Term | None = None,
) -> list[list[str]]:
    """Explain some answers to one query. `term` is needed if the query is a text or a word."""
    if not predictor.reranker:
        return [[ONLY_VECTORS] for _ in answers]
    from joiner.predict.reasons import Reasons  # Numba takes a while to import
    from joiner.queries.texts import name_and_description

    text = name_and_description(_text_of(run, term)) if term and queries.texts else None
    reasons = Reasons(run, predictor.reranker, predictor.known, queries, query, text, wanted.quote)
    return [reasons.of(answer) or [ONLY_VECTORS] for answer in answers]


def _text_of(run: Run, term: Term) -> str:
    """A word that stands for no entity is read as a name."""
    return run.keys(WORDS)[term.row].replace("_", " ") if term.text is None else term.text


def _complete(
    run: Run, predictor: Predictor, patterns: list[Pattern], wanted: Wanted
) -> list[list[Answer]]:
    terms = [term for head, _, tail in patterns if (term := head or tail)]
    directed = np.array(
        [2 * (relation or 0) + (not head) for head, relation, _ in patterns], np.int32
    )
    queries, voting = queries_from(run, predictor, terms, directed), np.zeros(len(terms), bool)
    if not predictor.reranker:
        degrees = np.bincount(run.triples("train")[:, ::2].ravel(), minlength=run.count(ENTITIES))
        voting[:] = [
            t.text is not None or (t.table == ENTITIES and not degrees[t.row]) for t in terms
        ]
        queries = queries._replace(inductive=voting)

    queries = queries._replace(allowed=wanted.allowed)

    def choose(batch: Batch) -> tuple[Rows, Rows, Rows, Numbers]:
        return batch.rows, *best_answers(predictor.known, queries, batch, wanted, only_general=True)

    def is_full(part: tuple[Rows, Rows, Rows, Numbers]) -> bool:
        return len(part[1]) == wanted.top * len(part[0])

    # The shortlists usually hold all the wanted answers, and then no other entity need be scored.
    may_suffice = predictor.reranker and wanted.hide_known and wanted.top <= SHORT_LIST
    parts = [*predictor.rank(queries, choose, only_shortlist=True)] if may_suffice else []
    if not (parts and all(map(is_full, parts))):
        parts = [*predictor.rank(queries, choose)]

    answers: list[list[Answer]] = [[] for _ in patterns]
    for rows, places, entities, scores in parts:
        triples = queries.triples(rows[places], entities)
        described = entity_answers(run, predictor, triples, entities, scores)
        for query, answer in zip(rows[places].tolist(), described, strict=True):
            answers[query].append(replace(answer, voted=True) if voting[query] else answer)
        for place, query in enumerate(rows.tolist() if wanted.explain else ()):
            own = entities[places == place].tolist()
            reasons = reasons_for(run, predictor, queries, query, own, wanted, terms[query])
            answers[query] = [
                replace(answer, reasons=why)
                for answer, why in zip(answers[query], reasons, strict=True)
            ]
    return answers


def _score(
    run: Run, predictor: Predictor, patterns: list[Pattern], wanted: Wanted
) -> list[list[Answer]]:
    """Score full triples, and rank each tail among those allowed. A tie takes the middle rank."""
    heads, tails = _ends(patterns)
    directed = np.array([2 * (relation or 0) for _, relation, _ in patterns], np.int32)
    queries, entities = queries_from(run, predictor, heads, directed), entities_of(run, tails)
    scores, ranks = np.empty(len(patterns), np.float32), np.empty(len(patterns))
    if wanted.allowed is not None:  # a tail gets its score even if it is not allowed itself
        is_tail = np.isin(np.arange(len(wanted.allowed)), entities)
        queries = queries._replace(allowed=wanted.allowed | is_tail)

    def score(batch: Batch) -> None:
        own = entities[batch.rows]
        cells = np.flatnonzero(own >= 0), own[own >= 0]
        if predictor.reranker:
            true = np.maximum(batch.scores[cells], IMPOSSIBLE)
        else:  # a tail that is a word has a vector of its own
            vectors = vectors_of(run, [tails[row] for row in batch.rows])
            true = predictor.vectors.score_answers(queries, batch, vectors, own)
        batch.scores[cells] = -np.inf
        if wanted.allowed is not None:
            batch.scores[:, ~wanted.allowed] = -np.inf
        scores[batch.rows], ranks[batch.rows] = true, 1 + count_competitors(batch.scores, true)

    list(predictor.rank(queries, score))
    triples = queries.triples(np.arange(len(patterns)), entities)
    answers = []
    for query, answer in enumerate(entity_answers(run, predictor, triples, entities, scores)):
        if not predictor.reranker:
            as_given = answer_for(run, tails[query].table, tails[query].row, answer.score)
            answer = replace(answer, id=as_given.id, name=as_given.name, kind=as_given.kind)
        if wanted.explain:
            own = [int(entities[query])]
            (reasons,) = reasons_for(run, predictor, queries, query, own, wanted, heads[query])
            answer = replace(answer, reasons=reasons)
        answers.append([replace(answer, rank=float(ranks[query]))])
    return answers


def _rank_relations(
    run: Run, predictor: Predictor, patterns: list[Pattern], wanted: Wanted
) -> list[list[Answer]]:
    terms = [term for pair in zip(*_ends(patterns), strict=True) for term in pair]
    ends, known, count = entities_of(run, terms), predictor.known, run.count(RELATIONS)
    pairs = np.arange(len(terms), dtype=np.int32).reshape(-1, 2)
    by_vectors = score_relations(run.scorer, vectors_of(run, terms), ends, pairs, range(count))
    by_vectors += predictor.vectors.biases_of(ends)[pairs].sum(axis=1, keepdims=True)

    def triples_of(places: Rows, relations: Rows) -> Ids:
        return np.column_stack([ends[2 * places], relations, ends[2 * places + 1]]).astype(np.int32)

    def hides(places: Rows, relations: Rows) -> Mask:
        triples = triples_of(places, relations)
        is_loop = (triples[:, 0] == triples[:, 2]) & (triples[:, 0] >= 0)
        impossible = (is_loop & ~known.reflexive[relations]) | known.reject(triples)
        return np.where(known.hold(triples), wanted.hide_known, impossible)

    top = max(wanted.top, RELATIONS_RERANKED) if predictor.reranker else wanted.top
    best = TopK(len(patterns), min(top, count), hides)
    best.offer(0, 0, by_vectors)
    places, relations, scores = best.found()
    triples = triples_of(places, relations)
    is_known, implied, chances = known.hold(triples), known.imply(triples), None
    if predictor.reranker and len(triples):
        chances = np.where(is_known, 1, _relation_chances(predictor, triples, places, is_known))
        scores = log_odds(chances)

    answers: list[list[Answer]] = [[] for _ in patterns]
    for row in np.argsort(-scores, kind="stable").tolist():
        if len(own := answers[places[row]]) < wanted.top:
            answer = answer_for(
                run, RELATIONS, relations[row], float(scores[row]), bool(is_known[row])
            )
            chance, reasons = None if chances is None else float(chances[row]), None
            if wanted.explain:
                query = Queries(triples[[row], 0], 2 * triples[[row], 1])
                (reasons,) = reasons_for(run, predictor, query, 0, [int(triples[row, 2])], wanted)
            own.append(
                replace(answer, probability=chance, implied=bool(implied[row]), reasons=reasons)
            )
    return answers


def _relation_chances(predictor: Predictor, triples: Ids, pairs: Rows, is_known: Mask) -> Numbers:
    """Share each pair's probability among its unknown relations, by how likely each triple is."""
    assert predictor.reranker
    logs = np.empty((len(triples), 2))

    def note(query: Batch, rows: Rows, side: int) -> None:
        logs[rows, side] = -np.logaddexp(
            0, -np.maximum(query.scores_of(0, triples[rows, 2 * side]), IMPOSSIBLE)
        )

    predictor.for_each_query(triples, note)
    logs += np.log(predictor.reranker.missing_chances(triples) + 1e-30)
    weights = np.exp(logs.mean(axis=1)) * ~is_known
    shares = weights / (np.bincount(pairs, weights)[pairs] + 1e-300)
    # A share says nothing of whether any relation suits the pair, but the types of its ends do.
    return np.asarray(shares * predictor.reranker.type_fits(triples))


def _ends(patterns: list[Pattern]) -> tuple[list[Term], list[Term]]:
    return [head for head, _, _ in patterns if head], [tail for _, _, tail in patterns if tail]
