"""Entities' names as tokens, and when a run of tokens is such a name."""

from collections.abc import Iterator, Sequence, Set
from functools import lru_cache
from itertools import chain, compress
from operator import or_
from typing import NamedTuple

from joiner.base.words import CAPITAL, PAUSE, START, Tokeniser, parts_of
from joiner.base.workers import Workers
from joiner.formats.text.titles import QUALIFIER
from joiner.preprocess.corpus.words import Corpus
from joiner.store.graph import Graph

MOST_PARTS = 32  # a longer name is a description
JOB_ENTITIES = 10_000


class Name(NamedTuple):
    entity: int
    alias: bool
    word: str  # as the vocabulary would spell it
    parts: tuple[str, ...]  # in lower case
    marks: tuple[int, ...]  # of each part

    @property
    def has_capitals(self) -> bool:
        return any(mark & CAPITAL for mark in self.marks)


_NameRow = tuple[int, bool, str, tuple[str, ...], tuple[int, ...]]


class Pattern(NamedTuple):
    word: str
    parts: tuple[str, ...]
    needed: tuple[int, ...]  # the marks that each token must have
    barred: tuple[int, ...]  # and those that it must not
    whole: bool  # it must not run on into another capitalised word


def findable(graph: Graph, corpus: Corpus, least: int) -> list[int]:
    """Return the entities whose names could occur `least` times. In a large graph, few can."""
    frequent = set(compress(corpus.forms, (corpus.form_counts >= least).tolist()))
    frequent.update(part for form in corpus.forms if "_" in form for part in form.split("_"))

    def possible(name: str) -> bool:
        for chunk in corpus.tokeniser.fold(name.partition("(")[0]).split():
            if chunk not in frequent and chunk.isalnum() and chunk.isascii():  # surely one token
                return False
        return True

    return [entity for entity, names in enumerate(graph.names) if any(map(possible, names))]


def names_of(
    graph: Graph,
    tokeniser: Tokeniser,
    lowercase: bool,
    workers: Workers | None = None,
    entities: Sequence[int] | None = None,
) -> Iterator[Name]:
    """Yield each name that a text could hold. A number, such as the film "300", is not one."""
    wanted = range(len(graph.entities)) if entities is None else entities
    parts = (wanted[n : n + JOB_ENTITIES] for n in range(0, len(wanted), JOB_ENTITIES))
    named = ([(n, graph.entities[n], graph.names[n]) for n in part] for part in parts)
    jobs = ((some, tokeniser, lowercase) for some in named)
    rows = workers.map(_name_rows, jobs) if workers else map(_name_rows, jobs)
    return map(Name._make, chain.from_iterable(rows))


def _name_rows(job: tuple[list[tuple[int, str, list[str]]], Tokeniser, bool]) -> list[_NameRow]:
    """Plain tuples pass between processes several times faster than named ones."""
    entities, tokeniser, lowercase = job
    rows = []
    for entity, key, given in entities:
        written = [name for name in given if name] or [key]
        # "Titanic (1997 film)" is "Titanic" in a sentence.
        bare = [QUALIFIER.sub("", name) for name in written if ")" in name]
        for number, name in enumerate(dict.fromkeys(written + bare)):
            tokens, token_marks, _ = tokeniser.scan(name)
            parts, marks = [], []
            for token, mark in zip(tokens, token_marks, strict=True):
                for place, part in enumerate(parts_of(token)):
                    parts.append(tokeniser.fold(part))
                    marks.append((0 if place else mark & ~CAPITAL) | (part != part.lower()))
            word = "_".join(map(tokeniser.fold, tokens) if lowercase else tokens)
            if len(parts) <= MOST_PARTS and any(map(str.isalpha, word)):
                rows.append((entity, number > 0, word, tuple(parts), tuple(marks)))
    return rows


def pattern_for(name: Name, cased: bool, common: Set[str]) -> Pattern | None:
    """Return how to find a name of several words, or None if nothing tells it from plain text."""
    parts = name.parts
    rule = _rule(
        cased,
        name.marks,
        tuple(map(common.__contains__, parts)),
        tuple(map(str.isdigit, parts)),
        tuple(map(len, parts[1:-1])),
        parts[-1].isalpha(),
    )
    return Pattern(name.word, parts, *rule) if rule else None


@lru_cache(1 << 14)  # names have few shapes
def _rule(
    cased: bool,
    marks: tuple[int, ...],
    common: tuple[bool, ...],
    numbers: tuple[bool, ...],
    inner_lengths: tuple[int, ...],
    ends_in_word: bool,
) -> tuple[tuple[int, ...], tuple[int, ...], bool] | None:
    """Return a pattern's `needed`, `barred` and `whole`."""
    needed = _capitals(marks, common, ends_in_word) if cased else [0] * len(marks)
    if not any(needed) and all(map(or_, common, numbers)):
        return None

    # A name crosses only the punctuation that it has itself, and the dot of a middle initial.
    barred = [(PAUSE | START) & ~mark for mark in marks]
    barred[0] = 0
    for place, length in enumerate(inner_lengths, 1):
        if length == 1 and marks[place] & CAPITAL:
            barred[place + 1] = 0

    # Any sentence may open with "The", as in "The 300 men" or "The Office Manager".
    weak_start = bool(needed[0]) and common[0]
    if weak_start and not any(needed[1:]):
        barred[0] = START
    return tuple(needed), tuple(barred), weak_start and len(marks) == 2


def _capitals(marks: tuple[int, ...], common: tuple[bool, ...], ends_in_word: bool) -> list[int]:
    needed = [mark & CAPITAL for mark in marks]
    # "Science fiction" has its capital only because it is a heading.
    if not any(needed[1:]) and not common[0] and ends_in_word:
        return [0] * len(marks)
    # Styles differ on the small words inside a title: "Gone With The Wind".
    if not all(common):
        for place in range(1, len(marks) - 1):
            if common[place]:
                needed[place] = 0
    return needed
