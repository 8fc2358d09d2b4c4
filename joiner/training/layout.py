"""Where each kind of vector lives in the one table that the kernels train."""

import numpy as np

from joiner.base.arrays import Ids, Vectors
from joiner.base.threads import ROWS, by_block
from joiner.config.settings import Settings
from joiner.store.dataset import Sizes
from joiner_kernels.graph.models import GRAPH_MODELS
from joiner_kernels.tables import Table, matrix, padded, table

# Each worker keeps a replica of at most this many of the most often updated rows.
MOST_REPLICATED_ROWS = 4096
# Two workers seldom write the same row at once, so replicas make them no faster.
FEWEST_WORKERS_FOR_REPLICAS = 3


def row_counts(settings: Settings, sizes: Sizes) -> dict[str, int]:
    counts: dict[str, int] = {}
    if settings.text:
        counts |= {"words": sizes.words, "contexts": sizes.words}
    if settings.graph:
        model = GRAPH_MODELS[settings.graph.model]
        counts |= {"entities": sizes.entities, "relations": sizes.relations}
        if model.entity_extras:
            counts["entity_extras"] = sizes.entities
        if model.relation_extras:
            counts["relation_extras"] = sizes.relations
        if settings.graph.prior:
            counts["prior_means"] = sizes.entities
        if settings.graph.reciprocal:
            counts["relation_inverses"] = sizes.relations
    return counts


def replica_room(settings: Settings, rows: int) -> int:
    """Return the number of extra rows that the workers' replicas may need."""
    workers = int(settings.threads)
    return (
        workers * padded(min(rows, MOST_REPLICATED_ROWS))
        if workers >= FEWEST_WORKERS_FOR_REPLICAS
        else 0
    )


class Layout:
    def __init__(self, settings: Settings, sizes: Sizes) -> None:
        self.dim, self.threads = settings.dim, int(settings.threads)
        self.counts = row_counts(settings, sizes)
        starts = np.cumsum([0, *self.counts.values()]).tolist()
        self.starts: dict[str, int] = dict(zip(self.counts, starts, strict=False))
        self.with_replicas = table(
            padded(starts[-1]) + replica_room(settings, starts[-1]), settings.dim
        )
        self.table = self.with_replicas[: starts[-1]]

    def part(self, kind: str) -> Table:
        return self.table[self.starts[kind] :][: self.counts[kind]]

    def __getitem__(self, kind: str) -> Vectors:
        """Return a view of one kind's vectors."""
        return matrix(self.part(kind), self.dim)

    def rows(self, kind: str, ids: Ids | None = None) -> Ids:
        """Return the rows of these ids, or of the whole kind."""
        ids = np.arange(self.counts[kind], dtype=np.int32) if ids is None else ids
        return (self.starts[kind] + ids).astype(np.int32)

    def offset(self, kind: str, other: str) -> int:
        """Return the distance from a row to the same key's row of another kind, or 0 if none."""
        return self.starts.get(other, self.starts[kind]) - self.starts[kind]

    def initialise(self, kind: str, limit: float, random: np.random.Generator) -> None:
        """Fill one kind's vectors with uniform random values within ±limit."""
        vectors = self[kind]
        streams = [random, *random.spawn(len(vectors) // ROWS)]

        def fill(rows: slice) -> None:
            drawn = streams[rows.start // ROWS].random(vectors[rows].shape, np.float32)
            drawn -= 0.5
            np.multiply(drawn, 2 * limit, out=vectors[rows])

        by_block(fill, len(vectors), self.threads)
