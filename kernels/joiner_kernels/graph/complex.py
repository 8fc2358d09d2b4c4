"""ComplEx: Re Σ h r t̄. Each two values of a row are one complex number."""

from typing import Any, NamedTuple

from joiner_kernels.formulas import ONE, Real, Row, imaginary, real, sqrt, times_i, version_of
from joiner_kernels.graph.distmult import SOFTMAX
from joiner_kernels.graph.transe import GraphModel, magnitudes, query, query_back


class ComplEx(NamedTuple):
    pass


MODEL = GraphModel(ComplEx(), metrics=("dot",), defaults=SOFTMAX, is_complex=True)


@version_of(query, ComplEx)
def product(model: Any, known: Row, via: Row, direction: Real) -> Row:
    """Going back multiplies by the conjugate."""
    return real(via) * known + direction * imaginary(via) * times_i(known)


@version_of(query_back, ComplEx)
def product_back(
    model: Any, gradient: Row, known: Row, via: Row, direction: Real
) -> tuple[Row, ...]:
    # By `via`, that is gradient × conj(known) going forwards, and its conjugate going back.
    one, other = (gradient, known) if direction > 0 else (known, gradient)
    return query(model, gradient, via, -direction), query(model, one, other, -ONE)


@version_of(magnitudes, ComplEx)
def moduli(model: Any, x: Row) -> Row:
    return sqrt(real(x * x) + imaginary(x * x))
