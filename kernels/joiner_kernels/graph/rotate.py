"""RotatE: h r lies near t, where r's complex numbers have modulus 1, and so are rotations."""

from typing import Any, NamedTuple

from joiner_kernels.formulas import TINY, Row, version_of
from joiner_kernels.graph.complex import moduli, product, product_back
from joiner_kernels.graph.transe import GraphModel, constrain, magnitudes, query, query_back


class RotatE(NamedTuple):
    pass


MODEL = GraphModel(RotatE(), ("l1", "l2", "squared"), is_complex=True)

version_of(query, RotatE)(product)
version_of(query_back, RotatE)(product_back)
version_of(magnitudes, RotatE)(moduli)


@version_of(constrain, RotatE)
def _constrain(model: Any, relation: Row) -> Row:
    return relation / (magnitudes(model, relation) + TINY)
