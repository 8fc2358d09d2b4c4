"""Find the entities that a text mentions, and tell namesakes apart by what surrounds them."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from joiner.base.arrays import (
    Counts,
    Integers,
    Keys,
    Mask,
    Vectors,
    find,
    firsts_of,
    spans,
    stacked,
)
from joiner.base.words import normalise
from joiner.formats.text.hyperlinks import split_links
from joiner.formats.text.titles import canonical_title
from joiner.relations.sentences.contexts import Mentions
from joiner.relations.sentences.embeddings import directions_of
from joiner.relations.sentences.names import (
    MAIN,
    PLURAL,
    TITLE,
    Inventory,
    Senses,
)
from joiner.store.dataset import WORDS
from joiner.store.graph import couple_keys
from joiner.text.name_index import Matches
from joiner.text.sentences import GAP, Prose, following, line_keys, previous
from joiner_kernels.sentences.tokens import CAPITAL, DIGIT, SMALL, SPACE, WORD

CASED = 0.005  # the share of words with a capital, and of those without, where capitals tell
NEARBY, FALL = 12, 0.8  # mentions on each side that count, each so much less than the last
NEARBY_TOKENS, NEARBY_WORDS = 200, 25
SURNAME_REACH = 1_000  # tokens
# The chance that a name means its entity, where it may be part of a longer one.
BEFORE_CAPITAL, AFTER_CAPITAL, AS_SURNAME = 0.2, 0.6, 0.9

# Of each feature of a sense, in the order of `_by_spelling` and `_by_context`.
SPELLING_WEIGHTS = np.array([0.1, 0.4, 1.3, -1, -0.4, 0.3], np.float32)
CONTEXT_WEIGHTS = np.array([3.6, 4.3, 1.3], np.float32)


class Candidates(NamedTuple):
    """Mentions, each with the senses that it may have."""

    starts: Counts
    stops: Counts
    plain: Mask  # nothing in its spelling says that it is a name
    owners: Counts  # for each sense that is offered: its mention
    senses: Counts


class Linked(NamedTuple):
    prose: Prose
    mentions: Mentions
    doubtful: Keys  # for each mention: its `Linker.ordinary` key if it may be such, or else 0


class Linker:
    def __init__(self, inventory: Inventory, ordinary: Keys | None = None) -> None:
        """`ordinary` has the sorted keys of names that seldom mean an entity of theirs.

        One that is written with no telling capital has its key's bits flipped.
        """
        self.inventory, self.senses, run = inventory, Senses.of(inventory), inventory.run
        self.ordinary = np.empty(0, np.int64) if ordinary is None else ordinary
        train = run.triples("train")
        self._degrees = np.bincount(train[:, ::2].ravel(), minlength=len(inventory))
        self.joined = np.unique(couple_keys(train[:, 0], train[:, 2]))
        self._pages = {
            title: entity
            for entity, titles in enumerate(run.pages)
            for title in titles.split("\t")
            if title
        }

    def _is_doubtful(self, offered: Integers, marked: Mask) -> Mask:
        """For names of one word: unless it is the entity's own, as the text writes it."""
        senses = self.senses
        sources, anchored = senses.sources[offered], senses.anchored[offered]
        plain = ~senses.proper[offered] | (anchored == senses.entities[offered])
        return np.asarray(
            ~((sources & (MAIN | PLURAL) > 0) & plain | (sources & TITLE > 0) & marked)
        )

    def link(self, texts: Sequence[str]) -> Linked:
        """The texts have their hyperlinks marked. Where pages are known, these overrule names."""
        prose, hyperlinks, covered = self.read(texts)
        found = self.candidates(prose, covered)
        chances = self.choose(prose, found, hyperlinks)
        best = np.lexsort((-chances, found.owners))[firsts_of(found.owners)]
        senses, sizes = found.senses[best], found.stops - found.starts
        chances = chances[best] * _wholeness(prose, found)
        named = Mentions(found.starts, found.stops, self.senses.entities[senses], chances)
        doubtful = (sizes == 1) & self._is_doubtful(senses, ~found.plain)
        keys = np.where(found.plain, ~self.senses.keys[senses], self.senses.keys[senses]) * doubtful

        mentions, settled = _merged(named, hyperlinks), (sizes > 1) | ~doubtful
        covered[spans(found.starts[settled], sizes[settled])] = True
        surnames = _surnames(prose, mentions, covered)
        keys[np.isin(found.starts, surnames.starts)] = 0
        mentions = _merged(mentions.where(~np.isin(mentions.starts, surnames.starts)), surnames)
        return Linked(prose, mentions, np.append(keys, 0)[find(found.starts, mentions.starts)])

    def read(self, texts: Sequence[str]) -> tuple[Prose, Mentions, Mask]:
        """Return the text, its hyperlinks to entities, and the tokens that any hyperlink covers."""
        pieces, titles, bounds, length = [], [], [np.empty(0, np.int64)], 0
        for runs, own in map(split_links, texts):
            runs = list(map(normalise, runs))
            if own and self._pages:
                titles += own
                bounds.append(length + np.cumsum([len(run) for run in runs[:-1]]))
            pieces.append("".join(runs))
            length += len(pieces[-1]) + len(GAP)
        prose, ends = Prose.of(pieces), np.concatenate(bounds)
        starts = prose.stops.searchsorted(ends[::2], "right")
        stops = prose.starts.searchsorted(ends[1::2])
        pages = {title: self._pages.get(canonical_title(title), -1) for title in set(titles)}
        entities = np.array([pages[title] for title in titles], np.int64)
        covered, sizes = np.zeros(len(prose), bool), np.maximum(stops - starts, 0)
        covered[spans(starts, sizes)] = True
        found = Mentions(starts, stops, entities, np.ones(len(titles), np.float32))
        apart = starts >= np.append(0, stops)[:-1]
        return prose, found.where((entities >= 0) & (sizes > 0) & apart), covered

    def candidates(self, prose: Prose, covered: Mask) -> Candidates:
        senses, kept = self.senses, np.flatnonzero(~prose.is_joint)
        found = senses.names.find(prose.keys[kept], prose.sentences[kept])
        starts, stops = kept[found.starts], kept[found.stops - 1] + 1
        found = Matches(starts, stops, found.names)
        # "IL" is not meant in "IL-6", "HER2" in "HER2+", or "smoker" in "non-smoker".
        glued = ~prose.has(SPACE)
        goes_on = (prose.is_joint & following(prose.has(DIGIT) & glued)) | (
            prose.among("+") & glued
        )
        reversed_ = previous(prose.is_joint & previous(prose.among("non anti ex")))
        found = found.where(~np.append(goes_on, False)[stops] & ~reversed_[starts])
        taken = np.append(0, np.cumsum(covered))
        found = found.where(taken[found.starts] == taken[found.stops])

        owners, offered, _ = senses.names.bearers(found.names)
        marked, plain = self._case(prose, found)
        single, keys = (found.stops - found.starts == 1)[owners], senses.names.keys[found.names]
        ordinary = find(self.ordinary, np.where(marked, keys, ~keys)) >= 0
        fits = ~senses.proper[offered] | marked[owners] | (senses.headed[offered] & plain[owners])
        fits &= ~(ordinary[owners] & single & self._is_doubtful(offered, marked[owners]))
        fits &= (
            ~(single & prose.is_common[found.starts][owners])
            | (prose.shapes[found.starts] & SMALL == 0)[owners]
        )
        fits &= (senses.sources[offered] != PLURAL) | (plain & ~marked)[owners]

        chosen = np.flatnonzero(np.bincount(owners[fits], minlength=len(marked)))
        chosen = chosen[~found.where(chosen).is_inner()]
        chosen = chosen[found.starts[chosen] >= np.append(0, found.stops[chosen])[:-1]]
        places = find(chosen, owners)
        fits &= places >= 0
        rows = found.starts[chosen], found.stops[chosen], ~marked[chosen]
        return Candidates(*rows, places[fits], offered[fits].astype(np.int64))

    def _case(self, prose: Prose, found: Matches) -> tuple[Mask, Mask]:
        """Say which are written as names, and which as the ordinary words that the text has."""
        capital, word = prose.has(CAPITAL), prose.has(CAPITAL | SMALL)
        if min(capital.sum(), (word & ~capital).sum()) <= CASED * word.sum():
            return ~prose.is_common[found.starts] | (found.stops - found.starts > 1), np.ones(
                len(found.names), bool
            )
        telling = np.append(0, np.cumsum(_telling_capitals(prose)))
        marked, opens = telling[found.stops] > telling[found.starts], capital[found.starts]
        count = len(self.senses.names.keys)
        upper = np.bincount(found.names[marked], minlength=count)[found.names]
        lower = np.bincount(found.names[~marked & ~opens], minlength=count)[found.names]
        # A sentence's first capital says nothing, so the name's other mentions decide.
        single = found.stops - found.starts == 1
        return marked | (opens & single & (upper > lower)), (upper <= 2 * lower + 2) | opens

    def choose(self, prose: Prose, found: Candidates, sure: Mentions) -> Vectors:
        """Return the chance of each sense."""
        scores = self.by_spelling(found) @ SPELLING_WEIGHTS
        shared = np.flatnonzero(np.bincount(found.owners)[found.owners] > 1)
        if len(shared):
            first = _softmax(scores, found.owners)
            scores[shared] += self.by_context(prose, found, first, shared, sure) @ CONTEXT_WEIGHTS
        return _softmax(scores, found.owners)

    def by_spelling(self, found: Candidates) -> Vectors:
        senses, offered = self.senses, found.senses
        entities, sources = senses.entities[offered], senses.sources[offered]
        columns = [
            np.log1p(self._degrees[entities]),
            *(sources & source > 0 for source in (MAIN, TITLE)),
            sources == PLURAL,
            senses.proper[offered] == found.plain[found.owners],
            senses.anchored[offered] == entities,
        ]
        return np.stack(columns, axis=1, dtype=np.float32)

    def by_context(
        self, prose: Prose, found: Candidates, chances: Vectors, shared: Counts, sure: Mentions
    ) -> Vectors:
        """Compare some senses with the entities and the words around their mentions."""
        best = np.lexsort((-chances, found.owners))[firsts_of(found.owners)]
        entities = self.senses.entities[found.senses]
        around = _merged(Mentions(found.starts, found.stops, entities[best], chances[best]), sure)
        names = np.append(self.senses.keys[found.senses[best]], 0)[
            find(found.starts, around.starts)
        ]
        asking, owners = np.unique(found.owners[shared], return_inverse=True)
        entities, centres = entities[shared], around.starts.searchsorted(found.starts[asking])

        steps = np.delete(np.arange(-NEARBY, NEARBY + 1), NEARBY)
        others = (centres[:, None] + steps).clip(0, len(names) - 1)
        weights = (around.chances[others] ** 2 * FALL ** abs(steps)).astype(np.float32)
        weights *= abs(around.starts[others] - around.starts[centres, None]) <= NEARBY_TOKENS
        pieces = prose.pieces(around.starts)
        weights *= (names[others] != names[centres, None]) & (
            pieces[others] == pieces[centres, None]
        )
        neighbours, vectors = around.entities[others], self._centred
        places = find(self.joined, couple_keys(neighbours[owners], entities[:, None]))
        columns = [
            _likeness(vectors[entities], _sums(weights, neighbours, vectors)[owners]),
            _likeness(vectors[entities], self._words_around(prose, found, asking)[owners]),
            np.log1p((weights[owners] * (places >= 0)).sum(axis=1)),
        ]
        return np.stack(columns, axis=1, dtype=np.float32)

    def _words_around(self, prose: Prose, found: Candidates, asking: Counts) -> Vectors:
        run = self.inventory.run
        if not (run.is_joint or not run.has("entities")):
            return np.zeros((len(asking), self._centred.shape[1]), np.float32)
        keys, rows, rarity, usual = self._words
        steps = np.arange(NEARBY_WORDS)
        sides = found.starts[asking, None] - 1 - steps, found.stops[asking, None] + steps
        places = np.hstack(sides).clip(0, len(prose) - 1)
        used, places = np.unique(places, return_inverse=True)
        words = find(keys, prose.keys[used])[places]
        weights = rarity[words] * (words >= 0) * np.tile(1 / (1 + steps / 4), 2).astype(np.float32)
        sums = _sums(weights, rows[words], run.vectors(WORDS))
        return np.asarray(sums - weights.sum(axis=1, keepdims=True) * usual)

    @cached_property
    def _words(self) -> tuple[Keys, Counts, Vectors, Vectors]:
        run = self.inventory.run
        keys, rows = np.unique(line_keys(run.keys(WORDS)), return_index=True)
        shares = run.vocabulary.counts / run.vocabulary.counts.sum()
        rarity = (1e-4 / (1e-4 + shares)).astype(np.float32)
        usual = (shares * rarity / (shares @ rarity)).astype(np.float32) @ run.vectors(WORDS)
        return keys, rows, rarity[rows], usual

    @cached_property
    def _centred(self) -> Vectors:
        vectors = self.inventory.vectors
        return directions_of(vectors - vectors.mean(axis=0))


