"""What the training loop needs to know of an objective."""

from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray

from joiner.arrays import Ids, Vectors
from joiner_kernels.round import Absent


@dataclass(frozen=True)
class Side:
    objective: Any = field(default_factory=Absent)  # the kernels' named tuple
    items: int = 0  # tokens or triples, over all epochs
    scores: float = 0  # evaluated, over all epochs
    state: dict[str, Vectors] = field(default_factory=dict)  # what it learns beside the table
    writes: list[tuple[Ids, NDArray[Any]]] = field(default_factory=list)  # rows, and how often

    def take_loss(self) -> float | None:
        """Return the mean loss since the last call, or None if none was sampled."""
        if not self.items:
            return None
        loss, count = self.objective.tally[:, :2].sum(axis=0)
        self.objective.tally[:] = 0
        return float(loss / count) if count else None
