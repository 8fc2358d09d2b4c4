"""The words of a corpus, most frequent first."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from joiner import storage
from joiner.arrays import Counts


@dataclass(frozen=True)
class Vocabulary:
    """A token of several words is spelled with underscores: `new_york`."""

    words: list[str] = field(default_factory=list)
    counts: Counts = field(default_factory=lambda: np.empty(0, np.int64))

    def __len__(self) -> int:
        return len(self.words)

    @cached_property
    def index(self) -> dict[str, int]:
        return {word: number for number, word in enumerate(self.words)}

    def save(self, folder: Path) -> None:
        storage.write_list(folder / "words.txt", self.words)
        storage.write_array(folder / "counts.npy", self.counts)

    @classmethod
    def load(cls, folder: storage.Folder) -> "Vocabulary":
        words, counts = folder.lines("words.txt"), folder.array("counts.npy")
        if counts.shape != (len(words),):
            raise storage.damaged(folder.path / "words.txt", "it does not match counts.npy")
        return cls(words, counts)
