"""The roles of entities: the directed relations that each has triples of."""

import numpy as np
from numpy.typing import NDArray

from joiner_kernels.compiling import serial_entry
from joiner_kernels.formulas import unsigned
from joiner_kernels.tables import Sparse


@serial_entry
def sum_over_roles(roles: Sparse, values: NDArray[np.float64], out: NDArray[np.float64]) -> None:
    """Sum the values of each entity's roles. `roles` has a row for each entity."""
    for entity in range(len(out)):
        total = 0.0
        for place in range(roles.starts[entity], roles.starts[entity + 1]):
            total += values[unsigned(roles.columns[unsigned(place)])]
        out[entity] = total
