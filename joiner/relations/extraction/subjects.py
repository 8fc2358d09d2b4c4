"""What a document is about, and the pronouns and phrases that stand for that."""

import numpy as np

from joiner.base.arrays import Mask, Rows, Vectors, pair_keys
from joiner.store.mentions import Mentions
from joiner.text.sentences import Prose, following, previous
from joiner.text.tokeniser import LINE, SMALL, WORD

NO_SUBJECT = -1
# The probability that a sentence is about its document's title, about the latest heading, or else
# about the name that opens its paragraph.
BY_TITLE, BY_HEADING, BY_OPENING = 1.0, 0.9, 0.8
# The probability that a pronoun means that subject, if the sentence before began with another name.
DESPITE_ANOTHER = 0.55
DESPITE_QUALIFIER = 0.75
BIOGRAPHY_OPENING = 60  # tokens

_PRONOUNS = "he she his her"
_OPENING_PRONOUNS = "it its they their"  # Further into a sentence, they seldom mean the subject.
_CATEGORIES = """
    company firm corporation business bank organization organisation group band team club party
    university college school museum station airport hospital city town village municipality county
    district province region country island river lake mountain park building church ship film movie
    album song single book novel series show game magazine newspaper species drug disease product
"""


def with_titles(prose: Prose, mentions: Mentions, titles: Prose, in_titles: Mentions) -> Mentions:
    """Add an empty mention at the start of each document whose title is an entity's name.

    A title such as "Ravenna, Ohio" warns of namesakes, so if the graph knows only its first part,
    that entity is doubtful throughout the document.
    """
    documents = titles.pieces(in_titles.starts)
    is_qualified = in_titles.stops < titles.documents[documents]
    is_whole = ~is_qualified | np.append(titles.among("( , :"), False)[in_titles.stops]
    is_whole &= in_titles.starts == np.append(0, titles.documents)[documents]
    starts = np.append(0, prose.documents)[documents]
    found = in_titles._replace(starts=starts, stops=starts)
    every = found.where(is_whole & (starts < prose.documents[documents])).merged_with(mentions)
    doubtful = pair_keys(documents, in_titles.entities)[is_whole & is_qualified]
    is_doubtful = np.isin(pair_keys(prose.pieces(every.starts), every.entities), doubtful)
    every.probabilities[is_doubtful] *= DESPITE_QUALIFIER
    return every


def with_subjects_surname(prose: Prose, mentions: Mentions) -> Mentions:
    """In a biography, a lone surname means its subject, and not a relative or a namesake.

    A biography opens with a name of several words, and soon says "he", "she" or "born".
    """
    starts, stops, entities, chances = mentions
    documents, firsts = prose.pieces(starts), np.append(0, prose.documents)
    opening = starts.searchsorted(firsts[documents])
    personal = np.append(0, np.cumsum(prose.among(f"{_PRONOUNS} born")))
    soon = np.minimum(firsts[:-1] + BIOGRAPHY_OPENING, firsts[1:])
    is_biography = (personal[soon] > personal[firsts[:-1]])[documents]
    is_biography &= (starts[opening] == firsts[documents]) & ((stops - starts)[opening] > 1)
    is_surname = (stops - starts == 1) & (prose.keys[starts] == prose.keys[stops[opening] - 1])
    meant = np.where(is_biography & is_surname, opening, np.arange(len(starts)))
    return mentions._replace(entities=entities[meant], probabilities=chances[meant])


def subjects_of(prose: Prose, mentions: Mentions) -> tuple[Rows, Vectors]:
    """Return the mention that each sentence is about, or `NO_SUBJECT`, and its probability."""
    firsts, stops = prose.firsts[:-1], prose.firsts[1:]
    opening, documents = _opening_mentions(prose, mentions), prose.pieces(firsts)
    after = np.append(mentions.stops, -1)[opening]
    starts_line = prose.has(LINE)[firsts] & (opening >= 0)
    is_whole = (after == stops) | np.append(prose.among("( : ."), False)[after]
    is_heading = starts_line & prose.is_heading & is_whole
    is_title = is_heading & (np.diff(documents, prepend=-1) > 0) | (after == firsts)

    subjects, chances = np.full(len(firsts), NO_SUBJECT), np.zeros(len(firsts), np.float32)
    numbers, lines = np.arange(len(firsts)), np.cumsum(prose.has(LINE)[firsts])
    sources = (starts_line, lines, BY_OPENING), (is_heading, documents, BY_HEADING)
    for is_source, scopes, chance in *sources, (is_title, documents, BY_TITLE):
        latest = np.maximum.accumulate(np.where(is_source, numbers, -1))
        holds = (latest >= 0) & (scopes[latest] == scopes)
        subjects[holds], chances[holds] = opening[latest[holds]], chance
    return subjects, chances


def pronouns_of(prose: Prose, mentions: Mentions, subjects: Rows, chances: Vectors) -> Mentions:
    """Return "he", "its", "the company" and the like, as mentions of their sentence's subject.

    One does not count in a sentence that starts with a name, since it may well mean that name.
    """
    sentences, free = prose.sentences, mentions.outside(len(prose))
    places = np.arange(len(prose)) - prose.firsts[sentences]
    opens = (places == 0) | (previous(prose.among(",")) & (places <= 8))
    is_phrase = (
        opens & prose.among("the this") & following(prose.among(_CATEGORIES) & prose.has(SMALL))
    )
    is_phrase &= ~following(following(prose.among("of") | ~free))
    is_pronoun = prose.among(_PRONOUNS) & prose.has(SMALL) | opens & prose.among(_OPENING_PRONOUNS)
    starts = np.flatnonzero((is_phrase & following(free) | is_pronoun) & free)
    own = sentences[starts]
    opening = _opening_mentions(prose, mentions)
    is_unnamed = np.append(mentions.stops, 0)[opening] <= prose.firsts[:-1]
    kept = (subjects[own] >= 0) & is_unnamed[own] & (np.diff(own, prepend=-1) > 0)
    starts, own = starts[kept], own[kept]

    entities = np.append(mentions.entities, -1)
    meant, before = entities[subjects[own]], opening[np.maximum(own - 1, 0)]
    is_contested = (before >= 0) & (entities[before] != meant)
    certainty = chances[own] * mentions.probabilities[subjects[own]]
    certainty[is_contested] *= DESPITE_ANOTHER
    return Mentions(starts, starts + 1 + is_phrase[starts], meant, certainty)


def stands_for_subject(mention: str) -> bool:
    """Say whether a mention is one of those that `pronouns_of` finds."""
    first, _, rest = mention.partition(" ")
    if rest:
        return first.lower() in ("the", "this") and rest in _CATEGORIES.split()
    return first.lower() in f"{_PRONOUNS} {_OPENING_PRONOUNS}".split()


def _opening_mentions(prose: Prose, mentions: Mentions) -> Rows:
    """Return the mention that each sentence starts with, perhaps after an article, or else -1."""
    firsts = prose.firsts[:-1]
    is_skipped: Mask = prose.among("the a an") | ~prose.has(WORD)
    rows = mentions.starts.searchsorted(firsts)
    gaps = np.append(mentions.starts, len(prose) + 2)[rows] - firsts
    opens = (gaps == 0) | ((gaps == 1) & is_skipped[firsts] & (np.diff(prose.firsts) > 1))
    return np.where(opens, rows, -1)
