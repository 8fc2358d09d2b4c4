"""Mix what the text says of a fact with what the run predicts."""

from typing import NamedTuple

import numpy as np

from joiner.base.arrays import Counts, Ids, Reals, Vectors
from joiner.base.machine import usable_cpus
from joiner.learn.logistic import fit_logistic, logistic
from joiner.predict.predictor import Predictor
from joiner.store.graph import are_among
from joiner.store.run import Run
from joiner_eval.ranking import rank

# Fitting the mixture needs this many validation triples that the text speaks of.
FEWEST_HELD_OUT = 50
# This share of a random guess's probability is added to each answer's probability, so that the
# graph cannot veto a fact that only the text knows.
LEAST_LIFT = 0.1

# Reranking costs far more than reading. Of many facts, only the most promising are worth it.
ALWAYS_RERANKED, RERANKED_SHARE = 10_000, 0.25
MOST_FITTED, MOST_BIASES = 100_000, 100  # facts, and relations that get a bias of their own

# The prior weights: one for the text's log-odds, then one for each column of `predictions`. They
# multiply a fact's odds by the square root of how much likelier than a guess the run finds it.
CAUTIOUS = np.array([1, 0.25, 0.25, 0.25, 0.25, 0, 0, 0, 0])
SURE, STEEPNESSES = 2.2, np.linspace(0, 3, 61)


class Mixture(NamedTuple):
    weights: Reals
    biases: Reals  # for each relation
    steepness: Reals  # for each: how much faster its log-odds fall below `SURE`

    @classmethod
    def cautious(cls, run: Run) -> "Mixture":
        return cls(CAUTIOUS, *np.zeros((2, run.sizes.relations)))

    def log_odds(self, run: Run, triples: Ids, by_text: Reals, evaluating: bool = False) -> Reals:
        inputs = np.column_stack([by_text, predictions(run, triples, by_text, evaluating)])
        log_odds = inputs @ self.weights + self.biases[triples[:, 1]]
        return _steeper(log_odds, self.steepness[triples[:, 1]])


def _steeper(log_odds: Reals, steepness: Reals | float) -> Reals:
    return np.asarray(log_odds - steepness * np.maximum(SURE - log_odds, 0))


def predictions(
    run: Run, triples: Ids, by_text: Reals, evaluating: bool, out_of_fold: bool = False
) -> Reals:
    """Return eight link-prediction features for each triple: the logarithms of four pairs.

    A pair has a value for predicting the head, and one for predicting the tail:

    1. the probability that this end is the answer, given the other end and the relation;
    2. the number of candidates, which are the entities that the graph has at this end of the
       relation;
    3. the probability that the graph is missing an answer to the query;
    4. the odds of the product of 1 and 3.

    In the first three pairs, the end with fewer candidates comes first. In the last, the larger
    value does. While `evaluating`, only the training split is evidence.
    """
    train, count = run.triples("train") if evaluating else run.facts, run.sizes.relations
    roles = (np.unique(train[:, end].astype(np.int64) * count + train[:, 1]) for end in (0, 2))
    role_sizes = np.stack([np.bincount(keys % count, None, count) for keys in roles], 1)
    candidates = role_sizes[triples[:, 1]].clip(1)
    ranks = rank(run.scorer, triples, train, usable_cpus()).filtered
    # The vectors' scores are not calibrated, so estimate probabilities from ranks by Zipf's law.
    chances, missing = 0.5 / (ranks * np.log1p(candidates)), np.ones(candidates.shape)
    predictor = Predictor.for_evaluation(run) if evaluating else Predictor.of(run)
    if predictor.reranker:
        missing = predictor.reranker.missing_chances(triples)
        promise = (chances * missing).max(axis=1) * logistic(by_text)
        most = max(int(RERANKED_SHARE * len(triples)), ALWAYS_RERANKED)
        best = np.argsort(-promise, kind="stable")[:most]
        chances[best] = answer_chances(predictor, triples[best], out_of_fold)
    order, both = np.argsort(candidates, axis=1), np.sort(chances * missing, axis=1)[:, ::-1]
    ends = (
        np.take_along_axis(x, order, 1)
        for x in (chances + LEAST_LIFT / candidates, candidates, missing + 1e-3)
    )
    return np.log(np.hstack([*ends, (both + 1e-5) / (1 - 0.999 * both)]))


def answer_chances(predictor: Predictor, triples: Ids, out_of_fold: bool = False) -> Reals:
    """Return the reranker's chance of each head, given its tail, and of each tail."""
    chances = np.empty((len(triples), 2))

    def note(scores: Vectors, numbers: Counts, side: int) -> None:
        chances[numbers, side] = logistic(scores[triples[numbers, 2 * side]])

    predictor.for_each_query(triples, note, out_of_fold)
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
    columns = (
        by_text,
        predictions(run, triples, by_text, evaluating=True, out_of_fold=True),
        triples[:, 1:2] == commonest,
    )
    inputs = np.column_stack([*columns, np.ones(len(held))])
    ridge = np.repeat([10, 3, 1e-3], [len(CAUTIOUS), len(commonest), 1])
    prior = np.pad(CAUTIOUS, (0, len(commonest) + 1))
    fitted = fit_logistic(inputs, held, np.ones(len(held)), prior, ridge)
    biases[commonest] = fitted[len(CAUTIOUS) : -1]
    # Only a few of the true facts are validation triples, so the fitted intercept is too low. Shift
    # it until the probabilities sum to the number of true facts that the sentence model expects.
    mixed, expected = inputs @ fitted, logistic(by_text) * room
    total = max(expected.sum(), held.sum())
    shift = brentq(lambda shift: logistic(mixed + shift).sum() - total, -200, 200)
    # A shared shift overrates some relations, and would give countries a second continent. So lower
    # each relation's uncertain facts until its probabilities sum to no more than is expected of it.
    steepness = np.zeros_like(biases)
    for relation in np.unique(triples[:, 1]):
        own = triples[:, 1] == relation
        sums = [logistic(_steeper(mixed[own] + shift, x)).sum() for x in STEEPNESSES[:-1]]
        level = max(expected[own].sum(), held[own].sum())
        steepness[relation] = STEEPNESSES[np.count_nonzero(np.array(sums) > level)]
    return Mixture(fitted[: len(CAUTIOUS)], biases + fitted[-1] + shift, steepness)
