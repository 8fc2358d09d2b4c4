"""The vectors of terms: from a run, from a word2vec file, or by LSA of a dataset."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from itertools import chain, compress
from pathlib import Path

import numpy as np

from joiner.base import progress
from joiner.base.arrays import Vectors
from joiner.base.errors import JoinerError
from joiner.base.words import Tokeniser, unhyphenated
from joiner.formats.vectors.word2vec import read_word2vec
from joiner.queries.spelling import Speller
from joiner.queries.texts import KnownWords, TextEmbedder
from joiner.relations.jointspace.features import Directions
from joiner.relations.jointspace.lsa import lsa_vectors
from joiner.store import storage
from joiner.store.dataset import ENTITIES, WORDS, Dataset, Table
from joiner.store.lookup import WordIndex
from joiner.store.run import Run
from joiner.text.encoder import Encoder

# A word2vec file has no counts. By Zipf's law, a word's frequency is about this over its rank.
COMMONEST_FREQUENCY = 0.1
# A composed vector is rescaled towards the mean length of this many of the commonest words.
LENGTH_SAMPLE = 20_000


@dataclass(frozen=True, eq=False)
class TermVectors:
    keys: list[str]
    vectors: Vectors
    source: str = ""  # where they came from, for messages
    graph_run: Run | None = None  # the run, if its triples shaped these vectors
    tokeniser: Tokeniser = field(default_factory=Tokeniser.of)
    words: int = 0  # This many keys, the first, are words. Other terms are composed from them.

    @cached_property
    def lookup(self) -> Callable[[str], int | None]:
        return cache(WordIndex(self.keys, self.tokeniser, foreign=True).row)

    @cached_property
    def directions(self) -> Directions:
        return Directions(self.vectors, self.words)

    def is_composed(self, row: int | None) -> bool:
        return row is not None and 0 < self.words <= row

    def including(self, terms: Iterable[str]) -> "TermVectors":
        """Add a row for each term that has none, if its text gives it a vector."""
        missing: dict[str, str] = {}
        for term in dict.fromkeys(terms) if self.words else ():
            if self.lookup(term) is None:
                spelling = unhyphenated(self.tokeniser.word_for(term, lowercase=True))
                missing.setdefault(spelling, " ".join(term.split()))
        if not missing:
            return self
        embedded = self._embedder.embed_names(list(missing.values()), guess=True)
        keys = [*self.keys, *compress(missing.values(), ~embedded.is_empty)]
        vectors = np.vstack([self.vectors, embedded.vectors[~embedded.is_empty]])
        return replace(self, keys=keys, vectors=vectors)

    @cached_property
    def _embedder(self) -> TextEmbedder:
        """A joint space relates word vectors, so a term must be placed among the words."""
        keys, vectors = self.keys[: self.words], self.vectors[: self.words]
        frequencies = COMMONEST_FREQUENCY / np.arange(1, self.words + 1)
        speller = cache(partial(Speller, keys, vectors, self.tokeniser))
        length = np.linalg.norm(vectors[:LENGTH_SAMPLE], axis=1).mean()
        words = KnownWords(keys, vectors, frequencies, self.tokeniser, False, speller)
        return TextEmbedder(Encoder.unfitted(vectors.shape[1], length), words)

    def save(self, folder: Path) -> None:
        folder.mkdir()
        storage.write_list(folder / "terms.txt", self.keys)
        storage.write_array(folder / "vectors.npy", self.vectors)

    @classmethod
    def load(
        cls, model: storage.Folder, name: str, source: str, tokeniser: Tokeniser, words: int
    ) -> "TermVectors":
        keys = model.lines(f"{name}/terms.txt")
        vectors = model.array(f"{name}/vectors.npy", mapped=True)
        if (
            vectors.dtype != np.float32
            or vectors.ndim != 2
            or not words <= len(vectors) == len(keys)
        ):
            raise storage.damaged(model.path / name / "vectors.npy", "it does not match terms.txt")
        return cls(keys, vectors, source, tokeniser=tokeniser, words=words)


def with_terms(
    tables: tuple[TermVectors, TermVectors], firsts: Iterable[str], seconds: Iterable[str]
) -> tuple[TermVectors, TermVectors]:
    """Compose the vectors that each argument lacks. Arguments that share a table still do."""
    if tables[0] is tables[1]:
        both = tables[0].including(chain(firsts, seconds))
        return both, both
    return tables[0].including(firsts), tables[1].including(seconds)


def open_vectors(path: Path, encoding: str = "utf-8") -> TermVectors:
    """Open a run's words (its entities, if it has none), a word2vec file, or a dataset's LSA."""
    if not path.exists():
        raise JoinerError(f"There is no run, dataset or word2vec file at {path}.")
    if not path.is_dir():
        keys, vectors = read_word2vec(path, encoding)
        progress.note(
            f"{path} does not record what it was trained on. If it is the export of a run with a "
            "graph, pass the run instead, or the F1 may be far too high."
        )
        return TermVectors(keys, vectors, str(path), words=len(keys))
    kind = storage.kind_of(path)
    if kind == "dataset":
        return lsa_of(Dataset.open(path))
    if kind != "run":
        raise JoinerError(f"{path} is neither a run nor a dataset. Name one, or a word2vec file.")
    run = Run.open(path)
    return _of_run(run, WORDS if run.has(WORDS) else ENTITIES)


def _of_run(run: Run, what: Table) -> TermVectors:
    keys, source = run.keys(what), f"the {what} of {run.path}"
    graph_run = run if what == ENTITIES or run.is_joint else None
    words = len(keys) if what == WORDS else 0
    return TermVectors(keys, run.vectors(what), source, graph_run, run.tokeniser, words)


def open_both(
    first: Path, second: Path | None = None, encoding: str = "utf-8"
) -> tuple[TermVectors, TermVectors]:
    """Open the vectors of the two arguments. They are one object if they have one source."""
    vectors = open_vectors(first, encoding)
    if second is None or second.resolve() == first.resolve():
        return vectors, vectors
    return vectors, open_vectors(second, encoding)


def lsa_of(dataset: Dataset) -> TermVectors:
    words, source = dataset.vocabulary.words, f"the LSA of {dataset.path}"
    return TermVectors(
        words, lsa_vectors(dataset), source, tokeniser=dataset.tokeniser, words=len(words)
    )
