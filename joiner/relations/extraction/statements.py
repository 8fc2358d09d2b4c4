"""The probability that a sentence states a fact, and does not merely sit well with it.

Distant supervision labels a sentence by whether its fact is true. So the sentence model is as sure
of "Hanoi, in Vietnam" as of "Hanoi is the capital of Vietnam", although only the second says so.
A logistic regression recalibrates its scores by how the sentence joins the two mentions. No
feature names a relation or an entity, so the same weights serve every graph.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from joiner.base.arrays import Ids, Integers, Keys, Mask, Numbers, Reals, Rows, find, pair_keys
from joiner.relations.extraction.contexts import Contexts, list_numbers, placeholder
from joiner.relations.extraction.cues import cue_of
from joiner.relations.extraction.new_names import FIRST_DATE
from joiner.store.graph import couple_keys
from joiner.store.mentions import Mentions
from joiner.text.linker import Features
from joiner.text.sentences import Prose, following
from joiner.text.tokeniser import CAPITAL, SMALL
from joiner_kernels.hashing import BASE
from joiner_kernels.sentences.features import (
    FIRST,
    FIRST_STOP,
    IMPLICIT,
    SECOND,
    SECOND_STOP,
    START,
    STOP,
    Wording,
)

# `python -m scripts.fit_statements` fits these to labelled sentences.
STATEMENT_WEIGHTS = {
    "bias": 0.40,
    "low_score": 0.49,
    "very_low_score": 0.53,
    "high_score": 0.21,
    "offset": 0.71,
    "both_ways": -1.36,
    "reverse_is_close": -0.66,
    "behind_other_label": -0.33,
    "keyword": 0.47,
    "only_keyword": -0.08,
    "gap": -0.13,
    "no_gap": 0.71,
    "only_comma": 0.69,
    "words_between": -0.32,
    "names_between": -0.12,
    "definition": 0.48,
    "owners_relative": -2.88,
    "quotation_mark": -0.30,
    "example": 0.43,
    "to": -0.58,
    "implicit": -0.80,
    "first_is_subject": 0.43,
    "tokens_before": -0.15,
    "first_after_preposition": -0.13,
    "second_ends_phrase": 0.32,
    "second_before_word": -0.62,
    "second_before_of": -1.19,
    "second_in_list": 0.31,
    "hyphenated": -0.34,
    "first_is_one_word": -0.16,
    "second_is_one_word": -0.14,
    "second_is_noun": 0.31,
    "beside_capital": -0.13,
    "new_word": -0.16,
}
OWNED_REACH = 4  # tokens after an owner, as in "X's younger brother"
KEYWORD_REACH = 12  # tokens before the second mention

# A word of one of these lists between the two mentions is a feature.
_BETWEEN = {
    "quotation_mark": '"',
    "example": "as like such including",
    "to": "to",
}
_RELATIVES = """
    father mother parents son sons daughter daughters child children wife husband brother brothers
    sister sisters grandfather grandmother grandson uncle aunt cousin nephew niece friend
"""


class Candidates(NamedTuple):
    """A row for each context and label that the sentence model does not rule out."""

    rows: Rows  # the number of the context
    labels: Ids
    log_odds: Reals  # the sentence model's


class Sentences(NamedTuple):
    """The context of each candidate, in the text as it is written and as the model reads it."""

    prose: Prose
    mentions: Mentions
    contexts: Contexts
    wording: Wording
    places: Ids  # in `wording`, where each mention is one token


def keyword_keys(keywords: Sequence[list[str]]) -> Keys:
    """Hash the roots of each label's words together with the label."""
    rows = [(cue_of(word)[0], label) for label, own in enumerate(keywords) for word in own]
    roots, labels = np.array(rows, np.int64).reshape(-1, 2).T
    return np.unique(roots * BASE + labels)


def stated_log_odds(features: Features) -> Reals:
    return np.asarray(sum(STATEMENT_WEIGHTS[name] * x for name, x in features.items()), float)


def statement_features(
    text: Sentences, found: Candidates, keywords: Keys, first_new: int
) -> Features:
    """`keywords` are as `keyword_keys` gives them. Entities from `first_new` on are new names."""
    scores, gap = found.log_odds, _gap_features(text, found.labels, keywords)
    reverse = _reverse_scores(text.contexts, found)
    best = np.full(found.rows.max(initial=0) + 1, -np.inf)
    np.maximum.at(best, found.rows, scores)
    # Neighbours and allies are often named together, so only a keyword says that they are.
    is_mutual = (reverse > -np.inf) & (gap["only_keyword"] == 0)
    features = {
        "bias": np.ones(len(scores)),
        "low_score": np.minimum(scores, 1),
        "very_low_score": np.minimum(scores + 1, 0),
        "high_score": (scores - 1).clip(0, 3),
        "offset": text.contexts.offsets.clip(-3),
        "both_ways": is_mutual,
        "reverse_is_close": is_mutual * (reverse - scores + 2).clip(0, 3),
        "behind_other_label": (best[found.rows] - scores).clip(max=4),
        **gap,
        **_mention_features(text, first_new),
    }
    return {name: column.astype(np.float32) for name, column in features.items()}