def _sums(weights: Vectors, rows: Counts, vectors: Vectors) -> Vectors:
    starts = np.arange(0, weights.size + 1, weights.shape[1])
    shape = len(weights), len(vectors)
    return np.asarray(csr_array((weights.ravel(), rows.ravel(), starts), shape) @ vectors)


def _likeness(directions: Vectors, others: Vectors) -> Vectors:
    return np.asarray((directions * directions_of(others)).sum(axis=1))


def _softmax(scores: Vectors, owners: Counts) -> Vectors:
    powers = np.exp(scores - np.maximum.reduceat(scores, firsts_of(owners))[owners])
    return np.asarray(powers / np.bincount(owners, powers)[owners], np.float32)


def _merged(some: Mentions, others: Mentions) -> Mentions:
    both = stacked([some, others])
    return both.where(np.argsort(both.starts, kind="stable"))


def _telling_capitals(prose: Prose) -> Mask:
    """Those that no sentence's start explains."""
    opening = np.zeros(len(prose), bool)
    opening[prose.firsts[:-1]] = True
    opening |= previous(opening & ~prose.has(WORD))
    return prose.has(CAPITAL) & ~(opening & prose.has(SMALL))


def _wholeness(prose: Prose, found: Candidates) -> Vectors:
    """ "New York" is seldom meant in "New York Times", but "Lyon" is in "Lyon France"."""
    stray = np.append(_telling_capitals(prose) & prose.has(SMALL), False)
    stray[spans(found.starts, found.stops - found.starts)] = False
    marked, single = (
        ~found.plain & prose.has(CAPITAL)[found.starts],
        found.stops - found.starts == 1,
    )
    before = np.where(marked & stray[found.stops], BEFORE_CAPITAL, 1)
    return np.asarray(
        before * np.where(marked & single & stray[found.starts - 1], AFTER_CAPITAL, 1), np.float32
    )


