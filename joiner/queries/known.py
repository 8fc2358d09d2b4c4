"""The facts that the user gave, in any split, and those that follow from them."""

from collections import defaultdict
from functools import cached_property
from itertools import islice, pairwise

import numpy as np

from joiner.base.arrays import Counts, Ids, Mask
from joiner.store.dataset import RELATIONS
from joiner.store.graph import is_hierarchy
from joiner.store.run import Run

CHAINS, CLOSED = (20, 1_000), 0.8  # of two triples, and the share whose ends a third must join
MIRRORED = 0.95
MOST_STEPS = 10_000


class KnownFacts:
    def __init__(self, run: Run) -> None:
        self._run = run

    @classmethod
    def of(cls, run: Run) -> "KnownFacts":
        return run.once("known facts", lambda: cls(run))

    @cached_property
    def _triples(self) -> Ids:
        return np.concatenate([self._run.triples("train"), self._run.held_out])

    @cached_property
    def _sorted(self) -> Counts:
        return np.append(np.sort(self._keys(self._triples)), np.iinfo(np.int64).max)

    def _keys(self, triples: Ids) -> Counts:
        heads, relations, tails = triples.T
        sizes = self._run.sizes
        return np.asarray(
            (heads.astype(np.int64) * sizes.relations + relations) * sizes.entities + tails
        )

    def hold(self, triples: Ids) -> Mask:
        keys = self._keys(triples)
        return np.asarray(
            (self._sorted[self._sorted.searchsorted(keys)] == keys) & (triples >= 0).all(1)
        )

    def forbid(self, triples: Ids) -> Mask:
        """Say which of one relation's triples would put a known parent under its child."""
        if not (len(triples) and is_hierarchy(self._run.keys(RELATIONS)[triples[0, 1]])):
            return np.zeros(len(triples), bool)
        return self.hold(triples[:, ::-1])

    def imply(self, head: int, relation: int, tail: int) -> bool:
        return bool(self.proof(head, relation, tail))

    def proof(self, head: int, relation: int, tail: int) -> list[tuple[int, int]]:
        """Return the ends of the other triples of the relation that this one follows from."""
        if (
            self.is_symmetric(relation)
            and head != tail
            and self.hold(np.array([[tail, relation, head]]))[0]
        ):
            return [(tail, head)]
        successors = self._run.once(f"chains of {relation}", lambda: self._chains(relation))
        reached = [entity for entity in successors.get(head, ()) if entity not in (head, tail)]
        before = {head: -1, **dict.fromkeys(reached, head)}
        for entity in islice(reached, MOST_STEPS):
            following = [other for other in successors.get(entity, ()) if other not in before]
            reached += following
            before |= dict.fromkeys(following, entity)
            if tail in following:
                chain = [tail]
                while chain[0] != head:
                    chain.insert(0, before[chain[0]])
                return list(pairwise(chain))
        return []

    def is_symmetric(self, relation: int) -> bool:
        def check() -> bool:
            triples = self._of(relation)
            triples = triples[triples[:, 0] != triples[:, 2]]
            sample = triples[:: len(triples) // CHAINS[1] + 1]
            return len(sample) >= CHAINS[0] and bool(self.hold(sample[:, ::-1]).mean() >= MIRRORED)

        return self._run.once(f"symmetry of {relation}", check)

    def _of(self, relation: int) -> Ids:
        return self._triples.compress(self._triples[:, 1] == relation, axis=0)

    def _chains(self, relation: int) -> dict[int, list[int]]:
        """Return each head's tails, or nothing if the relation is not transitive."""
        triples, successors = self._of(relation), defaultdict(list)
        if is_hierarchy(self._run.keys(RELATIONS)[relation]) or self._is_closed(triples):
            for head, _, tail in triples.tolist():
                successors[head].append(tail)
        return successors

    def _is_closed(self, triples: Ids) -> bool:
        triples = triples[triples[:, 0] != triples[:, 2]]  # a self-loop closes any chain
        triples = triples[np.argsort(triples[:, 0])]
        firsts = triples[:: len(triples) // CHAINS[1] + 1]
        low, high = (triples[:, 0].searchsorted(firsts[:, 2], side) for side in ("left", "right"))
        chains = firsts[low < high]
        seconds = np.random.default_rng(0).integers(low[low < high], high[low < high])
        chains[:, 2] = triples[seconds, 2]
        chains = chains[chains[:, 0] != chains[:, 2]]
        return len(chains) >= CHAINS[0] and bool(self.hold(chains).mean() >= CLOSED)
