"""ComplEx: Re Σ h r t̄. Each pair of adjacent values in a row is one complex number."""

from typing import Any, NamedTuple

from joiner_kernels.formulas import ONE, Real, Row, imaginary, real, sqrt, times_i, version_of
from joiner_kernels.graph.transe import GraphModel, magnitudes, query, query_back


class ComplEx(NamedTuple):
    pass


MODEL = GraphModel(ComplEx(), metrics=("dot",), is_complex=True)


@version_of(query, ComplEx)
def product(model: Any, known: Row, via: Row, direction: Real) -> Row:
    """Multiply by the relation to predict a tail, and by its conjugate to predict a head."""
    return real(via) * known + direction * imaginary(via) * times_i(known)


@version_of(query_back, ComplEx)
def product_back(
    model: Any, gradient: Row, known: Row, via: Row, direction: Real
) -> tuple[Row, ...]:
    # The gradient with respect to `via` is gradient × conj(known) for a tail query, and the
    # conjugate of that for a head query.
    one, other = (gradient, known) if direction > 0 else (known, gradient)
    return query(model, gradient, via, -direction), query(model, one, other, -ONE)


@version_of(magnitudes, ComplEx)
def moduli(model: Any, x: Row) -> Row:
    return sqrt(real(x * x) + imaginary(x * x))
