"""What the reranker takes from the text. It is the same whichever triples are shown."""

from typing import NamedTuple

import numpy as np

from joiner.base.arrays import Counts, Mask, Vectors
from joiner.predict.corpus import AnchoredCorpus, Passages, co_mentions, no_passages
from joiner.predict.edges import make_edges
from joiner.predict.text_edges import plain_words, text_links
from joiner.text import tfidf
from joiner.text.entity_tokens import EntityTokens
from joiner.text.name_index import Names
from joiner.text.tfidf import Inverted, Lexicon
from joiner_kernels.predict.paths import Edges


class TextIndex(NamedTuple):
    """What a run keeps, to read a new text and to quote its corpus."""

    names: Names
    plain: Mask  # for each name
    words: Lexicon
    spellings: Lexicon
    passages: Passages


class TextEvidence(NamedTuple):
    edges: Edges  # any facts among them are ignored
    terms: list[Inverted]  # of words, and of spellings
    counts: Vectors  # for each entity: its description's words, its namesakes and its mentions
    index: TextIndex  # type: ignore[assignment]


def read_text(
    wording: EntityTokens, corpus: AnchoredCorpus | None, degrees: Counts, threads: int = 1
) -> TextEvidence:
    count, names = wording.count, Names.of(wording)
    plain = plain_words(wording, names, degrees)
    found = list(text_links(wording, np.arange(count, dtype=np.int32), names, plain))
    together, passages = co_mentions(corpus, names, degrees) if corpus else ([], no_passages())
    kinds = [tfidf.word_terms(wording), tfidf.spelling_terms(wording)]
    (words, spellings), terms = tfidf.index_terms(kinds, count, threads)
    namesakes = np.repeat(np.diff(names.starts), np.diff(names.starts))
    counts = [
        np.bincount(wording.descriptions.lines, minlength=count),
        np.bincount(names.entities, namesakes, count),
        np.bincount(found[0].ends, found[0].weights, count),
    ]
    edges = make_edges((way for x in found + together for way in (x, x.reversed())), count)
    index = TextIndex(names, plain, words, spellings, passages)
    return TextEvidence(edges, terms, np.column_stack(counts).astype(np.float32), index)
