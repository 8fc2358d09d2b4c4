"""How directly a sentence speaks of a pair, which bounds how sure it can make us that it states it.

Distant supervision labels a sentence by whether its fact is true. So it is as sure of "Hanoi,
in Vietnam" as of "Hanoi is the capital of Vietnam", although only the second says so. This
gives the slope by which a likely fact's log-odds are calibrated, for each kind of sentence.
"""

from collections.abc import Sequence

import numpy as np

from joiner.base.arrays import Ids, Keys, Reals, Vectors, find
from joiner.relations.extraction.contexts import Contexts, placeholder
from joiner.relations.extraction.cues import cue_of
from joiner_kernels.hashing import BASE
from joiner_kernels.sentences.features import (
    CUE_TOKENS,
    FIRST,
    FIRST_STOP,
    IMPLICIT,
    NEAR_CUE,
    SECOND,
    START,
    Wording,
)

LIKELY = 0.4  # the log-odds that any kind of sentence can reach
# Each of these multiplies the slope where it holds.
UNNAMED = 0.5  # No word of the relation's names stands between the two mentions.
APART = 0.6  # They are far apart, another name stands between them, or one is only implied.
WORDLESS = 0.8  # Only function words and punctuation stand between them.
NEW_NAME = 0.7  # The graph cannot say whether one of them is the right kind of thing.


def keyword_keys(keywords: Sequence[list[str]]) -> Keys:
    """Hash the roots of each label's words together with the label."""
    rows = [(cue_of(word)[0], label) for label, own in enumerate(keywords) for word in own]
    roots, labels = np.array(rows, np.int64).reshape(-1, 2).T
    return np.unique(roots * BASE + labels)


def tempered(
    log_odds: Reals,
    keywords: Keys,
    wording: Wording,
    contexts: Contexts,
    labels: Ids,
    first_new: int,
) -> Reals:
    """Each context has one label. Only the log-odds beyond `LIKELY` change."""
    rows, found = np.flatnonzero(log_odds > LIKELY), log_odds.copy()
    slopes = _slopes(keywords, wording, contexts.where(rows), labels[rows], first_new)
    found[rows] = LIKELY + (log_odds[rows] - LIKELY) * slopes
    return found


def _slopes(
    keywords: Keys, wording: Wording, contexts: Contexts, labels: Ids, first_new: int
) -> Vectors:
    places = contexts.places.T[:, :, None]
    gaps, before = places[SECOND] - places[FIRST_STOP], places[SECOND] - 1 - np.arange(NEAR_CUE)
    is_between = before >= places[FIRST_STOP]
    roots = wording.cues[before.clip(0), 0] * is_between
    # As in "the capital of X is Y", the word may also stand just before the first mention.
    leading = places[FIRST] - 2
    leading = wording.cues[leading.clip(0), 0] * ((leading >= places[START]) & (gaps <= 2))
    cues = np.hstack([roots[:, :CUE_TOKENS], leading])
    is_named = (find(keywords, cues * BASE + labels[:, None]) >= 0).any(axis=1)
    is_apart = ((wording.tokens[before.clip(0)] == placeholder()) & is_between).any(axis=1)
    is_apart |= ((gaps > NEAR_CUE) | (places[IMPLICIT] > 0))[:, 0]
    doubts = (
        ~is_named,
        is_apart,
        ~(is_named | roots.any(axis=1)),
        contexts.ends.max(axis=1) >= first_new,
    )
    factors = np.array([UNNAMED, APART, WORDLESS, NEW_NAME], np.float32)
    return np.asarray(np.where(np.column_stack(doubts), factors, 1).prod(axis=1), np.float32)
