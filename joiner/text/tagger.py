"""The linker, with a calibrated probability that each span is a mention of its entity.

The linker weighs the senses of a name against one another, and is sure of a name that has only one.
Here a logistic regression also weighs whether the span is an ordinary word, or a part of a longer
name. It judges the matcher's near names in the same way.
"""

from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from joiner.base.arrays import Mask, Offsets, Reals, Rows, pair_keys, stacked
from joiner.learn.logistic import logistic
from joiner.store.dataset import ENTITIES
from joiner.store.mentions import Mentions
from joiner.store.run import Run
from joiner.text.abbreviations import with_abbreviations
from joiner.text.everyday_words import EVERYDAY
from joiner.text.link_context import Nearby
from joiner.text.linker import Features, Passage, RunLinker, in_tokens, is_caseless, letter_case
from joiner.text.name_index import Matches, NGrams, Source
from joiner.text.near_names import NearNames, is_same_word
from joiner.text.senses import NO_ANCHOR
from joiner.text.sentences import COMMON, Prose
from joiner.text.tokeniser import CAPITAL, DIGIT, LINE, PAUSE, SMALL, SPACE, START, Words
from joiner_eval.distances import unit

# `python -m scripts.fit_linker` fits these to Wikipedia's hyperlinks. A feature whose name starts
# with "name" is for a span that is written as a name, and one with "word" is for any other span.
MENTION_WEIGHTS = {
    "name_bias": -0.6,
    "name_one_word": -0.6,
    "name_short": -0.7,
    "name_everyday": -0.9,
    "name_alias": -0.1,
    "name_one_word_alias": -0.1,
    "name_alias_among_proper_names": -1.1,
    "name_page_title": 0.8,
    "name_qualified_title": -1.2,
    "name_lacks_qualifier": -0.3,
    "name_proper_name": 2.6,
    "name_proper_phrase": 2.7,
    "name_unanchored": -1.3,
    "name_graph_neighbours": 0.7,
    "name_other_spelling": 0.4,
    "name_before_capital": -2.6,
    "name_before_word": -0.1,
    "name_one_before_word": 0.0,
    "name_before_of_name": -1.2,
    "name_before_number": -1.7,
    "name_before_hyphen": -0.5,
    "name_after_capital": -1.3,
    "name_one_after_capital": -1.9,
    "name_after_word": 0.0,
    "name_after_number": -1.3,
    "name_after_name_of": -2.7,
    "name_after_hyphen": -0.5,
    "name_after_the": -0.9,
    "word_bias": 1.8,
    "word_one_word": 0.2,
    "word_short": -0.9,
    "word_everyday": -2.2,
    "word_alias": -0.6,
    "word_one_word_alias": -1.4,
    "word_alias_among_proper_names": -1.1,
    "word_page_title": 1.6,
    "word_qualified_title": -2.1,
    "word_lacks_qualifier": -0.5,
    "word_proper_name": -1.8,
    "word_proper_phrase": -0.5,
    "word_unanchored": -0.8,
    "word_graph_neighbours": 0.3,
    "word_other_spelling": 0.4,
    "word_before_capital": 0.2,
    "word_before_word": -0.6,
    "word_one_before_word": -0.5,
    "word_before_of_name": -1.2,
    "word_before_number": 0.2,
    "word_before_hyphen": -0.6,
    "word_after_capital": -0.3,
    "word_one_after_capital": -0.6,
    "word_after_word": -0.5,
    "word_after_number": 0.0,
    "word_after_name_of": -0.5,
    "word_after_hyphen": -1.8,
    "word_after_the": -0.1,
    "log_sense_probability": 1.3,
    "has_namesakes": -0.4,
    "name_is_near": -1.7,
    "name_in_sentence_case": -0.5,
    "surname": -0.2,
    "name_anchored": -0.3,
    "name_similar_entities": 1.0,
    "name_often_in_longer": -1.8,
    "acronym": 0.8,
    "starts_with_article": 0.4,
    "starts_with_function_word": -1.4,
}
USUAL_COSINE = 0.3  # of an entity with those around it. A mention with no context counts as usual.
RARE_CAPITALS = 0.05  # With a smaller share of names in capitals, a vocabulary has lost its case.


