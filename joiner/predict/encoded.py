"""What a pretrained encoder adds to a shortlist: more candidates, and more features."""

from functools import cached_property

import numpy as np

from joiner.base.arrays import Ids, Mask, Offsets, Vectors, frozen
from joiner.base.sparse import sparse
from joiner.text.encoded_texts import Bytes, Whitened, cosines_with, scales_of
from joiner_kernels.predict import encoded as kernel
from joiner_kernels.predict.encoded import Encodings, Similar
from joiner_kernels.predict.shortlist import Entities, Relation
from joiner_kernels.tables import Sparse


class EncodedEvidence:
    def __init__(self, whitened: Whitened, graph: Entities) -> None:
        self._whitened, self._graph = whitened, graph

    def similar(
        self, entities: Ids, texts: Bytes | None, inductive: Mask, relation: Relation
    ) -> tuple[Similar, Sparse]:
        """Compare some queries with every entity, and return each one's proposed candidates too.

        `texts` has the encoder's vectors of the queries, if they are texts and not entities.
        """
        whitened = self._whitened
        asked = whitened.vectors[entities] if texts is None else whitened.transform(texts)
        cosines = standardised(cosines_with(asked, *self._encodings))
        voters = np.full((len(asked), kernel.VOTERS), -1, np.int32)
        proposed = np.full((len(asked), kernel.BY_COSINE + kernel.BY_VOTE), -1, np.int32)
        similar = Similar(entities, inductive, cosines, voters)
        kernel.propose(self._graph, relation, similar, proposed)
        rows, answers = np.nonzero(proposed >= 0)[0], proposed[proposed >= 0]
        return similar, sparse(rows, answers, answers, len(asked))

    def describe(
        self,
        similar: Similar,
        relation: Relation,
        starts: Offsets,
        candidates: Ids,
        features: Vectors,
    ) -> None:
        kernel.describe(
            self._graph, self._encodings, relation, similar, starts, candidates, features
        )

    @cached_property
    def _encodings(self) -> Encodings:
        vectors = self._whitened.vectors
        return frozen(Encodings(vectors, scales_of(vectors)))


def standardised(cosines: Vectors) -> Vectors:
    cosines -= cosines.mean(axis=1, keepdims=True)
    cosines /= np.sqrt(np.einsum("ij,ij->i", cosines, cosines) / cosines.shape[1])[:, None] + 1e-6
    return cosines
