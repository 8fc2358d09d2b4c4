"""A knowledge graph with its ids numbered, as datasets and runs store it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from joiner.base.arrays import Counts, Ids, Integers, Mask, distinct, find, pair_keys
from joiner.store import storage

SPLITS = ("train", "valid", "test")
FALSE = "false"  # the facts that were given as false, which are in no split
CONFIRMED = "confirmed"  # the facts that a curator said yes to, which are also in a split
TRIPLE_SETS = (*SPLITS, FALSE, CONFIRMED)
GRAPH_FILES = "entities.txt", "relations.txt", "names.txt", *(f"{s}.npy" for s in TRIPLE_SETS)
# A few self-loops among many heads are mistakes, and do not show that a relation allows them.
FEWEST_LOOPS = 2
LOOP_SHARE = 0.1


def are_reflexive(triples: Ids, relations: int) -> Mask:
    """Say which relations commonly join an entity to itself."""
    loops = np.bincount(triples[triples[:, 0] == triples[:, 2], 1], minlength=relations)
    has_loops = loops >= FEWEST_LOOPS
    some = triples[has_loops[triples[:, 1]]]
    heads = np.bincount(distinct(pair_keys(some[:, 1], some[:, 0])) >> 32, minlength=relations)
    return np.asarray(has_loops & (loops >= LOOP_SHARE * heads))


def no_triples() -> Ids:
    return np.empty((0, 3), np.int32)


class SplitLines(Sequence[list[str]]):
    """Lines that are split at tabs when they are read. Few commands read every entity's names."""

    def __init__(self, lines: list[str]) -> None:
        self._lines = lines

    def __len__(self) -> int:
        return len(self._lines)

    def __getitem__(self, place: Any) -> Any:
        found = self._lines[place]
        return found.split("\t") if isinstance(found, str) else SplitLines(found)

    def __iter__(self) -> Iterator[list[str]]:
        return (line.split("\t") for line in self._lines)

    def __eq__(self, other: object) -> bool:
        return list(self) == other


@dataclass(frozen=True)
class Graph:
    """Triples are rows of head, relation and tail, which index `entities` and `relations`."""

    entities: list[str] = field(default_factory=list)
    relations: list[str] = field(default_factory=list)
    names: Sequence[list[str]] = field(default_factory=list)  # of each entity: a name, then aliases
    train: Ids = field(default_factory=no_triples)
    valid: Ids = field(default_factory=no_triples)
    test: Ids = field(default_factory=no_triples)
    false: Ids = field(default_factory=no_triples)
    confirmed: Ids = field(default_factory=no_triples)

    @cached_property
    def degrees(self) -> Counts:
        """For each entity: how often it is the head or the tail of a training triple."""
        return np.bincount(self.train[:, ::2].ravel(), minlength=len(self.entities))

    def save(self, folder: Path) -> None:
        storage.write_list(folder / "entities.txt", self.entities)
        storage.write_list(folder / "relations.txt", self.relations)
        storage.write_list(folder / "names.txt", map("\t".join, self.names))
        for split in TRIPLE_SETS:
            storage.write_array(folder / f"{split}.npy", getattr(self, split))


def are_linked(triples: Ids, heads: Ids, tails: Ids) -> Mask:
    """Say which pairs of entities a triple joins, in either direction. An id of -1 never is."""
    linked, asked = np.sort(couple_keys(triples[:, 0], triples[:, 2])), couple_keys(heads, tails)
    return np.asarray(linked.searchsorted(asked) < linked.searchsorted(asked, "right"))


def are_among(triples: Ids, others: Ids) -> Mask:
    """Say which of the triples also occur in `others`."""
    if not len(others):
        return np.zeros(len(triples), bool)
    both = np.concatenate([triples, others]).astype(np.int64)
    pairs = np.unique(both[:, 0] << 32 | both[:, 2], return_inverse=True)[1]
    keys = pairs << 32 | both[:, 1]
    return find(np.sort(keys[len(triples) :]), keys[: len(triples)]) >= 0


def couple_keys(heads: Integers, tails: Integers) -> NDArray[np.int64]:
    """Pack each pair of entities into one number, which is the same in either order."""
    lower = np.minimum(heads, tails).astype(np.int64)
    return np.asarray((lower << 32) + np.maximum(heads, tails))
