"""A corpus and a graph on disk, numbered and ready to train on."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, TypeVar

import msgspec
import numpy as np

from joiner.base.arrays import Counts, Ids, Offsets
from joiner.base.errors import JoinerError
from joiner.base.words import Tokeniser
from joiner.config.dataset_settings import DatasetSettings
from joiner.store import storage
from joiner.store.anchors import Anchors
from joiner.store.graph import GRAPH_FILES, TRIPLE_SETS, Graph, SplitLines
from joiner.store.mentions import FILE as MENTIONS
from joiner.store.mentions import Mentions

Table = Literal["words", "entities", "relations"]
Loaded = TypeVar("Loaded")
RelationText = tuple[list[str], str]  # a relation's names, the main one first, and its description

WORDS: Table = "words"
ENTITIES: Table = "entities"
RELATIONS: Table = "relations"
KINDS = {WORDS: "word", ENTITIES: "entity", RELATIONS: "relation"}

BREAK = -1  # follows each line of the corpus; no window crosses it
TOKENS = "tokens.npy"
LINKS = "links.npy"
DESCRIPTIONS = "descriptions.txt"  # stored only if some entity has one
PAGES = "page_titles.txt"  # stored only if some entity has a page
# An id such as pmid:12477932 stands in for a missing name. Its spelling says little, and indexing
# more than this many would take much of a run's time and room.
_SERIAL_NUMBER, MOST_SERIAL_NUMBERS = re.compile(r"[A-Za-z.]+(:\d+|_?\d{5,})"), 100_000
RELATION_NAMES = "relation_names.txt"  # stored only if some relation has a name
RELATION_DESCRIPTIONS = "relation_descriptions.txt"  # stored only if some relation has one
MERGED_IDS = "merged_ids.txt"  # stored only if some entity has replaced another id
NO_ENTITY = -1
DECISIONS = "decisions.txt"  # stored only if a curator has reviewed some facts or matches
# The file of each scope of inexact synonyms, which is stored only if some entity has one.
SYNONYMS = {scope: f"{scope}_synonyms.txt" for scope in ("related", "broad", "narrow")}
SENTENCES = "sentences"  # a folder of the text as it was read, or of a sample of a long one


@dataclass(frozen=True)
class Vocabulary:
    """The words of a corpus, most frequent first. A phrase has underscores: `new_york`."""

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


class Input(msgspec.Struct, frozen=True):
    role: str  # the option that named it
    path: str  # as it was typed
    bytes: int | None  # None for a pipe
    place: str = ""  # the same path, relative to the dataset


class Sizes(msgspec.Struct, frozen=True, kw_only=True):
    tokens: int  # breaks are not counted
    words: int
    entities: int
    relations: int
    triples: dict[str, int]  # by split
    links: int = 0
    descriptions: int = 0  # entities that have one
    false: int = 0  # facts that were given as false
    confirmed: int = 0  # facts that a curator said yes to


class DatasetManifest(storage.Manifest, kw_only=True):
    kind: str = "dataset"
    fingerprint: str  # a hash of the stored content, except the anchors
    settings: DatasetSettings
    inputs: list[Input]
    sizes: Sizes
    dropped: dict[str, int]  # by reason
    tables: list[dict[str, Any]] = msgspec.field(default_factory=list)  # how each was read
    # Groups of ids that differ only in letter case.
    case_variants: list[list[str]] = msgspec.field(default_factory=list)
    # Ids that are another entity's name, synonym or respelt id, each with that entity's id.
    possible_duplicates: list[list[str]] = msgspec.field(default_factory=list)
    # The first of the facts that were given as both true and false.
    contradictions: list[list[str]] = msgspec.field(default_factory=list)
    # Obsolete terms with no single replacement, whose facts were left out.
    obsolete_in_use: list[str] = msgspec.field(default_factory=list)

    def input_paths(self, dataset: Path) -> list[Path]:
        return [dataset / each.place if each.place else Path(each.path) for each in self.inputs]


@dataclass(frozen=True)
class NumberedFolder(storage.Folder):
    """The words, entities and triples that both a dataset and a run store.

    Each file is read when it is first needed.
    """

    @property
    def source(self) -> DatasetManifest:
        """The manifest of the dataset that did the numbering."""
        raise NotImplementedError

    @property
    def sizes(self) -> Sizes:
        return self.source.sizes

    @property
    def tokeniser(self) -> Tokeniser:
        return self.source.settings.tokeniser

    def count(self, table: Table) -> int:
        return int(getattr(self.sizes, table))

    def keys(self, table: Table) -> list[str]:
        """Return the word or id of each row."""
        return self._list(f"{table}.txt", self.count(table))

    @property
    def names(self) -> list[str]:
        """For each entity: its name and its aliases, with tabs between them."""
        return self._list("names.txt", self.sizes.entities)

    @cached_property
    def descriptions(self) -> list[str]:
        """For each entity: a line of text about it, which may be empty."""
        if self.sizes.descriptions:
            return self._list(DESCRIPTIONS, self.sizes.entities)
        return [""] * self.sizes.entities

    @property
    def pages(self) -> list[str]:
        """For each entity: its pages' titles, with tabs between them. Empty if none is stored."""
        return self._by_entity(PAGES)

    @property
    def merged_ids(self) -> list[str]:
        """For each entity: the old ids that it replaces, in the form of `pages`."""
        return self._by_entity(MERGED_IDS)

    @cached_property
    def worded_names(self) -> list[str]:
        """Like `names`, but empty for the serial numbers of a graph that has very many of them."""
        pairs = zip(self.names, self.keys(ENTITIES), strict=True)
        worded = [
            "" if key.endswith(name) and _SERIAL_NUMBER.fullmatch(name) else name
            for name, key in pairs
        ]
        return worded if worded.count("") > MOST_SERIAL_NUMBERS else self.names

    @property
    def has_many_serial_numbers(self) -> bool:
        return self.worded_names is not self.names

    def synonyms(self, scope: str) -> list[str]:
        """For each entity: its "related", "broad" or "narrow" synonyms, in the form of `pages`.

        They serve look-up and matching. Unlike `names`, they are never looked for in text.
        """
        return self._by_entity(SYNONYMS[scope])

    @cached_property
    def decisions(self) -> dict[tuple[str, ...], str]:
        """A curator's label for each reviewed fact, by its ids, which the graph may lack.

        The key of a reviewed match is its text and its entity's id.
        """
        rows = SplitLines(self.lines(DECISIONS) if self.holds(DECISIONS) else [])
        return {tuple(ids): label for *ids, label in rows}

    @cached_property
    def reviewed_matches(self) -> list[tuple[str, int, bool]]:
        """The text, the entity and whether it is a yes, for each decision on an entity here.

        A no to `NO_ENTITY`, which is stored with an empty id, says that the text names nothing.
        """
        matches = [(*ids, label) for ids, label in self.decisions.items() if len(ids) == 2]
        rows = {key: row for row, key in enumerate(self.keys(ENTITIES))} if matches else {}
        rows[""] = NO_ENTITY
        return [(text, rows[key], label != "no") for text, key, label in matches if key in rows]

    def _by_entity(self, name: str) -> list[str]:
        return self._list(name, self.sizes.entities) if self.holds(name) else []

    @cached_property
    def relation_texts(self) -> list[RelationText]:
        """For each relation: its names, of which there may be none, and its description, if any."""
        count = self.sizes.relations
        names, descriptions = (
            self._list(file, count) if self.holds(file) else [""] * count
            for file in (RELATION_NAMES, RELATION_DESCRIPTIONS)
        )
        split = (line.split("\t") if line else [] for line in names)
        return list(zip(split, descriptions, strict=True))

    def name(self, table: Table, row: int) -> str:
        name = self.names[row].partition("\t")[0] if table == ENTITIES else ""
        if table == RELATIONS:
            name = next(iter(self.relation_texts[row][0]), "")
        return name or self.keys(table)[row]

    def triples(self, split: str) -> Ids:
        """Return the triples of "train", "valid" or "test", or the "false" or "confirmed" facts."""

        def load() -> Ids:
            path, triples = self.path / f"{split}.npy", self.array(f"{split}.npy")
            if triples.shape[1:] != (3,):
                raise storage.damaged(path, "it does not hold triples")
            for column, table in zip(triples.T, (ENTITIES, RELATIONS, ENTITIES), strict=True):
                storage.check_ids(path, column, self.count(table))
            return triples

        return self.once(split, load)

    @cached_property
    def vocabulary(self) -> Vocabulary:
        words, counts = self.keys(WORDS), self.array("counts.npy")
        if counts.shape != (len(words),):
            raise storage.damaged(self.path / "counts.npy", "it does not match words.txt")
        return Vocabulary(words, counts)

    @cached_property
    def graph(self) -> Graph:
        names, triples = SplitLines(self.names), map(self.triples, TRIPLE_SETS)
        return Graph(self.keys(ENTITIES), self.keys(RELATIONS), names, *triples)

    @cached_property
    def anchors(self) -> Anchors:
        """The anchors as they were stored."""
        return Anchors.load(self, self.sizes.words, self.sizes.entities)

    def _list(self, name: str, count: int) -> list[str]:
        items = self.once(name, lambda: self.lines(name))
        if len(items) != count:
            raise storage.damaged(self.path / name, "it does not match the manifest")
        return items

    def once(self, key: str, load: Callable[[], Loaded]) -> Loaded:
        """Return the result of `load`, which is cached under `key` while the folder is open."""
        loaded: dict[str, Any] = vars(self).setdefault("_loaded", {})
        found: Loaded = loaded[key] if key in loaded else loaded.setdefault(key, load())
        return found


