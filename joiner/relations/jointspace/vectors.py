"""The vectors of terms: from a run, from a word2vec file, or by LSA of a dataset."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import normalize

from joiner.base.arrays import Counts, Ids, Vectors
from joiner.base.errors import JoinerError
from joiner.base.tokeniser import Tokeniser
from joiner.formats.vectors import read_word2vec
from joiner.store import storage
from joiner.store.dataset import BREAK, ENTITIES, WORDS, Dataset
from joiner.store.lookup import WordIndex
from joiner.store.run import Run


@dataclass(frozen=True, eq=False)
class TermVectors:
    keys: list[str]
    vectors: Vectors
    source: str = ""  # where they came from, for messages
    graph_run: Run | None = None  # the run, if its triples shaped these vectors
    tokeniser: Tokeniser = field(default_factory=Tokeniser.of)

    def lookup(self, term: str) -> int | None:
        return self._index.row(term)

    @cached_property
    def _index(self) -> WordIndex:
        return WordIndex(self.keys, self.tokeniser, foreign=True)

    def save(self, folder: Path) -> None:
        folder.mkdir()
        storage.write_list(folder / "terms.txt", self.keys)
        storage.write_array(folder / "vectors.npy", self.vectors)

    @classmethod
    def load(
        cls, model: storage.Folder, name: str, source: str, tokeniser: Tokeniser
    ) -> "TermVectors":
        keys = model.lines(f"{name}/terms.txt")
        vectors = model.array(f"{name}/vectors.npy", mapped=True)
        if vectors.dtype != np.float32 or vectors.ndim != 2 or len(vectors) != len(keys):
            raise storage.damaged(model.path / name / "vectors.npy", "it does not match terms.txt")
        return cls(keys, vectors, source, tokeniser=tokeniser)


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
    what = WORDS if run.has(WORDS) else ENTITIES
    graph_run = run if what == "entities" or run.is_joint else None
    source = f"the {what} of {path}"
    return TermVectors(run.keys(what), run.vectors(what), source, graph_run, run.tokeniser)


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
    return TermVectors(words, lsa_vectors(dataset), source, tokeniser=dataset.tokeniser)


LSA_DIM = 100
LONGEST_PASSAGE = 500  # tokens; a longer line is cut
MOST_PASSAGES = 100_000  # beyond this neighbours are joined, which bounds the SVD's dense side
_BLOCK_PASSAGES = 2_000


def lsa_vectors(dataset: Dataset, dim: int = LSA_DIM) -> Vectors:
    """Return a unit vector for each word. The same dataset always gives the same vectors."""
    words = len(dataset.vocabulary)
    edges = _passage_edges(dataset.tokens)
    passages = len(edges) - 1
    if min(words, passages) < 2:
        raise JoinerError(f"{dataset.path} has too little text for LSA. Name other vectors.")
    counts = sparse.vstack(
        [
            _count(dataset.tokens, edges[start : start + _BLOCK_PASSAGES + 1], words)
            for start in range(0, passages, _BLOCK_PASSAGES)
        ]
    )
    weights = TfidfTransformer(sublinear_tf=True).fit(counts).transform(counts, copy=False)
    svd = TruncatedSVD(min(dim, words, passages), n_iter=2, random_state=0)
    with np.errstate(invalid="ignore", divide="ignore"):  # the explained variance may be 0 / 0
        return np.ascontiguousarray(normalize(svd.fit_transform(weights.T)), np.float32)


def _passage_edges(tokens: Ids) -> Counts:
    lines = np.append(0, np.flatnonzero(tokens == BREAK) + 1)
    long = np.flatnonzero(np.diff(lines) > LONGEST_PASSAGE)
    cuts = [np.arange(lines[line], lines[line + 1], LONGEST_PASSAGE) for line in long]
    starts = np.unique(np.concatenate([lines, *cuts]))[:-1]
    return np.append(starts[:: len(starts) // MOST_PASSAGES + 1], len(tokens))


def _count(tokens: Ids, edges: Counts, words: int) -> Any:
    ids = tokens[edges[0] : edges[-1]]
    passages = np.repeat(np.arange(len(edges) - 1, dtype=np.int32), np.diff(edges))
    kept = ids != BREAK
    ones = np.ones(kept.sum(), np.float32)
    return sparse.csr_matrix((ones, (passages[kept], ids[kept])), (len(edges) - 1, words))
