"""The table of graph models. Settings, training and ranking all go by it."""

from joiner_kernels.graph import distmult, transd, transe, transh

GRAPH_MODELS = {
    "transe": transe.MODEL,
    "transh": transh.MODEL,
    "transd": transd.MODEL,
    "distmult": distmult.MODEL,
}