@dataclass(frozen=True)
class Dataset(NumberedFolder):
    manifest: DatasetManifest
    is_as_stored: bool = True

    @classmethod
    def open(cls, path: Path) -> "Dataset":
        if not path.exists():
            raise JoinerError(
                f"There is no dataset at {path}. Run joiner preprocess, or name one with --data."
            )
        return cls(path, storage.read_manifest(path, "dataset", DatasetManifest))

    @property
    def source(self) -> DatasetManifest:
        return self.manifest

    def but(self, **parts: Any) -> "Dataset":
        """Return a copy with other parts for the same ids, such as `graph` or `tokens`."""
        changed = Dataset(self.path, self.manifest)
        vars(changed).update(vars(self), **parts, is_as_stored=False)
        return changed

    def copy_numbering(self, folder: Path) -> None:
        """Write the files that a run shares with its dataset."""
        names = ["words.txt", "counts.npy"]
        names += filter(self.holds, (PAGES, RELATION_NAMES, RELATION_DESCRIPTIONS, DECISIONS))
        names += filter(self.holds, (MERGED_IDS, *SYNONYMS.values()))
        if self.is_as_stored:
            names += [*GRAPH_FILES, *[DESCRIPTIONS] * bool(self.sizes.descriptions)]
        else:
            self.graph.save(folder)
            if self.sizes.descriptions:
                storage.write_list(folder / DESCRIPTIONS, self.descriptions)
        for name in names:
            self.copy_file(name, folder)

    @cached_property
    def tokens(self) -> Ids:
        """The corpus as word ids, mapped from disk, with BREAK after each line."""
        path, tokens = self.path / TOKENS, self.array(TOKENS, mapped=True)
        if tokens.dtype != np.int32 or tokens.ndim != 1:
            raise storage.damaged(path, "it does not hold tokens")
        storage.check_ids(path, tokens, self.sizes.words, lowest=BREAK)
        return tokens

    @cached_property
    def mentions(self) -> Mentions | None:
        """Where `tokens` names an entity, if that is stored. Read them with `mentions_of`."""
        if MENTIONS not in self.manifest.files:
            return None
        return Mentions.load(self, len(self.tokens), self.sizes.entities)

    @property
    def sentence_files(self) -> list[str]:
        return [name for name in self.manifest.files if name.startswith(f"{SENTENCES}/")]

    def sentences(self, name: str) -> bytes:
        from xopen import xopen

        with xopen(self.checked(name), "rb", threads=0) as file:
            return bytes(file.read())

    @cached_property
    def hyperlinks(self) -> Offsets:
        """Rows of start, stop and entity, mapped from disk and sorted by start.

        `tokens[start:stop]` is a link's text. It is empty where the words were too rare to keep,
        and the link then stood just before `tokens[start]`.
        """
        path, links = self.path / LINKS, self.array(LINKS, mapped=True)
        if links.dtype != np.int64 or links.shape[1:] != (3,) or not links.flags.c_contiguous:
            raise storage.damaged(path, "it does not hold links")
        starts, stops, entities = links.T
        storage.check_ids(path, links[:, :2], len(self.tokens) + 1)
        storage.check_ids(path, entities, self.sizes.entities)
        if (starts > stops).any() or (starts[:-1] > starts[1:]).any():
            raise storage.damaged(path, "its positions are out of order")
        return links
