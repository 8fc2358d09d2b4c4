"""Each model name as a preset of the same parts. Light enough for `--help` to import."""

from typing import Any

Layer = dict[str, Any]  # settings as a config file holds them

TEXT_MODELS: dict[str, Layer] = {
    "euclidean": {"model": "euclidean", "bias": 6.0, "rate": 0.05},
    "skipgram": {"model": "skipgram", "rate": 0.05},
    "glove": {"model": "glove", "window": 10, "rate": 3.0, "count_cap": 30.0},
}

_MARGIN_RANKING: Layer = {
    "metric": "l2",
    "loss": "margin",
    "margin": 0.3,
    "constraint": "ball",
    "corruption": "bernoulli",
    "negatives": 64,
    "batch": 32,
    "optimiser": "adagrad",
    "rate": 2.0,
}
GRAPH_MODELS: dict[str, Layer] = {
    "transe": {"model": "transe", **_MARGIN_RANKING},
    "transh": {"model": "transh", **_MARGIN_RANKING},
    "transd": {"model": "transd", **_MARGIN_RANKING},
    "distmult": {
        "model": "distmult",
        **_MARGIN_RANKING,
        "metric": "dot",
        "margin": 2.0,
        "constraint": "none",  # a penalty holds the lengths better than a bound does
        "penalty": 0.02,
        "start_length": 1.0,
        "rate": 10.0,
    },
}

# The graph objective of the papers. `score` coupling is a part of its formula.
PAPER_GRAPH: Layer = {
    "model": "transe",
    "metric": "squared",
    "loss": "logistic",
    "margin": 4.0,
    "relation_negatives": 10,
    "optimiser": "adagrad",
    "rate": 4.0,
}
PRESETS: dict[str, Layer] = {
    "joiner": {
        "text": TEXT_MODELS["euclidean"],
        "graph": {
            **GRAPH_MODELS["transe"],
            "metric": "l1",
            "loss": "adversarial",
            "margin": 6.0,
            "batch": 16,
            "prior": 8.0,
            "popularity": 0.2,
        },
        "coupling": {
            "scale": 4.5,
            "word_pull": 0.18,
            "entity_pull": 0.5,
            "doubt": 10.0,
            "word_fade": 0.5,
        },
    },
    "jointas": {
        "text": TEXT_MODELS["euclidean"],
        "graph": PAPER_GRAPH,
        "coupling": {"kind": "samples"},
    },
    **{name: {"graph": graph} for name, graph in GRAPH_MODELS.items()},
    "skipgram": {"text": TEXT_MODELS["skipgram"]},
    "glove": {"text": TEXT_MODELS["glove"]},
}

# Words need more room than the unit ball that a graph model may hold its entities in.
SCALE_BESIDE_UNIT_ENTITIES = 3.0
