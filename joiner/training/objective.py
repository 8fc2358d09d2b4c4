"""What the loop needs to know of an objective, and the pools that it draws negatives from."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from joiner.base.arrays import Ids, Vectors
from joiner_kernels.round import Absent
from joiner_kernels.tables import aligned, for_workers


@dataclass(frozen=True)
class Objective:
    kernel: Any = field(default_factory=Absent)  # the named tuple that the round's kernel takes
    items: int = 0  # tokens or triples, over all epochs
    scores: float = 0  # the number of scores that are computed, over all epochs
    state: dict[str, Vectors] = field(default_factory=dict)  # parameters outside the table
    writes: list[tuple[Ids, NDArray[Any]]] = field(default_factory=list)  # rows, and their updates

    def take_loss(self) -> float | None:
        """Return the mean loss since the last call, or None if none was sampled."""
        if not self.items:
            return None
        loss, count = self.kernel.loss_sums[:, :2].sum(axis=0)
        self.kernel.loss_sums[:] = 0
        return float(loss / count) if count else None


def make_loss_sums(workers: int) -> NDArray[np.float64]:
    """Return an array in which each worker sums a sample of the loss, and counts its items."""
    return for_workers(workers, aligned(2, dtype=np.float64))


def repeated_by_weight(
    rows: Ids, weights: NDArray[np.floating], size: int, random: np.random.Generator
) -> Ids:
    """Return about `size` rows, each repeated in proportion to its weight."""
    edges = np.cumsum(weights) * (size / weights.sum()) + random.random()
    return np.repeat(rows, np.diff(edges.astype(np.int64), prepend=0))


def noise_pool(
    rows: Ids, weights: NDArray[np.floating], size: int, random: np.random.Generator
) -> Ids:
    """Return `repeated_by_weight` in random order."""
    pool = repeated_by_weight(rows, weights, size, random)
    random.shuffle(pool)
    return pool
