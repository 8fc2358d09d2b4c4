"""Which entities fit a relation. A graph has no types, so entities that share a role stand in."""

import numpy as np
from scipy.sparse import csr_array

from joiner.base.arrays import Ids, Integers, Mask, Vectors
from joiner.relations.extraction.sentence_model import Bits

# With more labels than this, time is saved by scoring only those that fit an entity well.
FEW_LABELS = 8
# An entity fits a role well if it has this share of the fit that the role's holders usually have.
PLAUSIBLE = 0.2
# If the holders' usual fit is lower than this, then their other roles say nothing about the role.
MIN_USUAL_FIT = 0.02
# This many entities are enough to estimate the usual fit.
SAMPLE = 20_000
# Entities whose fits are held in memory at once.
BLOCK = 2_000


class EntityTypes:
    """A role is one end of a relation, and an entity's peers are those that share a role with it.

    An entity's fit to a role is the share of its peers that hold that role.
    """

    def __init__(self, train: Ids, entities: int, relations: int, learnt: Ids) -> None:
        """`learnt` has the relation of each label."""
        cells = train[:, ::2].ravel(), (2 * train[:, 1:2] + [0, 1]).ravel()
        held = csr_array((np.ones(len(cells[0]), bool), cells), (entities, 2 * relations))
        self._held, wanted = held.astype(np.float32), (2 * learnt[:, None] + [0, 1]).ravel()
        holders, self._own = self._held.sum(axis=0), self._held[:, wanted]
        self._shares = (self._held.T @ self._own).toarray() / (holders[:, None] + 1)
        self._shares[wanted, np.arange(len(wanted))] = 0
        sample = np.arange(0, entities, entities // SAMPLE + 1)
        blocks = np.array_split(sample, len(sample) // BLOCK + 1)
        sums = sum(self._own[some].multiply(self._among_peers(some)).sum(axis=0) for some in blocks)
        self._usual = sums / (self._own[sample].sum(axis=0) + 1)

        # The query side of a relation is the one with more entities: people, and not birthplaces.
        sizes = holders[wanted].reshape(-1, 2)
        self._query_sides = sizes.argmax(axis=1)

    def roles(self) -> Bits:
        count, labels = self._held.shape[0], len(self._query_sides)
        least = PLAUSIBLE if labels > FEW_LABELS else 1e-6
        blocks = (self._of(np.arange(i, min(i + BLOCK, count))) for i in range(0, count, BLOCK))
        sides = ((some >= least).reshape(-1, labels, 2).swapaxes(1, 2) for some in blocks)
        return np.concatenate([np.packbits(some, axis=2) for some in sides])

    def negative_confidence(self, facts: Ids) -> Vectors:
        """Return how surely a fact is false if the graph lacks it.

        Where the graph gives an entity no answer at all, that is less sure the more peers have one.
        """
        fits, answered = self._of_query_entities(facts)
        usual = self._usual[2 * facts[:, 1] + self._query_sides[facts[:, 1]]]
        return np.where(answered, 1, (1 - (fits * usual.clip(0.5)).clip(max=1)) ** 2)

    def _of_query_entities(self, facts: Ids) -> tuple[Vectors, Mask]:
        """Return how well each query entity fits, and whether the graph gives it an answer."""
        sides = self._query_sides[facts[:, 1]]
        distinct, places = np.unique(facts[np.arange(len(facts)), 2 * sides], return_inverse=True)
        fits, answered = np.empty(len(facts), np.float32), np.empty(len(facts), bool)
        for start in range(0, len(distinct), BLOCK):
            some, own = distinct[start : start + BLOCK], places // BLOCK == start // BLOCK
            cells = places[own] - start, 2 * facts[own, 1] + sides[own]
            fits[own], answered[own] = self._of(some)[cells], self._own[some].toarray()[cells]
        return fits, answered

    def _of(self, entities: Integers) -> Vectors:
        """Return fits relative to the usual one. Where peers tell nothing, every fit is a half."""
        fits = np.where(
            self._usual < MIN_USUAL_FIT,
            0.5,
            self._among_peers(entities) / self._usual.clip(MIN_USUAL_FIT),
        )
        fits[np.diff(self._held[entities].indptr) == 0] = 1
        return np.asarray(np.maximum(fits, self._own[entities].toarray()))

    def _among_peers(self, entities: Integers) -> Vectors:
        """Return the share that has each role, as a mean over the entity's other roles."""
        held = self._held[entities]
        others = held.sum(axis=1)[:, None] - self._own[entities].toarray()
        return np.asarray(held @ self._shares / others.clip(1))
