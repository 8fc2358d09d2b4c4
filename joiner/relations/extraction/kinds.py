"""Features that say what kind of thing a mention is: its name's form, and its entity's roles."""

import re

import numpy as np

from joiner.base.arrays import Ids, Keys, Rows, distinct, pair_keys
from joiner.base.sparse import heaviest
from joiner.store.mentions import Mentions
from joiner.text.sentences import Prose
from joiner.text.tokeniser import CAPITAL, DIGIT, SMALL, keys_of
from joiner_kernels.hashing import BASE
from joiner_kernels.sentences.features import ROLES

# A role that an entity has in only one triple would give that very triple away in training.
FEWEST_TRIPLES = 2
DEFINING_TOKENS = 14  # after a name that opens its sentence, as in "X is an American singer"
DEFINING_WORDS = 4


def roles_of(triples: Ids, entities: int) -> Ids:
    """Return each entity's commonest directed relations, plus 1. The last row is for new names."""
    keys = pair_keys(triples[:, ::2], 2 * triples[:, 1:2] + np.arange(2)).ravel()
    cells, counts = np.unique(keys, return_counts=True)
    cells, counts = cells[counts >= FEWEST_TRIPLES], counts[counts >= FEWEST_TRIPLES]
    rows, roles, _ = heaviest(cells >> 32, cells.astype(np.int32), counts * 1.0, ROLES)
    table = np.zeros((entities + 1, ROLES), np.int32)
    table[rows, np.arange(len(rows)) - rows.searchsorted(rows)] = roles + 1
    return table


def kinds_of(prose: Prose, mentions: Mentions, roles: Ids) -> Keys:
    """Return a row of features for each mention, in which 0 is none. The roles come last.

    A name is described as its document first writes it, so a surname or a pronoun has the features
    of the full name.
    """
    starts, stops, entities, _ = mentions
    # A title's empty mention comes last, so that it is described only if nothing else names it.
    order = np.argsort(stops == starts, kind="stable")
    _, firsts, numbers = np.unique(pair_keys(prose.pieces(starts), entities)[order], True, True)
    firsts, numbers = order[firsts], numbers[np.argsort(order)]
    first, keys = starts[firsts], prose.keys
    last, is_named = np.maximum(stops[firsts] - 1, first), stops[firsts] > first
    used = distinct(prose.ids[last].astype(np.int64))
    endings = np.zeros(len(prose.types.spellings), np.int64)
    endings[used] = keys_of(_ending(prose.types.spellings[row]) for row in used.tolist())
    cases, is_long = prose.marks & (CAPITAL | DIGIT | SMALL), last > first
    shapes = np.minimum(last - first, 3) << 16 | cases[first].astype(np.int64) << 8 | cases[last]
    named = [keys[first] * is_long, keys[last], endings[prose.ids[last]], shapes]
    # Where and how often its document names it, and the word before it there.
    documents = prose.pieces(first)
    sentences = prose.sentences[first] - prose.sentences[np.append(0, prose.documents)[documents]]
    is_opening = first - prose.firsts[prose.sentences[first]] <= 1
    named += [1 + 2 * np.minimum(sentences, 3) + is_opening, np.minimum(np.bincount(numbers), 4)]
    named.append(keys[first - 1] * ~is_opening)
    described = np.column_stack([*named, _defining_words(prose, first, last)])
    described = (described * is_named[:, None])[numbers]
    pronouns = keys[starts] * prose.is_common[starts] * (stops - starts == 1)
    own = np.column_stack([pronouns, described, roles.take(entities, 0, mode="clip")])
    groups = np.repeat(np.arange(len(named) + 3), [1] * (len(named) + 1) + [DEFINING_WORDS, ROLES])
    return np.where(own != 0, own * BASE + groups, 0)


def _ending(word: str) -> str:
    return re.sub(r"\d", "0", word)[-4:] if word[0].isdigit() else word[-3:]


def _defining_words(prose: Prose, firsts: Rows, lasts: Rows) -> Keys:
    """Return the first plain words after "is a" or "was the", if that closely follows a name."""
    found = np.zeros((len(firsts), DEFINING_WORDS), np.int64)
    is_plain = (prose.marks & (CAPITAL | SMALL) == SMALL) & ~prose.is_common
    is_copula = prose.among("is was are were")
    is_copula[:-1] &= prose.among("a an the")[1:]
    copulas, plain = (np.append(np.flatnonzero(x), len(prose)) for x in (is_copula, is_plain))
    sentences = prose.sentences[firsts]
    # A title is a sentence of its own, and the next one defines it.
    is_title = prose.firsts[sentences + 1] - lasts <= 1
    copula = copulas[copulas.searchsorted(lasts)]
    stop = prose.firsts.take(sentences + 1 + is_title, mode="clip")
    rows = np.flatnonzero((firsts - prose.firsts[sentences] <= 1) & (copula < stop))
    places = plain.take(
        plain.searchsorted(copula[rows])[:, None] + np.arange(DEFINING_WORDS), mode="clip"
    )
    is_near = places < np.minimum(stop[rows], copula[rows] + DEFINING_TOKENS)[:, None]
    found[rows] = prose.keys.take(places, mode="clip") * is_near
    return found
