"""Relation extraction: mix two sets of probabilities, and score the answers.

`truth` has a row for each pair and a column for each label. Column 0 is NA. A pair may have
several labels, and an answer is right if it is any of them.
"""

import numpy as np
from numpy.typing import NDArray

from joiner_kernels.tables import Floats

Mask = NDArray[np.bool_]
Answers = NDArray[np.intp]

ALPHAS = [step / 40 for step in range(41)]


def mix(extractor: Floats, embeddings: Floats, alpha: float) -> Floats:
    return np.float32(alpha) * extractor + np.float32(1 - alpha) * embeddings


def best_alpha(extractor: Floats, embeddings: Floats, truth: Mask) -> float:
    """Return the most accurate α. Of equals, take the one that trusts the extractor most."""
    right = [_right(mix(extractor, embeddings, a).argmax(axis=1), truth).sum() for a in ALPHAS]
    return max(zip(right, ALPHAS, strict=True))[1]


def score_answers(answers: Answers, truth: Mask) -> dict[str, float | None]:
    """Precision is over the answers that are not NA, and recall over the pairs that are not."""
    right = _right(answers, truth)
    return {
        "accuracy": _share(right),
        "precision": _share(right[answers > 0]),
        "recall": _share(right[~truth[:, 0]]),
    }


def _right(answers: Answers, truth: Mask) -> Mask:
    return truth[np.arange(len(truth)), answers]


def _share(flags: Mask) -> float | None:
    return float(flags.mean()) if len(flags) else None
