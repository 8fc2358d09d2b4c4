"""A knowledge graph with its ids numbered, as datasets and runs store it."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from joiner.base.arrays import Counts, Ids, Integers, Mask
from joiner.store import storage

SPLITS = ("train", "valid", "test")
# The ends of ids, without punctuation. A hierarchy seldom states what follows, so data cannot tell.
_HIERARCHIES = """
    isa subclassof subclass subtypeof kindof hypernym hyponym broader broadertransitive narrower
    partof haspart locatedin contains containedby ancestor ancestorof
    p279 p361 p527 p131 bfo0000050 bfo0000051
"""


def is_hierarchy(relation: str) -> bool:
    """Say whether an id names a relation that is transitive and has no cycles."""
    end = re.split("[/#]", relation.lower())[-1]
    spellings = {re.sub(r"[\W_]", "", text) for text in (end, end.rpartition(":")[2])}
    return not spellings.isdisjoint(_HIERARCHIES.split())


def no_triples() -> Ids:
    return np.empty((0, 3), np.int32)


@dataclass(frozen=True)
class Graph:
    """Triples are rows of head, relation and tail, which index `entities` and `relations`."""

    entities: list[str] = field(default_factory=list)
    relations: list[str] = field(default_factory=list)
    names: list[list[str]] = field(default_factory=list)  # for each entity: its name, then aliases
    train: Ids = field(default_factory=no_triples)
    valid: Ids = field(default_factory=no_triples)
    test: Ids = field(default_factory=no_triples)

    @cached_property
    def degrees(self) -> Counts:
        """For each entity: how often it is the head or the tail of a training triple."""
        return np.bincount(self.train[:, ::2].ravel(), minlength=len(self.entities))

    def save(self, folder: Path) -> None:
        storage.write_list(folder / "entities.txt", self.entities)
        storage.write_list(folder / "relations.txt", self.relations)
        storage.write_list(folder / "names.txt", map("\t".join, self.names))
        for split in SPLITS:
            storage.write_array(folder / f"{split}.npy", getattr(self, split))


def are_linked(triples: Ids, heads: Ids, tails: Ids) -> Mask:
    """Say which pairs of entities a triple joins, in either direction. Nothing joins -1."""
    return np.isin(couple_keys(heads, tails), couple_keys(triples[:, 0], triples[:, 2]))


def are_among(triples: Ids, others: Ids) -> Mask:
    both = np.concatenate([triples, others]).astype(np.int64)
    pairs = np.unique(both[:, 0] << 32 | both[:, 2], return_inverse=True)[1]
    keys = pairs << 32 | both[:, 1]
    return np.isin(keys[: len(triples)], keys[len(triples) :])


def couple_keys(heads: Integers, tails: Integers) -> NDArray[np.int64]:
    lower = np.minimum(heads, tails).astype(np.int64)
    return np.asarray((lower << 32) + np.maximum(heads, tails))
