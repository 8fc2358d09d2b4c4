"""A corpus and a graph on disk, numbered and ready to train on."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import msgspec
import numpy as np

from joiner.base.arrays import Counts, Ids
from joiner.base.errors import JoinerError
from joiner.config.preprocessing import DatasetSettings
from joiner.store import storage
from joiner.store.graph import Graph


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


BREAK = -1  # follows each line of the corpus; no window crosses it
TOKENS = "tokens.npy"
LINKS = "links.npy"


class Input(msgspec.Struct, frozen=True):
    role: str  # "text", "triples", "valid", "test", "names" or "titles"
    path: str
    bytes: int | None  # None for a pipe
    place: str = ""  # relative to the dataset; `path` is as it was typed


class Sizes(msgspec.Struct, frozen=True, kw_only=True):
    tokens: int  # breaks are not counted
    words: int
    entities: int
    relations: int
    triples: dict[str, int]  # by split
    links: int = 0


class DatasetManifest(storage.Manifest, kw_only=True):
    kind: str = "dataset"
    fingerprint: str  # of the stored content, anchors aside
    settings: DatasetSettings
    inputs: list[Input]
    sizes: Sizes
    dropped: dict[str, int]  # by reason

    def input_paths(self, dataset: Path) -> list[Path]:
        return [dataset / each.place if each.place else Path(each.path) for each in self.inputs]


@dataclass(frozen=True)
class NumberedFolder(storage.Folder):
    """A dataset or a run. Each stores the lists that number words, entities and relations."""

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary.load(self)

    @cached_property
    def graph(self) -> Graph:
        return Graph.load(self)


@dataclass(frozen=True)
class Dataset(NumberedFolder):
    manifest: DatasetManifest

    @classmethod
    def open(cls, path: Path) -> "Dataset":
        if not path.exists():
            raise JoinerError(
                f"There is no dataset at {path}. Run joiner preprocess, or name one with --data."
            )
        return cls(path, storage.read_manifest(path, "dataset", DatasetManifest))

    def with_graph(self, graph: Graph) -> "Dataset":
        """Return the same text beside other triples or names for the same ids."""
        changed = Dataset(self.path, self.manifest)
        vars(changed)["graph"] = graph
        return changed

    @cached_property
    def tokens(self) -> Ids:
        """The corpus as word ids, mapped from disk, with BREAK after each line."""
        path, tokens = self.path / TOKENS, self.array(TOKENS, mapped=True)
        if tokens.dtype != np.int32 or tokens.ndim != 1:
            raise storage.damaged(path, "it does not hold tokens")
        storage.check_ids(path, tokens, len(self.vocabulary), lowest=BREAK)
        return tokens

    @cached_property
    def links(self) -> Counts:
        """Rows of start, stop and entity, mapped from disk and sorted by start.

        `tokens[start:stop]` is a link's text. It is empty where the words were too rare to keep,
        and the link then stood just before `tokens[start]`.
        """
        path, links = self.path / LINKS, self.array(LINKS, mapped=True)
        if links.dtype != np.int64 or links.shape[1:] != (3,) or not links.flags.c_contiguous:
            raise storage.damaged(path, "it does not hold links")
        starts, stops, entities = links.T
        storage.check_ids(path, links[:, :2], len(self.tokens) + 1)
        storage.check_ids(path, entities, len(self.graph.entities))
        if (starts > stops).any() or (starts[:-1] > starts[1:]).any():
            raise storage.damaged(path, "its positions are out of order")
        return links
