"""Let things that are not in the graph ask queries, by their text alone."""

import numpy as np

from joiner.base.arrays import Ids, Vectors
from joiner.rerank import bags
from joiner.rerank.edges import make_edges, text_links
from joiner.rerank.evidence import Evidence, frozen
from joiner.rerank.shortlists import Asked
from joiner.rerank.wording import Wording
from joiner_kernels.rerank.features import Entities
from joiner_kernels.rerank.likeness import Sparse


def ask_as_newcomers(
    evidence: Evidence, wording: Wording, vectors: Vectors, worded: Vectors, labels: Ids
) -> Asked:
    """Each text asks one query."""
    count = wording.count
    own, rows = np.full(count, -1, np.int32), np.arange(count, dtype=np.int32)
    edges = make_edges(text_links(wording, own, evidence.names, evidence.plain), count)
    none = Sparse(np.zeros(count + 1, np.int64), own[:0], np.empty(0, np.float32))
    words = evidence.words.bags(bags.word_terms(wording), count)
    spellings = evidence.spellings.bags(bags.spelling_terms(wording), count)
    counts = np.zeros((count, evidence.counts.shape[1]), np.float32)
    counts[:, 1] = np.bincount(wording.descriptions.lines, minlength=count)
    terms = bags.interleave([none, words, spellings, none], evidence.first_terms)
    askers = frozen(Entities(edges, terms, vectors, vectors, worded, counts))
    return Asked(askers, rows, labels, own, np.ones(count, bool))
