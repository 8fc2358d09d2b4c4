"""What a pretrained encoder adds to the matcher: more candidates, and its cosines as features."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from joiner.base.arrays import Ids, Mask, Reals, Rows, Vectors, find, firsts_of, pair_keys
from joiner.base.sparse import cells_of, rows_of
from joiner.base.threads import blocks
from joiner.text.encoded_texts import Bytes, Encoded, TextVectors, cosines_with, scales_of
from joiner.text.matcher.aliases import whole_keys
from joiner.text.matcher.index import Index
from joiner_eval.distances import unit
from joiner_eval.search import TopK
from joiner_kernels.matching.shortlist import Vocabulary
from joiner_kernels.tables import Sparse

PROPOSED = 12  # entities for each text
NEAREST = 48  # bags, among whose entities those are chosen
BLOCK = 4_096  # bags that are compared with the texts at a time
SAMPLE = 500  # entities, whose main names give the baseline
MOST_WHITENED = 30_000  # bags, from which a `Whitening` is learnt
RIDGE = 0.1  # is added to each variance within entities, as a share of the mean total variance

# These follow the kernel's features. The whole text is an entity's name with its description.
# `whitened_cosine` is of its best alias, and `centroid_cosine` of all its texts, after `Whitening`.
# Only the row for no entity has the last two: the highest and the mean of the best candidates'
# `best_cosine`. With them, the weights that rank the candidates need not also say whether any fits.
COSINE_NAMES = [
    "best_cosine",
    "mean_cosine",
    "main_cosine",
    "whole_cosine",
    "whitened_cosine",
    "centroid_cosine",
    "cosine_beyond_words",  # high for a paraphrase or a translation
    "highest_cosine",
    "rivals_cosine",
]
RIVALS = 8


class EncodedBags(NamedTuple):
    """The whole text of an entity stands for the bag of its description."""

    rows: Rows  # for each bag: its row in the run's pretrained vectors
    # One number: the mean cosine of unrelated names. It is about 0.1 for some models and 0.8 for
    # others, so cosines are rescaled to make it 0.
    baseline: Reals

    @classmethod
    def of(cls, vocabulary: Vocabulary, texts: Sequence[str], stored: Encoded) -> "EncodedBags":
        """`texts` has the text of each bag."""
        count = len(vocabulary.counts)
        rows = np.append(stored.rows_of(texts[: len(vocabulary.kinds)]), np.arange(count))
        sample = stored.vectors[rows[vocabulary.firsts[: -1 : count // SAMPLE + 1]]]
        pairs = cosines_with(sample, sample, scales_of(sample))[np.triu_indices(len(sample), 1)]
        return cls(rows, np.array([min(pairs.sum() / max(len(pairs), 1), 0.95)], np.float64))


class Whitening(NamedTuple):
    """Within-class covariance normalisation (Hatch et al. 2006), with an entity as a class.

    It shrinks the directions in which the texts of one entity differ, as they say least.
    """

    mean: Vectors
    matrix: Vectors

    def of(self, vectors: Vectors) -> Vectors:
        return _unit((vectors - self.mean) @ self.matrix)


class Cosines:
    def __init__(
        self,
        index: Index,
        encoded: TextVectors,
        bags: EncodedBags,
        whitening: Whitening | None = None,
    ) -> None:
        """Without a `whitening`, one is learnt from all the entities."""
        self._index, self._names, self._vocabulary = index, index.names, index.vocabulary
        self._encoded, self.bags = encoded, bags
        self.whitening = whitening or self._learn(np.ones(len(index.vocabulary.counts), bool))

    def learnt_from(self, entities: Mask) -> "Cosines":
        return Cosines(self._index, self._encoded, self.bags, self._learn(entities))

    def _learn(self, is_used: Mask) -> Whitening:
        firsts, owners = self._vocabulary.firsts, self._vocabulary.owners
        entities = np.flatnonzero(is_used)[:: len(owners) // MOST_WHITENED + 1]
        bags = np.append(cells_of(firsts, entities)[0], firsts[-1] + entities)
        bags = bags[np.argsort(owners[bags], kind="stable")]
        vectors, starts = _unit(self._vectors(bags)), firsts_of(owners[bags].astype(np.int64))
        sizes, mean = np.diff(starts, append=len(bags)), vectors.sum(axis=0) / max(len(bags), 1)
        spread = np.square(vectors - mean).sum() / max(vectors.size, 1) + 1e-9
        vectors -= np.repeat(np.add.reduceat(vectors, starts) / sizes[:, None], sizes, axis=0)
        values, axes = np.linalg.eigh(vectors.T @ vectors / (len(bags) + len(mean)) / spread)
        return Whitening(mean, (axes / np.sqrt(values + RIDGE)).astype(np.float32))

    def encode(self, texts: Sequence[str]) -> Bytes:
        """An alias in another letter case gets that alias's vector, so it needs no model."""
        keys = whole_keys(texts)
        names = find(self._names.keys, keys[:, 0])
        places, aliases = self._names.bearers(names[names >= 0])
        rows = np.flatnonzero(names >= 0)[places]
        is_same = self._vocabulary.keys[aliases, 1] == keys[rows, 1]
        known = {*rows[is_same].tolist()}
        vectors = self._encoded.encode(["" if x in known else y for x, y in enumerate(texts)])
        vectors[rows[is_same]] = self._vectors(aliases[is_same])
        return vectors

    def propose(self, queries: Bytes, hidden: Sparse, allowed: Mask) -> tuple[Rows, Rows]:
        """Return pairs of a text and an entity's main alias. `allowed` has a flag for each bag."""
        nearest = TopK(len(queries), min(NEAREST, len(allowed)))
        texts, bags = rows_of(hidden), hidden.columns
        for block in blocks(len(allowed), BLOCK):
            vectors = self._vectors(block)
            cosines = cosines_with(queries, vectors, scales_of(vectors))
            is_here = (bags >= block.start) & (bags < block.stop)
            cosines[texts[is_here], bags[is_here] - block.start] = -np.inf
            cosines[:, ~allowed[block]] = cosines[~queries.any(axis=1)] = -np.inf
            nearest.offer(0, block.start, cosines)
        texts, found, _ = nearest.found()
        entities = self._vocabulary.owners[found]
        once = np.sort(np.unique(pair_keys(texts, entities), return_index=True)[1])
        kept = once[np.arange(len(once)) - texts[once].searchsorted(texts[once]) < PROPOSED]
        return texts[kept], self._vocabulary.firsts[entities[kept]]

    def describe(
        self, queries: Bytes, hidden: Sparse, aliases: Ids, shared: Vectors
    ) -> tuple[Vectors, Ids]:
        """Return the `COSINE_NAMES` of each row of some shortlists, and its nearest alias.

        `shared` has the `BEST_SOFT` of each row.
        """
        features, nearest = (
            np.zeros((*aliases.shape, len(COSINE_NAMES)), np.float32),
            aliases.copy(),
        )
        asked = _unit(queries)
        for text in np.flatnonzero((aliases >= 0).any(axis=1)).tolist():
            places = np.flatnonzero(aliases[text] >= 0)
            own = hidden.columns[hidden.starts[text] : hidden.starts[text + 1]]
            entities = self._vocabulary.owners[aliases[text, places]]
            features[text, places, :-3], nearest[text, places] = self._compare(
                asked[text], entities, own
            )
        features[..., -3] = features[..., 0] ** 3 * (1 - shared).clip(0)
        ranked = np.sort(features[..., 0], axis=1)
        features[:, 0, -2], features[:, 0, -1] = ranked[:, -1], ranked[:, -RIVALS:].mean(axis=1)
        return features, nearest

    def _compare(self, query: Vectors, entities: Ids, hidden: Ids) -> tuple[Vectors, Rows]:
        """A main name is hidden only with its entity, so a whole text gives nothing away."""
        firsts, baseline = self._vocabulary.firsts, float(self.bags.baseline[0])
        bags, candidates = cells_of(firsts, entities)
        is_open = (bags[:, None] != hidden).all(axis=1)
        bags, candidates, count = bags[is_open], candidates[is_open], int(is_open.sum())
        starts = firsts_of(candidates)
        vectors = _unit(self._vectors(np.append(bags, firsts[-1] + entities)))
        cosines = ((vectors @ query - baseline) / (1 - baseline)).clip(0, 1)
        nearest = np.lexsort((-cosines[:count], candidates))[starts]
        mean = np.add.reduceat(cosines[:count], starts) / np.bincount(candidates)
        whitened, asked = self.whitening.of(vectors), self.whitening.of(query[None])[0]
        centroids = _unit(np.add.reduceat(whitened[:count], starts) + whitened[count:])
        best = cosines[nearest]
        features = (
            best, mean, cosines[starts], cosines[count:],
            np.maximum.reduceat(whitened[:count] @ asked, starts), centroids @ asked,
        )  # fmt: skip
        return np.column_stack(features).clip(0, 1), bags[nearest]

    def _vectors(self, bags: Rows | slice) -> Bytes:
        return self._encoded.stored.vectors[self.bags.rows[bags]]


def _unit(vectors: Bytes | Vectors) -> Vectors:
    return unit(vectors.astype(np.float32, copy=False))
