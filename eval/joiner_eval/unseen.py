"""Rank the answers to questions about entities that training never saw."""

from collections.abc import Callable, Iterable
from functools import cached_property
from itertools import repeat
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from joiner_eval.ranking import KnownAnswers, rank
from joiner_eval.scorer import Scorer
from joiner_eval.search import rivals
from joiner_eval.votes import NeighbourVote, spread_of
from joiner_kernels.tables import Floats, Ids

Ranks = NDArray[np.float64]


class _Group(NamedTuple):
    """The questions that have the same relation, and the same end given."""

    rows: NDArray[np.intp]
    given: int
    vote: NeighbourVote
    known: KnownAnswers


class Questions:
    """Triples with one hidden end, which asks for the other. Ranks are filtered by `known`."""

    def __init__(self, triples: Ids, hidden: NDArray[np.bool_], train: Ids, known: Ids) -> None:
        self.triples, self._train, self._known = triples, train, known
        self._entities, self._relations = len(hidden), int(known[:, 1].max()) + 1
        self._given = np.where(hidden[triples[:, 0]], 0, 2)

    def by_score(self, scorer: Scorer, workers: int) -> Ranks:
        """Rank by the graph model's own formula."""
        ranks = np.empty(len(self.triples))
        for given in np.unique(self._given).tolist():
            rows = self._given == given
            found = rank(scorer, self.triples[rows], self._known, workers, ends=[2 - given])
            ranks[rows] = found.filtered[:, 0]
        return ranks

    def by_vote(self, entities: Floats) -> Ranks:
        spread = spread_of(entities)
        return self._rank(lambda vote, ids: vote.shares(entities, entities[ids], spread))

    def by_count(self) -> Ranks:
        """Guess each relation's commonest answers."""
        return self._rank(lambda vote, ids: repeat(vote.counts(), len(ids)))

    def _rank(self, score: Callable[[NeighbourVote, Ids], Iterable[Floats]]) -> Ranks:
        ranks = np.empty(len(self.triples))
        for rows, given, vote, known in self._groups:
            asked = self.triples[rows]
            each = zip(score(vote, asked[:, given]), known.spans(asked), strict=True)
            for row, (shares, (start, stop)) in zip(rows, each, strict=True):
                scores = np.zeros(self._entities, np.float32)
                scores[vote.answers] = shares
                true = scores[self.triples[row, 2 - given]]
                scores[known.answers[start:stop]] = -1  # the true answer is among them
                ranks[row] = 1 + rivals(scores[None], np.array([true]))[0]
        return ranks

    @cached_property
    def _groups(self) -> list[_Group]:
        train = self._train[np.argsort(self._train[:, 1], kind="stable")]
        bounds = train[:, 1].searchsorted(np.arange(self._relations + 1))
        groups = []
        for given in 0, 2:
            known = KnownAnswers(self._known, given, self._relations)
            relations = np.where(self._given == given, self.triples[:, 1], -1)
            for relation in np.unique(relations[relations >= 0]):
                vote = NeighbourVote(train[bounds[relation] : bounds[relation + 1]], given)
                groups.append(_Group(np.flatnonzero(relations == relation), given, vote, known))
        return groups
