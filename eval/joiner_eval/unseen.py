"""Rank the answers to questions about entities that training never saw."""

from collections.abc import Callable, Iterable
from functools import cached_property, partial
from itertools import repeat
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from joiner_eval.ranking import KnownAnswers, rank
from joiner_eval.scorer import Scorer
from joiner_eval.search import count_competitors
from joiner_eval.votes import NeighbourVote, spread_of
from joiner_kernels.tables import Floats, Ids

Ranks = NDArray[np.float64]

POWERS = (2, 4, 8)  # of a voter's cosine


class _Group(NamedTuple):
    """The questions that have the same relation, and the same end given."""

    rows: NDArray[np.intp]
    given: int
    vote: NeighbourVote


class Questions:
    """Triples with one hidden end, which asks for the other. Ranks are filtered by `known`."""

    def __init__(self, triples: Ids, hidden: NDArray[np.bool_], train: Ids, known: Ids) -> None:
        self.triples, self._train, self._known = triples, train, known
        self._entities, self._relations = len(hidden), int(known[:, 1].max()) + 1
        self.given = np.where(hidden[triples[:, 0]], 0, 2)

    def by_score(self, scorer: Scorer, workers: int) -> Ranks:
        """Rank by the graph model's own formula."""
        ranks = np.empty(len(self.triples))
        for given in np.unique(self.given).tolist():
            rows = self.given == given
            found = rank(scorer, self.triples[rows], self._known, workers, ends=[2 - given])
            ranks[rows] = found.filtered[:, 0]
        return ranks

    def by_vote(self, entities: Floats) -> Ranks:
        spread = spread_of(entities)
        return self._rank(lambda vote, ids: vote.shares(entities, entities[ids], spread))

    def by_text(self, texts: list[str]) -> Ranks:
        """Vote by the cosines of TF-IDF bags, with the power that does best on these queries."""
        from sklearn.feature_extraction.text import TfidfVectorizer

        bags = TfidfVectorizer(sublinear_tf=True, token_pattern=r"[^\W_]+|:").fit_transform(texts)
        trials = (
            self._rank(partial(NeighbourVote.by_tfidf, bags=bags, power=power)) for power in POWERS
        )
        return max(trials, key=lambda ranks: float((1 / ranks).mean()))

    def by_count(self) -> Ranks:
        """Guess each relation's commonest answers."""
        return self._rank(lambda vote, ids: repeat(vote.counts(), len(ids)))

    def _rank(self, score: Callable[[NeighbourVote, Ids], Iterable[Floats]]) -> Ranks:
        ranks = np.empty(len(self.triples))
        for rows, given, vote in self._groups:
            asked = self.triples[rows]
            for row, shares in zip(rows, score(vote, asked[:, given]), strict=True):
                scores = np.zeros(self._entities, np.float32)
                scores[vote.answers] = shares
                ranks[row] = self.rank_in(row, scores)
        return ranks

    def rank_in(self, row: int, scores: Floats) -> float:
        """Return the filtered rank of a question's answer. This overwrites some of the scores."""
        triple, known = self.triples[row : row + 1], self._filters[self.given[row]]
        true = scores[triple[:, 2 - self.given[row]]]
        scores[known.answers[slice(*known.spans(triple)[0])]] = np.nan  # the answer is among them
        return float(1 + count_competitors(scores[None], true)[0])

    @cached_property
    def _filters(self) -> dict[int, KnownAnswers]:
        return {given: KnownAnswers(self._known, given, self._relations) for given in (0, 2)}

    @cached_property
    def _groups(self) -> list[_Group]:
        train = self._train[np.argsort(self._train[:, 1], kind="stable")]
        bounds = train[:, 1].searchsorted(np.arange(self._relations + 1))
        groups = []
        for given in 0, 2:
            relations = np.where(self.given == given, self.triples[:, 1], -1)
            for relation in np.unique(relations[relations >= 0]):
                vote = NeighbourVote(train[bounds[relation] : bounds[relation + 1]], given)
                groups.append(_Group(np.flatnonzero(relations == relation), given, vote))
        return groups
