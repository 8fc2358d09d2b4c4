"""TransE, and the formulas that every graph model defines.

A triple scores `metric(query(project(h), r, 1), project(t))`. The formulas here are TransE's.
Another model is an empty named tuple, for which it registers its own versions of some of them. Each
`_back` formula is a backward pass: it takes the gradient of the result, and returns the gradients
of the rows that went in.
"""

from typing import Any, NamedTuple

from joiner_kernels.formulas import ANY_LENGTH, Lengths, Real, Row, by_type


class GraphModel(NamedTuple):
    """What training needs to know of a graph model. Its default settings are in joiner/config.

    For each kind of row, it gives the lengths that are allowed, or None if it has no such row.
    """

    formulas: Any  # the named tuple that picks the model's versions
    metrics: tuple[str, ...] = ("l2", "l1", "squared")  # those that the model allows
    relations: Lengths = ANY_LENGTH
    entity_extras: Lengths | None = None
    relation_extras: Lengths | None = None
    is_complex: bool = False  # so its dimension must be even


class Translation(NamedTuple):
    """h + r lies near t."""


MODEL = GraphModel(Translation())


@by_type
def project(model: Any, e: Row, e_extra: Row, r_extra: Row) -> Row:
    """Return an entity's vector, projected for one relation."""
    return e


@by_type
def project_back(model: Any, gradient: Row, e: Row, e_extra: Row, r_extra: Row) -> tuple[Row, ...]:
    return gradient, 0 * gradient, 0 * gradient


@by_type
def query(model: Any, known: Row, via: Row, direction: Real) -> Row:
    """Return the point where the missing part of a triple should lie.

    That is t for the arguments (h, r, 1), h for (t, r, -1), and r for (t, h, -1).
    """
    return known + direction * via


@by_type
def query_back(model: Any, gradient: Row, known: Row, via: Row, direction: Real) -> tuple[Row, ...]:
    return gradient, direction * gradient


@by_type
def magnitudes(model: Any, x: Row) -> Row:
    """Return the magnitudes whose cubes the N3 penalty sums."""
    return abs(x)


@by_type
def constrain(model: Any, relation: Row) -> Row:
    """Return the nearest relation that the model allows."""
    return relation
