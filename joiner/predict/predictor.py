"""The one path from a query to its scores, for `predict`, `eval links` and `extract` alike.

The vectors score every entity. If the run has a reranker, it then scores a shortlist again.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

import numpy as np

from joiner.base import progress
from joiner.base.arrays import Ids, Rows
from joiner.base.blas import one_blas_thread
from joiner.base.machine import usable_cpus
from joiner.base.sparse import sparse_rows
from joiner.base.threads import Result
from joiner.predict.known import KnownFacts
from joiner.predict.queries import Queries, queries_of
from joiner.predict.vectors import Batch, VectorStage
from joiner.store.run import RERANKER, Run

if TYPE_CHECKING:
    from joiner.predict.reranker import Reranker
    from joiner.predict.shortlists import Shortlists


class Predictor:
    def __init__(
        self, run: Run, known: KnownFacts, rerank: bool = True, revised: bool = False
    ) -> None:
        """`known` has the facts to take as evidence. They are `revised` if a review changed any."""
        rerank = rerank and run.manifest.reranker is not None
        self.known, self.vectors = known, VectorStage(run.scorer, known)
        self.reranker: Reranker | None = None
        if rerank:
            run.check_early(RERANKER)
            known.index_early()
            from joiner.predict import reranker  # Numba takes a while to import

            self.reranker = reranker.Reranker(run, known, self.vectors, revised)

    @classmethod
    def of(cls, run: Run) -> Predictor:
        """Return the one that knows every fact that the user gave."""
        return run.once("predictor", lambda: cls(run, KnownFacts.of(run)))

    @classmethod
    def for_evaluation(cls, run: Run) -> Predictor:
        """Return the one that knows only the training split. It ranks the false facts too."""
        train = run.triples("train")
        return run.once(
            "predictor for evaluation",
            lambda: cls(run, KnownFacts(run, train, rule_out="contradictions")),
        )

    def rank(
        self,
        queries: Queries,
        use: Callable[[Batch], Result],
        *,
        out_of_fold: bool = False,
        only_shortlist: bool = False,
        assume_missing: bool = False,
    ) -> Iterator[Result]:
        """Score every entity for the queries, and call `use` with each batch in a worker thread.

        A reranker's scores are log-odds. With `out_of_fold`, each query is scored by the member of
        the ensemble that was not fitted on it. With `only_shortlist`, a reranker scores no other
        entities, not even the known answers, which is much faster on a large graph. With
        `assume_missing`, the log-odds are conditional on the query lacking an answer.
        """

        reranker = self.reranker

        def of_every_entity(batch: Batch) -> Result:
            if reranker:
                lists = reranker.shortlister.draw(queries, batch.rows)
                reranked = reranker.score(queries, lists, out_of_fold, assume_missing)
                reranker.merge(queries, reranked, batch.scores)
            else:
                self._finish_by_vectors(queries, batch)
            if queries.allowed is not None:
                batch.scores[:, ~queries.allowed] = -np.inf
            return use(batch)

        def of_shortlists(lists: Shortlists) -> Result:
            assert reranker
            batch = reranker.score(queries, lists, out_of_fold, assume_missing)
            if queries.allowed is not None:
                batch.scores[~queries.allowed[batch.candidates]] = -np.inf
            return use(batch)

        with one_blas_thread():
            if reranker and only_shortlist:
                yield from reranker.shortlister.map(queries, of_shortlists, usable_cpus())
            else:
                yield from self.vectors.map(queries, of_every_entity, usable_cpus())

    def for_each_query(
        self,
        triples: Ids,
        use: Callable[[Batch, Rows, int], None],
        *,
        out_of_fold: bool = False,
        only_shortlist: bool = False,
        require: bool = False,
    ) -> None:
        """Ask for the head and the tail of each triple, and each distinct query only once.

        `use` gets a batch of one query, the rows of the triples that ask it, and 0 if it asks for
        the head or 1 if for the tail. The scores assume that the query lacks an answer. With
        `require`, the triples' own answers are put on the shortlists.
        """
        queries, places = queries_of(triples)
        if require:
            ends = triples[:, ::2].ravel()
            queries = queries._replace(required=sparse_rows([ends[some] for some in places]))

        def hand_over(batch: Batch) -> int:
            for place, query in enumerate(batch.rows.tolist()):
                use(batch.one(place), places[query] // 2, int(places[query][0] % 2))
            return len(batch.rows)

        done, options = 0, {"out_of_fold": out_of_fold, "only_shortlist": only_shortlist}
        for count in self.rank(queries, hand_over, assume_missing=True, **options):
            progress.advance("Reranking", done := done + count, len(places), "queries")

    def _finish_by_vectors(self, queries: Queries, batch: Batch) -> None:
        scores = batch.scores
        if self.vectors.scorer.entity_biases is not None:
            scores += self.vectors.biases_of(queries.entities[batch.rows])[:, None]
        if len(voting := np.flatnonzero(queries.are_inductive(batch.rows))):
            answers, shares = self.vectors.votes(queries, batch.rows[voting], batch.directed)
            possible = scores[voting] > -np.inf
            # An entity with no vote is listed only where the user has asked for its rank.
            scores[voting] = -np.inf if queries.allowed is None else 0
            scores[voting[:, None], answers] = shares
            scores[voting] = np.where(possible, scores[voting], -np.inf)
