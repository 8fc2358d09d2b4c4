"""TransH: entities are projected on a hyperplane, whose normal is the relation's extra row."""

from typing import Any, NamedTuple

from joiner_kernels.formulas import UNIT_SPHERE, Row, dot, version_of
from joiner_kernels.graph.transe import GraphModel, project, project_back


class TransH(NamedTuple):
    pass


MODEL = GraphModel(TransH(), relation_extras=UNIT_SPHERE)


@version_of(project, TransH)
def _project(model: Any, e: Row, e_extra: Row, normal: Row) -> Row:
    return e - dot(normal, e) * normal


@version_of(project_back, TransH)
def _project_back(model: Any, gradient: Row, e: Row, e_extra: Row, normal: Row) -> tuple[Row, ...]:
    along = dot(normal, gradient)
    return gradient - along * normal, 0 * gradient, -along * e - dot(normal, e) * gradient
