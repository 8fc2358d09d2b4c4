"""Update a row by SGD, or by AdaGrad with one running sum of squared gradients for each row."""

from typing import NamedTuple

import numpy as np

from joiner_kernels.compiling import inlined
from joiner_kernels.formulas import ONE, TINY, Lengths, Real, Row
from joiner_kernels.row import load, store, total
from joiner_kernels.space import Space
from joiner_kernels.tables import Table, matrix, table


class Optimiser(NamedTuple):
    rate: Real
    adaptive: bool
    dimensions: Table  # one row: 1 in the model's dimensions, 0 in the padding


def make_optimiser(rate: float, adaptive: bool, dim: int) -> Optimiser:
    dimensions = table(1, dim)
    matrix(dimensions, dim)[:] = 1
    return Optimiser(np.float32(rate), adaptive, dimensions)


@inlined
def update(
    optimiser: Optimiser, space: Space, row: int, gradient: Row, decay: Real, lengths: Lengths
) -> None:
    """Add `gradient`, which points downhill, and then rescale the row to an allowed length."""
    gradient *= load(optimiser.dimensions, 0)  # the gradient of L1 is not 0 in the padding
    square = total(gradient * gradient)
    if square == 0:  # writing an unchanged row would take it from other cores' caches
        return
    rate = optimiser.rate * decay
    if optimiser.adaptive:
        space.squares[row] += square
        rate /= np.sqrt(space.squares[row] + TINY)
    x = load(space.vectors, row) + rate * gradient
    if lengths.longest < np.inf:
        length = np.sqrt(total(x * x) + TINY)
        x *= min(max(ONE, lengths.shortest / length), lengths.longest / length)
    store(space.vectors, row, x)
