"""Where each kind of vector lives in the one table that the kernels train."""

import numpy as np

from joiner.base.arrays import Ids, Vectors
from joiner.base.threads import ROWS, by_block
from joiner.config.settings import Settings
from joiner.store.dataset import Sizes
from joiner_kernels.graph.models import GRAPH_MODELS
from joiner_kernels.tables import Table, matrix, padded, table

MOST_HOT = 4096  # rows
CROWD = 3  # workers; two seldom meet on a row, and replicas make them no faster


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
    """Return the room that the workers' replicas of hot rows may need."""
    workers = int(settings.threads)
    return workers * padded(min(rows, MOST_HOT)) if workers >= CROWD else 0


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
        """Return the distance from a row to its match of the other kind, or 0 if there is none."""
        return self.starts.get(other, self.starts[kind]) - self.starts[kind]

    def scatter(self, kind: str, reach: float, random: np.random.Generator) -> None:
        """Start one kind's vectors uniformly within ±reach."""
        vectors = self[kind]
        streams = [random, *random.spawn(len(vectors) // ROWS)]

        def fill(rows: slice) -> None:
            drawn = streams[rows.start // ROWS].random(vectors[rows].shape, np.float32)
            drawn -= 0.5
            np.multiply(drawn, 2 * reach, out=vectors[rows])

        by_block(fill, len(vectors), self.threads)
