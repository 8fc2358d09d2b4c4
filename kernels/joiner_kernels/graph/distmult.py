"""DistMult: Σ h r t, which is the dot product of any one with the product of the other two."""

from typing import Any, NamedTuple

from joiner_kernels.formulas import Real, Row, version_of
from joiner_kernels.graph.transe import GraphModel, query, query_back


class DistMult(NamedTuple):
    pass


MODEL = GraphModel(DistMult(), metrics=("dot",))


@version_of(query, DistMult)
def _query(model: Any, known: Row, via: Row, direction: Real) -> Row:
    return known * via


@version_of(query_back, DistMult)
def _query_back(
    model: Any, gradient: Row, known: Row, via: Row, direction: Real
) -> tuple[Row, ...]:
    return gradient * via, gradient * known
