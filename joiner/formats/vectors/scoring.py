"""What an export needs beside its vectors to score a triple: more columns, and the formula."""

from joiner.base.arrays import Vectors
from joiner.store.dataset import Table
from joiner.store.run import ARRAYS, ArrayName, Run
from joiner_kernels.graph.models import GRAPH_MODELS

COLUMNS: dict[ArrayName, str] = {
    "entity_biases": "bias",
    "entity_extras": "extra",
    "relation_extras": "extra",
    "relation_inverses": "inverse",
}

_MAPPED = "e.vector + dot(e.extra, e.vector) * r.extra"
_COMPLEX = "complex({})"
_TRANSLATED = "p(h) + {relation} - p(t)"
# For each model: the formula of an entity's projection for a relation, and of the vector that the
# metric reduces to a score.
_MODELS = {
    "transe": ("e.vector", _TRANSLATED),
    "transh": ("e.vector - dot(r.extra, e.vector) * r.extra", _TRANSLATED),
    "transd": (f"({_MAPPED}) / max(1, norm({_MAPPED}))", _TRANSLATED),
    "distmult": ("e.vector", "p(h) * {relation} * p(t)"),
    "complex": (_COMPLEX.format("e.vector"), "real(p(h) * {relation} * conj(p(t)))"),
    "rotate": (_COMPLEX.format("e.vector"), "pairs(p(h) * {relation} - p(t))"),
}
# RotatE ranks heads by rotating the tail back, and the L1 norm changes under a rotation.
_FOR_HEADS = {"rotate": "pairs(p(t) * conj({relation}) - p(h))"}
_METRICS = {
    "l1": "-sum(abs({}))",
    "l2": "-norm({})",
    "squared": "-norm({}) ** 2 / 2",
    "dot": "sum({})",
}


def columns_of(run: Run, table: Table) -> dict[str, Vectors]:
    own = (array for array in COLUMNS if run.has(array) and ARRAYS[array][0] == table)
    return {"vector": run.vectors(table)} | {COLUMNS[array]: run.vectors(array) for array in own}


def formula_of(run: Run) -> dict[str, str]:
    """Return `p(e)`, and the scores that rank tails and heads, in terms of the rows h, r and t."""
    graph = run.manifest.settings.graph
    assert graph is not None  # or there would be no entities
    projection, terms = _MODELS[graph.model]
    spelt = _COMPLEX if GRAPH_MODELS[graph.model].is_complex else "{}"

    def score(terms: str, relation: str) -> str:
        summed = _METRICS[graph.metric].format(terms.format(relation=spelt.format(relation)))
        return summed + " + h.bias + t.bias" * run.has("entity_biases")

    backwards = "r.inverse" if run.has("relation_inverses") else "r.vector"
    return {
        "model": graph.model,
        "p": projection,
        "tail": score(terms, "r.vector"),
        "head": score(_FOR_HEADS.get(graph.model, terms), backwards),
    }
