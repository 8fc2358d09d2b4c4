"""Word vectors by latent semantic analysis: a truncated SVD of words' TF-IDF over passages."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import normalize

from joiner.base.arrays import Ids, Offsets, Vectors
from joiner.base.errors import JoinerError
from joiner.store.dataset import BREAK, Dataset

LSA_DIM = 100
# A line of more tokens than this is cut into several passages, so that each has one topic.
LONGEST_PASSAGE = 500
# If there are more passages than this, neighbouring ones are joined, which bounds the SVD's memory.
MOST_PASSAGES = 100_000
# This many passages are counted at a time, which bounds the memory of counting.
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


def _passage_edges(tokens: Ids) -> Offsets:
    """Return where each passage starts, and then where the last one stops."""
    lines = np.append(0, np.flatnonzero(tokens == BREAK) + 1)
    long = np.flatnonzero(np.diff(lines) > LONGEST_PASSAGE)
    cuts = [np.arange(lines[line], lines[line + 1], LONGEST_PASSAGE) for line in long]
    starts = np.unique(np.concatenate([lines, *cuts]))[:-1]
    return np.append(starts[:: len(starts) // MOST_PASSAGES + 1], len(tokens))


def _count(tokens: Ids, edges: Offsets, words: int) -> Any:
    """Return a sparse matrix of how often each of these passages has each word."""
    ids = tokens[edges[0] : edges[-1]]
    passages = np.repeat(np.arange(len(edges) - 1, dtype=np.int32), np.diff(edges))
    kept = ids != BREAK
    ones = np.ones(kept.sum(), np.float32)
    return sparse.csr_matrix((ones, (passages[kept], ids[kept])), (len(edges) - 1, words))
