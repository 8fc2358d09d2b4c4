"""Entities' names, as the tokens that a text would have for them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from joiner.graph import Graph
from joiner.readers.page_titles import QUALIFIER
from joiner.text.tokenise import CAPITAL, fold, parts_of, scan, word_for

MOST_PARTS = 32  # a longer name is a description


@dataclass(frozen=True, slots=True)
class Name:
    entity: int
    alias: bool
    word: str  # as the vocabulary would spell it
    parts: tuple[str, ...]  # in lower case
    marks: tuple[int, ...]  # of each part

    @property
    def has_capitals(self) -> bool:
        return any(mark & CAPITAL for mark in self.marks)


def spell(tokens: Sequence[str]) -> str:
    """Join tokens as a query for them would be: `new_york`, but 北京."""
    unspaced = "".join(tokens)
    if not unspaced.isascii() and parts_of(unspaced) == list(tokens):
        return word_for(unspaced, lowercase=False)
    return "_".join(tokens)


def names_of(graph: Graph, lowercase: bool) -> Iterator[Name]:
    """Yield each name that a text could hold. A number, such as the film "300", is not one."""
    for entity, (key, given) in enumerate(zip(graph.entities, graph.names, strict=True)):
        written = [name for name in given if name] or [key]
        # "Titanic (1997 film)" is "Titanic" in a sentence.
        bare = [QUALIFIER.sub("", name) for name in written]
        for number, name in enumerate(dict.fromkeys(written + bare)):
            tokens, token_marks, _ = scan(name)
            parts, marks = [], []
            for token, mark in zip(tokens, token_marks, strict=True):
                for place, part in enumerate(parts_of(token)):
                    parts.append(fold(part))
                    marks.append((0 if place else mark & ~CAPITAL) | (part != part.lower()))
            word = "_".join(map(fold, tokens) if lowercase else tokens)
            if len(parts) <= MOST_PARTS and any(map(str.isalpha, word)):
                yield Name(entity, number > 0, word, tuple(parts), tuple(marks))
