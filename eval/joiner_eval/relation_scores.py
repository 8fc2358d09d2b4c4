"""Score given pairs of vectors under given relations, with any graph model."""

from collections.abc import Callable, Sequence

import numpy as np

from joiner_eval.scorer import Scorer
from joiner_kernels.tables import Floats, Ids

_SIMILARITIES: dict[str, Callable[[Floats, Floats], Floats]] = {
    "squared": lambda q, c: -np.square(q - c).sum(axis=1) / 2,
    "l2": lambda q, c: -np.linalg.norm(q - c, axis=1),
    "l1": lambda q, c: -np.abs(q - c).sum(axis=1),
    "dot": lambda q, c: (q * c).sum(axis=1),
}


def score_relations(
    scorer: Scorer, vectors: Floats, entities: Ids, pairs: Ids, relations: Sequence[int]
) -> Floats:
    """Return a row for each of `pairs`, which index `vectors`, and a column for each relation.

    `entities` is the entity that each vector stands for, or -1; it supplies the extra row.
    Entities' biases are the same under every relation, and are left out.
    """
    scorer = scorer.with_stand_ins(vectors, entities)
    similarity = _SIMILARITIES[scorer.metric]
    scores = np.empty((len(pairs), len(relations)), np.float32)
    for column, relation in enumerate(relations):
        points, via = scorer.points(relation), np.full(len(pairs), relation, np.int32)
        heads, tails = points[pairs[:, 0]], points[pairs[:, 1]]
        scores[:, column] = similarity(scorer.queries(heads, via, 1), tails)
        if scorer.relation_inverses is not None:  # such a model has two opinions
            scores[:, column] += similarity(scorer.queries(tails, via, -1), heads)
            scores[:, column] /= 2
    return scores