def _gap_features(text: Sentences, labels: Ids, keywords: Keys) -> dict[str, Numbers]:
    """Describe the words between the two mentions. A keyword is a word of the relation's names."""
    (tokens, cues, _), places = text.wording, text.places.T
    first, second, is_explicit = places[FIRST_STOP], places[SECOND], places[IMPLICIT] == 0
    gaps, roots = np.maximum(second - first, 0), cues[:, 0]
    before = second[:, None] - 1 - np.arange(KEYWORD_REACH)
    # As in "the capital of X is Y", a keyword may also stand just before the first mention.
    leading = np.where(is_explicit & (gaps <= 2), places[FIRST] - 2, -1)
    near = np.column_stack([before, leading])
    is_near = np.column_stack([before >= first[:, None], leading >= places[START]])
    rows, columns = np.nonzero(is_near & (roots.take(near, mode="clip") != 0))
    is_keyword = find(keywords, roots[near[rows, columns]] * BASE + labels[rows]) >= 0
    has_keyword = np.bincount(rows[is_keyword], minlength=len(labels)) > 0
    words, names = (_count(flags, first, second) for flags in (roots != 0, tokens == placeholder()))
    others = np.bincount(rows[~is_keyword], minlength=len(labels))

    prose, places = text.prose, text.contexts.places.T
    first, second, free = places[FIRST_STOP], places[SECOND], text.mentions.outside(len(prose))
    defines = prose.among("is was are were") & following(prose.among("a an the"))
    relatives, owned = prose.among(_RELATIVES) & free, np.minimum(first + OWNED_REACH, second)
    is_owner = prose.among("his her their").take(places[FIRST], mode="clip")
    is_owner |= prose.among("' 's s").take(first, mode="clip")
    kinship = np.array([cue_of(word)[0] for word in _RELATIVES.split()]) * BASE
    every_label = np.arange(labels.max(initial=0) + 1)[:, None]
    names_relative = np.isin(kinship + every_label, keywords).sum(axis=1)[labels] > 0
    return {
        "keyword": has_keyword,
        "only_keyword": has_keyword & is_explicit & (others <= 1) & (names == 0),
        "gap": np.log1p(gaps),
        "no_gap": is_explicit & (gaps == 0),
        "only_comma": is_explicit & (gaps == 1) & prose.among(",").take(first, mode="clip"),
        "words_between": np.log1p(words),
        "names_between": np.minimum(names, 3),
        "definition": _count(defines, first, second) > 0,
        # "His brother is a lawyer" says nothing of him, unless the relation is one of kinship.
        "owners_relative": is_owner & (_count(relatives, first, owned) > 0) & ~names_relative,
        **{x: _count(prose.among(own) & free, first, second) > 0 for x, own in _BETWEEN.items()},
    }


def _mention_features(text: Sentences, first_new: int) -> dict[str, Numbers]:
    """Say whether the first mention is what its sentence is about, and whether each is whole."""
    prose, mentions, places = text.prose, text.mentions, text.contexts.places.T
    first, second = np.sort(text.contexts.mentions, axis=1).T
    is_explicit, documents = places[IMPLICIT] == 0, prose.pieces(mentions.starts)
    is_subject = mentions.entities[documents.searchsorted(documents)] == mentions.entities
    is_one_word = mentions.stops - mentions.starts == 1
    is_pronoun = is_one_word & prose.is_common.take(mentions.starts, mode="clip")
    is_new = (mentions.entities >= first_new) & (mentions.entities < FIRST_DATE)
    is_short_new = is_new & is_one_word & ~is_pronoun

    def beside(flags: Mask, tokens: Ids) -> Mask:
        inside = (tokens >= places[START]) & (tokens < places[STOP])
        return np.asarray(flags.take(tokens, mode="clip") & inside)

    before, after = places[FIRST] - 1, places[SECOND_STOP]
    prepositions = prose.among("of in at on for from with by to as")
    is_governed = beside(prepositions, before - beside(prose.among("the"), before))
    is_noun = prose.has(SMALL) & ~prose.has(CAPITAL) & ~prose.is_common
    is_name, starts = prose.has(CAPITAL) & ~prose.is_common, mentions.starts
    return {
        "implicit": ~is_explicit,
        "first_is_subject": is_subject[first],
        "tokens_before": np.log1p(places[FIRST] - places[START]) * is_explicit,
        "first_after_preposition": is_governed & is_explicit,
        "second_ends_phrase": beside(prose.among(". , ) ; and"), after) | (after == places[STOP]),
        "second_before_word": beside(is_noun, after),
        "second_before_of": beside(prose.among("of"), after),
        "second_in_list": list_numbers(prose, mentions)[second] < 0,
        "hyphenated": beside(prose.is_joint, after) | beside(prose.is_joint, places[SECOND] - 1),
        "first_is_one_word": (is_one_word & ~is_pronoun & ~is_noun[starts])[first],
        "second_is_one_word": (is_one_word & ~is_noun[starts])[second],
        "second_is_noun": is_noun[starts][second],
        "beside_capital": beside(is_name, after) | beside(is_name, before) & is_explicit,
        "new_word": is_short_new[first] | is_short_new[second],
    }


def _reverse_scores(contexts: Contexts, found: Candidates) -> Reals:
    """Return each candidate's log-odds with its two mentions exchanged, or -inf if ruled out."""
    heads, tails = contexts.mentions.T
    _, pairs = np.unique(couple_keys(heads, tails), return_inverse=True)
    keys = 2 * pair_keys(pairs, found.labels) + (heads < tails)
    order = np.argsort(keys)
    return np.append(found.log_odds[order], -np.inf)[find(keys[order], keys ^ 1)]


def _count(flags: Mask, starts: Integers, stops: Integers) -> Integers:
    flagged = np.flatnonzero(flags)
    return np.asarray(flagged.searchsorted(stops) - flagged.searchsorted(starts)).clip(0)
