"""Anchors: the pairs of a word and an entity that tie the text to the graph."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from joiner.base.arrays import Counts, Ids
from joiner.store import storage

FILE = "anchors.npy"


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
        """Which anchors the user gave, with no mention or hyperlink to support them."""
        return np.asarray((self.by_name == 0) & (self.by_link == 0))

    def counts(self) -> dict[str, int]:
        by_name, by_link = np.count_nonzero([self.by_name, self.by_link], axis=1).tolist()
        return {"count": len(self), "by_name": by_name, "by_link": by_link}

    def same_as(self, other: "Anchors") -> bool:
        return np.array_equal([self.words, self.entities], [other.words, other.entities])

    def by_word(self, words: int) -> Ids:
        """Return each word's entity, or -1."""
        entities = np.full(words, -1, np.int32)
        entities[self.words] = self.entities
        return entities

    def where(self, kept: NDArray[np.bool_]) -> "Anchors":
        return Anchors(
            self.words[kept], self.entities[kept], self.by_name[kept], self.by_link[kept]
        )

    def overridden_by(self, other: "Anchors") -> "Anchors":
        """Return both sets, sorted by word. Where both anchor a word, `other` wins."""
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