class Spans(NamedTuple):
    """The spans that may be mentions, before they are judged."""

    mentions: Mentions  # in words, with each one's probability among its namesakes
    senses: Rows  # the row of `Senses`, or -1 for a span that is not an exact name
    as_name: Mask
    is_near_name: Mask
    any_case: bool  # as for `Candidates`


class Tagger(RunLinker):
    def __init__(self, run: Run) -> None:
        count, has_vectors = run.sizes.entities, run.has(ENTITIES)
        vectors = unit(run.vectors(ENTITIES)) if has_vectors else np.zeros((count, 1), np.float32)
        confirmed = [(entity, text) for text, entity, is_yes in run.reviewed_matches if is_yes]
        super().__init__(run, vectors, more_names=confirmed)
        names = self.spellings
        is_proper = names.marked(CAPITAL) > 1
        self._near_names = NearNames(run, names, is_proper)
        # An ontology gives every name a capital, as in "Short stature", so there it means nothing.
        capitalised = (names.lengths > 1) & (names.marked(CAPITAL) > 0)
        share = (is_proper[capitalised].sum() + 1) / (capitalised.sum() + 2)
        self._run, self._proper_share, senses = run, float(share), self.senses
        # For each sense: the probability that it is a proper name. The last is for any other span.
        self._properness = np.append(
            np.where(senses.sentence_case, share, senses.capitalised), share
        )
        self._has_capitals = senses.capitalised.sum() > RARE_CAPITALS * len(senses.keys)

    def tag(self, texts: Sequence[str]) -> tuple[Prose, Mentions]:
        """Return the mentions in tokens. A hyperlink to an entity's page is certain."""
        prose, passage, tokens = self.read(texts)
        found = self.spans(prose, passage, tokens)
        if not len(found.senses):
            return prose, with_abbreviations(prose, in_tokens(passage.linked(), tokens))
        features = self.mention_features(passage, found)
        weights = np.array([MENTION_WEIGHTS[name] for name in features], np.float32)
        chances = logistic(np.einsum("i,ij->j", weights, np.stack([*features.values()])))
        chances *= np.where(found.is_near_name, found.mentions.probabilities, 1)
        judged = found.mentions._replace(probabilities=chances.astype(np.float32))
        judged = _without_overlaps(*(judged.where(found.is_near_name == x) for x in (False, True)))
        # A name may have an article, as "the Netherlands" does, which is no part of its mention.
        words, starts = passage.words, judged.starts
        has_article = words.among("the")[starts] & (words.marks[starts] & CAPITAL == 0)
        judged = judged._replace(starts=starts + (has_article & (judged.stops > starts + 1)))
        mentions = in_tokens(judged.merged_with(passage.linked()), tokens)
        return prose, with_abbreviations(prose, mentions)

    def spans(self, prose: Prose, passage: Passage, tokens: Offsets) -> Spans:
        """Leave out the text of hyperlinks, which needs no judging."""
        found = self.candidates(passage)
        mentions, _, senses = self.resolve(passage, found)
        near = self._near_names.find(prose, passage.words, tokens, mentions, found.any_case)
        every = stacked([mentions, near])
        order = np.argsort(every.starts, kind="stable")
        before = np.append(0, np.cumsum(passage.covered()))
        order = order[(before[every.stops] == before[every.starts])[order]]
        every, senses = every.where(order), np.append(senses, np.full(len(near.starts), -1))[order]
        ngrams = NGrams(passage.words, every.starts, every.stops)
        is_proper = (self._properness[senses] >= 0.5) & (not found.any_case)
        as_name = self._are_names(passage.words, every, is_proper, ngrams)
        return Spans(every, senses, as_name, order >= len(mentions.starts), found.any_case)

    def _are_names(self, words: Words, spans: Mentions, is_proper: Mask, ngrams: NGrams) -> Mask:
        """Where a text's capitals cannot tell a name from a word, the entity's own name decides."""
        if is_caseless(words):
            return np.asarray(is_proper)
        _, spellings = np.unique(ngrams.keys, return_inverse=True)
        every = np.ones(len(is_proper), bool)
        as_name, _ = letter_case(
            words, Matches(spans.starts, spans.stops, spellings), ngrams, every
        )
        has_capital = words.marks[spans.starts] & CAPITAL > 0
        as_name |= has_capital & is_proper & (np.bincount(spellings, ~has_capital) == 0)[spellings]
        # A heading or an item of a list may be in title case, as "Short Stature" is.
        opens = np.append(words.has(LINE), True)
        is_heading = opens[spans.starts] & opens[spans.stops]
        # "Wilson disease" is a common noun, although it starts with a name.
        ends_as_word = words.marks[spans.stops - 1] & (CAPITAL | SMALL) == SMALL
        return np.asarray(as_name & (is_proper | ~(is_heading | ends_as_word)))

    def mention_features(self, passage: Passage, found: Spans) -> Features:
        mentions, rows, as_name, is_near, any_case = found
        words, senses, is_exact = passage.words, self.senses, rows >= 0
        ngrams = NGrams(words, mentions.starts, mentions.stops)
        is_one, is_surname = ngrams.parts == 1, ~is_exact & ~is_near
        sources, anchored = senses.sources[rows] * is_exact, senses.anchored[rows]
        firsts, marks = words.ids[mentions.starts], words.marks[mentions.starts]
        # A capital in the text is borne out even by a vocabulary of which half is proper names.
        as_proper = np.minimum(2 * self._properness[rows], 1) if self._has_capitals else 1
        is_proper = (
            np.where(as_name, as_proper, self._properness[rows] * (not any_case)) * ~is_surname
        )
        is_alias = is_exact & (sources & (Source.MAIN | Source.TITLE | Source.PLURAL) == 0)
        is_alias &= ~self._respell_names(words, mentions, is_alias & is_one)
        nearby = Nearby.of(mentions, ngrams.keys, passage.documents, np.arange(len(rows)))
        around = _surroundings(words, mentions, is_one)
        in_longer = around["before_capital"] | around["after_capital"]
        # These count differently for a span that is written as a name, and for any other.
        by_case = {
            "bias": np.ones(len(rows)),
            "one_word": is_one,
            "short": is_one * np.maximum(7 - words.types.lengths[firsts], 0) / 4,
            "everyday": is_one & words.types.among(f"{EVERYDAY} {COMMON}")[firsts],
            "alias": is_alias,
            "one_word_alias": is_alias & is_one,
            "alias_among_proper_names": (is_alias | is_near) * self._proper_share * (not any_case),
            "page_title": sources & Source.TITLE > 0,
            "qualified_title": sources & (Source.TITLE | Source.SHORT_TITLE) == Source.SHORT_TITLE,
            "lacks_qualifier": (sources > 0) & (sources & ~(Source.BARE | Source.SHORT_TITLE) == 0),
            "proper_name": is_proper * is_one,
            "proper_phrase": is_proper * ~is_one,
            "unanchored": is_exact & is_one & (anchored == NO_ANCHOR),
            "graph_neighbours": self.graph_neighbours(mentions.entities, nearby),
            "other_spelling": _has_other_spelling(passage, mentions, ngrams),
            **around,
        }
        features = {f"name_{name}": x * as_name for name, x in by_case.items()}
        features |= {f"word_{name}": x * ~as_name for name, x in by_case.items()}
        features |= {
            "log_sense_probability": np.log(mentions.probabilities) * ~is_near,
            "has_namesakes": is_exact & (mentions.probabilities < 1),
            # A near name of one word differs only in its accents or its British spelling.
            "name_is_near": as_name & is_near & ~is_one,
            "name_in_sentence_case": as_name & ~is_one & (ngrams.marked(CAPITAL) == 1),
            "surname": is_surname,
            "name_anchored": as_name & is_exact & (anchored == mentions.entities),
            "name_similar_entities": as_name * self._similarity(mentions, nearby),
            "name_often_in_longer": as_name * _share(in_longer, ngrams.keys, passage, mentions),
            "acronym": is_one & (marks & (CAPITAL | SMALL) == CAPITAL),
            "starts_with_article": ~is_one & words.types.among("the")[firsts],
            "starts_with_function_word": ~is_one & words.types.among(COMMON)[firsts],
        }
        return {name: column.astype(np.float32) for name, column in features.items()}

    def _respell_names(self, words: Words, mentions: Mentions, asked: Mask) -> Mask:
        """Say which of the `asked` words are their entity's name respelt, as "diarrhoea" is."""
        pairs = pair_keys(words.ids[mentions.starts], mentions.entities)
        distinct, spellings = np.unique(pairs[asked]).tolist(), words.types.spellings
        texts = ((spellings[x >> 32], self._run.name(ENTITIES, x & 0xFFFFFFFF)) for x in distinct)
        alike = [is_same_word(word, name) for word, name in texts]
        return np.asarray(asked & np.isin(pairs, [*compress(distinct, alike)]))

    def _similarity(self, mentions: Mentions, nearby: Nearby) -> Reals:
        assert self._vectors
        cosines = self._vectors.to_entities(
            mentions.entities, nearby, np.arange(len(nearby.weights))
        )
        return np.asarray((cosines - USUAL_COSINE) * (cosines != 0) * bool(len(self.joined)))


