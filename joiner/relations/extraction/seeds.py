"""Write example sentences from a relation's own names, so that "is owned by" states `owned by`.

The sentences name entities of the right kinds, drawn at random, so they favour no pair.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from joiner.base.words import FUNCTION_WORDS
from joiner.relations.extraction.cues import root_and_ending
from joiner.store.dataset import WORDS, RelationText
from joiner.store.run import Run
from joiner_eval.distances import unit

MOST_NAMES, MOST_DESCRIBING = 12, 4  # names of a relation, and words of its description
# A word of a description, or a neighbour of a name's word, is weaker evidence than the name.
DESCRIBING, NEIGHBOURING = 0.1, 0.1
DECOY = 0.25  # the weight of a false seed, beside the true one that it imitates
NEIGHBOURS, LEAST_COSINE, FEWEST_OCCURRENCES = 2, 0.7, 50

_WORD = re.compile(r"[^\W\d_]+")
_PREPOSITIONS = frozenset(
    ["by", "of", "in", "at", "on", "to", "for", "from", "with", "after", "as"]
)
# These say what kind of thing an end is, and not how the two ends are related.
_GENERIC = """
    place location name type entity person people thing item object subject date country head field
"""

# In a template, H is the head and T the tail. `name` is a whole name, and the others are forms of
# one of its words. The forms need not be English, since only their roots and endings count.
_PREPOSITIONAL = ("H is {name} T", "H was {name} T", "H is a {name} T", "H, {name} T", "H {name} T")
_PASSIVE = (
    "T {past} H",
    "T {present} H",
    "T is the {agent} of H",
    "H's {agent} T",
    "H's {agent} is T",
)
_VERB = ("H {name} T", "H also {name} T", "H {past} T", "T is {past} by H", "T is {past} with H")
_NOUN = (
    "H's {name} is T", "H's {name} T", "the {name} of H is T", "T is the {name} of H",
    "T, the {name} of H", "T is H's {name}", "H has the {name} T", "H {name}: T",
    "H has its {name} in T",
)  # fmt: skip
_AGENT = ("H was {past} by T", "H is {past} by T", "T {past} H", "T {present} H")
_PLACED = ("H is {past} in T", "H was {past} at T", "H {past} in T", "H {present} in T")
# If the kinds of the two ends say which is the head, then any order of the words will do.
_ANY_ORDER = (
    "H is a {word} of T", "T is a {word} of H", "H {past} T", "H {present} T", "T {past} H",
    "H was {past} by T", "T was {past} by H", "H was {past} to T", "H is {past} with T",
    "H is {past} for T", "H's {word} is T",
)  # fmt: skip


class Seed(NamedTuple):
    label: int
    template: str  # with H and T still in it
    weight: float
    is_true: bool = True


def names_of(key: str, text: RelationText) -> list[str]:
    """Return a relation's names in lower case. Its id counts too, if that is made of words.

    Of a path such as `/people/person/places_lived./people/place_lived/location`, the last part of
    each step is a name.
    """
    parts = [re.split("[/#:]", step)[-1] for step in key.split("./")]
    spaced = (re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", part).strip() for part in parts)
    names = [*text[0], *(part for part in spaced if re.fullmatch(r"[^\W\d]\D+", part))]
    tidy = (" ".join(re.sub(r"[{}]|\(.*?\)", "", name).lower().split()) for name in names)
    return [name for name in dict.fromkeys(tidy) if _WORD.search(name)][:MOST_NAMES]


def make_seeds(
    run: Run, texts: Sequence[RelationText], are_oriented: Sequence[bool]
) -> tuple[list[Seed], list[set[str]]]:
    """Return the seeds of each label, and the roots of the words that they use.

    A relation is oriented if its heads and its tails are of different kinds.
    """
    names, descriptions = zip(*texts, strict=True)
    words = [keywords_of(own) for own in names]
    users = Counter(root for own in words for root in _roots(" ".join(own)))
    neighbours = _neighbours(run, sorted({word for own in words for word in own}))
    described = Counter(root for text in descriptions for root in _roots(text))
    seeds, roots = list[Seed](), []
    for label, (own, is_oriented) in enumerate(zip(names, are_oriented, strict=True)):
        weights = {template: 1.0 for name in own for template in _of_name(name)}
        related = {x: NEIGHBOURING for word in words[label] for x in neighbours.get(word, ())}
        rarest = sorted(
            keywords_of([descriptions[label].lower()]), key=lambda x: described[_root(x)]
        )
        related |= dict.fromkeys(rarest[:MOST_DESCRIBING], DESCRIBING)
        related = {word: weight for word, weight in related.items() if not users[_root(word)]}
        related |= {word: users[_root(word)] ** -0.25 for word in words[label]}
        has_own_verb = any(_form(name) is not _NOUN for name in own)
        for word, weight in related.items():
            templates = _ANY_ORDER + _PLACED if is_oriented else () if has_own_verb else _PLACED[:1]
            for template in _filled(templates, word, word):
                weights.setdefault(template, weight)
        seeds += (Seed(label, template, weight) for template, weight in weights.items())
        roots.append(_roots(" ".join(related)))
    return seeds, roots


def decoy_of(seed: Seed, word: str) -> Seed:
    """Return a false seed of the same form, with a meaningless word in place of each cue."""

    def replace(found: re.Match[str]) -> str:
        root, ending = root_and_ending(found[0])
        return word + ending if root and found[0] not in "HT" else found[0]

    return seed._replace(
        template=_WORD.sub(replace, seed.template), weight=DECOY * seed.weight, is_true=False
    )


def _form(name: str) -> tuple[str, ...]:
    first, last = name.split()[0], name.split()[-1]
    if last in _PREPOSITIONS:
        return _PREPOSITIONAL
    is_verb = first in ("has", "is") or root_and_ending(first)[1] != ""
    return _VERB if is_verb else _NOUN


def _of_name(name: str) -> Iterator[str]:
    if not (words := [word for word in _WORD.findall(name) if _root(word)]):  # as in "is a"
        yield f"H {name} T"
        return
    form = _form(name := name.removeprefix("is "))
    yield from _filled(form, name, words[0])
    if name.endswith(" by"):
        yield from _filled(_PASSIVE, name, words[-1])
    elif name.startswith("has "):
        yield from _filled(_NOUN, name.removeprefix("has "), words[0])
    elif form is _NOUN:
        yield from _filled(_AGENT * name.endswith(("er", "or")), name, words[-1])
        if _PREPOSITIONS & {*name.split()[1:]}:  # as in "member of sports team"
            opening = re.split(f" (?:{'|'.join(_PREPOSITIONS)}) ", name)[0]
            if _root(opening.split()[-1]) not in _generic_roots():
                preposition = name[len(opening) :].split()[0]
                yield from _filled(_PREPOSITIONAL, f"{opening} {preposition}", words[0])
    elif form is _VERB and _PREPOSITIONS & {*name.split()}:  # as in "located in the region"
        yield from _filled(_PREPOSITIONAL, _up_to_preposition(name), words[0])


def _up_to_preposition(name: str) -> str:
    short = re.match(f".*? (?:{'|'.join(_PREPOSITIONS)})\\b", name)
    return short[0] if short else name


def as_sentence(head: str, name: str, tail: str) -> str:
    """State a fact in one plain sentence. `name` is the relation's, as `names_of` gives it."""
    first, form = name.split()[0], _form(name)
    if first in FUNCTION_WORDS:  # as in "is a", "has part" or "may treat"
        return f"{head} {name} {tail}."
    if form is _NOUN:
        return f"The {name} of {head} is {tail}."
    name = _up_to_preposition(name) if form is _VERB else name
    needs_verb = _form(name) is _PREPOSITIONAL and root_and_ending(first)[1] != "s"
    return f"{head} {'is ' * needs_verb}{name} {tail}."


