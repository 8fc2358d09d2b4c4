"""How directly a sentence speaks of a pair, which bounds how sure it can make us that it states it.

Distant supervision labels a sentence by whether its fact is true. So it is as sure of "Hanoi,
in Vietnam" as of "Hanoi is the capital of Vietnam", although only the second says so. This
gives the slope by which a likely fact's log-odds are calibrated, for each kind of sentence.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np

from joiner.base.arrays import Ids, Keys, Mask, Numbers, Reals, find
from joiner.relations.extraction.contexts import Contexts, placeholder
from joiner.relations.extraction.cues import cue_of
from joiner.relations.extraction.new_names import FIRST_DATE
from joiner.text.sentences import Prose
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
# Kinds may rule a fact out, but only words can make it certain. So beyond `LIKELY`, the kinds count
# for no more than these log-odds: without a word of the relation's names, and with one.
MOST_BY_KINDS = -4.5, -2.5
# Each of these multiplies the slope where it holds.
UNNAMED = 0.35  # No word of the relation's names stands between the two mentions.
APART = 0.4  # They are far apart, a name or a conjunction divides them, or one is only implied.
WORDLESS = 0.8  # Only function words and punctuation stand between them.
NEW_NAME = 0.7  # The graph cannot say whether one of them is the right kind of thing.
# For the same reason, this is added to the log-odds of a new name without a word of the relation.
NEW_AND_UNNAMED = -2.5


def keyword_keys(keywords: Sequence[list[str]]) -> Keys:
    """Hash the roots of each label's words together with the label."""
    rows = [(cue_of(word)[0], label) for label, own in enumerate(keywords) for word in own]
    roots, labels = np.array(rows, np.int64).reshape(-1, 2).T
    return np.unique(roots * BASE + labels)


def tempered(
    log_odds: Reals,
    by_kinds: Numbers,
    keywords: Keys,
    wording: Wording,
    contexts: Contexts,
    labels: Ids,
    first_new: int,
) -> Reals:
    """Each context has one label. `by_kinds` are its log-odds without its words."""
    is_unnamed, is_apart, is_wordless = _wording_of(keywords, wording, contexts, labels)
    highest = contexts.ends.max(axis=1)
    is_new = (highest >= first_new) & (highest < FIRST_DATE)
    log_odds = log_odds + NEW_AND_UNNAMED * (is_new & is_unnamed)
    slopes = UNNAMED**is_unnamed * APART**is_apart * WORDLESS**is_wordless * NEW_NAME**is_new
    by_words = log_odds - (by_kinds - np.where(is_unnamed, *MOST_BY_KINDS)).clip(0)
    return np.asarray(np.minimum(log_odds, LIKELY + (by_words - LIKELY).clip(0) * slopes))


def _wording_of(
    keywords: Keys, wording: Wording, contexts: Contexts, labels: Ids
) -> tuple[Mask, Mask, Mask]:
    """Say which contexts are unnamed, apart and wordless."""
    places = contexts.places.T[:, :, None]
    gaps, before = places[SECOND] - places[FIRST_STOP], places[SECOND] - 1 - np.arange(NEAR_CUE)
    is_between = before >= places[FIRST_STOP]
    roots = wording.cues[before.clip(0), 0] * is_between
    # As in "the capital of X is Y", the word may also stand just before the first mention.
    leading = places[FIRST] - 2
    leading = wording.cues[leading.clip(0), 0] * ((leading >= places[START]) & (gaps <= 2))
    cues = np.hstack([roots[:, :CUE_TOKENS], leading])
    is_named = (find(keywords, cues * BASE + labels[:, None]) >= 0).any(axis=1)
    is_apart = (np.isin(wording.tokens[before.clip(0)], _dividers()) & is_between).any(axis=1)
    is_apart |= ((gaps > NEAR_CUE) | (places[IMPLICIT] > 0))[:, 0]
    return np.asarray(~is_named), is_apart, ~(is_named | roots.any(axis=1))


@cache
def _dividers() -> Keys:
    return np.append(Prose("and or but while whereas").keys, placeholder())
