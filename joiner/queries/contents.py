"""A run's files, each read only when a query needs it. `Run` would parse all of its graph."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from joiner.base.arrays import Ids, Vectors
from joiner.base.errors import JoinerError
from joiner.queries.answers import Answer
from joiner.store import storage
from joiner.store.anchors import Anchors
from joiner.store.graph import read_triples
from joiner.store.lookup import Term
from joiner.store.run import ENTITIES, KINDS, RELATIONS, WORDS, Run


class Contents:
    def __init__(self, run: Run) -> None:
        self.run, self.path, self.manifest = run, run.path, run.manifest
        sizes = run.manifest.dataset.sizes
        self.counts = {WORDS: sizes.words, ENTITIES: sizes.entities, RELATIONS: sizes.relations}
        self._lists: dict[str, list[str]] = {}
        self._vectors: dict[str, Vectors] = {}

    def has(self, table: str) -> bool:
        return table in self.manifest.vectors

    def require(self, table: str) -> None:
        if not self.has(table):
            raise JoinerError(self.lack(table))

    def lack(self, table: str) -> str:
        side = "text" if table == WORDS else "graph"
        return f"{self.path} has no vectors for {table}: it trained on no {side}."

    @cached_property
    def is_joint(self) -> bool:
        """Whether words and entities share a space."""
        return self.manifest.is_coupled(lambda: len(self.anchors))

    def keys(self, table: str) -> list[str]:
        return self._list(table, self.counts[table])

    @property
    def names(self) -> list[str]:
        """For each entity: its name and its aliases, with tabs between them."""
        return self._list("names", self.counts[ENTITIES])

    def name(self, table: str, row: int) -> str:
        name = self.names[row].partition("\t")[0] if table == ENTITIES else ""
        return name or self.keys(table)[row]

    def answer(
        self,
        table: str,
        row: int,
        score: float,
        known: bool | None = None,
        rank: float | None = None,
    ) -> Answer:
        return Answer(
            self.keys(table)[row], self.name(table, row), KINDS[table], score, known, rank
        )

    def vectors(self, what: str) -> Vectors:
        if what not in self._vectors:
            self.require(what)
            path = self.path / "vectors" / f"{what}.npy"
            vectors = self.run.array(f"vectors/{what}.npy", mapped=True)
            table = {"w": WORDS, "e": ENTITIES, "r": RELATIONS}[what[0]]
            width = () if what == "entity_biases" else (self.manifest.settings.dim,)
            if vectors.dtype != np.float32 or vectors.shape != (self.counts[table], *width):
                raise storage.damaged(path, "it does not match the run's manifest")
            self._vectors[what] = vectors
        return self._vectors[what]

    def vectors_of(self, terms: Sequence[Term]) -> Vectors:
        return np.array([self.vectors(table)[row] for table, row in terms], np.float32)

    @cached_property
    def anchors(self) -> Anchors:
        return Anchors.load(self.run, self.counts[WORDS], self.counts[ENTITIES])

    def entities_of(self, terms: Sequence[Term]) -> Ids:
        """Return the entity that each term is, or is anchored to, or else -1."""
        rows = [row if table == ENTITIES else self.anchored[row] for table, row in terms]
        return np.array(rows, np.int32)

    @cached_property
    def anchored(self) -> Ids:
        """For each word: its entity, or -1."""
        entities = np.full(self.counts[WORDS], -1, np.int32)
        entities[self.anchors.words] = self.anchors.entities
        return entities

    @cached_property
    def triples(self) -> Ids:
        return read_triples(self.run, "train", self.counts[ENTITIES], self.counts[RELATIONS])

    def _list(self, stem: str, count: int) -> list[str]:
        if stem not in self._lists:
            path = self.path / f"{stem}.txt"
            items = self.run.lines(path.name)
            if len(items) != count:
                raise storage.damaged(path, "it does not match the run's manifest")
            self._lists[stem] = items
        return self._lists[stem]
