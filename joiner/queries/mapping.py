"""Map a second vocabulary onto a run's entities, by its names, its hierarchy and one-to-one use.

The matcher gives each term's candidates their odds. Agreement between the two hierarchies changes
those odds. Belief propagation then turns them into marginal probabilities, under a model in which
a term has at most one entity, and an entity is seldom used twice.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from joiner.base.arrays import Ids, Integers, Mask, Reals, Rows, taken
from joiner.formats.graphs.statements import Rank
from joiner.formats.graphs.vocabulary import Terms
from joiner.store.dataset import ENTITIES, NO_ENTITY, RELATIONS
from joiner.store.graph import SPLITS
from joiner.store.hierarchies import leads_down, leads_up
from joiner.store.run import Run
from joiner.text.matcher.matcher import Matched, Matcher

CANDIDATES = 10  # for each name and each synonym
ROUNDS = 3  # of comparing the hierarchies under the latest probabilities
ITERATIONS = 30  # of belief propagation in each round
_LEAST_NONE = 1e-3  # The chance that a text names no entity is taken to be at least this.
# Between vocabularies on different subjects, most similar names are accidents, such as "color" and
# "colon". So the prior odds fall in step with the share of terms that seem to have an entity, from
# the share in the data that the weights are fitted on. The floor keeps equal names matched.
_USUAL_OVERLAP, _LEAST_PRIOR = 0.4, 0.2
_CELLS = 5_000_000  # of sparse rows that are held at once
_REVIEWED = 25.0  # the log odds of a pair that a curator has said yes to


class Weights(NamedTuple):
    """What each piece of evidence adds to a pair's log odds. scripts/fit_mapping.py fits them."""

    inexact: float = -1.3  # A related, broad or narrow synonym of the term found the entity.
    same_ancestor: float = 1.3  # A near ancestor of the term maps to a near ancestor of the entity.
    other_ancestor: float = -1.1  # The term's near ancestors map elsewhere.
    same_descendant: float = 0.9  # A near descendant of the term maps to one of the entity.
    reuse: float = -6.3  # Another term maps to the entity too.


class Pairs(NamedTuple):
    """Candidate mappings, as parallel arrays."""

    terms: Rows
    entities: Ids
    log_odds: Reals  # against the term's having no entity
    aliases: Rows
    ranks: Rows  # the `Rank` of the term's text that found the entity


def map_terms(
    run: Run,
    matcher: Matcher,
    terms: Terms,
    decided: Sequence[Mapping[int, bool]],
    top: int,
    allowed: Mask | None,
) -> Matched:
    """Match terms as `Matcher.match` does texts. `decided` has the decisions on each term."""
    pairs = candidates(matcher, terms, max(top, CANDIDATES), allowed)
    if any(decided):
        labels = [
            decided[term].get(entity, decided[term].get(NO_ENTITY))
            for term, entity in zip(pairs.terms, pairs.entities, strict=True)
        ]
        pairs.log_odds[[label is True for label in labels]] = _REVIEWED
        pairs = taken(pairs, np.array([label is not False for label in labels], bool))
    pairs, chances = probabilities(pairs, *hierarchies(terms, run), Weights())
    return Matched(pairs.terms, pairs.entities, chances, pairs.aliases).likeliest(top, allowed)


def candidates(matcher: Matcher, terms: Terms, top: int, allowed: Mask | None) -> Pairs:
    """Return the entities that each name or synonym finds, so a pair may be there several times."""
    rows = [(term, *each) for term, own in enumerate(terms.texts) for each in own]
    owners, ranks, texts = zip(*rows, strict=True)
    found = matcher.match(texts, top, allowed)
    found = taken(found, found.probabilities > 0)
    none = np.maximum(1 - np.bincount(found.texts, found.probabilities), _LEAST_NONE)
    log_odds = np.log(found.probabilities / none[found.texts])
    owner, rank = np.array(owners)[found.texts], np.array(ranks)[found.texts]
    return Pairs(owner, found.entities, log_odds, found.aliases, rank)


def hierarchies(terms: Terms, run: Run) -> tuple[sparse.csr_array, sparse.csr_array]:
    """Return the near ancestors of each term, and of each entity."""
    triples, keys = np.concatenate([*map(run.triples, SPLITS)]), run.keys(RELATIONS)
    up, down = (
        np.array([*map(leads, keys)], bool)[triples[:, 1]] for leads in (leads_up, leads_down)
    )
    links = np.concatenate([triples[up][:, [0, 2]], triples[down][:, [2, 0]]])
    own = np.array(terms.links, np.int64).reshape(-1, 2)
    return _near_ancestors(own, len(terms.ids)), _near_ancestors(links, run.count(ENTITIES))


