"""The entities' names that a corpus may hold, as words for its vocabulary."""

from collections.abc import Set
from itertools import compress
from typing import NamedTuple

from joiner.preprocess.corpus.patterns import Pattern, name_patterns
from joiner.preprocess.corpus.words import Corpus
from joiner.store.graph import Graph
from joiner.text.name_index import Source, Variants
from joiner.text.tokeniser import CAPITAL

# Only these variants become words and anchors. A title that says more than a name is an alias too.
AS_WORDS = Source.MAIN | Source.ALIAS | Source.BARE


class Name(NamedTuple):
    entity: int
    alias: bool
    word: str  # as the vocabulary would spell it
    length: int  # in words
    has_capitals: bool
    ends_capitalised: bool  # unlike "Video game"
    starts_common: bool  # like "The Queen"
    distinctive_words: int  # those that are not common
    pattern: Pattern | None


def findable(graph: Graph, corpus: Corpus, least: int) -> list[int]:
    """Return the entities whose names could occur `least` times. In a large graph, few can."""
    frequent = set(compress(corpus.forms, (corpus.form_counts >= least).tolist()))
    for joint in "_:":
        frequent.update(x for form in corpus.forms if joint in form for x in form.split(joint))

    def possible(name: str) -> bool:
        # An entity with no name goes by its id, which often has a prefix, as in "pmid:2591067".
        for chunk in corpus.tokeniser.fold(name.partition("(")[0]).replace(":", " ").split():
            if chunk not in frequent and chunk.isalnum() and chunk.isascii():  # surely one token
                return False
        return True

    return [entity for entity, names in enumerate(graph.names) if any(map(possible, names))]


def names_of(variants: Variants, corpus: Corpus, lowercase: bool, common: Set[str]) -> list[Name]:
    """A number, such as the film "300", is left out, since a text seldom means it as a name."""
    variants = variants.where(variants.sources & AS_WORDS > 0)
    names, word_for = variants.ngrams, corpus.tokeniser.word_for
    words = [word_for(text, lowercase) for text in variants.texts]
    is_common = names.words.among(" ".join(sorted(common)))
    columns = (
        names.lengths,
        names.marked(CAPITAL) > 0,
        names.words.has(CAPITAL)[names.bounds[1:] - 1],
        is_common[names.bounds[:-1]],
        names.count(~is_common),
    )
    rows = zip(
        variants.entities.tolist(),
        (variants.sources & Source.MAIN == 0).tolist(),
        words,
        *(column.tolist() for column in columns),
        name_patterns(names, words, corpus.cased, common),
        strict=True,
    )
    return [name for name in map(Name._make, rows) if any(map(str.isalpha, name.word))]
