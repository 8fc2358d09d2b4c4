"""Answer a query about an entity with no triples, by a nearest-neighbour vote.

Such an entity's vector comes from its text, and is too vague to be moved by a relation. But it does
show which entities are similar, and their triples of the relation can vote.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from joiner_kernels.tables import Floats, Ids

SHARPNESS = 14.0  # a voter's weight is exp(-SHARPNESS * distance / spread)
SPREAD_SAMPLE = 50_000  # entities
BLOCK = 4_000_000  # votes that are counted at once


def spread_of(entities: Floats) -> float:
    """Return the root mean square distance of the entities from their centre."""
    sample = entities[:: len(entities) // SPREAD_SAMPLE + 1]
    return max(float(np.sqrt(sample.var(axis=0).sum())), 1e-9)


class NeighbourVote:
    """The triples of one relation. Each one votes for its answer."""

    def __init__(self, triples: Ids, given: int) -> None:
        """`given` is the column that a query has: 0 for the head, or 2 for the tail."""
        triples = triples[np.argsort(triples[:, 2 - given], kind="stable")]
        self.answers, self._firsts = np.unique(triples[:, 2 - given], return_index=True)
        self._voters, self._voter_of = np.unique(triples[:, given], return_inverse=True)

    def counts(self) -> Floats:
        """Return how many triples have each answer."""
        return np.diff(self._firsts, append=len(self._voter_of)).astype(np.float32)

    def by_tfidf(self, entities: Ids, bags: Any, power: float) -> Iterator[Floats]:
        """Yield each query entity's votes. A voter's weight is a power of the two bags' cosine."""
        voters = bags[self._voters].T.tocsr()
        for rows in self._blocks(len(entities)):
            weights = (bags[entities[rows]] @ voters).power(power).toarray()[:, self._voter_of]
            yield from np.add.reduceat(weights, self._firsts, axis=1)

    def shares(
        self, table: Floats, vectors: Floats, spread: float, entities: Ids | None = None
    ) -> Iterator[Floats]:
        """Yield each answer's share of each vector's vote. `table` has the voters' vectors.

        If the vectors belong to `entities`, none of those votes in its own query.
        """
        voters = table[self._voters]
        lengths = np.einsum("ij,ij->i", voters, voters)
        for rows in self._blocks(len(vectors)):
            some = vectors[rows]
            squares = lengths - 2 * some @ voters.T + np.einsum("ij,ij->i", some, some)[:, None]
            nearness = -np.sqrt(np.maximum(squares, 0))
            if entities is not None:
                nearness[entities[rows, None] == self._voters] = -np.inf
            nearness -= nearness.max(axis=1, keepdims=True, initial=-1e30)
            weights = np.exp(SHARPNESS / spread * nearness).take(self._voter_of, axis=1)
            votes = np.add.reduceat(weights, self._firsts, axis=1)
            yield from votes / np.maximum(votes.sum(axis=1, keepdims=True), 1e-30)

    def _blocks(self, count: int) -> Iterator[slice]:
        size = BLOCK // max(len(self._voter_of), 1) + 1
        return (slice(start, start + size) for start in range(0, count, size))
