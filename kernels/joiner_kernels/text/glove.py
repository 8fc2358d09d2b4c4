"""GloVe: fit w · v + b(w) + b(v) to the log of each co-occurrence count, by least squares."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from joiner_kernels.closures import learn
from joiner_kernels.compiling import inlined
from joiner_kernels.formulas import ANY_LENGTH, HALF, ONE, Real, dot, version_of
from joiner_kernels.optimiser import Optimiser, update
from joiner_kernels.row import load, prefetch
from joiner_kernels.sampling import Key
from joiner_kernels.space import Space
from joiner_kernels.tables import Floats

# Counts are symmetric, so a cell stands for both orders of its two words.
CELL = np.dtype([("a", np.int32), ("b", np.int32), ("log", np.float32), ("weight", np.float32)])
SPAN = 2048  # cells in a step
# A cell's rows are prefetched this many cells before they are used.
PREFETCH_DISTANCE = 3
# The biases learn at this share of the rate. A vector's step is spread over all its dimensions,
# whereas a bias would take the whole step in one.
BIAS_RATE = np.float32(0.1)


class Cells(NamedTuple):
    """GloVe's objective: the non-zero cells of the co-occurrence matrix.

    Word `i` is row `i` of the table, and its context vector is row `contexts + i`.
    """

    steps: int
    cells: NDArray[np.void]  # shuffled
    stride: int  # spans from one step to the next
    contexts: int
    optimiser: Optimiser
    biases: Floats  # for each row: its bias, and AdaGrad's running sum for it
    loss_sums: NDArray[np.float64]  # for each worker: the loss, and its number of terms


@version_of(learn, Cells)
def _learn_span(glove: Cells, space: Space, worker: int, step: int, key: Key, decay: Real) -> None:
    spans = (len(glove.cells) + SPAN - 1) // SPAN
    cells = glove.cells[step % spans * glove.stride % spans * SPAN :][:SPAN]
    loss, count = np.float32(0), 0
    for i in range(len(cells)):
        upcoming, cell = cells[min(i + PREFETCH_DISTANCE, len(cells) - 1)], cells[i]
        for word in (upcoming["a"], upcoming["b"]):
            prefetch(space.vectors, word)
            prefetch(space.vectors, glove.contexts + word)
        a, b = cell["a"], cell["b"]
        for _ in range(1 + (a != b)):
            loss += _fit(glove, space, a, glove.contexts + b, cell["log"], cell["weight"], decay)
            a, b, count = b, a, count + 1
    glove.loss_sums[worker, 0] += loss
    glove.loss_sums[worker, 1] += count


@inlined
def _fit(
    glove: Cells, space: Space, word: int, context: int, target: Real, weight: Real, decay: Real
) -> Real:
    w, v, biases = load(space.vectors, word), load(space.vectors, context), glove.biases
    error = target - dot(w, v) - biases[word, 0] - biases[context, 0]
    coefficient = weight * error
    update(glove.optimiser, space, word, coefficient * v, decay, ANY_LENGTH)
    update(glove.optimiser, space, context, coefficient * w, decay, ANY_LENGTH)
    for row in (np.int64(word), np.int64(context)):
        biases[row, 1] += coefficient * coefficient
        biases[row, 0] += (
            BIAS_RATE * glove.optimiser.rate * decay * coefficient / np.sqrt(ONE + biases[row, 1])
        )
    return HALF * coefficient * error
