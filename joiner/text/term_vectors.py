"""A vector for each stem in the entities' names and descriptions: what the corpus did not teach."""

from typing import NamedTuple

import numpy as np

from joiner.base.arrays import Vectors
from joiner.base.sparse import rows_of
from joiner.base.threads import thread_map
from joiner.text import tfidf
from joiner.text.entity_tokens import EntityTokens
from joiner.text.tfidf import Lexicon, Occurrences
from joiner_kernels.tables import LANES, Sparse, Table, matrix, padded, table
from joiner_kernels.terms import add_terms, fit_terms

PASSES = 1  # at each revision; each starts from the last
# Each kind of term: how it is found, the most that are kept, the power of rarity, and its weight.
KINDS = (
    (tfidf.word_terms, 150_000, 2, 1.0),
    (tfidf.spelling_terms, 50_000, 2, 0.7),
    (tfidf.pair_terms, 60_000, 1, 0.5),
)


def _find(wording: EntityTokens) -> list[Occurrences]:
    return [find(wording) for find, *_ in KINDS]


class Lexicons(NamedTuple):
    words: Lexicon
    spellings: Lexicon
    pairs: Lexicon

    @classmethod
    def of(cls, found: list[Occurrences], count: int) -> "Lexicons":
        kinds = zip(found, KINDS, strict=True)
        return cls(*(Lexicon.of(some, count, most, power) for some, (_, most, power, _) in kinds))

    def bags(self, wording: EntityTokens, found: list[Occurrences] | None = None) -> Sparse:
        """Return one row of length 1 for each entity."""
        parts = []
        for lexicon, some, (*_, weight) in zip(self, found or _find(wording), KINDS, strict=True):
            part = lexicon.bags(some, wording.count)
            parts.append(part._replace(values=weight * part.values))
        starts, columns, values = tfidf.interleave(parts, tfidf.first_terms(self))
        whole = Sparse(starts[:: len(KINDS)].copy(), columns, values)
        rows = rows_of(whole)
        values /= np.sqrt(np.bincount(rows, values**2))[rows]
        return whole


def load_term_kernels(dim: int) -> None:
    none, lines, rows = np.empty(0, np.float32), table(0, LANES), table(0, dim)
    empty = Sparse(np.zeros(1, np.int64), none.view(np.int32), none)
    fit_terms(empty, none, lines, lines, lines, 0, 1)
    add_terms(empty, rows, rows)


class TermRegression:
    """A ridge regression from each entity's TF-IDF bag."""

    def __init__(self, wording: EntityTokens, ridge: float, dim: int) -> None:
        found = _find(wording)
        self.lexicons = Lexicons.of(found, wording.count)
        self._bags, self._ridge, self._dim = self.lexicons.bags(wording, found), ridge, dim
        self._terms = table(tfidf.first_terms(self.lexicons)[-1], dim)
        self._duals = table(wording.count, dim)

    def state(self) -> dict[str, Vectors]:
        return {"terms": self._terms["row"], "duals": self._duals["row"]}

    def refit(self, targets: Table, weights: Vectors, threads: int) -> None:
        with np.errstate(divide="ignore"):
            ridges = np.float32(self._ridge) / (weights * (np.diff(self._bags.starts) > 0))
        line, parts = table(1, LANES).dtype, padded(self._dim) // LANES
        tables = [each.view(line) for each in (targets, self._duals, self._terms)]

        def fit(part: int) -> None:
            for _ in range(PASSES):
                fit_terms(self._bags, ridges, tables[0], tables[1], tables[2], part, parts)

        list(thread_map(fit, range(parts), threads))

    def vectors(self) -> Vectors:
        return matrix(self._terms, self._dim)

    def add_to(self, sums: Table, first: int = 0) -> None:
        """`sums` has a row for each entity from the `first` on."""
        add_terms(self._bags._replace(starts=self._bags.starts[first:]), self._terms, sums)

    def own_shares(self) -> Vectors:
        """Return the part of each entity's sum that the entity itself has taught."""
        return matrix(self._duals, self._dim)
