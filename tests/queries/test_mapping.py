"""Belief propagation and the hierarchy, on odds that are given."""

import itertools

import numpy as np
import pytest
from scipy import sparse

from joiner.queries.mapping import Pairs, Weights, marginals, probabilities


def by_enumeration(terms, entities, odds, reuse):
    choices = [[None, *np.flatnonzero(terms == term)] for term in set(terms)]
    sums, total = np.zeros(len(odds)), 0
    for choice in itertools.product(*choices):
        pairs = [pair for pair in choice if pair is not None]
        weight = odds[pairs].prod() * reuse ** (len(pairs) - len(set(entities[pairs])))
        sums[pairs] += weight
        total += weight
    return sums / total


@pytest.mark.parametrize("reuse", [1e-6, 0.05, 1])
def test_the_marginals_of_a_forest_are_exact(reuse):
    terms, entities = np.array([[0, 0, 1, 2, 2, 3, 3, 4], [0, 1, 1, 1, 2, 2, 3, 4]])
    odds = np.exp(np.random.default_rng(0).normal(1, 2, len(terms)))
    expected = by_enumeration(terms, entities, odds, reuse)
    assert marginals(terms, entities, odds, reuse) == pytest.approx(expected)


def chances(rows, term_links=(), entity_links=()):
    """A row is a term, an entity and their log odds. A link is a child and its parent."""
    terms, entities, log_odds = map(np.array, zip(*rows, strict=True))
    above = np.zeros((2, 5, 5))
    for side, links in zip(above, (term_links, entity_links), strict=True):
        for link in links:
            side[link] = 1
    found = Pairs(terms, entities, log_odds * 1.0, entities, 0 * terms)
    return probabilities(found, *map(sparse.csr_array, above), Weights())[1]


def test_a_term_yields_to_a_stronger_claim():
    _, taken, free = chances([(0, 0, 6), (1, 0, 1.5), (1, 1, 1)])
    assert taken < 0.5 < free


@pytest.mark.parametrize("step", [1, -1])
def test_a_mapped_parent_or_child_decides_between_namesakes(step):
    rows = [(0, 0, 6), (1, 1, 3), (1, 2, 3)]
    _, other, related = chances(rows, [(1, 0)[::step]], [(2, 0)[::step], (1, 3)[::step]])
    assert other < 0.4 and related > 0.6


def test_a_term_with_no_hierarchy_and_no_rival_keeps_its_best_probability():
    rows = [(0, 0, -2), (0, 0, 0), (1, 2, 9), (2, 3, 9)]
    assert chances(rows, entity_links=[(0, 1)])[0] == pytest.approx(0.5)


def test_a_weak_match_counts_for_less_where_few_terms_have_any():
    assert chances([(0, 0, 0.5)])[0] < 0.5 < chances([(0, 0, 0.5), (1, 1, 9), (2, 2, 9)])[0]
