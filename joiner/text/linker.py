"""Find the entities that a text mentions, and tell namesakes apart by what surrounds them.

`preprocess` runs a `Linker` over the corpus, before there are any vectors. New text goes through
a `RunLinker`, which is the same with two more features from a run's vectors.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from joiner.base.arrays import (
    Ids,
    Keys,
    Mask,
    Offsets,
    Reals,
    Rows,
    Vectors,
    find,
    firsts_of,
    spans,
    taken,
)
from joiner.formats.text.titles import canonical_title
from joiner.store.dataset import WORDS
from joiner.store.graph import couple_keys
from joiner.store.mentions import Mentions
from joiner.store.run import Run
from joiner.text.abbreviations import with_abbreviations
from joiner.text.link_context import Nearby, VectorContext
from joiner.text.name_index import KeySet, Matches, NGrams, Source, Variants, named_entities
from joiner.text.senses import Senses
from joiner.text.sentences import COMMON, Prose, following, previous
from joiner.text.tokeniser import CAPITAL, PAUSE, SMALL, SPACE, START, Types, Words

# A name's senses compete in a softmax over these features. `python -m scripts.fit_linker` fits the
# weights to Wikipedia's hyperlinks.
NAME_WEIGHTS = {
    "log_degree": 0.1,
    "main_name": 0.4,
    "page_title": 1.3,
    "plural_only": -1.0,
    "bare_only": -1.2,
    "other_case": -0.4,
    "anchored": 0.3,
}
CONTEXT_WEIGHTS = {
    "similar_entities": 3.6,
    "similar_words": 4.3,
    "graph_neighbours": 1.3,
}

RARE_CASE = 0.005  # With a smaller share of words in either case, capitals mean nothing.
LOWER_CASE_RATIO = 2  # of the names in title case that a text writes in lower case, to the others
BEFORE_CAPITAL = 0.2  # The probability that "New York" means the city in "New York Times".
AFTER_CAPITAL = 0.6  # The probability that "France" means the country in "Lyon France".
AS_SURNAME = 0.9  # The probability that "Lincoln" means the "Abraham Lincoln" before it.
SURNAME_REACH = 850  # A full name explains a surname up to this many words later.
LOWER_CASE_SHARE = 0.2  # A word that is more often in lower case is no surname, but a noun.

Features = dict[str, Vectors]


class Candidates(NamedTuple):
    """Occurrences of names, each with the senses that it may have."""

    starts: Offsets
    stops: Offsets
    as_name: Mask  # Its capitals say that it is a name.
    is_one_word: Mask
    owners: Rows  # for each sense that is offered: its occurrence
    senses: Rows
    any_case: bool  # The capitals of the names are only a style, which this text does not follow.

    def best(self, probabilities: Vectors) -> Rows:
        """Return the place of each occurrence's likeliest sense."""
        return np.lexsort((-probabilities, self.owners))[firsts_of(self.owners)]


class Passage(NamedTuple):
    """What the linker reads."""

    words: Words
    hyperlinks: Offsets  # rows of start, stop and entity, which is -1 for any other page
    documents: Offsets = np.empty(0, np.int64)  # the word after each, if there are several

    def linked(self) -> Mentions:
        starts, stops, entities = self.hyperlinks.T
        apart = starts >= np.append(0, stops)[:-1]  # Two hyperlinks may touch one word.
        return Mentions.certain(self.hyperlinks[(entities >= 0) & (starts < stops) & apart])

    def covered(self) -> Mask:
        starts, stops, _ = self.hyperlinks.T
        covered = np.zeros(len(self.words.ids), bool)
        covered[spans(starts, np.maximum(stops - starts, 0))] = True
        return covered


