"""Make labelled examples from a vocabulary: hide some of an entity's aliases, and ask for one."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from joiner.base.arrays import Ids, Mask, Offsets, Rows, scrambled
from joiner.base.sparse import rows_of
from joiner.store.dataset import NO_ENTITY
from joiner.text.plurals import plural
from joiner_kernels.matching.features import Kind
from joiner_kernels.matching.shortlist import Vocabulary

MOST_SYNONYMS = 1_500
MOST_ENCODED = 4_000  # synonyms, with an encoder. Beside the encoding, more of them cost little.
SYNONYMS_EACH = 2  # of one entity
# The other kinds of example, as shares of the synonyms.
ABSENT = 0.3  # Its entity is hidden whole, which teaches when no entity fits.
UNRELATED = 0.1  # words from here and there
VERBATIM, MISTYPED = 0.08, 0.06  # an alias as it stands, and with a typing error
PLURAL = 0.08  # an alias in the plural
CLIPPED = 0.04  # an alias with a word cut short
DERIVED = 0.04  # An alias with a word made longer names something else, though it is spelt alike.
JOINED = 0.3  # the share of typing errors that join two words
MAIN_ONLY = 0.15  # the share of synonyms that are asked of the main name alone
_SUFFIXES = "ion", "ist", "er", "ment", "ship", "ism", "ator"


class Example(NamedTuple):
    text: str
    source: int  # the entity that the text was taken from
    answer: int
    hidden: list[int]  # bags
    rejected: bool = False  # A person said that the answer is wrong.


def make_examples(
    vocabulary: Vocabulary, texts: list[str], most: int, random: np.random.Generator
) -> list[Example]:
    """`texts` has the text of each bag. At `most` so many synonyms are asked for."""
    firsts, kinds = vocabulary.firsts, vocabulary.kinds
    owners = vocabulary.owners[: len(kinds)]
    hashes = scrambled(vocabulary.bags.columns.astype(np.int64) + 1) >> np.uint64(24)
    bag_keys = np.bincount(rows_of(vocabulary.bags), hashes, len(vocabulary.owners))
    # A synonym that only reorders or inflects another alias is too easy to teach anything.
    is_hard = (bag_keys[: len(kinds)] != bag_keys[firsts[owners]]) & (kinds != Kind.BARE)
    synonyms = []
    for alias in _by_entity(np.flatnonzero(is_hard), owners, kinds == Kind.REVIEWED, random)[:most]:
        own = np.arange(*firsts[(entity := int(owners[alias])) : entity + 2])
        hidden = own[1:] if random.random() < MAIN_ONLY else own[bag_keys[own] == bag_keys[alias]]
        synonyms.append(Example(texts[alias], entity, entity, hidden.tolist()))
    return synonyms + other_examples(vocabulary, texts, synonyms, random)


def other_examples(
    vocabulary: Vocabulary, texts: list[str], synonyms: list[Example], random: np.random.Generator
) -> list[Example]:
    """Make the other kinds of example that go with some synonyms."""
    firsts = vocabulary.firsts

    def aliases(share: float) -> list[Example]:
        drawn = random.integers(firsts[-1], size=round(share * len(synonyms)))
        owners = vocabulary.owners[drawn].tolist()
        return [Example(texts[x], own, own, []) for x, own in zip(drawn, owners, strict=True)]

    def absent(text: str, entity: int) -> Example:
        return Example(text, entity, NO_ENTITY, bags_of(firsts, entity))

    gone = aliases(ABSENT / 2) + synonyms[: round(ABSENT / 2 * len(synonyms))]
    mistyped = [x._replace(text=_mistyped(x.text, random)) for x in aliases(MISTYPED)]
    stray = [
        Example(_stray_words(texts, random), x.source, NO_ENTITY, []) for x in aliases(UNRELATED)
    ]
    clipped = [x._replace(text=_with_word(x.text, _clipped, random)) for x in aliases(CLIPPED)]
    gone += clipped[::4]
    derived = [
        Example(text, x.source, NO_ENTITY, [])
        for x in aliases(DERIVED)
        if (text := _with_word(x.text, _derived, random)) != x.text
    ]
    plurals = [x._replace(text=plural(x.text)) for x in aliases(PLURAL) if x.text[-3:].islower()]
    changed = mistyped + clipped + derived + plurals
    return [absent(x.text, x.source) for x in gone] + aliases(VERBATIM) + changed + stray


def bags_of(firsts: Offsets, entity: int) -> list[int]:
    """Return the rows of an entity's aliases and of its description."""
    return [*range(firsts[entity], firsts[entity + 1]), int(firsts[-1]) + entity]


def _by_entity(aliases: Rows, owners: Ids, is_preferred: Mask, random: np.random.Generator) -> Rows:
    """Draw one alias of each entity before a second of any, and the preferred before all."""
    aliases = random.permutation(aliases)
    aliases = aliases[np.argsort(owners[aliases], kind="stable")]
    turns = np.arange(len(aliases)) - owners[aliases].searchsorted(owners[aliases])
    turns = np.where(is_preferred[aliases], -1, turns)
    order = np.argsort(turns + random.random(len(aliases)))
    return aliases[order[turns[order] < SYNONYMS_EACH]]


def _stray_words(texts: list[str], random: np.random.Generator) -> str:
    """Take one word from each of a few texts."""
    lines = (texts[row].split() for row in random.integers(len(texts), size=random.integers(1, 4)))
    return " ".join(words[random.integers(len(words))] for words in lines if words)


def _with_word(
    text: str, change: Callable[[str, np.random.Generator], str], random: np.random.Generator
) -> str:
    """Change one of a text's long words."""
    words = text.split()
    if places := [x for x, word in enumerate(words) if len(word) > 5 and word.isalpha()]:
        place = places[random.integers(len(places))]
        words[place] = change(words[place], random)
    return " ".join(words) if places else text


def _clipped(word: str, random: np.random.Generator) -> str:
    return word[: random.integers(3, 5)] + "."


def _derived(word: str, random: np.random.Generator) -> str:
    return word + _SUFFIXES[random.integers(len(_SUFFIXES))]


def _mistyped(text: str, random: np.random.Generator) -> str:
    """Drop a space, or else drop, swap or double a letter inside a long word."""
    if " " in text and random.random() < JOINED:
        return text.replace(" ", "", 1)
    places = [x for x in range(2, len(text) - 2) if text[x - 2 : x + 3].isalpha()]
    if not places:
        return text
    place = places[random.integers(len(places))]
    one, other = text[place], text[place + 1]
    edits = other, other + one, one + one + other
    return text[:place] + edits[random.integers(len(edits))] + text[place + 2 :]
