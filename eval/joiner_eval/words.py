"""The protocols that go by cosine: analogies, word similarity, and the alignment of anchors."""

import numpy as np
from numpy.typing import NDArray

from joiner_eval.distances import cosines, paired, unit
from joiner_eval.search import Rows, candidate_blocks, leave_out, nearest, query_blocks, rivals
from joiner_kernels.tables import Floats, Ids

Scores = NDArray[np.floating]

# A matrix product can round equal rows differently, according to where in a block they fall.
_TIE = 1e-6


def answer_analogies(vectors: Floats, questions: Ids) -> Rows:
    """For each row of A, B and C, return the other word nearest to B − A + C, or -1 if none."""
    a, b, c = (unit(vectors[column]) for column in questions.T)

    def is_asked(rows: Rows, candidates: Rows) -> NDArray[np.bool_]:
        return np.asarray((questions[rows] == candidates[:, None]).any(axis=1))

    return nearest(unit(b - a + c), vectors, 1, is_asked).candidates[:, 0]


def similarity_correlation(vectors: Floats, pairs: Ids, scores: Scores) -> float | None:
    """Return Spearman's correlation of cosines with scores, or None where a side does not vary."""
    from scipy.stats import spearmanr  # slow to import

    found = paired("dot", unit(vectors[pairs[:, 0]]), unit(vectors[pairs[:, 1]]))
    if len(np.unique(found)) < 2 or len(np.unique(scores)) < 2:
        return None
    return float(spearmanr(found, scores).statistic)


def alignment_ranks(words: Floats, entities: Floats, partners: Ids) -> NDArray[np.float64]:
    """Rank entity `partners[i]` among all, by its cosine with `words[i]`."""
    queries = unit(words)
    own = paired("dot", queries, unit(entities[partners]))
    ranks = np.ones(len(queries))
    for block in candidate_blocks(len(entities)):
        for rows in query_blocks(len(queries)):
            scores = cosines(queries[rows], entities[block])
            leave_out(scores, block, partners[rows])
            ranks[rows] += rivals(scores, own[rows], _TIE)
    return ranks
