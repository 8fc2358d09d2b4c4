"""How likely each entity is to lack an answer for a label."""

from typing import NamedTuple

import numpy as np

from joiner.base.arrays import Counts, Ids, Integers, Numbers, Reals, Vectors, find
from joiner.base.sparse import cells_of
from joiner.learn.network import Lists, Network, Scaling, fit_member, no_network, no_scaling
from joiner.predict.evidence import Evidence
from joiner_kernels.predict.likeness import KINDS, ROLES
from joiner_kernels.predict.paths import kind_of

QUERIES = (100, 3_000)  # the fewest to fit on, and the most
RIVALS = 24  # for each: half from all entities, and half from those that have an answer already
RIVALS_ASKED = 300
OWN, SHORTFALL = KINDS, KINDS + 3  # columns of `describe`: its answers, and those still expected
SAMPLE, HIDDEN, BLOCK = 300, 16, 20_000


class Gaps(NamedTuple):
    scaling: Scaling
    network: Network
    missing: (
        Reals  # for each label: the entities that lack an answer, if as many do as were held out
    )

    def odds(self, evidence: Evidence, label: int, entities: Integers) -> Numbers:
        """Return logarithms, which leave out a constant of the label."""
        blocks = np.array_split(entities.astype(np.int64), len(entities) // BLOCK + 1)
        features = np.concatenate([describe(evidence, label, some) for some in blocks])
        if not len(self.network.linear):
            # An entity lacks what its peers have, or what a rule expects; seldom a second answer.
            sizes = np.diff(evidence.askers(label)[1])
            several = ((sizes > 1).sum() + 0.5) / (len(sizes) + 1)
            room = np.where(features[:, OWN] > 0, several, 1)
            return np.asarray(np.log(features[:, ROLES] * room + features[:, SHORTFALL] + 1e-6))
        return self.network.scores(self.scaling.inputs(features, _alone(features)), label)

    def chances(self, evidence: Evidence, label: int, entities: Integers) -> Reals:
        """The softmax is over all entities, for which a sample stands unless all are asked."""
        count, odds = len(evidence.counts), self.odds(evidence, label, entities)
        sample = np.arange(0, count, count // RIVALS_ASKED + 1)
        usual = (
            odds
            if np.array_equal(entities, np.arange(count))
            else self.odds(evidence, label, sample)
        )
        total = np.logaddexp.reduce(usual) + np.log(count / len(usual))
        shares = np.exp(np.minimum(odds - total, 0), dtype=np.float64)
        return np.asarray(-np.expm1(-self.missing[label] * shares))


def describe(evidence: Evidence, label: int, entities: Counts) -> Vectors:
    """The first columns say how usual an entity's terms of each kind are among the askers."""
    bags, edges, rules = evidence.index.bags, evidence.edges, evidence.rules
    askers = evidence.askers(label)[0]
    sample = askers[:: len(askers) // SAMPLE + 1]
    terms, counts = np.unique(
        bags.columns[cells_of(bags.starts[::KINDS], sample)[0]], return_counts=True
    )
    chances = np.append(
        counts * len(askers) / max(len(sample), 1) / (evidence.index.counts[terms] + 5), 0
    )
    cells, rows = cells_of(bags.starts, (KINDS * entities[:, None] + np.arange(KINDS)).ravel())
    fits = np.bincount(
        rows,
        chances[find(terms, bags.columns[cells])] * bags.values[cells] ** 2,
        KINDS * len(entities),
    )

    groups, rows = cells_of(edges.firsts, entities)
    labels, sizes = (
        edges.labels[groups].astype(np.int64),
        edges.starts[groups + 1] - edges.starts[groups],
    )
    own, reverse = (
        np.bincount(rows, sizes * (labels == x), len(entities)) for x in (label, label ^ 1)
    )
    kinds, confidences = rules.of(label)
    sureness = np.append(confidences[:, 0], 0)[find(kinds, kind_of.py_func(0, labels))]  # type: ignore[attr-defined]
    expected = np.zeros(len(entities))  # answers, by the surest rule of one edge
    np.maximum.at(expected, rows, sizes * sureness)
    columns = fits.reshape(-1, KINDS), own, reverse, expected, np.maximum(expected - own, 0)
    return np.column_stack([*columns, evidence.counts[entities]]).astype(np.float32)


def fit_gaps(evidence: Evidence, held: Ids, seed: int) -> Gaps:
    """Fit a softmax over all entities, of which one asks a held-out query."""
    random, count, labels = (
        np.random.default_rng(seed),
        len(evidence.counts),
        2 * len(evidence.reflexive),
    )
    queries = np.unique(np.vstack([held[:, 1::-1] * [2, 1], held[:, 1:] * [2, 1] + [1, 0]]), axis=0)
    missing = np.bincount(queries[:, 0], minlength=labels).astype(np.float64) + 0.5
    if len(queries) < QUERIES[0]:
        return Gaps(no_scaling(), no_network(), missing + np.diff(evidence.groups.starts) / 10)
    queries = queries[np.sort(random.permutation(len(queries))[: QUERIES[1]])]
    features, weights = [], []
    for label in np.unique(queries[:, 0]).tolist():
        lacking, askers = queries[queries[:, 0] == label, 1], evidence.askers(label)[0]
        pool = askers if len(askers) else np.arange(count)
        shape = len(lacking), RIVALS // 2
        rivals = np.hstack([random.integers(count, size=shape), random.choice(pool, shape)])
        draws = RIVALS / 2 * (1 / count + np.isin(rivals, pool) / len(pool))
        features.append(describe(evidence, label, np.column_stack([lacking, rivals]).ravel()))
        weights.append(
            np.column_stack([np.ones(len(lacking)), (rivals != lacking[:, None]) / draws])
        )
    every = np.concatenate(features)
    scaling, rows = Scaling.of(every, _alone(every)), np.arange(len(every), dtype=np.int32)
    inputs, drawn = scaling.inputs(every, _alone(every)), np.concatenate(weights, dtype=np.float32)
    lists = Lists(inputs, rows.reshape(len(queries), -1), drawn, queries[:, 0].astype(np.int32))
    return Gaps(scaling, fit_member(lists, labels, seed, HIDDEN), missing)


def _alone(features: Vectors) -> Counts:
    """Scale each row as a list of its own, since fitting sees only a sample of the entities."""
    return np.arange(len(features) + 1)
