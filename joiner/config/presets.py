"""Each model name as a preset of the same parts."""

from typing import Any

from joiner_kernels.graph.models import GRAPH_MODELS

Layer = dict[str, Any]  # settings as a config file holds them

TEXT_PRESETS: dict[str, Layer] = {
    "euclidean": {"model": "euclidean", "bias": 6.0, "rate": 0.05},
    "skipgram": {"model": "skipgram", "rate": 0.07},
    "glove": {"model": "glove", "window": 10, "rate": 3.0, "count_cap": 30.0},
}

GRAPH_PRESETS: dict[str, Layer] = {
    name: {"model": name, "metric": model.metrics[0], **model.defaults}
    for name, model in GRAPH_MODELS.items()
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

# Words need more room than the unit ball that a graph model may hold its entities in.
SCALE_BESIDE_UNIT_ENTITIES = 3.0
