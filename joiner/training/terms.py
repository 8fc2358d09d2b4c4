"""A vector for each stem in the entities' names and descriptions: what the corpus did not teach."""

from typing import NamedTuple

import numpy as np

from joiner.base.arrays import Vectors
from joiner.rerank import bags
from joiner.rerank.bags import Lexicon
from joiner.rerank.wording import Wording
from joiner_kernels.rerank.likeness import Sparse
from joiner_kernels.tables import Table, matrix, table
from joiner_kernels.terms import add_terms, fit_terms

PASSES = 1  # at each revision; each starts from the last
# Each kind of term: how it is found, the most that are kept, the power of rarity, and its weight.
KINDS = (
    (bags.word_terms, 150_000, 2, 1.0),
    (bags.spelling_terms, 50_000, 2, 0.7),
    (bags.pair_terms, 60_000, 1, 0.5),
)


class Lexicons(NamedTuple):
    words: Lexicon
    spellings: Lexicon
    pairs: Lexicon

    @classmethod
    def of(cls, wording: Wording) -> "Lexicons":
        return cls(
            *(
                Lexicon.of(find(wording), wording.count, most, power)
                for find, most, power, _ in KINDS
            )
        )

    def bags(self, wording: Wording) -> Sparse:
        """Return one row of length 1 for each entity."""
        parts = []
        for lexicon, (find, *_, weight) in zip(self, KINDS, strict=True):
            part = lexicon.bags(find(wording), wording.count)
            parts.append(part._replace(values=weight * part.values))
        starts, columns, values = bags.interleave(parts, bags.first_terms(self))
        whole = Sparse(starts[:: len(KINDS)].copy(), columns, values)
        rows = bags.rows_of(whole)
        values /= np.sqrt(np.bincount(rows, values**2))[rows]
        return whole


class TermRegression:
    """A ridge regression from each entity's TF-IDF bag."""

    def __init__(self, wording: Wording, ridge: float, dim: int) -> None:
        self.lexicons = Lexicons.of(wording)
        self._bags, self._ridge, self._dim = self.lexicons.bags(wording), ridge, dim
        self._terms = table(bags.first_terms(self.lexicons)[-1], dim)
        self._duals = table(wording.count, dim)

    def state(self) -> dict[str, Vectors]:
        return {"terms": self._terms["row"], "duals": self._duals["row"]}

    def refit(self, targets: Vectors, weights: Vectors) -> None:
        wanted = table(*targets.shape)
        matrix(wanted, self._dim)[:] = targets
        with np.errstate(divide="ignore"):
            ridges = np.float32(self._ridge) / (weights * (np.diff(self._bags.starts) > 0))
        for _ in range(PASSES):
            fit_terms(self._bags, ridges, wanted, self._duals, self._terms)

    def vectors(self) -> Vectors:
        return matrix(self._terms, self._dim)

    def add_to(self, sums: Table) -> None:
        add_terms(self._bags, self._terms, sums)

    def own_shares(self) -> Vectors:
        """Return the part of each entity's sum that the entity itself has taught."""
        return matrix(self._duals, self._dim)