class Linker:
    def __init__(
        self,
        senses: Senses,
        train: Ids,
        ordinary: Keys | None = None,
        vectors: VectorContext | None = None,
    ) -> None:
        """`ordinary` has the sorted keys of the words that seldom mean an entity of that name.

        A word has one key where it is written as a name, and its bitwise inverse elsewhere.
        """
        self.senses, self._vectors = senses, vectors
        self.ordinary = np.empty(0, np.int64) if ordinary is None else ordinary
        count = senses.entities.max(initial=0) + 1
        self._degrees = np.bincount(train[:, ::2].ravel(), minlength=count)
        pairs = np.sort(couple_keys(train[:, 0], train[:, 2]))
        self.joined = pairs[firsts_of(pairs)]  # the pairs of entities that a triple joins

    def mentions_in(self, passage: Passage) -> tuple[Mentions, Keys]:
        """Return the mentions, and the key for `ordinary` of each that may be such, or else 0.

        A hyperlink is a mention of its page's entity, and no name is sought in its text.
        """
        mentions, keys, _ = self.resolve(passage, self.candidates(passage), discount_parts=True)
        return mentions, keys

    def resolve(
        self, passage: Passage, found: Candidates, discount_parts: bool = False
    ) -> tuple[Mentions, Keys, Rows]:
        """Return the same, and each mention's sense, or -1 for a surname or a hyperlink."""
        words, probabilities = passage.words, self.choose(passage, found)
        best = found.best(probabilities)
        senses, probabilities = found.senses[best], probabilities[best]
        if discount_parts:
            probabilities *= _wholeness(words, found)
        named = Mentions(found.starts, found.stops, self.senses.entities[senses], probabilities)
        unsure = found.is_one_word & self.senses.may_be_ordinary(senses, found.as_name)
        keys = np.where(found.as_name, self.senses.keys[senses], ~self.senses.keys[senses]) * unsure

        mentions, covered = named.merged_with(passage.linked()), passage.covered()
        covered[spans(found.starts[~unsure], (found.stops - found.starts)[~unsure])] = True
        surnames = _surnames(passage, mentions, covered)
        is_surname = find(surnames.starts, found.starts) >= 0
        keys[is_surname], senses[is_surname] = 0, -1
        mentions = mentions.where(find(surnames.starts, mentions.starts) < 0).merged_with(surnames)
        rows = find(found.starts, mentions.starts)
        return mentions, np.append(keys, 0)[rows], np.append(senses, -1)[rows]

    def candidates(self, passage: Passage) -> Candidates:
        senses, words = self.senses, passage.words
        found = senses.names.find_in(words)
        found = found.where(~_is_negated(words, found.starts))
        ngrams = NGrams(words, found.starts, found.stops)
        free = ngrams.bits(passage.covered()[spans(found.starts, ngrams.lengths)]) == 0
        as_name, as_word = letter_case(words, found, ngrams, free)
        is_one_word, keys = ngrams.parts == 1, senses.names.keys[found.names]
        is_ordinary = is_one_word & (find(self.ordinary, np.where(as_name, keys, ~keys)) >= 0)
        # "It" and "who" are never names, but "WHO" may be.
        is_common = words.types.among(COMMON)[words.ids[found.starts]]
        free &= ~(is_one_word & is_common & (words.marks[found.starts] & SMALL > 0))

        owners, offered = senses.names.bearers(found.names)
        named, plain = as_name[owners], as_word[owners]
        fits = free[owners] & (ngrams.marked(PAUSE)[owners] & ~senses.pauses[offered] == 0)
        is_titled = senses.title_case[offered] | (is_one_word[owners] & senses.capitalised[offered])
        any_case = _ignores_title_case(found.names, ngrams, owners[fits & is_titled])
        may_be_lower = senses.sentence_case[offered] | (any_case & senses.title_case[offered])
        fits &= named | ~senses.capitalised[offered] | (plain & may_be_lower)
        fits &= ~(is_ordinary[owners] & senses.may_be_ordinary(offered, named))
        # "Sertoli cells" is a plural, but "Queens" and "Red Wings" are names of their own.
        may_be_plural = (as_word & ~as_name) | ~words.has(CAPITAL)[found.stops - 1]
        fits &= (senses.sources[offered] != Source.PLURAL) | may_be_plural[owners]

        chosen = np.flatnonzero(np.bincount(owners[fits], minlength=len(keys)))
        chosen = chosen[~found.where(chosen).is_inner()]
        chosen = chosen[found.where(chosen).is_preferred()]
        places = find(chosen, owners)
        fits &= places >= 0
        rows = (column[chosen] for column in (found.starts, found.stops, as_name, is_one_word))
        return Candidates._make([*rows, places[fits], offered[fits].astype(np.int64), any_case])

    def choose(self, passage: Passage, found: Candidates) -> Vectors:
        """Return the probability of each sense that is offered."""
        probabilities = np.ones(len(found.senses), np.float32)
        shared, features = self.features(passage, found)
        if len(shared):
            probabilities[shared] = softmax(_score(features), found.owners[shared])
        return probabilities

    def features(self, passage: Passage, found: Candidates) -> tuple[Rows, Features]:
        """Return the places of the offered senses that have a competitor, and their features."""
        shared = np.flatnonzero(np.bincount(found.owners)[found.owners] > 1)
        if not len(shared):
            return shared, {}
        by_name = self._name_features(found)
        guesses = softmax(_score(by_name), found.owners).astype(np.float32)
        features = {name: column[shared] for name, column in by_name.items()}
        return shared, features | self._context_features(passage, found, guesses, shared)

    def _name_features(self, found: Candidates) -> Features:
        senses, offered = self.senses, found.senses
        entities, sources = senses.entities[offered], senses.sources[offered]
        features = {
            "log_degree": np.log1p(self._degrees[entities]),
            "main_name": sources & Source.MAIN > 0,
            "page_title": sources & Source.TITLE > 0,
            "plural_only": sources == Source.PLURAL,
            "bare_only": sources == Source.BARE,
            "other_case": senses.capitalised[offered] != found.as_name[found.owners],
            "anchored": senses.anchored[offered] == entities,
        }
        return {name: column.astype(np.float32) for name, column in features.items()}

    def _context_features(
        self, passage: Passage, found: Candidates, by_name: Vectors, shared: Rows
    ) -> Features:
        """The mentions around a name are taken in the sense that is likeliest `by_name` alone."""
        best, entities = found.best(by_name), self.senses.entities[found.senses]
        guessed = Mentions(found.starts, found.stops, entities[best], by_name[best])
        around = guessed.merged_with(passage.linked())
        keys = self.senses.keys[found.senses[best]]
        names = np.append(keys, 0)[find(found.starts, around.starts)]
        ambiguous, rows = np.unique(found.owners[shared], return_inverse=True)
        entities, centres = entities[shared], around.starts.searchsorted(found.starts[ambiguous])
        nearby = Nearby.of(around, names, passage.documents, centres)

        features = {"graph_neighbours": self.graph_neighbours(entities, taken(nearby, rows))}
        if vectors := self._vectors:
            mentions = guessed.where(ambiguous)
            features["similar_entities"] = vectors.to_entities(entities, nearby, rows)
            features["similar_words"] = vectors.to_words(entities, passage.words, mentions, rows)
        return features

    def graph_neighbours(self, entities: Rows, nearby: Nearby) -> Vectors:
        """For each entity: how much of its row of `nearby` a triple joins it to."""
        pairs = couple_keys(nearby.entities, entities[:, None])
        joined = np.zeros(pairs.shape, bool)
        joined.ravel()[KeySet(self.joined, pairs.size).find(pairs.ravel())[0]] = True
        return np.asarray(np.log1p((nearby.weights * joined).sum(axis=1)))