def _near_ancestors(links: Integers, count: int) -> sparse.csr_array:
    """Return parents and grandparents, since one vocabulary may have a level that another lacks."""
    parents = sparse.csr_array((np.ones(len(links)), tuple(links.T)), (count, count))
    return (parents + parents @ parents).sign()


def probabilities(
    found: Pairs, above_term: sparse.csr_array, above_entity: sparse.csr_array, weights: Weights
) -> tuple[Pairs, Reals]:
    """Return each pair once, with its probability."""
    by_rank = weights.inexact * (found.ranks >= Rank.RELATED)
    pairs = _best_of_each(found._replace(log_odds=found.log_odds + by_rank))
    terms, entities = pairs.terms, pairs.entities
    chances = marginals(terms, entities, np.exp(pairs.log_odds), np.exp(weights.reuse))
    overlap = chances.sum() / above_term.shape[0] / _USUAL_OVERLAP
    pairs = pairs._replace(log_odds=pairs.log_odds + np.log(np.clip(overlap, _LEAST_PRIOR, 1)))
    chances = marginals(terms, entities, np.exp(pairs.log_odds), np.exp(weights.reuse))
    shape = above_term.shape[0], above_entity.shape[0]
    has_ancestors = np.diff(above_entity.indptr) > 0
    for _ in range(ROUNDS if above_term.nnz and above_entity.nnz and len(terms) else 0):
        mapped = sparse.csr_array((chances, (terms, entities)), shape)
        same_above = _agreement(pairs, mapped, above_term, above_entity)
        same_below = _agreement(pairs, mapped, above_term.T.tocsr(), above_entity.T.tocsr())
        any_above = (above_term @ mapped.sum(axis=1))[terms].clip(max=1) * has_ancestors[entities]
        log_odds = (
            pairs.log_odds
            + weights.same_ancestor * same_above
            + weights.other_ancestor * (any_above - same_above)
            + weights.same_descendant * same_below
        )
        chances = marginals(terms, entities, np.exp(log_odds), np.exp(weights.reuse))
    return pairs, chances


def _agreement(
    pairs: Pairs, mapped: sparse.csr_array, of_term: sparse.csr_array, of_entity: sparse.csr_array
) -> Reals:
    """Return the expected number of a term's relatives that map to its entity's, up to one."""
    reached = of_term @ mapped
    # A class may have very many children, so their rows are copied for a few pairs at a time.
    sizes = np.diff(reached.indptr)[pairs.terms] + np.diff(of_entity.indptr)[pairs.entities]
    cuts = np.flatnonzero(np.diff(np.cumsum(sizes) // _CELLS)) + 1
    parts = zip(np.split(pairs.terms, cuts), np.split(pairs.entities, cuts), strict=True)
    counts = [(reached[terms] * of_entity[entities]).sum(axis=1) for terms, entities in parts]
    capped: Reals = np.concatenate(counts).clip(max=1)
    return capped


def _best_of_each(pairs: Pairs) -> Pairs:
    """Keep the best evidence for each pair. A term's synonyms are too alike to be added up."""
    pairs = taken(pairs, np.lexsort((-pairs.log_odds, pairs.entities, pairs.terms)))
    is_first = (np.diff(pairs.terms, prepend=-1) != 0) | (np.diff(pairs.entities, prepend=-1) != 0)
    return taken(pairs, is_first)


def marginals(terms: Integers, entities: Integers, odds: Reals, reuse: float) -> Reals:
    """Return each pair's probability, by loopy belief propagation, which is exact on a forest.

    A mapping gives each term one entity or none. Its weight is the product of its pairs' `odds`,
    times `reuse` for each use of an entity after the first.
    """
    offered = odds  # each pair's odds, once the other terms' claims on its entity are allowed for
    for _ in range(ITERATIONS):
        alternatives = 1 + (np.bincount(terms, offered)[terms] - offered)
        claims = np.log1p(reuse * odds / alternatives)
        rivals = np.bincount(entities, claims)[entities] - claims
        offered = odds * reuse / (1 - (1 - reuse) * np.exp(-rivals))
    chances: Reals = offered / (1 + np.bincount(terms, offered)[terms])
    return chances
