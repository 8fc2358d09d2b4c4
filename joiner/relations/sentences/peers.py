"""Which entities fit a relation. A graph has no types, so entities that share a role stand in."""

import numpy as np
from scipy.sparse import csr_array

from joiner.base.arrays import Ids, Integers, Mask, Vectors
from joiner.relations.sentences.sentence_model import Bits

FEW_LABELS = 8  # can all be asked of any entity that fits at all
PLAUSIBLE = 0.2  # of the fit that a role's holders usually have
TELLING = 0.02  # that fit, below which a role shares its holders with no other
SAMPLE, BLOCK = 20_000, 2_000  # entities


class Peers:
    """A role is one end of a relation. An entity fits it as far as its peers in another have it."""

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

        # The side with more entities has fewer answers for each.
        sizes = holders[wanted].reshape(-1, 2)
        self._asking = sizes.argmax(axis=1)
        self._answers = np.bincount(train[:, 1], minlength=relations)[learnt] / sizes.max(axis=1)

    def roles(self) -> Bits:
        count, labels = self._held.shape[0], len(self._asking)
        least = PLAUSIBLE if labels > FEW_LABELS else 1e-6
        blocks = (self._of(np.arange(i, min(i + BLOCK, count))) for i in range(0, count, BLOCK))
        sides = ((some >= least).reshape(-1, labels, 2).swapaxes(1, 2) for some in blocks)
        return np.concatenate([np.packbits(some, axis=2) for some in sides])

    @property
    def answering(self) -> Mask:
        """The other end's vector shows whether it has the relation yet, and so bars new facts."""
        return np.asarray(self._asking[:, None] != np.arange(2))

    def closedness(self, facts: Ids) -> Vectors:
        """Return how surely a fact is false if the graph lacks it.

        Where the graph gives an entity no answer at all, that is less sure the more peers have one.
        """
        fits, answered = self._askers(facts)
        usual = self._usual[2 * facts[:, 1] + self._asking[facts[:, 1]]]
        return np.where(answered, 1, (1 - (fits * usual.clip(0.5)).clip(max=1)) ** 2)

    def room(self, facts: Ids) -> Vectors:
        """Return how far the graph leaves room for each fact: none for a second birthplace."""
        fits, answered = self._askers(facts)
        return np.where(answered, 1 - 1 / self._answers[facts[:, 1]], fits.clip(max=1))

    def _askers(self, facts: Ids) -> tuple[Vectors, Mask]:
        sides = self._asking[facts[:, 1]]
        distinct, places = np.unique(facts[np.arange(len(facts)), 2 * sides], return_inverse=True)
        fits, answered = np.empty(len(facts), np.float32), np.empty(len(facts), bool)
        for start in range(0, len(distinct), BLOCK):
            some, own = distinct[start : start + BLOCK], places // BLOCK == start // BLOCK
            cells = places[own] - start, 2 * facts[own, 1] + sides[own]
            fits[own], answered[own] = self._of(some)[cells], self._own[some].toarray()[cells]
        return fits, answered

    def _of(self, entities: Integers) -> Vectors:
        """Return 1 for a usual fit. Where peers tell nothing, any entity half fits."""
        fits = np.where(
            self._usual < TELLING, 0.5, self._among_peers(entities) / self._usual.clip(TELLING)
        )
        fits[np.diff(self._held[entities].indptr) == 0] = 1
        return np.asarray(np.maximum(fits, self._own[entities].toarray()))

    def _among_peers(self, entities: Integers) -> Vectors:
        """Return the share that has each role, as a mean over the entity's other roles."""
        held = self._held[entities]
        others = held.sum(axis=1)[:, None] - self._own[entities].toarray()
        return np.asarray(held @ self._shares / others.clip(1))