def _without_overlaps(exact: Mentions, near: Mentions) -> Mentions:
    """A near name replaces the exact names inside it if it is likely, or likelier than they are."""
    holders = near.stops.searchsorted(exact.starts, "right")
    holders[np.append(near.starts, 0)[holders] > exact.starts] = len(near.starts)
    inner = np.zeros(len(near.starts) + 1)
    np.maximum.at(inner, holders, exact.probabilities)
    wins = near.probabilities >= np.minimum(inner[:-1], 0.5)
    return exact.where(~np.append(wins, False)[holders]).merged_with(near.where(wins))


def _share(flags: Mask, keys: Offsets, passage: Passage, mentions: Mentions) -> Reals:
    """Return the share of flags among the spans of each one's spelling in its document."""
    documents = passage.documents.searchsorted(mentions.starts, "right")
    _, groups = np.unique(keys + documents, return_inverse=True)
    return np.asarray((np.bincount(groups, flags) / (np.bincount(groups) + 1))[groups])


def _has_other_spelling(passage: Passage, mentions: Mentions, ngrams: NGrams) -> Mask:
    """Say which entities the same document also mentions by a longer name."""
    documents = passage.documents.searchsorted(mentions.starts, "right")
    _, groups = np.unique(documents << 32 | mentions.entities, return_inverse=True)
    longest = np.zeros(len(groups), np.int64)
    np.maximum.at(longest, groups, ngrams.parts)
    return np.asarray(longest[groups] > ngrams.parts)


