"""The entities that a text is about: by its vector, and by the words that it shares with theirs."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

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

LONGEST_NAME = 60  # characters of a text that may be an entity's very name
BLOCK = 8_000_000  # scores at a time


def retrieve(run: Run, texts: Sequence[Term], top: int) -> TopK:
    """Score by the mean of two cosines: a vector knows the kind of thing, but seldom which."""

    def load(name: str) -> NDArray[Any]:
        return run.once(name, lambda: run.array(f"reranker/evidence.{name}.npy", mapped=True))

    lexicon, postings = (
        restored(Lexicon, load, "text.words."),
        restored(Sparse, load, "index.postings."),
    )
    entities, lookup = run.vectors(ENTITIES), run.once("lookup", lambda: Lookup(run))
    best = TopK(len(texts), min(top, len(entities)), lambda queries, _: queries < 0)
    step = max(BLOCK // len(entities), 1)
    for first in range(0, len(texts), step):
        some = texts[first : first + step]
        wording = (
            TextEmbedder.of(run).embed_queries(tuple(term.text or "" for term in some)).wording
        )
        bags = lexicon.bags(word_terms(wording), len(some))
        cells, terms = cells_of(postings.starts, bags.columns + load("first_terms")[TermKind.WORDS])
        scores = cosines(unit(vectors_of(run, some)), entities)
        shared = bags.values[terms] * postings.values[cells]
        np.add.at(scores, (rows_of(bags)[terms], postings.columns[cells]), shared)
        for row, term in zip(scores, some, strict=True):
            row[lookup.named(term.text or "") if len(term.text or "") <= LONGEST_NAME else []] = 2
        for block in candidate_blocks(len(entities)):
            best.offer(first, block.start, scores[:, block] * np.float32(0.5))
    return best
