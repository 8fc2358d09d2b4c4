"""How well a candidate c answers a query q: `finish(Σ terms(q, c))`. Higher is better."""

from typing import Any, NamedTuple

import numpy as np

from joiner_kernels.formulas import (
    HALF,
    TWO,
    Lanes,
    Real,
    Row,
    by_type,
    copysign,
    maximum,
    sqrt,
    version_of,
)

# This keeps the gradient of a distance finite where the distance is 0.
EPSILON = np.float32(1e-6)


class Squared(NamedTuple):
    """-|q - c|² / 2"""


class L2(NamedTuple):
    """-|q - c|"""


class Maxima(NamedTuple):
    """-2 Σ max(q, c), which is the L1 score less Σq and Σc.

    Its terms take two instructions and not three, so it serves to score many rows under L1.
    """

    # A factor that the compiler cannot see turns each addition into a fused multiply-add, which
    # runs on execution units that would otherwise be idle.
    factor: Real = -TWO


class L1(NamedTuple):
    """-Σ |q - c|"""

    maxima: Maxima = Maxima()


class Dot(NamedTuple):
    """q · c"""


METRICS: dict[str, Any] = {"squared": Squared(), "l2": L2(), "l1": L1(), "dot": Dot()}


def for_scanning(metric: str) -> Any:
    """Return the fastest metric that gives the same scores, once `own_parts` are added."""
    return Maxima() if metric == "l1" else METRICS[metric]


def own_parts(metric: str, rows: Row) -> Row:
    """Return each query's or candidate's part of its scores, which `for_scanning` leaves out."""
    return np.einsum("ij->i", rows) if metric == "l1" else np.zeros(len(rows), np.float32)


@by_type
def terms(metric: Any, q: Row, c: Row) -> Row:
    return (q - c) * (q - c)


@by_type
def finish(metric: Any, sums: Lanes) -> Lanes:
    return -HALF * sums


@by_type
def gradients(metric: Any, q: Row, c: Row, score: Real, coefficient: Real) -> tuple[Row, Row]:
    """Return `coefficient` times the gradients of the score with respect to q and to c."""
    return coefficient * (c - q), -coefficient * (c - q)


@version_of(finish, L2)
def _l2_finish(metric: Any, sums: Lanes) -> Lanes:
    return -sqrt(sums)


@version_of(gradients, L2)
def _l2_gradients(metric: Any, q: Row, c: Row, score: Real, coefficient: Real) -> tuple[Row, Row]:
    pull = coefficient / (EPSILON - score)
    return pull * (c - q), -pull * (c - q)


@version_of(terms, L1)
def _l1_terms(metric: Any, q: Row, c: Row) -> Row:
    return abs(q - c)


@version_of(finish, L1)
def _l1_finish(metric: Any, sums: Lanes) -> Lanes:
    return -sums


@version_of(gradients, L1)
def _l1_gradients(metric: Any, q: Row, c: Row, score: Real, coefficient: Real) -> tuple[Row, Row]:
    sign = copysign(1, c - q)
    return coefficient * sign, -coefficient * sign


@version_of(terms, Maxima)
def _maxima_terms(metric: Any, q: Row, c: Row) -> Row:
    return metric.factor * maximum(q, c)


@version_of(finish, Maxima)
def _maxima_finish(metric: Any, sums: Lanes) -> Lanes:
    return sums


@version_of(terms, Dot)
def _dot_terms(metric: Any, q: Row, c: Row) -> Row:
    return q * c


@version_of(finish, Dot)
def _dot_finish(metric: Any, sums: Lanes) -> Lanes:
    return sums


@version_of(gradients, Dot)
def _dot_gradients(metric: Any, q: Row, c: Row, score: Real, coefficient: Real) -> tuple[Row, Row]:
    return coefficient * c, coefficient * q
