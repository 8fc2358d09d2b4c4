"""Mix what the text says of a fact with what the run predicts."""

from typing import NamedTuple

import numpy as np

from joiner.base import progress
from joiner.base.arrays import Counts, Ids, Vectors
from joiner.base.machine import usable_cpus
from joiner.rerank.calibration import Reals, fit_logistic, logistic
from joiner.rerank.reranker import Reranker
from joiner.store.graph import are_among
from joiner.store.run import Run
from joiner_eval.ranking import rank

FEWEST_HELD_OUT = 50  # facts that the text speaks of, to fit on
LEAST_LIFT = 0.1  # over a guess, as the graph may know nothing of what the text states

MOST_FITTED, MOST_BIASES = 100_000, 100  # facts, and relations that get a bias of their own

# Of the text's log-odds, and then of `predictions`. Before any evidence, a fact gains the square
# root of how much likelier than a guess the run finds it.
CAUTIOUS = np.array([1, 0.25, 0.25, 0.25, 0.25, 0, 0, 0, 0])


class Mixture(NamedTuple):
    weights: Reals
    biases: Reals  # for each relation

    @classmethod
    def cautious(cls, run: Run) -> "Mixture":
        return cls(CAUTIOUS, np.zeros(run.sizes.relations))

    def odds(self, run: Run, triples: Ids, by_text: Reals) -> Reals:
        inputs = np.column_stack([by_text, predictions(run, triples)])
        return np.asarray(inputs @ self.weights + self.biases[triples[:, 1]])


def predictions(run: Run, triples: Ids, unseeing: bool = False) -> Reals:
    """Return logs for each end of each triple, the one with fewer rivals first.

    They are of the chance that it is the answer, of its rivals, of the chance that the other end
    lacks an answer, and of the odds of both, the larger first.
    """
    train, count = run.triples("train"), run.sizes.relations
    roles = (np.unique(train[:, end].astype(np.int64) * count + train[:, 1]) for end in (0, 2))
    heads, relations, tails = triples.T
    rivals = np.stack([np.bincount(keys % count, None, count) for keys in roles], 1)[
        relations
    ].clip(1)
    if run.manifest.reranker:
        reranker = Reranker.of(run)
        askers, labels = np.append(tails, heads), np.append(2 * relations + 1, 2 * relations)
        chances = answer_chances(reranker, askers, labels, np.append(heads, tails), unseeing)
        chances, lacking = (x.reshape(2, -1).T for x in (chances, reranker.lacking(askers, labels)))
    else:  # the vectors give only an order, so Zipf's law gives the chances
        ranks = rank(run.scorer, triples, train, usable_cpus()).filtered
        chances, lacking = 0.5 / (ranks * np.log1p(rivals)), np.ones(rivals.shape)
    order, both = np.argsort(rivals, axis=1), np.sort(chances * lacking, axis=1)[:, ::-1]
    ends = (
        np.take_along_axis(x, order, 1)
        for x in (chances + LEAST_LIFT / rivals, rivals, lacking + 1e-3)
    )
    return np.log(np.hstack([*ends, (both + 1e-5) / (1 - 0.999 * both)]))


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


def fit_mixture(run: Run, triples: Ids, by_text: Reals, room: Vectors) -> Mixture:
    """Fit on the validation triples among these, which must not be training triples."""
    from scipy.optimize import brentq  # slow to import

    sample = slice(None, None, len(triples) // MOST_FITTED + 1)
    triples, by_text, room = triples[sample], by_text[sample], room[sample]
    held, biases = are_among(triples, run.triples("valid")), np.zeros(run.sizes.relations)
    if held.sum() < FEWEST_HELD_OUT or held.all():
        return Mixture.cautious(run)
    commonest = np.argsort(-np.bincount(triples[:, 1]), kind="stable")[:MOST_BIASES]
    columns = by_text, predictions(run, triples, unseeing=True), triples[:, 1:2] == commonest
    inputs = np.column_stack([*columns, np.ones(len(held))])
    ridge = np.repeat([10, 3, 1e-3], [len(CAUTIOUS), len(commonest), 1])
    prior = np.pad(CAUTIOUS, (0, len(commonest) + 1))
    fitted = fit_logistic(inputs, held, np.ones(len(held)), prior, ridge)
    biases[commonest] = fitted[len(CAUTIOUS) : -1]
    # Only a few true facts are held out, so the level is the text's: as many are expected to hold.
    mixed, expected = inputs @ fitted, max(logistic(by_text) @ room, held.sum())
    shift = brentq(lambda shift: logistic(mixed + shift).sum() - expected, -200, 200)
    return Mixture(fitted[: len(CAUTIOUS)], biases + fitted[-1] + shift)
