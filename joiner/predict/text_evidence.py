"""What the reranker takes from the text. It is the same whichever triples are shown."""

from typing import NamedTuple

import numpy as np

from joiner.base.arrays import Counts, Mask, Vectors
from joiner.predict.corpus import LinkedCorpus, Passages, co_mentions, no_passages
from joiner.predict.edges import make_edges
from joiner.predict.name_differences import difference_links
from joiner.predict.text_edges import plain_words, text_links
from joiner.text import tfidf
from joiner.text.entity_tokens import EntityTokens
from joiner.text.inverted_index import Inverted, breadth_for, index_terms
from joiner.text.name_index import NameIndex
from joiner.text.remainders import Remainders
from joiner.text.tfidf import Lexicon
from joiner_kernels.predict.paths import Edges


class TextIndex(NamedTuple):
    """What a run keeps, to read a new text and to quote its corpus."""

    names: NameIndex
    plain: Mask  # for each name: whether it is just an ordinary word
    words: Lexicon
    spellings: Lexicon
    passages: Passages
    remainders: Remainders


class TextEvidence(NamedTuple):
    edges: Edges  # any facts among them are ignored
    terms: list[Inverted]  # of words, and of spellings
    counts: Vectors  # for each entity: its description's words, its namesakes and its mentions
    index: TextIndex  # type: ignore[assignment]


def read_text(
    text: EntityTokens, corpus: LinkedCorpus | None, degrees: Counts, threads: int = 1
) -> TextEvidence:
    count, names = text.count, NameIndex.of_stems(text.names, text.owners)
    plain = plain_words(text, names, degrees)
    found = list(text_links(text, np.arange(count, dtype=np.int32), names, plain))
    together, passages = co_mentions(corpus) if corpus else ([], no_passages())
    kinds = [tfidf.word_terms(text), tfidf.spelling_terms(text)]
    (words, spellings), terms = index_terms(kinds, count, threads, breadth_for(count))
    namesakes = np.repeat(np.diff(names.starts), np.diff(names.starts))
    counts = [
        np.bincount(text.descriptions.lines, minlength=count),
        np.bincount(names.entities, namesakes, count),
        np.bincount(found[0].ends, found[0].weights, count),
    ]
    remainders = Remainders.of(text)
    both_ways = (way for some in found + together for way in (some, some.reversed()))
    edges = make_edges([*both_ways, difference_links(remainders, remainders)], count)
    index = TextIndex(names, plain, words, spellings, passages, remainders)
    return TextEvidence(edges, terms, np.column_stack(counts).astype(np.float32), index)