def _surroundings(words: Words, mentions: Mentions, is_one_word: Mask) -> dict[str, Mask]:
    """The words that touch a span say whether it is a part of a longer name."""
    starts, stops = mentions[:2]
    # The last entry stands for what lies before the first word, and after the last.
    marks = np.append(words.marks, np.uint8(START))
    is_content = np.append(~words.among(COMMON), False)
    is_capital, adjoins = is_content & (marks & CAPITAL > 0), marks & (PAUSE | START) == 0

    def is_among(listed: str, places: Offsets) -> Mask:
        return np.asarray(words.types.among(listed)[words.ids.take(places, mode="clip")])

    def is_of_name(of: Offsets, name: Offsets) -> Mask:
        return np.asarray(is_among("of de on for s", of) & is_capital.take(name, mode="clip"))

    before, after = starts - 1, stops
    left, right = adjoins[starts] & is_content[before], adjoins[after] & is_content[after]
    after_capital = left & is_capital[before] & (marks[before] & START == 0)
    return {
        "before_capital": right & is_capital[after],
        "before_word": right & ~is_capital[after],
        "one_before_word": right & is_one_word,
        "before_of_name": adjoins[after] & is_of_name(after, after + 1),
        "before_number": right & (marks[after] & DIGIT > 0),
        "before_hyphen": right & (marks[after] & SPACE == 0),
        "after_capital": after_capital,
        "one_after_capital": after_capital & is_one_word,
        "after_word": left & ~after_capital,
        "after_number": left & (marks[before] & DIGIT > 0),
        "after_name_of": adjoins[starts] & is_of_name(before, before - 1),
        "after_hyphen": left & (marks[starts] & SPACE == 0),
        "after_the": adjoins[starts] & is_among("the", before) & is_one_word,
    }
