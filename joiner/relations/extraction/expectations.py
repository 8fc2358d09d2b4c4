"""What the graph makes of the facts that a text states. None of it changes their probabilities."""

import numpy as np

from joiner.base.arrays import Ids, Reals, pair_keys
from joiner.learn.logistic import logistic
from joiner.predict.known import KnownFacts
from joiner.predict.predictor import Predictor
from joiner.predict.problems import usually_occur_once
from joiner.predict.queries import Queries
from joiner.predict.vectors import Batch
from joiner.store.run import Run

# A link-prediction query costs as much as reading about 5,000 characters, so queries are limited
# to a fixed number, and one more for every so many characters of text.
FREE_QUERIES, CHARACTERS_PER_QUERY = 2_000, 50_000
USUALLY_ONE = 0.85  # If this share of entities have one answer, then another is a change.


def predicted(run: Run, triples: Ids, characters: int) -> Reals:
    """Return the probability that `predict` gives each triple, or NaN where there is none.

    There is none for a triple with an id of -1, or from a run without a reranker. The first
    triples are asked first, for as long as the budget for a text of so many `characters` lasts.
    """
    chances, rows = np.full(len(triples), np.nan), np.flatnonzero((triples >= 0).all(axis=1))
    if run.manifest.reranker is None or not len(rows):
        return chances
    keys = pair_keys(triples[rows, 0], triples[rows, 1])
    _, firsts, numbers = np.unique(keys, return_index=True, return_inverse=True)
    asked = np.sort(np.argsort(firsts)[: FREE_QUERIES + characters // CHARACTERS_PER_QUERY])
    heads, relations, _ = triples[rows[firsts[asked]]].astype(np.int32).T
    groups = np.split(rows[np.argsort(numbers)], np.bincount(numbers).cumsum()[:-1])

    def note(batch: Batch) -> None:
        for query, scores in zip(asked[batch.rows].tolist(), batch.scores, strict=True):
            chances[groups[query]] = logistic(scores[triples[groups[query], 2]])

    list(Predictor.of(run).rank(Queries(heads.copy(), 2 * relations), note))
    return chances


def other_answers(known: KnownFacts, triples: Ids) -> Ids:
    """Return the entity that each new triple would take the place of, or else -1.

    That is the head's known tail, if heads usually have one tail in this relation, or else the
    tail's known head, if tails usually have one head. An end may be -1, for a new name.
    """
    found = np.full(len(triples), -1, np.int32)
    # A fact that follows from the known answer, such as its superclass, does not contradict it.
    is_open = (triples[:, 1] >= 0) & ~known.imply(triples)
    for relation in np.unique(triples[is_open, 1]).tolist():
        own, rows = (
            known.triples_of(relation),
            np.flatnonzero(is_open & (triples[:, 1] == relation)),
        )
        for end in 2, 0:  # If both ends have another answer, the head's is kept.
            if usually_occur_once(own[:, end], USUALLY_ONE):
                ordered = own[np.argsort(own[:, end], kind="stable")]
                nearest = ordered.take(
                    ordered[:, end].searchsorted(triples[rows, end]), 0, mode="clip"
                )
                is_same = nearest[:, end] == triples[rows, end]
                found[rows[is_same]] = nearest[is_same, 2 - end]
    return found
