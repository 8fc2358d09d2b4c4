"""The graph models by name. Settings, training and ranking all read this table."""

from joiner_kernels.graph import complex, distmult, rotate, transd, transe, transh

GRAPH_MODELS = {
    "transe": transe.MODEL,
    "transh": transh.MODEL,
    "transd": transd.MODEL,
    "distmult": distmult.MODEL,
    "complex": complex.MODEL,
    "rotate": rotate.MODEL,
}
