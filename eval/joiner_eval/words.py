"""The protocols that go by cosine: analogies, word similarity, and the alignment of anchors."""

import numpy as np
from numpy.typing import NDArray

from joiner_eval.distances import paired, unit
from joiner_eval.search import Rows, nearest
from joiner_kernels.tables import Floats, Ids

Scores = NDArray[np.floating]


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


def alignment_ranks(
    words: Floats, entities: Floats, partners: Ids, workers: int = 1
) -> NDArray[np.float64]:
    """Rank entity `partners[i]` among all, by its cosine with `words[i]`."""
    from joiner_eval.ranking import Tiles  # loads Numba

    tiles, ranks = Tiles("dot", unit(entities)), np.ones(len(words))
    for rows in tiles.chunks(np.arange(len(words)), workers):
        unfiltered = np.empty(0, np.int32), np.zeros((len(rows), 2), np.int64)
        ranks[rows] += tiles.competitors(unit(words[rows]), partners[rows], workers, *unfiltered)[
            :, 0
        ]
    return ranks
