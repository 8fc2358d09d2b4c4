"""Decide which entity a name means, if any, by hyperlinks, page titles and contexts."""

from collections.abc import Iterable, Set
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from joiner.base.arrays import Counts, Ids, Mask, pair_keys
from joiner.base.words import Tokeniser
from joiner.formats.text.titles import unqualified
from joiner.preprocess.anchors.contexts import Contexts, compare_contexts, count_before_nouns
from joiner.preprocess.anchors.evidence import (
    WordUsage,
    look_up,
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

# How an entity's page title relates to one of its names, such as "Lincoln".
PRIMARY = 0  # "Lincoln"
BRACKETS = 1  # "Lincoln (film)"
COMMA = 2  # "Lincoln, Nebraska"
OTHER = 3  # "Abraham Lincoln"
UNTITLED = 4

FEWEST_LINKS = 2  # This many hyperlinks to other pages veto a name. One may be an oddity.
OWN_LINKS = 0.25  # There is no veto if this share of the word's hyperlinks go to the entity.
# Nor is there one for a whole title of which a smaller share of mentions is linked at all. Editors
# link the namesakes of "March", and never the month.
PRIMARY_LINKED = 0.02
MANY_LINKS = 5  # This many hyperlinks confirm a name, however often it goes unlinked.

# A sense "fits" by the names of its entity's graph neighbours that stand near the word, beyond
# chance. These are the numbers of them that are needed for each mention of the word.
FIT = 0.03
STRICT_FIT = 0.15  # This one is for a name that usually means something else, like "The Queen".
FEWEST_MENTIONS = 50  # With fewer mentions of the word, a poor fit may be bad luck.
FEWEST_NEIGHBOURS = 10  # So it may with fewer mentions of the neighbours in the whole corpus.
CLEAR_EXCESS = 3  # Fewer nearby neighbours than this may be good luck.
# A poor fit counts only if the corpus is about the graph, which shows in many names that do fit.
FEWEST_FITTING = 20
FITTING_SHARE = 0.25
ADJECTIVE_SHARE = 0.4  # A name that precedes a noun this often is an adjective, like "Russian".

# An entity's peers are the heads, or the tails, of the same relations.
PEER_WEIGHT = 8  # This turns the peers' surplus share of fitting names into the log of a weight.
POOR_PEERS = 0.5  # Under this weight a name must fit, however rarely its neighbours are mentioned.
PRIOR_PEERS = (
    5  # Each relation gets this many average peers, so that a few real ones decide little.
)


class NameShapes(NamedTuple):
    capitalised: Mask
    proper: Mask  # Its last word is capitalised too, unlike that of "Video game".
    short: Mask  # It is capitalised, and at most one of its words is not common.
    weak: Mask  # It is short, and starts with a common word, like "The Queen".


def likely_senses(
    rows: WordUsage,
    by_link: WordUsage,
    names: Iterable[Name],
    graph: Graph,
    pages: Pages,
    merged: MergedCorpus,
    seen: Tally,
    common: Set[str],
) -> WordUsage:
    """Keep the rows of each word's likeliest entities."""
    linked = trusted_hyperlinks(by_link, rows)
    rows = np.concatenate([trusted_names(rows), rows[_hyperlinks(linked, rows) > 0]])
    rows = rows[np.unique(pair_keys(rows["word"], rows["entity"]), return_index=True)[1]]
    if not len(rows):  # This spares a text without a graph the import of SciPy.
        return rows
    # Only the whole table shows whether capitals are a habit, so record that before dropping rows.
    ordinary = rows["proper"] & ~rows["common"] & ~written_as_name(rows)
    rows["proper"] &= ~ordinary

    tokeniser = merged.tokeniser
    senses = [(tokeniser.fold(merged.words[w]), e) for w, e in rows[["word", "entity"]].tolist()]
    title = _titles(senses, pages, tokeniser)
    shapes = NameShapes(*_shapes(senses, names, tokeniser) & ~ordinary)
    fit, misfit = _judge_contexts(rows, title, shapes, graph, merged, seen.counts, common)

    links, all_links = _hyperlinks(by_link, rows), seen.all_links[rows["word"]]
    confirmed = (_hyperlinks(linked, rows) > 0) | (links >= MANY_LINKS) & (2 * links > all_links)
    kept = ~_vetoed(rows, links, all_links, title)
    for merit in (confirmed, title == PRIMARY, fit):
        kept &= _highest(rows["word"], merit * kept)
    likely: Mask = kept & (confirmed | ~misfit)
    return rows[likely]


def _hyperlinks(by_link: WordUsage, rows: WordUsage) -> Counts:
    return look_up(by_link, "links", rows["word"], rows["entity"])


def _vetoed(rows: WordUsage, links: Counts, all_links: Counts, title: Counts) -> Mask:
    elsewhere: Mask = (all_links - links >= FEWEST_LINKS) & (links < OWN_LINKS * all_links)
    elsewhere &= (title != PRIMARY) | (all_links >= PRIMARY_LINKED * rows["mentions"])
    return elsewhere


def _titles(senses: list[Sense], pages: Pages, tokeniser: Tokeniser) -> Counts:
    entities = {entity for _, entity in senses}
    kinds: dict[Sense, int] = {}
    for title, entity in pages.items():
        if entity in entities:
            for kind, name in zip((PRIMARY, BRACKETS, COMMA), unqualified(title), strict=True):
                sense = tokeniser.word_for(name, lowercase=True), entity
                kinds[sense] = min(kind, kinds.get(sense, kind))
    titled = {entity for _, entity in kinds}
    return np.array([kinds.get(s, OTHER if s[1] in titled else UNTITLED) for s in senses], np.int64)


def _shapes(senses: list[Sense], names: Iterable[Name], tokeniser: Tokeniser) -> Mask:
    """Return a row for each field of `NameShapes`."""
    shapes = {}
    for name in names:
        if name.has_capitals:
            short = name.distinctive_words <= 1
            shape = True, name.ends_capitalised, short, short and name.starts_common
            shapes[tokeniser.fold(name.word), name.entity] = shape
    return np.array([shapes.get(sense, (False,) * 4) for sense in senses], bool).reshape(-1, 4).T


def _judge_contexts(
    rows: WordUsage,
    title: Counts,
    shapes: NameShapes,
    graph: Graph,
    merged: MergedCorpus,
    counts: Counts,
    common: Set[str],
) -> tuple[NDArray[np.number], Mask]:
    """Return how well each sense fits its contexts, or 0 if unclear, and which fit too badly."""
    mentions, qualified = rows["mentions"], (title == BRACKETS) | (title == COMMA)
    wanted = shapes.capitalised | qualified
    excess, chance, neighbours = contexts = compare_contexts(rows, wanted, graph, merged, counts)
    clear = excess * (excess >= CLEAR_EXCESS)
    if not _speaks_of_graph(mentions, contexts, shapes):
        misfit = (title == BRACKETS) & (excess < STRICT_FIT * mentions)
        return clear * (excess**2 > 9 * chance), misfit  # beyond three standard deviations

    frequent = shapes.capitalised & (mentions >= FEWEST_MENTIONS)
    before_noun = count_before_nouns(merged, counts, common)[rows["word"]]
    adjective = frequent & shapes.proper & (before_noun > ADJECTIVE_SHARE * mentions)
    weight = _peer_weights(rows["entity"], excess >= FIT * mentions, frequent, graph)
    needed = np.where(qualified | shapes.weak | adjective, STRICT_FIT, FIT) * mentions
    # Peers matter only where there is no title, or where it just says where a place lies.
    weighed = np.where((title == UNTITLED) | (title == COMMA), excess * weight, excess)

    testable = neighbours >= FEWEST_NEIGHBOURS
    must_fit = adjective | (title == BRACKETS)
    must_fit |= (title == COMMA) & (needed >= CLEAR_EXCESS)
    must_fit |= (title == OTHER) & frequent & shapes.short
    must_fit |= (title == UNTITLED) & frequent & shapes.short & (testable | (weight < POOR_PEERS))
    # A main name is given one neighbour, so that the peers decide if the text shows none.
    return (clear + (wanted & ~rows["alias"])) * weight, must_fit & (weighed < needed)


def _speaks_of_graph(mentions: Counts, contexts: Contexts, shapes: NameShapes) -> bool:
    """Whether so many names fit their contexts that a poor fit means something."""
    excess, chance, neighbours = contexts
    testable = shapes.short & (mentions >= FEWEST_MENTIONS) & (neighbours >= FEWEST_NEIGHBOURS)
    fitting = np.count_nonzero(testable & (excess >= FIT * mentions) & (excess > chance))
    return bool(fitting >= max(FEWEST_FITTING, FITTING_SHARE * np.count_nonzero(testable)))


def _peer_weights(entities: Ids, fits: Mask, tested: Mask, graph: Graph) -> NDArray[np.floating]:
    """Weigh each entity by how well the names of its peers fit: above 1 if better than most.

    The name of a country nearly always means it, while a film's is often an ordinary phrase.
    """
    from scipy.sparse import csr_array, hstack

    named = np.zeros(len(graph.entities), bool)
    named[entities] = True
    sides = []
    for end in (0, 2):
        ends, relations = graph.train[named[graph.train[:, end]]][:, [end, 1]].T
        shape = len(named), len(graph.relations)
        sides.append(csr_array((np.ones(len(ends), bool), (ends, relations)), shape))
    roles = hstack(sides, "csr")[entities].astype(float)
    surplus = roles.T @ (tested * (fits - fits[tested].mean())) / (roles.T @ tested + PRIOR_PEERS)
    weights: NDArray[np.floating] = np.exp(PEER_WEIGHT * (roles @ surplus) / roles.sum(1).clip(1))
    return weights


def _highest(words: Counts, merit: NDArray[np.generic]) -> Mask:
    best = np.zeros(words.max(initial=0) + 1, merit.dtype)
    np.maximum.at(best, words, merit)
    highest: Mask = merit == best[words]
    return highest
