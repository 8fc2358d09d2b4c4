"""TransD: an entity is mapped by I + r′ e′ᵀ, with the extra rows, and kept within the unit ball."""

from typing import Any, NamedTuple

import numpy as np

from joiner_kernels.formulas import ONE, UNIT_BALL, Row, dot, version_of
from joiner_kernels.graph.transe import GraphModel, project, project_back


class TransD(NamedTuple):
    pass


MODEL = GraphModel(
    TransD(), relations=UNIT_BALL, entity_extras=UNIT_BALL, relation_extras=UNIT_BALL
)


@version_of(project, TransD)
def _project(model: Any, e: Row, e_extra: Row, r_extra: Row) -> Row:
    mapped = e + dot(e_extra, e) * r_extra
    return mapped * (ONE / np.sqrt(np.maximum(dot(mapped, mapped), ONE)))


@version_of(project_back, TransD)
def _project_back(model: Any, gradient: Row, e: Row, e_extra: Row, r_extra: Row) -> tuple[Row, ...]:
    shift = dot(e_extra, e)
    mapped = e + shift * r_extra
    square = dot(mapped, mapped)
    if square > ONE:
        gradient = (gradient - dot(gradient, mapped) / square * mapped) * (ONE / np.sqrt(square))
    along = dot(r_extra, gradient)
    return gradient + along * e_extra, along * e, shift * gradient
