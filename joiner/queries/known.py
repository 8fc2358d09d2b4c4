"""The facts that the user gave, in any split, and those that follow from them."""

import re
from collections import defaultdict
from functools import cached_property
from itertools import islice

import numpy as np

from joiner.base.arrays import Counts, Ids, Mask
from joiner.store.dataset import RELATIONS
from joiner.store.run import Run

# The ends of ids, without punctuation. A hierarchy seldom states what follows, so data cannot tell.
_TRANSITIVE = """
    isa subclassof subclass subtypeof kindof hypernym hyponym broader broadertransitive narrower
    partof haspart locatedin contains containedby ancestor ancestorof
    p279 p361 p527 p131 bfo0000050 bfo0000051
"""
CHAINS, CLOSED = (20, 1_000), 0.8  # of two triples, and the share whose ends a third must join
MOST_STEPS = 10_000


class KnownFacts:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._successors: dict[int, dict[int, list[int]]] = {}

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

    def imply(self, head: int, relation: int, tail: int) -> bool:
        """Say whether a chain of two or more triples of a transitive relation joins the two."""
        if relation not in self._successors:
            self._successors[relation] = self._chains(relation)
        successors = self._successors[relation]
        reached = [entity for entity in successors.get(head, ()) if entity != tail]
        seen = {head, *reached}
        for entity in islice(reached, MOST_STEPS):
            following = successors.get(entity, ())
            if tail in following:
                return True
            reached += [other for other in following if other not in seen]
            seen.update(following)
        return False

    def _chains(self, relation: int) -> dict[int, list[int]]:
        """Return each head's tails, or nothing if the relation is not transitive."""
        triples = self._triples[self._triples[:, 1] == relation]
        end = re.split("[/#]", self._run.keys(RELATIONS)[relation].lower())[-1]
        spellings = {re.sub(r"[\W_]", "", text) for text in (end, end.rpartition(":")[2])}
        successors = defaultdict(list)
        if not spellings.isdisjoint(_TRANSITIVE.split()) or self._is_closed(triples):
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
