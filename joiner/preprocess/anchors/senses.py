"""Decide which entity a name means, if any, by links, page titles and contexts."""

from collections.abc import Iterable, Set

import numpy as np
from numpy.typing import NDArray

from joiner.base.arrays import Counts, Mask
from joiner.base.tokeniser import fold, word_for
from joiner.formats.titles import unqualified
from joiner.preprocess.anchors.contexts import Contexts, compare_contexts
from joiner.preprocess.anchors.evidence import (
    Evidence,
    look_up,
    pair_keys,
    trusted_hyperlinks,
    trusted_names,
    written_as_name,
)
from joiner.preprocess.anchors.tally import Tally
from joiner.preprocess.corpus.hyperlinks import Pages
from joiner.preprocess.corpus.merging import MergedCorpus
from joiner.preprocess.corpus.names import Name
from joiner.store.graph import Graph

Sense = tuple[str, int]  # a word in lower case, and an entity

# The entity's title, for the name "Lincoln": "Lincoln", "Lincoln (film)", "Lincoln, Nebraska",
# "Abraham Lincoln", or none.
PRIMARY, BRACKETS, COMMA, OTHER, UNTITLED = range(5)

FEWEST_LINKS = 2  # to veto a name, since one may be an oddity
MANY_LINKS = 5  # to confirm a name, however often it goes unlinked
OWN_LINKS = 0.25  # the share of a word's links that averts a veto
PRIMARY_LINKED = 0.02  # of mentions: the month "March" is linked less often than its namesakes

# Neighbours' names beyond chance, for each mention of the word.
FIT, DOUBTFUL_FIT = 0.03, 0.15
FEWEST_MENTIONS, FEWEST_NEIGHBOURS = 50, 10  # to tell a poor fit from bad luck
CLEAR_EXCESS = 3  # fewer may be luck
# The names that must fit, to show that the text speaks of what the graph holds.
FEWEST_FITTING, FITTING_SHARE = 20, 0.25


def likely_senses(
    rows: Evidence,
    by_link: Evidence,
    names: Iterable[Name],
    graph: Graph,
    pages: Pages,
    merged: MergedCorpus,
    seen: Tally,
    common: Set[str],
) -> Evidence:
    """Keep the rows of each word's likeliest entities."""
    linked = trusted_hyperlinks(by_link, rows)
    rows = np.concatenate([trusted_names(rows), rows[_hyperlinks(linked, rows) > 0]])
    rows = rows[np.unique(pair_keys(rows["word"], rows["entity"]), return_index=True)[1]]
    # Settle which capitals count now, since the rows that are left could not show it.
    ordinary = rows["proper"] & ~rows["common"] & ~written_as_name(rows)
    rows["proper"] &= ~ordinary

    senses = [(fold(merged.words[w]), e) for w, e in rows[["word", "entity"]].tolist()]
    title = _titles(senses, pages)
    capitalised, short, weak = _shapes(senses, names, common) & ~ordinary
    asked = capitalised | (title == BRACKETS) | (title == COMMA)
    contexts = compare_contexts(rows, asked, graph, merged, seen.counts)
    fit, misfit = _judge_contexts(rows["mentions"], contexts, title, short, weak)

    links, all_links = _hyperlinks(by_link, rows), seen.all_links[rows["word"]]
    confirmed = (_hyperlinks(linked, rows) > 0) | (links >= MANY_LINKS) & (2 * links > all_links)
    kept = ~_vetoed(rows, links, all_links, title)
    for merit in (confirmed, title == PRIMARY, fit):
        kept &= _highest(rows["word"], merit * kept)
    likely: Mask = kept & (confirmed | ~misfit)
    return rows[likely]


def _hyperlinks(by_link: Evidence, rows: Evidence) -> Counts:
    return look_up(by_link, "links", rows["word"], rows["entity"])


def _vetoed(rows: Evidence, links: Counts, all_links: Counts, title: Counts) -> Mask:
    elsewhere: Mask = (all_links - links >= FEWEST_LINKS) & (links < OWN_LINKS * all_links)
    elsewhere &= (title != PRIMARY) | (all_links >= PRIMARY_LINKED * rows["mentions"])
    return elsewhere


def _titles(senses: list[Sense], pages: Pages) -> Counts:
    entities = {entity for _, entity in senses}
    kinds: dict[Sense, int] = {}
    for title, entity in pages.items():
        if entity in entities:
            for kind, name in zip((PRIMARY, BRACKETS, COMMA), unqualified(title), strict=True):
                sense = word_for(name, lowercase=True), entity
                kinds[sense] = min(kind, kinds.get(sense, kind))
    titled = {entity for _, entity in kinds}
    return np.array([kinds.get(s, OTHER if s[1] in titled else UNTITLED) for s in senses], np.int64)


def _shapes(senses: list[Sense], names: Iterable[Name], common: Set[str]) -> Mask:
    """Return which names have capitals; one telling word too; and a common word before it."""
    shapes = {}
    for name in names:
        if name.has_capitals:
            short = sum(part not in common for part in name.parts) <= 1
            shapes[fold(name.word), name.entity] = True, short, short and name.parts[0] in common
    return np.array([shapes.get(sense, (False,) * 3) for sense in senses], bool).reshape(-1, 3).T


def _judge_contexts(
    mentions: Counts, contexts: Contexts, title: Counts, short: Mask, weak: Mask
) -> tuple[NDArray[np.number], Mask]:
    """Return how well each sense fits its contexts, or 0 if unclear, and which fit too badly."""
    excess, chance, neighbours = contexts
    doubtful = (title == BRACKETS) | (title == COMMA) | weak
    fits = excess >= np.where(doubtful, DOUBTFUL_FIT, FIT) * mentions
    frequent = short & (mentions >= FEWEST_MENTIONS)
    testable = frequent & (neighbours >= FEWEST_NEIGHBOURS)
    fitting = np.count_nonzero(testable & fits & (excess > chance))
    telling = fitting >= max(FEWEST_FITTING, FITTING_SHARE * np.count_nonzero(testable))

    must_fit = title == BRACKETS
    if telling:
        must_fit |= (title == COMMA) & (DOUBTFUL_FIT * mentions >= CLEAR_EXCESS)
        must_fit |= frequent & (title == OTHER) | testable & (title == UNTITLED)
    clear = (excess >= CLEAR_EXCESS) & (telling | (excess**2 > 9 * chance))  # three deviations
    return excess * clear, must_fit & ~fits


def _highest(words: Counts, merit: NDArray[np.generic]) -> Mask:
    best = np.zeros(words.max(initial=0) + 1, merit.dtype)
    np.maximum.at(best, words, merit)
    highest: Mask = merit == best[words]
    return highest
