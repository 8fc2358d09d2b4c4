"""The default settings of each model, such as TransE's margin, which override settings.py."""

from typing import Any

Layer = dict[str, Any]  # settings as a config file holds them

TEXT_PRESETS: dict[str, Layer] = {
    "euclidean": {"model": "euclidean", "bias": 6.0, "rate": 0.05},
    "skipgram": {"model": "skipgram", "rate": 0.07},
    "glove": {"model": "glove", "window": 10, "rate": 3.0, "count_cap": 30.0},
}

_MARGIN_RANKING: Layer = {
    "loss": "margin",
    "margin": 0.3,
    "constraint": "ball",
    "corruption": "bernoulli",
    "negatives": 64,
    "batch": 32,
    "optimiser": "adagrad",
    "rate": 2.0,
}
# For the bilinear models, an N3 penalty controls the vectors' lengths better than a constraint.
_SOFTMAX: Layer = {
    "loss": "softmax",
    "margin": "auto",
    "negatives": 128,
    "reciprocal": True,
    "penalty": 0.25,
    "start_length": 1.0,
    "optimiser": "adagrad",
    "rate": 7.0,
    "batch": 16,
}
_ADVERSARIAL: Layer = {
    "loss": "adversarial",
    "margin": 6.0,
    "negatives": 64,
    "start_length": 0.1,
    "optimiser": "adagrad",
    "rate": 2.0,
}
GRAPH_PRESETS: dict[str, Layer] = {
    "transe": {"model": "transe", "metric": "l2", **_MARGIN_RANKING},
    "transh": {"model": "transh", "metric": "l2", **_MARGIN_RANKING},
    "transd": {"model": "transd", "metric": "l2", **_MARGIN_RANKING},
    "distmult": {"model": "distmult", "metric": "dot", **_SOFTMAX},
    "complex": {"model": "complex", "metric": "dot", **_SOFTMAX},
    "rotate": {"model": "rotate", "metric": "l1", **_ADVERSARIAL},
}

# The graph objective of the published joint models, which `score` and `samples` coupling use.
PAPER_GRAPH: Layer = {
    "model": "transe",
    "metric": "squared",
    "loss": "logistic",
    "margin": 4.0,
    "relation_negatives": 10,
    "optimiser": "adagrad",
    "rate": 4.0,
}
DEFAULT = "joiner"  # the one preset whose parts may be exchanged
PRESETS: dict[str, Layer] = {
    DEFAULT: {
        "rerank": True,
        "text": TEXT_PRESETS["euclidean"],
        "graph": {
            **GRAPH_PRESETS["transe"],
            "metric": "l1",
            "loss": "adversarial",
            "margin": 8.5,
            "batch": 16,
            "prior": 8.0,
            "popularity": 0.2,
        },
        "coupling": {
            "scale": 4.5,
            "word_pull": 0.27,
            "entity_pull": 0.5,
            "doubt": 10.0,
            "word_fade": 0.5,
            "terms": 1.0,
            "described": 0.1,
        },
    },
    "jointas": {
        "text": TEXT_PRESETS["euclidean"],
        "graph": PAPER_GRAPH,
        "coupling": {"kind": "samples"},
    },
    **{name: {"graph": graph} for name, graph in GRAPH_PRESETS.items()},
    "skipgram": {"text": TEXT_PRESETS["skipgram"]},
    "glove": {"text": TEXT_PRESETS["glove"]},
}

# A graph model may constrain entities to the unit ball. Words need more room, so they are then
# trained at this multiple of the entities' scale, unless the preset gives another.
SCALE_BESIDE_UNIT_ENTITIES = 3.0
