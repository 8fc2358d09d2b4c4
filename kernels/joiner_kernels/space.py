"""The one table that every objective trains, and the `score` coupling between its rows."""

from typing import NamedTuple

from joiner_kernels.compiling import inlined, kernel
from joiner_kernels.formulas import HALF, Real, Row
from joiner_kernels.replicas import Replicas
from joiner_kernels.row import load, total
from joiner_kernels.tables import Floats, Ids, Table


class Space(NamedTuple):
    """Words, contexts, entities and relations are ranges of `vectors`."""

    vectors: Table
    squares: Floats  # AdaGrad's running sum for each row
    partners: Ids  # `score` coupling: the row that each row is tied to, or else the row itself
    score_beta: Real
    replicas: Replicas


@inlined
def _to_partner(space: Space, row: int) -> Row:
    return load(space.vectors, space.partners[row]) - load(space.vectors, row)


@kernel
def anchor_score(space: Space, row: int) -> Real:
    """Return -β |x - partner|² / 2, the part of a score that `score` coupling adds."""
    return -HALF * space.score_beta * total(_to_partner(space, row) * _to_partner(space, row))


@inlined
def anchor_gradient(space: Space, row: int) -> Row:
    """Return the gradient of `anchor_score`, the partner held constant."""
    return space.score_beta * _to_partner(space, row)
