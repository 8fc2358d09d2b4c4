"""Mix what the text says of a fact with what the run predicts."""

import numpy as np

from joiner.base import progress
from joiner.base.arrays import Counts, Ids, Mask, Vectors
from joiner.base.machine import usable_cpus
from joiner.rerank.calibration import Reals, fit_logistic, logistic
from joiner.rerank.reranker import Reranker
from joiner.store.graph import are_among
from joiner.store.run import Run
from joiner_eval.ranking import rank

FEWEST_HELD_OUT = 50  # facts that the text speaks of, to fit on
LEAST_LIFT = 0.1  # over a guess, as the graph may know nothing of what the text states

# Of the text's log-odds, of `predictions`, and a constant. Before any evidence, a fact gains the
# square root of how much likelier than a guess the run finds it.
CAUTIOUS = np.array([1, 0.5, 0.5, 0, 0, 0])


def predictions(run: Run, triples: Ids, unseeing: bool = False) -> Reals:
    """Return the logs of the chance that the run gives each triple's answer, of the number of
    rival answers, and of the chances that the asker and the answer lack a triple of the relation.

    The answer is the end with fewer rivals: a person's country, not a country's people.
    """
    train, count = run.triples("train"), run.sizes.relations
    roles = (np.unique(train[:, end].astype(np.int64) * count + train[:, 1]) for end in (0, 2))
    rivals = np.stack([np.bincount(keys % count, None, count) for keys in roles], 1).clip(1)
    backwards = (rivals[:, 0] < rivals[:, 1])[triples[:, 1]]
    rivals, lacking = rivals.min(axis=1)[triples[:, 1]], np.ones((len(triples), 2))
    askers, answers = np.where(backwards, triples.T[::-2], triples.T[::2])
    labels, chances = 2 * triples[:, 1] + backwards, np.empty(len(triples))
    if run.manifest.reranker:
        reranker = Reranker.of(run)
        chances = answer_chances(reranker, askers, labels, answers, unseeing)
        lacking[:, 0] = reranker.lacking(askers, labels)
        lacking[:, 1] = reranker.lacking(answers, labels ^ 1)
    else:  # the vectors give only an order, so Zipf's law gives the chances
        for end, own in (0, backwards), (2, ~backwards):
            if own.any():
                ranks = rank(run.scorer, triples[own], train, usable_cpus(), ends=[end]).filtered
                chances[own] = 0.5 / (ranks[:, 0] * np.log1p(rivals[own]))
    return np.log(np.column_stack([chances + LEAST_LIFT / rivals, rivals, lacking + 1e-3]))


def answer_chances(
    reranker: Reranker, askers: Ids, labels: Ids, answers: Ids, unseeing: bool = False
) -> Reals:
    keys = askers.astype(np.int64) << 32 | labels
    order, chances, done = np.argsort(keys), np.empty(len(keys)), 0
    queries, firsts = np.unique(keys[order], return_index=True)
    asking = np.split(order, firsts[1:])

    def note(some: Counts, scores: Vectors) -> int:
        for query, row in zip(some.tolist(), scores, strict=True):
            chances[asking[query]] = logistic(row[answers[asking[query]]])
        return len(some)

    asked = reranker.ask((queries >> 32).astype(np.int32), queries.astype(np.int32))
    for count in reranker.rank(asked, note, unseeing):
        progress.advance("Predicting", done := done + count, len(queries), "queries")
    return chances


def inputs_of(odds: Reals, predicted: Reals) -> Reals:
    return np.column_stack([odds, predicted, np.ones(len(odds))])


def fit_mixture(run: Run, triples: Ids, odds: Reals, room: Vectors) -> Reals:
    """Fit on the validation triples among these, which must not be training triples."""
    from scipy.optimize import brentq  # slow to import

    held: Mask = are_among(triples, run.triples("valid"))
    if held.sum() < FEWEST_HELD_OUT or held.all():
        return CAUTIOUS
    inputs = inputs_of(odds, predictions(run, triples, unseeing=True))
    ridge = np.append(np.full(len(CAUTIOUS) - 1, 20.0), 1e-3)
    mixture = fit_logistic(inputs, held, np.ones(len(held)), CAUTIOUS, ridge)
    # Only a few true facts are held out, so the level is the text's: as many are expected to hold.
    mixed, expected = inputs @ mixture, max(logistic(odds) @ room, held.sum())
    mixture[-1] += brentq(lambda shift: logistic(mixed + shift).sum() - expected, -200, 200)
    return mixture
