"""Let things that are not in the graph ask queries, by their text alone."""

import numpy as np

from joiner.base.arrays import Ids, Vectors
from joiner.predict.edges import make_edges
from joiner.predict.evidence import Evidence, frozen
from joiner.predict.shortlists import Asked
from joiner.predict.text_edges import text_links
from joiner.text import tfidf
from joiner.text.entity_tokens import EntityTokens
from joiner_kernels.predict.features import Entities
from joiner_kernels.tables import Sparse


def ask_as_newcomers(
    evidence: Evidence, wording: EntityTokens, vectors: Vectors, worded: Vectors, labels: Ids
) -> Asked:
    """Each text asks one query."""
    count = wording.count
    own, rows = np.full(count, -1, np.int32), np.arange(count, dtype=np.int32)
    edges = make_edges(text_links(wording, own, evidence.text.names, evidence.text.plain), count)
    none = Sparse(np.zeros(count + 1, np.int64), own[:0], np.empty(0, np.float32))
    words = evidence.text.words.bags(tfidf.word_terms(wording), count)
    spellings = evidence.text.spellings.bags(tfidf.spelling_terms(wording), count)
    counts = np.zeros((count, evidence.counts.shape[1]), np.float32)
    counts[:, 1] = np.bincount(wording.descriptions.lines, minlength=count)
    terms = tfidf.interleave([none, words, spellings, none], evidence.first_terms)
    askers = frozen(Entities(edges, terms, vectors, vectors, worded, counts))
    return Asked(askers, rows, labels, own, np.ones(count, bool))
