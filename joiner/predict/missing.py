"""The missing-answer model: how likely each entity is to lack an answer for a directed relation.

The ranker says which answer is right, given that one is missing. A list of new facts over the whole
graph also needs to know where answers are missing.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from joiner.base.arrays import Ids, Integers, Numbers, Offsets, Reals, Rows, Vectors, find, frozen
from joiner.base.machine import usable_cpus
from joiner.base.sparse import cells_of
from joiner.base.threads import thread_map
from joiner.learn.network import Network, Scaling, no_network, no_scaling
from joiner.learn.network_fitting import Examples, fit_member, packed
from joiner.predict.evidence import Evidence
from joiner.predict.queries import queries_of
from joiner_kernels.predict.features import Count, TermKind
from joiner_kernels.predict.paths import extend_pattern
from joiner_kernels.predict.similarity import KINDS, typicality

NAMES = [
    # How typical the entity's terms are of the entities that have answers.
    *(f"typical_{kind.name.lower()}" for kind in TermKind),
    "known_answers",
    "inverse_answers",
    "expected_answers",  # by the most confident rule of one edge
    "shortfall",  # of the known answers from the expected ones
    *(count.name.lower() for count in Count),
]
COLUMNS = {name: column for column, name in enumerate(NAMES)}

FEWEST_QUERIES, MOST_QUERIES = 100, 3_000  # held out, to fit the network on
NEGATIVES = 24  # for each: half from all entities, and half from those that have an answer
HIDDEN = 16
SAMPLE = 200  # entities that stand for all, in a mean or a normalising sum
WORDS_SAMPLE = 5_000  # A ratio of two such means needs more.
BLOCK = 20_000  # entities whose features are computed at once


class MissingAnswers(NamedTuple):
    scaling: Scaling
    network: Network
    # For each directed relation: how many entities lack an answer, if as many do as were held out.
    counts: Reals
    # And the logarithm of the sum of all entities' exponentiated scores, when those were held out.
    # It stays fixed, so an entity's chance does not rise as the others' gaps are filled. Where it
    # is NaN, it is taken from the graph as it is.
    totals: Reals

    def scores(self, evidence: Evidence, directed: int, entities: Integers) -> Numbers:
        """Return the logarithm of each one's chance, up to a constant."""
        if len(entities) > BLOCK:
            blocks = np.array_split(entities, len(entities) // BLOCK + 1)
            score = partial(self.scores, evidence, directed)
            return np.concatenate([*thread_map(score, blocks, usable_cpus())])
        features = _features(evidence, directed, entities.astype(np.int64))
        if self.network.members:
            inputs = self.scaling.inputs(features, COLUMNS, _separate_lists(features))
            return self.network.scores(inputs, directed)
        # With nothing to fit on, an entity lacks what others with its roles have, or what a rule
        # expects. It lacks a second answer only as often as others have several.
        sizes = np.diff(evidence.sources(directed)[1])
        several = ((sizes > 1).sum() + 0.5) / (len(sizes) + 1)
        room = np.where(features[:, COLUMNS["known_answers"]] > 0, several, 1)
        typical, shortfall = (
            features[:, COLUMNS["typical_roles"]],
            features[:, COLUMNS["shortfall"]],
        )
        return np.asarray(np.log(typical * room + shortfall + 1e-6))

    def chances(self, evidence: Evidence, directed: int, entities: Integers) -> Reals:
        """Share the missing answers among all entities, by the softmax of their scores.

        No held-out triple shows what an entity with no triples lacks, so its text decides.
        """
        total = self.totals[directed]
        if np.isnan(total):
            total = self.log_total(evidence, directed, np.empty(0, np.int32))
        scores = self.scores(evidence, directed, entities)
        shares = np.exp(np.minimum(scores - total, 0), dtype=np.float64)
        chances: Reals = -np.expm1(-self.counts[directed] * shares)
        if (is_bare := evidence.counts[entities, Count.DEGREE] == 0).any():
            by_words = _chances_by_words(evidence, directed, entities[is_bare].astype(np.int64))
            chances[is_bare] = np.maximum(chances[is_bare], by_words)
        return chances

    def log_total(self, evidence: Evidence, directed: int, missing: Ids) -> float:
        """Estimate the logarithm of the softmax's denominator."""
        return float(np.logaddexp.reduce(self.sample(evidence, directed, missing)[1]))

    def sample(self, evidence: Evidence, directed: int, missing: Ids) -> tuple[Rows, Reals]:
        """Sample three strata of entities, and add to each score the logarithm of its weight.

        The strata are the entities that are known to be `missing` an answer, others that have
        one, and the rest. The first two may be few, and yet hold most of the sum.
        """
        strata = np.zeros(len(evidence.counts), np.int8)
        strata[evidence.sources(directed)[0]], strata[missing] = 1, 2
        groups = [np.flatnonzero(strata == stratum) for stratum in range(3)]
        samples = [group[:: len(group) // SAMPLE + 1] for group in groups]
        weights = [
            np.full(len(x), len(y) / max(len(x), 1)) for x, y in zip(samples, groups, strict=True)
        ]
        entities = np.concatenate(samples)
        return entities, np.log(np.concatenate(weights)) + self.scores(evidence, directed, entities)


def fit_missing_answers(evidence: Evidence, held_out: Ids, seed: int) -> MissingAnswers:
    """Fit a sampled softmax over all entities, which picks out the entity of a held-out query."""
    random, count = np.random.default_rng(seed), len(evidence.counts)
    queries, relations = queries_of(held_out)[0], len(evidence.groups.starts) - 1
    counts = np.bincount(queries.directed, minlength=relations).astype(np.float64) + 0.5
    totals = np.full(relations, np.nan)
    if len(queries.directed) < FEWEST_QUERIES:
        assumed = np.diff(evidence.groups.starts) / 10  # so few were held out that a tenth is added
        return MissingAnswers(no_scaling(), no_network(), counts + assumed, totals)

    chosen = random.permutation(len(queries.directed))[:MOST_QUERIES]
    chosen = chosen[np.argsort(queries.directed[chosen], kind="stable")]
    entities, directed = queries.entities[chosen], queries.directed[chosen]
    parts, weights = [], []
    for own in np.unique(directed).tolist():
        positives, sources = entities[directed == own], evidence.sources(own)[0]
        pool, shape = (
            sources if len(sources) else np.arange(count),
            (len(positives), NEGATIVES // 2),
        )
        negatives = np.hstack([random.integers(count, size=shape), random.choice(pool, shape)])
        # A negative is weighted by the inverse of how often it is expected to be drawn.
        draws = NEGATIVES / 2 * (1 / count + np.isin(negatives, pool) / len(pool))
        parts.append(_features(evidence, own, np.column_stack([positives, negatives]).ravel()))
        importance = (negatives != positives[:, None]) / draws
        weights.append(np.column_stack([np.ones(len(positives)), importance]))
    features, joined = np.concatenate(parts), np.concatenate(weights, dtype=np.float32)
    scaling = Scaling.of(features, NAMES, _separate_lists(features))
    inputs = scaling.inputs(features, COLUMNS, _separate_lists(features))
    rows = np.arange(len(features)).reshape(joined.shape)
    lists = Examples(
        packed(inputs), rows, joined, directed, np.zeros_like(joined), np.zeros(len(rows), bool)
    )
    model = MissingAnswers(scaling, fit_member(lists, relations, seed, HIDDEN), counts, totals)
    for own in np.unique(queries.directed).tolist():
        totals[own] = model.log_total(evidence, own, queries.entities[queries.directed == own])
    return model


def _features(evidence: Evidence, directed: int, entities: Rows) -> Vectors:
    """Return a row for each entity, with the columns of `NAMES`."""
    edges, count = evidence.edges, len(entities)
    groups, rows = cells_of(edges.firsts, entities)
    labels = edges.labels[groups].astype(np.int64)
    sizes = edges.starts[groups + 1] - edges.starts[groups]
    known, inverse = (
        np.bincount(rows, sizes * (labels == x), count) for x in (directed, directed ^ 1)
    )
    patterns, confidences = evidence.rules.of(directed)
    rules = find(patterns, extend_pattern.py_func(0, labels))  # type: ignore[attr-defined]
    expected = np.zeros(count)
    np.maximum.at(expected, rows, sizes * np.append(confidences[:, 0], 0)[rules])
    answers = known, inverse, expected, np.maximum(expected - known, 0)
    typical = _typicality(evidence, evidence.sources(directed)[0], entities)
    return np.column_stack([typical, *answers, evidence.counts[entities]]).astype(np.float32)


def _chances_by_words(evidence: Evidence, directed: int, entities: Rows) -> Vectors:
    """Return the share that have answers, of the entities with triples and with similar words."""
    linked = np.flatnonzero(evidence.counts[:, Count.DEGREE]).astype(np.int32)
    answered, every = (
        _typicality(evidence, members, entities, WORDS_SAMPLE)[:, TermKind.WORDS]
        for members in (evidence.sources(directed)[0], linked)
    )
    return np.minimum(answered / (every + 1e-3), 1)


def _typicality(evidence: Evidence, members: Ids, entities: Rows, most: int = SAMPLE) -> Vectors:
    typical = np.empty((len(entities), KINDS), np.float32)
    profile = np.zeros(len(evidence.index.counts), np.float32)
    typicality(evidence.index, frozen(members), most, entities, profile, typical)
    return typical


def _separate_lists(features: Vectors) -> Offsets:
    """Each row is scaled as a list of its own, since fitting sees only a sample of the entities."""
    return np.arange(len(features) + 1)
