"""Complete and score triples with the run's graph model."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from joiner.base.arrays import Ids, Vectors
from joiner.predict.known import KnownFacts
from joiner.queries.answers import ONLY_VECTORS, Answer, Wanted
from joiner.queries.terms import Pattern, Term, answer_for, entities_of, flagged, vectors_of
from joiner.store.dataset import ENTITIES, RELATIONS
from joiner.store.graph import are_reflexive
from joiner.store.run import RERANKER, Run
from joiner_eval.distances import similarities
from joiner_eval.scorer import Scorer, score_relations
from joiner_eval.search import Mask, Rows, TopK, candidate_blocks, leave_out, query_blocks, rivals
from joiner_eval.votes import NeighbourVote, spread_of

Way = Callable[[list[Pattern]], list[list[Answer]]]
HEAD, RELATION, TAIL, NOTHING = range(4)
RELATIONS_RERANKED = 24


def predict(run: Run, patterns: Sequence[Pattern], wanted: Wanted) -> list[list[Answer]]:
    answers = (_reranked if run.manifest.reranker else _by_vectors)(run, patterns, wanted)
    return list(map(flagged, answers, patterns))


def _reranked(run: Run, patterns: Sequence[Pattern], wanted: Wanted) -> list[list[Answer]]:
    run.check_early(RERANKER)
    from joiner.queries import reranked  # Numba takes a while to import

    def relations(some: list[Pattern]) -> list[list[Answer]]:
        shortlists = _by_vectors(
            run, some, replace(wanted, top=max(wanted.top, RELATIONS_RERANKED))
        )
        return reranked.rerank_relations(run, some, shortlists, wanted)

    def of_words(some: list[Pattern]) -> list[list[Answer]]:
        reasons = [ONLY_VECTORS] if wanted.explain else None
        return [
            [replace(a, reasons=reasons) for a in found] for found in _by_vectors(run, some, wanted)
        ]

    def way_for(head: Term | None, relation: int | None, tail: Term | None) -> Way:
        """The reranker knows nothing of a word that stands for no entity, unless it asks."""
        if (
            head
            and tail
            and entities_of(run, [tail] if relation is not None else [head, tail]).min() < 0
        ):
            return of_words
        return relations if relation is None else entities

    entities = partial(reranked.predict_reranked, run, wanted=wanted)
    ways = [way_for(*pattern) for pattern in patterns]
    answers = {
        way: iter(way([p for p, own in zip(patterns, ways, strict=True) if own is way]))
        for way in dict.fromkeys(ways)
    }
    return [next(answers[way]) for way in ways]


def _by_vectors(run: Run, patterns: Sequence[Pattern], wanted: Wanted) -> list[list[Answer]]:
    model = _Completer(run, patterns)
    groups: dict[tuple[int, int, bool], list[int]] = defaultdict(list)
    for number, pattern in enumerate(patterns):
        missing = (*pattern, None).index(None)
        voted = missing in (HEAD, TAIL) and model.is_unseen(number, TAIL - missing)
        # Queries share a matrix product if they have the same voters, or see the entities alike.
        by_relation = voted or model.scorer.relation_extras is not None
        view = (pattern[1] or 0) if by_relation else 0
        groups[missing, view, voted].append(number)
    answers: list[list[Answer]] = [[] for _ in patterns]
    for (missing, view, voted), numbers in groups.items():
        rows = np.array(numbers)
        if voted:
            found = model.vote(rows, missing, view, wanted)
        elif missing == NOTHING:
            found = model.judge(rows, view)
        else:
            found = model.complete(rows, missing, view, wanted)
        for number, each in zip(numbers, found, strict=True):
            answers[number] = each
    return answers


class _Completer:
    """The graph model beside a batch of patterns, which `rows` index."""

    def __init__(self, run: Run, patterns: Sequence[Pattern]) -> None:
        self.run, self.patterns = run, patterns
        self.scorer = run.scorer

        # A word has the facts, the extra row and the bias of the entity that it is anchored to.
        self.triples = np.full((len(patterns), 3), -1, np.int32)
        self.triples[:, RELATION] = [-1 if r is None else r for _, r, _ in patterns]
        self.vectors = np.zeros((len(patterns), 2, run.manifest.settings.dim), np.float32)
        for side, terms in enumerate(([h for h, _, _ in patterns], [t for _, _, t in patterns])):
            if given := [number for number, term in enumerate(terms) if term]:
                found = list(filter(None, terms))
                self.triples[given, 2 * side] = entities_of(run, found)
                self.vectors[given, side] = vectors_of(run, found)
        self.ends = ends = self.triples[:, ::2]
        biases = self.scorer.entity_biases
        self.biases = np.zeros(len(ends), np.float32)
        if biases is not None:
            self.biases += (biases[ends] * (ends >= 0)).sum(axis=1)

        self._known, train = KnownFacts.of(run), run.triples("train")
        self._seen = np.zeros(run.count(ENTITIES), bool)
        self._seen[train[:, ::2]] = True
        self._reflexive = are_reflexive(run.facts, run.count(RELATIONS))

    def is_unseen(self, row: int, end: int) -> bool:
        """Say whether that end of a pattern is a text, or an entity with no training triple."""
        term = self.patterns[row][end]
        assert isinstance(term, Term)
        return term.text is not None or (term.table == ENTITIES and not self._seen[term.row])

    def vote(
        self, rows: Rows, missing: int, relation: int, wanted: Wanted
    ) -> Iterator[list[Answer]]:
        facts, given = self.run.facts, TAIL - missing
        vote = NeighbourVote(facts[facts[:, RELATION] == relation], given)
        asking = self.vectors[rows, given // 2]
        for row, shares in zip(
            rows, vote.shares(self.scorer.entities, asking, self._spread), strict=True
        ):
            triples = self.triples[[row] * len(shares)]
            triples[:, missing] = vote.answers
            known = self._known.hold(triples)
            order = np.argsort(-shares, kind="stable")
            best = order[~(known[order] & wanted.hide_known)][: wanted.top]
            columns = (column[best].tolist() for column in (vote.answers, shares, known))
            yield [
                replace(answer_for(self.run, ENTITIES, *values), voted=True)
                for values in zip(*columns, strict=True)
            ]

    @cached_property
    def _spread(self) -> float:
        return spread_of(self.scorer.entities)

    def complete(
        self, rows: Rows, missing: int, view: int, wanted: Wanted
    ) -> Iterator[list[Answer]]:
        table = RELATIONS if missing == RELATION else ENTITIES

        def filled(places: Rows, candidates: Rows) -> Ids:
            triples = self.triples[rows[places]]
            triples[:, missing] = candidates
            return triples

        contradicting = np.array(
            [
                place << 32 | entity
                for place, triple in enumerate(self.triples[rows].tolist())
                if table == ENTITIES and wanted.hide_known
                for entity in self._known.contradicting(
                    triple[TAIL - missing], 2 * triple[RELATION] + (missing == HEAD)
                )
            ],
            np.int64,
        )

        def hides(places: Rows, candidates: Rows) -> Mask:
            triples = filled(places, candidates)
            barred = self._are_barred(triples) | np.isin(places << 32 | candidates, contradicting)
            if wanted.hide_implied and table == ENTITIES:
                barred |= self._known.imply(triples, only_general=True)
            return np.where(self._known.hold(triples), wanted.hide_known, barred)

        count = self.run.count(table)
        best_so_far = TopK(len(rows), min(wanted.top, count), hides)
        if missing == RELATION:
            for some in query_blocks(len(rows)):
                best_so_far.offer(some.start, 0, self._score(self.scorer, rows[some], range(count)))
        else:
            for some, block, scores in self._against_entities(rows, missing, view):
                best_so_far.offer(some.start, block.start, scores)
        for place in range(len(rows)):
            best = best_so_far.of(place)
            found = np.array([row for row, _ in best], int)
            triples = filled(np.full(len(best), place), found)
            answers = [
                answer_for(self.run, table, row, score + float(self.biases[rows[place]]), fact)
                for (row, score), fact in zip(best, self._known.hold(triples).tolist(), strict=True)
            ]
            yield self._marked(answers, triples)

    def _marked(self, answers: list[Answer], triples: Ids) -> list[Answer]:
        return [
            replace(answer, implied=implied)
            for answer, implied in zip(answers, self._known.imply(triples).tolist(), strict=True)
        ]

    def judge(self, rows: Rows, view: int) -> Iterator[list[Answer]]:
        """Score full triples, and rank each tail among all entities. A tie takes the middle."""
        triples, true = self.triples[rows], np.empty(len(rows), np.float32)
        forward = replace(self.scorer, relation_inverses=None)
        for relation in np.unique(triples[:, RELATION]).tolist():
            alike = triples[:, RELATION] == relation
            true[alike] = self._score(forward, rows[alike], [relation])[:, 0]
        tails, totals = triples[:, TAIL], true + self.biases[rows]
        if self.scorer.entity_biases is not None:
            true += self.scorer.entity_biases[tails] * (tails >= 0)
        heads = np.where(self._reflexive[triples[:, RELATION]], -1, triples[:, HEAD])
        ranks = np.ones(len(rows))
        for some, block, scores in self._against_entities(rows, TAIL, view):
            leave_out(scores, block, tails[some])
            leave_out(scores, block, heads[some])
            ranks[some] += rivals(scores, true[some])
        figures = zip(
            totals.tolist(), self._known.hold(triples).tolist(), ranks.tolist(), strict=True
        )
        for row, (score, known, rank) in zip(rows.tolist(), figures, strict=True):
            tail = self.patterns[row][2]
            assert tail is not None
            yield self._marked(
                [answer_for(self.run, tail.table, tail.row, score, known, rank)],
                self.triples[[row]],
            )

    def _score(self, scorer: Scorer, rows: Rows, relations: Sequence[int]) -> Vectors:
        pairs = np.arange(2 * len(rows), dtype=np.int32).reshape(-1, 2)
        vectors = self.vectors[rows].reshape(pairs.size, -1)
        return score_relations(scorer, vectors, self.ends[rows].ravel(), pairs, relations)

    def _against_entities(
        self, rows: Rows, missing: int, view: int
    ) -> Iterator[tuple[slice, slice, Vectors]]:
        """Yield some of the rows, a block of entities, and their scores in the missing place."""
        scorer, (given, direction) = self.scorer, (0, 1) if missing == TAIL else (1, -1)
        known = scorer.with_stand_ins(self.vectors[rows, given], self.ends[rows, given])
        queries = scorer.queries(known.points(view), self.triples[rows, RELATION], direction)
        for block in candidate_blocks(len(scorer.entities)):
            extras = None if scorer.entity_extras is None else scorer.entity_extras[block]
            part = replace(scorer, entities=scorer.entities[block], entity_extras=extras)
            points = part.points(view)
            for some in query_blocks(len(rows)):
                scores = similarities(scorer.metric, queries[some], points)
                if scorer.entity_biases is not None:
                    scores += scorer.entity_biases[block]
                yield some, block, scores

    def _are_barred(self, triples: Ids) -> Mask:
        """An entity lies near itself, but only some relations join it to itself."""
        heads, relations, tails = triples.T
        return np.asarray((heads == tails) & (heads >= 0) & ~self._reflexive[relations])
