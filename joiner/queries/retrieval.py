"""Find the entities that a text is about, by its vector and by the words that it shares."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from joiner.base.arrays import Mask
from joiner.base.sparse import cells_of, rows_of
from joiner.queries.terms import Term, vectors_of
from joiner.queries.texts import TextEmbedder
from joiner.store.dataset import ENTITIES
from joiner.store.lookup import Lookup
from joiner.store.nested import restored
from joiner.store.run import Run
from joiner.text.tfidf import Lexicon, word_terms
from joiner_eval.distances import cosines, unit
from joiner_eval.search import TopK, candidate_blocks
from joiner_kernels.predict.features import TermKind
from joiner_kernels.tables import Sparse

# A text of more characters than this is not looked up as an entity's exact name.
LONGEST_NAME = 60
# This many scores are held at a time, to bound the memory.
BLOCK = 8_000_000


def retrieve(run: Run, texts: Sequence[Term], top: int, allowed: Mask | None = None) -> TopK:
    """Score each entity by the mean of two cosines: that of the vectors, and that of TF-IDF bags.

    A text's vector shows what kind of thing it describes, but seldom which one. The bags come from
    the reranker's index. An entity whose name is the whole text scores 1.
    """

    def load(name: str) -> NDArray[Any]:
        return run.once(name, lambda: run.array(f"reranker/evidence.{name}.npy", mapped=True))

    lexicon = restored(Lexicon, load, "text.words.")
    postings = restored(Sparse, load, "index.postings.")
    entities, lookup = run.vectors(ENTITIES), run.once("lookup", lambda: Lookup(run))
    best = TopK(len(texts), min(top, len(entities)), lambda queries, _: queries < 0)
    step = max(BLOCK // len(entities), 1)
    for first in range(0, len(texts), step):
        some = texts[first : first + step]
        strings = tuple(term.text or "" for term in some)
        tokens = TextEmbedder.of(run).embed_queries(strings).tokens
        bags = lexicon.bags(word_terms(tokens), len(some))
        cells, terms = cells_of(postings.starts, bags.columns + load("first_terms")[TermKind.WORDS])
        sums = cosines(unit(vectors_of(run, some)), entities)
        shared = bags.values[terms] * postings.values[cells]
        np.add.at(sums, (rows_of(bags)[terms], postings.columns[cells]), shared)
        for row, text in zip(sums, strings, strict=True):
            if len(text) <= LONGEST_NAME:
                row[lookup.named(text)] = 2
        if allowed is not None:
            sums[:, ~allowed] = -np.inf
        for block in candidate_blocks(len(entities)):
            best.offer(first, block.start, sums[:, block] * np.float32(0.5))
    return best