class Linked(NamedTuple):
    prose: Prose
    mentions: Mentions  # in the tokens of `prose`
    word_keys: Keys  # for each mention that may be an ordinary word: its key for `ordinary`, or 0


class RunLinker(Linker):
    """Links new text to the entities of a run."""

    def __init__(
        self,
        run: Run,
        vectors: Vectors,
        ordinary: Keys | None = None,
        more_names: Iterable[tuple[int, str]] = (),
    ) -> None:
        """`vectors` has a row for each entity, including any that only `more_names` numbers."""
        self._tokeniser, vocabulary = run.tokeniser, Types(run.keys(WORDS), run.tokeniser)
        more = ((entity, [name], ()) for entity, name in more_names)
        variants = Variants.of([*named_entities(run.graph, run.pages), *more], run.tokeniser)
        senses = Senses.of(variants, vocabulary, run.anchored)
        self.spellings = variants.ngrams
        context = VectorContext(run, vocabulary, vectors)
        super().__init__(senses, run.triples("train"), ordinary, context)
        self._pages = {
            title: entity
            for entity, titles in enumerate(run.pages)
            for title in titles.split("\t")
            if title
        }

    def link(self, texts: Sequence[str], given: Mentions | None = None) -> Linked:
        """Each text is a document, with its hyperlinks marked as the text reader marks them.

        The spans that a batch was `given` are taken in place of the linker's own.
        """
        if given is not None:
            return _as_given(Prose.of_sources(texts, self._tokeniser), given)
        prose, passage, tokens = self.read(texts)
        found, word_keys = self.mentions_in(passage)
        named = in_tokens(found, tokens)
        mentions = with_abbreviations(prose, named)
        return Linked(prose, mentions, np.append(word_keys, 0)[find(named.starts, mentions.starts)])

    def read(self, texts: Sequence[str]) -> tuple[Prose, Passage, Offsets]:
        """Return the texts with punctuation and without, and the token of each word."""
        prose = Prose.of_sources(texts, self._tokeniser)
        words, tokens = prose.words()
        titles = prose.source.titles if self._pages else []
        ends = prose.touched(*prose.source.links.T) if titles else np.empty((2, 0), np.int64)
        starts, stops = map(tokens.searchsorted, ends)
        pages = {title: self._pages.get(canonical_title(title), -1) for title in set(titles)}
        entities = np.array([pages[title] for title in titles], np.int64)
        hyperlinks = np.column_stack([starts, stops, entities])
        return prose, Passage(words, hyperlinks, tokens.searchsorted(prose.documents)), tokens