def _surnames(prose: Prose, mentions: Mentions, covered: Mask) -> Mentions:
    """After "Abraham Lincoln", a lone "Lincoln" is he."""
    named = prose.has(CAPITAL) & prose.has(SMALL) & ~prose.is_common
    after_article = previous(prose.among("the a an"))
    sizes, lasts = mentions.stops - mentions.starts, mentions.stops - 1
    full = (sizes > 1) & named[mentions.starts] & named[lasts] & ~after_article[mentions.starts]
    full &= (prose.has(CAPITAL) | prose.is_joint)[lasts - 1]
    sources = mentions.where(full)
    keys, numbers = np.unique(prose.keys[sources.stops - 1], return_inverse=True)
    places = np.flatnonzero(prose.has(SMALL) & ~prose.is_common & ~covered)
    words = find(keys, prose.keys[places])
    places, words = places[words >= 0], words[words >= 0]
    lower = np.bincount(words, ~named[places], len(keys)) > 0.2 * np.bincount(
        words, None, len(keys)
    )
    crowded = previous(_telling_capitals(prose)) | following(prose.has(CAPITAL)) | after_article
    alone = named[places] & ~crowded[places] & ~lower[words]
    places, words = places[alone], words[alone]

    codes = numbers << 32 | sources.starts
    order = np.argsort(codes)
    latest = codes[order].searchsorted(words << 32 | places) - 1
    near = (latest >= 0) & (
        (words << 32 | places) - np.append(codes[order], 0)[latest] <= SURNAME_REACH
    )
    near[near] = prose.pieces(places[near]) == prose.pieces(sources.starts[order[latest[near]]])
    places, sources = places[near], sources.where(order[latest[near]])
    return Mentions(places, places + 1, sources.entities, sources.chances * np.float32(AS_SURNAME))
