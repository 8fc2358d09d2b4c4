"""TransE, and with it what every graph model defines.

A triple scores `similarity(query(project(h), r, 1), project(t))`. Another model is a named tuple
with its own versions of some of these formulas. Each `_back` formula takes the gradient of the
result, and returns those of the rows that went in.
"""

from typing import Any, NamedTuple

from joiner_kernels.formulas import ANY_LENGTH, Lengths, Real, Row, by_type

MARGIN_RANKING: dict[str, Any] = {
    "loss": "margin",
    "margin": 0.3,
    "constraint": "ball",
    "corruption": "bernoulli",
    "negatives": 64,
    "batch": 32,
    "optimiser": "adagrad",
    "rate": 2.0,
}


class GraphModel(NamedTuple):
    """Each kind of row has the lengths that it may take, or None where there is no such row."""

    formulas: Any  # the named tuple that picks the model's versions
    metrics: tuple[str, ...] = ("l2", "l1", "squared")  # the first is the default
    defaults: dict[str, Any] = MARGIN_RANKING  # of the `graph.` settings
    relations: Lengths = ANY_LENGTH
    entity_extras: Lengths | None = None
    relation_extras: Lengths | None = None
    is_complex: bool = False  # so its dimension must be even


class Translation(NamedTuple):
    """h + r lies near t."""


MODEL = GraphModel(Translation())


@by_type
def project(model: Any, e: Row, e_extra: Row, r_extra: Row) -> Row:
    """Return an entity as a relation sees it."""
    return e


@by_type
def project_back(model: Any, gradient: Row, e: Row, e_extra: Row, r_extra: Row) -> tuple[Row, ...]:
    return gradient, 0 * gradient, 0 * gradient


@by_type
def query(model: Any, known: Row, via: Row, direction: Real) -> Row:
    """Return where the missing part should lie: t from (h, r, 1), h from (t, r, -1), and r from
    (t, h, -1)."""
    return known + direction * via


@by_type
def query_back(model: Any, gradient: Row, known: Row, via: Row, direction: Real) -> tuple[Row, ...]:
    return gradient, direction * gradient


@by_type
def magnitudes(model: Any, x: Row) -> Row:
    """Return what the N3 penalty cubes, in each lane."""
    return abs(x)


@by_type
def constrain(model: Any, relation: Row) -> Row:
    """Return the nearest relation that the model allows."""
    return relation