def _as_given(prose: Prose, given: Mentions) -> Linked:
    """A span grows to whole tokens. Of those that overlap, the longest is kept."""
    starts, stops = prose.touched(given.starts, given.stops)
    found = given._replace(starts=starts, stops=stops).where(starts < stops)
    found = found.where(
        np.lexsort((-found.probabilities, found.entities < 0, -found.stops, found.starts))
    )
    found = found.where(Matches(*found[:3]).is_preferred())
    return Linked(prose, found, np.zeros(len(found.starts), np.int64))


def in_tokens(found: Mentions, tokens: Offsets) -> Mentions:
    """Count punctuation in the positions too. `tokens` has the position of each word."""
    return found._replace(starts=tokens[found.starts], stops=tokens[found.stops - 1] + 1)


def _score(features: Features) -> Reals:
    weights = NAME_WEIGHTS | CONTEXT_WEIGHTS
    return np.asarray(sum(weights[name] * column for name, column in features.items()), float)


def softmax(scores: Reals, groups: Rows) -> Reals:
    """Normalise within each group. The members of a group are neighbours."""
    firsts = firsts_of(groups)
    sizes = np.diff(firsts, append=len(groups))
    powers = np.exp(scores - np.repeat(np.maximum.reduceat(scores, firsts), sizes))
    return np.asarray(powers / np.repeat(np.add.reduceat(powers, firsts), sizes))


def _is_negated(words: Words, starts: Offsets) -> Mask:
    """A "non-smoker" is no mention of "smoker"."""
    prefixed = words.types.among("non anti ex")[words.ids[starts - 1]] & (starts > 0)
    return np.asarray(prefixed & (words.marks[starts] & (SPACE | PAUSE) == 0))


def _has_own_capital(words: Words) -> Mask:
    """Say which words have a capital that the start of a sentence does not explain."""
    return np.asarray(words.has(CAPITAL) & (words.marks & (START | SMALL) != START | SMALL))


def is_caseless(words: Words) -> bool:
    capitals, cased = (np.count_nonzero(words.has(x)) for x in (CAPITAL, CAPITAL | SMALL))
    return bool(min(capitals, cased - capitals) <= RARE_CASE * cased)


def letter_case(words: Words, found: Matches, ngrams: NGrams, free: Mask) -> tuple[Mask, Mask]:
    """Say which matches are written as names, and which may be ordinary words of the text."""
    if is_caseless(words):
        return ngrams.bits(~ngrams.words.among(COMMON)) | ngrams.parts - 1 > 0, np.ones_like(free)
    as_name, opens = ngrams.bits(_has_own_capital(ngrams.words)) > 0, ngrams.marked(CAPITAL) & 1 > 0
    upper = np.bincount(found.names, as_name & free)[found.names]
    lower = np.bincount(found.names, ~as_name & ~opens & free)[found.names]
    # The first word of a sentence always has a capital, so the name's other occurrences decide.
    return as_name | opens & (ngrams.parts == 1) & (upper > lower), (upper <= 2 * lower + 2) | opens


