"""Answer for an entity that has no triples, by a vote among the triples of the asked relation.

Such an entity's vector is only a guess, too vague to translate. But it shows whom the entity is
like, and the question itself says that the entity is of the kind that has the relation.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from joiner_eval.distances import similarities
from joiner_kernels.tables import Floats, Ids

SHARPNESS = 14.0  # a vote falls by this power of e over a distance of the entities' spread
BLOCK = 4_000_000  # votes at a time


def spread_of(entities: Floats) -> float:
    return max(float(np.sqrt(entities.var(axis=0).sum())), 1e-9)


class NeighbourVote:
    """The training triples of one relation. Each votes for its answer."""

    def __init__(self, triples: Ids, given: int) -> None:
        """`given` is the column that a question has: 0 for the head, or 2 for the tail."""
        triples = triples[np.argsort(triples[:, 2 - given], kind="stable")]
        self.answers, self._firsts = np.unique(triples[:, 2 - given], return_index=True)
        self._voters, self._voter_of = np.unique(triples[:, given], return_inverse=True)

    def counts(self) -> Floats:
        return np.diff(self._firsts, append=len(self._voter_of)).astype(np.float32)

    def by_likeness(self, asking: Ids, bags: Any, power: float) -> Iterator[Floats]:
        """As `shares`, for rows of a sparse matrix. A voter counts as a power of its cosine."""
        voters = bags[self._voters].T.tocsr()
        for some in np.array_split(asking, 1 + len(asking) * len(self._voter_of) // BLOCK):
            weights = (bags[some] @ voters).power(power).toarray()[:, self._voter_of]
            yield from np.add.reduceat(weights, self._firsts, axis=1)

    def shares(self, entities: Floats, asking: Floats, spread: float) -> Iterator[Floats]:
        """For each asking vector, yield each answer's share. A nearer voter counts for more."""
        voters = entities[self._voters]
        for some in np.array_split(asking, 1 + len(asking) * len(self._voter_of) // BLOCK):
            nearness = similarities("l2", some, voters)
            nearness -= nearness.max(axis=1, keepdims=True, initial=-np.inf)
            weights = np.exp(SHARPNESS / spread * nearness)[:, self._voter_of]
            votes = np.add.reduceat(weights, self._firsts, axis=1)
            yield from votes / votes.sum(axis=1, keepdims=True)