def _filled(templates: Sequence[str], name: str, word: str) -> Iterator[str]:
    root = _root(word)
    forms = {"past": f"{root}ed", "present": f"{root}es", "agent": f"{root}er", "word": word}
    return (template.format(name=name, **forms) for template in templates)


def keywords_of(names: Sequence[str]) -> list[str]:
    """Return the words of some names that could state the relation alone."""
    words = {_root(word): word for name in names for word in _WORD.findall(name) if _root(word)}
    return [word for root, word in words.items() if root not in _generic_roots()] or [
        *words.values()
    ]


def _root(word: str) -> str:
    return root_and_ending(word)[0]


def _roots(text: str) -> set[str]:
    return {*map(_root, _WORD.findall(text))} - {""}


@cache
def _generic_roots() -> set[str]:
    return _roots(_GENERIC)


def _neighbours(run: Run, words: list[str]) -> dict[str, list[str]]:
    """Return the words whose vectors are nearest to each, among those common enough to trust."""
    if not run.has(WORDS):
        return {}
    keys = run.keys(WORDS)[: np.count_nonzero(run.vocabulary.counts >= FEWEST_OCCURRENCES)]
    rows = {key: row for row, key in enumerate(keys) if key.isalpha() and key not in FUNCTION_WORDS}
    asked, candidates = [word for word in words if word in rows], [*rows]
    vectors = run.vectors(WORDS)
    cosines = unit(vectors[[rows[x] for x in asked]]) @ unit(vectors[[*rows.values()]]).T
    best = np.argsort(-cosines, axis=1)[:, 1 : 1 + NEIGHBOURS]
    return {
        word: [candidates[x] for x in own if row[x] >= LEAST_COSINE]
        for word, own, row in zip(asked, best, cosines, strict=True)
    }
