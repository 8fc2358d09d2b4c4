"""The vectors of terms, from a run, a word2vec file or a dataset."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from joiner import storage
from joiner.arrays import Vectors
from joiner.dataset import Dataset
from joiner.errors import JoinerError
from joiner.readers.word2vec import read_word2vec
from joiner.run import Run
from joiner.text.tokenise import word_for


@dataclass(frozen=True, eq=False)
class TermVectors:
    keys: list[str]
    vectors: Vectors
    source: str = ""  # where they came from, for messages
    graph_run: Run | None = None  # the run, if its triples shaped these vectors

    def lookup(self, term: str) -> int | None:
        """Return a term's row: as it is written, or else as `preprocess` would tokenise it."""
        for key in (term, "_".join(term.split()), word_for(term, lowercase=False)):
            if key in self._rows:
                return self._rows[key]
        word = word_for(term, lowercase=True)
        if not word:
            return None
        return self._rows[word] if word in self._rows else self._rows_by_word.get(word)

    @cached_property
    def _rows(self) -> dict[str, int]:
        return dict(zip(reversed(self.keys), reversed(range(len(self.keys))), strict=True))

    @cached_property
    def _rows_by_word(self) -> dict[str, int]:
        """Keys that are not spelled as our words are. The first, so the commonest, wins."""
        rows: dict[str, int] = {}
        for row, key in enumerate(self.keys):
            if not (key.isascii() and key.isalnum() and key.islower()):
                rows.setdefault(word_for(key, lowercase=True), row)
        return rows

    def save(self, folder: Path) -> None:
        folder.mkdir()
        storage.write_list(folder / "terms.txt", self.keys)
        storage.write_array(folder / "vectors.npy", self.vectors)

    @classmethod
    def load(cls, model: storage.Folder, name: str, source: str) -> "TermVectors":
        keys = model.lines(f"{name}/terms.txt")
        vectors = model.array(f"{name}/vectors.npy", mapped=True)
        if vectors.dtype != np.float32 or vectors.ndim != 2 or len(vectors) != len(keys):
            raise storage.damaged(model.path / name / "vectors.npy", "it does not match terms.txt")
        return cls(keys, vectors, source)


def open_vectors(path: Path, encoding: str = "utf-8") -> TermVectors:
    """Open a run's words (its entities, if it has none), a word2vec file, or a dataset's LSA."""
    if not path.exists():
        raise JoinerError(f"There is no run, dataset or word2vec file at {path}.")
    if not path.is_dir():
        return TermVectors(*read_word2vec(path, encoding), str(path))
    kind = storage.kind_of(path)
    if kind == "dataset":
        return lsa_of(Dataset.open(path))
    if kind != "run":
        raise JoinerError(f"{path} is neither a run nor a dataset. Name one, or a word2vec file.")
    run = Run.open(path)
    what = "words" if "words" in run.manifest.vectors else "entities"
    graph_run = run if what == "entities" or run.is_joint else None
    return TermVectors(run.keys(what), run.vectors(what), f"the {what} of {path}", graph_run)


def open_both(
    first: Path, second: Path | None = None, encoding: str = "utf-8"
) -> tuple[TermVectors, TermVectors]:
    """Open the vectors of the two arguments. They are one object if they have one source."""
    vectors = open_vectors(first, encoding)
    if second is None or second.resolve() == first.resolve():
        return vectors, vectors
    return vectors, open_vectors(second, encoding)


def lsa_of(dataset: Dataset) -> TermVectors:
    from joiner.jointspace.lsa import lsa_vectors  # scikit-learn takes a second to import

    return TermVectors(dataset.vocabulary.words, lsa_vectors(dataset), f"the LSA of {dataset.path}")
