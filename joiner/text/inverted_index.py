"""An inverted index over TF-IDF bags, by which the reranker finds similar entities."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from joiner.base.arrays import Offsets, Vectors, spans
from joiner.base.sparse import heaviest, rows_of, sparse
from joiner.base.threads import thread_map
from joiner.text.tfidf import Lexicon, Occurrences, first_terms, interleave
from joiner_kernels.predict.similarity import KINDS, WIDEST, Index
from joiner_kernels.tables import Sparse

# A term lists only the entities in which it weighs most, so that a common term is quick to look up.
MOST_POSTINGS = 400
# The rarest terms are left out of a lexicon that would be larger than this, to bound the memory.
LARGEST_LEXICON = 1_000_000
SMALL_GRAPH = 20_000  # entities; a graph with a third as many has a breadth of three


class Inverted(NamedTuple):
    """The part of an index that holds one kind of term."""

    bags: Sparse
    postings: Sparse
    counts: Vectors  # for each term, the number of entities that have it

    @classmethod
    def of(cls, lexicon: Lexicon, bags: Sparse, most: int = MOST_POSTINGS) -> "Inverted":
        cells = heaviest(bags.columns.astype(np.int64), rows_of(bags), bags.values, most)
        return cls(bags, sparse(*cells, len(lexicon.keys)), lexicon.counts)

    @classmethod
    def out_of(cls, index: Index, offsets: Offsets, kind: int) -> "Inverted":
        """Undo `make_index` for one kind of term."""
        first, last = offsets[kind : kind + 2]
        bags, postings = index.bags, index.postings
        sizes = np.diff(bags.starts)[kind::KINDS]
        cells = spans(bags.starts[kind:-1:KINDS], sizes)
        columns = bags.columns[cells] - np.int32(first)
        starts = postings.starts[first : last + 1]
        own = slice(starts[0], starts[-1])
        return cls(
            Sparse(np.append(0, sizes.cumsum()), columns, bags.values[cells]),
            Sparse(starts - starts[0], postings.columns[own], postings.values[own]),
            index.counts[first:last],
        )


def make_index(kinds: Sequence[Inverted]) -> Index:
    """Join the kinds into the one index that the kernels read."""
    parts = [kind.postings for kind in kinds]
    postings = Sparse(
        np.append(0, np.cumsum(np.concatenate([np.diff(part.starts) for part in parts]))),
        np.concatenate([part.columns for part in parts]),
        np.concatenate([part.values for part in parts]),
    )
    bags = interleave([kind.bags for kind in kinds], first_terms(kinds))
    return Index(bags, postings, np.concatenate([kind.counts for kind in kinds]))


def breadth_for(entities: int) -> int:
    """Return the factor by which a graph can afford longer bags and postings, and more voters."""
    return min(max(SMALL_GRAPH // max(entities, 1), 1), WIDEST)


def index_terms(
    kinds: Iterable[Occurrences], count: int, threads: int, breadth: int
) -> tuple[list[Lexicon], list[Inverted]]:
    def index(terms: Occurrences) -> tuple[Lexicon, Inverted]:
        lexicon = Lexicon.of(terms, count, LARGEST_LEXICON)
        return lexicon, Inverted.of(
            lexicon, lexicon.bags(terms, count, breadth), breadth * MOST_POSTINGS
        )

    lexicons, parts = zip(*thread_map(index, kinds, threads), strict=True)
    return list(lexicons), list(parts)
