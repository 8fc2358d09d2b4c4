"""Anchors: the pairs of a word and an entity that tie the text to the graph."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from joiner import storage
from joiner.arrays import Counts, Ids
from joiner.dataset import Dataset
from joiner.evidence import (
    Evidence,
    load_evidence,
    load_link_evidence,
    look_up,
    trusted_links,
    trusted_names,
)
from joiner.graph import Graph

FILE = "anchors.npy"

Kind = Literal["names", "links", "all"]


@dataclass(frozen=True)
class Anchors:
    """Parallel arrays. A word has one entity at most; an entity may have several words."""

    words: Ids = field(default_factory=lambda: np.empty(0, np.int32))
    entities: Ids = field(default_factory=lambda: np.empty(0, np.int32))
    by_name: Counts = field(default_factory=lambda: np.empty(0, np.int64))  # mentions of the name
    by_link: Counts = field(default_factory=lambda: np.empty(0, np.int64))  # links to the entity

    def __len__(self) -> int:
        return len(self.words)

    @property
    def hand_made(self) -> NDArray[np.bool_]:
        return np.asarray((self.by_name == 0) & (self.by_link == 0))

    def same_as(self, other: "Anchors") -> bool:
        return np.array_equal([self.words, self.entities], [other.words, other.entities])

    def where(self, kept: NDArray[np.bool_]) -> "Anchors":
        return Anchors(
            self.words[kept], self.entities[kept], self.by_name[kept], self.by_link[kept]
        )

    def overridden_by(self, other: "Anchors") -> "Anchors":
        """Return both sets in the order of their words, with `other` deciding a shared word."""
        words, first = np.unique(np.append(other.words, self.words), return_index=True)
        return Anchors(
            words,
            np.append(other.entities, self.entities)[first],
            np.append(other.by_name, self.by_name)[first],
            np.append(other.by_link, self.by_link)[first],
        )

    def save(self, folder: Path) -> None:
        table = np.column_stack([self.words, self.entities, self.by_name, self.by_link])
        storage.write_array(folder / FILE, table.astype(np.int64))

    @classmethod
    def load(cls, folder: storage.Folder, word_count: int, entity_count: int) -> "Anchors":
        path, table = folder.path / FILE, folder.array(FILE)
        if table.shape[1:] != (4,):
            raise storage.damaged(path, "it does not hold anchors")
        words, entities, by_name, by_link = table.T
        storage.check_ids(path, words, word_count)
        storage.check_ids(path, entities, entity_count)
        if np.bincount(words).max(initial=0) > 1:
            raise storage.damaged(path, "it gives a word two entities")
        return cls(words.astype(np.int32), entities.astype(np.int32), by_name, by_link)


@dataclass(frozen=True)
class Coverage:
    """The share of each part of a dataset that anchors touch."""

    words: float
    entities: float
    tokens: float
    triples: float  # training triples whose head or tail is anchored


def anchors_of(dataset: Dataset) -> Anchors:
    """Return the dataset's stored anchors, or else the default ones. Nothing is written."""
    if (dataset.path / FILE).exists():
        sizes = dataset.manifest.sizes
        return Anchors.load(dataset, sizes.words, sizes.entities)
    return find_anchors(dataset)


def find_anchors(dataset: Dataset, kind: Kind = "all") -> Anchors:
    """Tie each word to the entity that it names or links to. Nothing is written."""
    stored = dataset, dataset.manifest.sizes.words, len(dataset.graph.entities)
    all_names = load_evidence(*stored)
    names, links = trusted_names(all_names), trusted_links(load_link_evidence(*stored), all_names)
    if kind == "names":
        links = links[:0]
    elif kind == "links":
        names = names[:0]

    def with_evidence(rows: Evidence) -> Anchors:
        pairs = rows["word"].copy(), rows["entity"].copy()
        return Anchors(*pairs, look_up(names, "mentions", *pairs), look_up(links, "links", *pairs))

    # Links show the sense where a name shows only the spelling, but one link may be an oddity.
    linked = with_evidence(links)
    strong = with_evidence(links[(linked.by_link > 1) | (linked.by_name > 0)])
    named = with_evidence(_best_names(names, dataset.graph))
    return linked.overridden_by(named).overridden_by(strong)


def _best_names(rows: Evidence, graph: Graph) -> Evidence:
    """Keep one row for each word."""
    id_order = np.argsort(sorted(range(len(graph.entities)), key=graph.entities.__getitem__))
    entity = rows["entity"]
    # The last key counts most. A proper name that is left has the text's capitals on its side.
    keys = (id_order[entity], -graph.degrees[entity], rows["alias"], ~rows["proper"], rows["word"])
    rows = rows[np.lexsort(keys)]
    return rows[np.flatnonzero(np.diff(rows["word"], prepend=-1))]


def coverage(dataset: Dataset, anchors: Anchors) -> Coverage:
    counts, graph = dataset.vocabulary.counts, dataset.graph
    anchored = np.zeros(len(graph.entities), bool)
    anchored[anchors.entities] = True
    return Coverage(
        words=len(anchors) / max(len(counts), 1),
        entities=int(anchored.sum()) / max(len(anchored), 1),
        tokens=int(counts[anchors.words].sum()) / max(int(counts.sum()), 1),
        triples=int(anchored[graph.train[:, ::2]].any(axis=1).sum()) / max(len(graph.train), 1),
    )