def _ignores_title_case(names: Rows, ngrams: NGrams, rows: Rows) -> bool:
    """Say whether a text writes most of these names, which are in title case, in lower case.

    A thesaurus may write "Breast Cancer" as an atlas writes "New York". Only a text can tell that
    the one is a common noun.
    """
    words = ngrams.words
    # A phrase with one distinctive word, such as "the game", often spells a name by chance.
    is_lower = (ngrams.marked(CAPITAL) <= 1) & (ngrams.count(~words.among(COMMON)) > 1)
    is_upper = ~is_lower & (ngrams.count(_has_own_capital(words) & words.has(SMALL)) > 0)
    lower, upper = (len(np.unique(names[rows[some[rows]]])) for some in (is_lower, is_upper))
    return lower > LOWER_CASE_RATIO * upper


def _wholeness(words: Words, found: Candidates) -> Vectors:
    """Return the probability that each name is whole, and not a part of a longer, unknown one."""
    unexplained = np.append(_has_own_capital(words) & words.has(SMALL), False)
    unexplained[spans(found.starts, found.stops - found.starts)] = False
    adjoins = np.append(words.marks & (PAUSE | START) == 0, False)
    proper = found.as_name & (words.marks[found.starts] & CAPITAL > 0)
    before = proper & unexplained[found.stops] & adjoins[found.stops]
    after = proper & found.is_one_word & unexplained[found.starts - 1] & adjoins[found.starts]
    factors = np.where(before, BEFORE_CAPITAL, 1) * np.where(after, AFTER_CAPITAL, 1)
    return factors.astype(np.float32)


def _surnames(passage: Passage, mentions: Mentions, covered: Mask) -> Mentions:
    """Link a lone "Lincoln" to the latest "Abraham Lincoln" before it in its document."""
    words = passage.words
    is_plain = words.has(SMALL) & ~words.among(COMMON)
    is_title_case, adjoins = is_plain & words.has(CAPITAL), words.marks & (PAUSE | START) == 0
    after_article = previous(words.among("the a an")) & adjoins
    lasts = mentions.stops - 1
    is_full = (lasts > mentions.starts) & is_title_case[mentions.starts] & is_title_case[lasts]
    is_full &= ~after_article[mentions.starts] & words.has(CAPITAL)[lasts - 1] & adjoins[lasts]
    full = mentions.where(is_full)

    keys, surname_of = np.unique(words.types.keys[words.ids[full.stops - 1]], return_inverse=True)
    numbers = np.full(len(words.types.keys), -1)
    spellings, rows = KeySet(keys, len(numbers)).find(words.types.keys)
    numbers[spellings] = rows
    places = np.flatnonzero((numbers >= 0).take(words.ids) & is_plain & ~covered)
    surnames = numbers[words.ids[places]]
    lower, every = (np.bincount(surnames, x, len(keys)) for x in (~is_title_case[places], None))
    crowded = previous(_has_own_capital(words)) & adjoins | following(words.has(CAPITAL) & adjoins)
    alone = is_title_case[places] & ~crowded[places] & ~after_article[places]
    alone &= (lower <= LOWER_CASE_SHARE * every)[surnames]
    places, surnames = places[alone], surnames[alone]

    # Sorted by surname and then by place, the latest full name lies just before each occurrence.
    order = np.argsort(surname_of << 32 | full.starts)
    codes, wanted = (surname_of << 32 | full.starts)[order], surnames << 32 | places
    latest = codes.searchsorted(wanted) - 1
    near = (latest >= 0) & (wanted - codes[latest] <= SURNAME_REACH)
    places, full = places[near], full.where(order[latest[near]])
    found = Mentions(places, places + 1, full.entities, full.probabilities * np.float32(AS_SURNAME))
    document, its = (passage.documents.searchsorted(x, "right") for x in (places, full.starts))
    return found.where(document == its)
