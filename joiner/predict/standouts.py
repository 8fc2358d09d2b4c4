"""How much a shortlist says about whether its query lacks an answer at all.

The missing-answer model looks only at the query entity. But if a sentence or a rule makes one
candidate stand out, an answer is probably missing. This fits the log-likelihood ratio of that.
"""

import numpy as np

from joiner.base.arrays import Ids, Reals, Vectors
from joiner.learn.logistic import fit_logistic
from joiner.predict.missing import MissingAnswers
from joiner.predict.queries import Queries, queries_of
from joiner.predict.ranker import Ranker
from joiner.predict.shortlists import Shortlister, Shortlists
from joiner_kernels.predict.features import Feature

INPUTS = 5
FEWEST_QUERIES, MOST_QUERIES = 30, 1_000  # held out; as many others are drawn to compare with
RIDGE = 2.0


def inputs_of(lists: Shortlists, scores: Vectors) -> Reals:
    """Describe how far each query's best candidate stands out from the rest."""
    padded = lists.padded(scores.astype(np.float64), -1e9)
    listed, rules = padded > -1e9, lists.padded(lists.features[:, Feature.STRONGEST_RULE], 0)
    rows, best = np.arange(len(padded)), padded.argmax(axis=1)
    gaps = np.where(listed, padded[rows, best, None] - padded, 0)
    share = 1 / np.maximum((np.exp(-gaps) * listed).sum(axis=1), 1)
    margin = gaps.sum(axis=1) / np.maximum(lists.sizes, 1)
    columns = np.log(share), -np.log1p(-0.99 * share), margin, rules[rows, best], np.ones(len(rows))
    return np.column_stack(columns)


def fit_standouts(
    shortlister: Shortlister,
    ranker: Ranker,
    missing: MissingAnswers,
    held_out: Ids,
    seed: int,
    threads: int,
) -> Reals:
    """Tell held-out queries from others whose entities look as likely to lack an answer."""
    random, every = np.random.default_rng(seed), queries_of(held_out)[0]
    if len(every.entities) < FEWEST_QUERIES:
        return np.zeros(INPUTS)
    chosen = random.permutation(len(every.entities))[:MOST_QUERIES]
    entities, directed = every.entities[chosen], every.directed[chosen]
    others = entities.copy()
    for own in np.unique(directed).tolist():
        positives = every.entities[every.directed == own]
        sample, logs = missing.sample(shortlister.evidence, own, positives)
        weights = np.exp(logs - logs.max()) * ~np.isin(sample, positives) + 1e-30
        others[directed == own] = random.choice(
            sample, (directed == own).sum(), p=weights / weights.sum()
        )
    queries = Queries(np.append(entities, others), np.tile(directed, 2))
    inputs = np.empty((len(queries.entities), INPUTS))

    def describe(lists: Shortlists) -> None:
        scores = ranker.scores(lists, queries.entities[lists.rows])
        inputs[lists.rows] = inputs_of(lists, scores)

    list(shortlister.map(queries, describe, threads))
    is_held_out = np.arange(len(inputs)) < len(entities)
    ridge = np.append(np.full(INPUTS - 1, RIDGE), 0.01)
    return fit_logistic(inputs, is_held_out, np.ones(len(inputs)), np.zeros(INPUTS), ridge)
