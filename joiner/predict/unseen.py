"""Describe texts to the reranker, so that they can stand in for query entities."""

import numpy as np

from joiner.base.arrays import Vectors, frozen
from joiner.predict.edges import make_edges
from joiner.predict.evidence import Evidence
from joiner.predict.name_differences import difference_links
from joiner.predict.text_edges import text_links
from joiner.text import tfidf
from joiner.text.entity_tokens import EntityTokens
from joiner.text.remainders import Remainders
from joiner_kernels.predict.features import Count
from joiner_kernels.predict.shortlist import Entities, TextPoints
from joiner_kernels.tables import Sparse


def describe_texts(
    evidence: Evidence, tokens: EntityTokens, vectors: Vectors, word_means: Vectors
) -> Entities:
    """Give each text the edges, the bags and the counts of an entity that has no triples."""
    count, index, breadth = tokens.count, evidence.text, int(evidence.rules.breadth[0])
    no_entities = np.full(count, -1, np.int32)
    mentions = text_links(tokens, no_entities, index.names, index.plain)
    edges = make_edges(
        [*mentions, difference_links(Remainders.of(tokens), index.remainders)], count
    )
    empty = Sparse(np.zeros(count + 1, np.int64), no_entities[:0], np.empty(0, np.float32))
    words = index.words.bags(tfidf.word_terms(tokens), count, breadth)
    spellings = index.spellings.bags(tfidf.spelling_terms(tokens), count, breadth)
    bags = tfidf.interleave([empty, words, spellings, empty], evidence.first_terms)
    counts = np.zeros((count, len(Count)), np.float32)
    counts[:, Count.DESCRIPTION_LENGTH] = np.bincount(tokens.descriptions.lines, minlength=count)
    texts = TextPoints(np.arange(count, dtype=np.int32), vectors, word_means)
    return frozen(Entities(edges, bags, vectors, texts, counts))
