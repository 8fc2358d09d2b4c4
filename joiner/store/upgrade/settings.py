"""Training settings as older formats stored them, in runs and in sweeps."""

from typing import Any

from joiner.config.configure import configure, flat_settings, flatten
from joiner.config.presets import DEFAULT
from joiner.store.storage import Fields

# The defaults of release 0.1 that have changed since, by the preset that has them.
_DEFAULTS_OF_0_1: dict[str, dict[str, Any]] = {
    DEFAULT: {
        "graph.margin": 6.0,
        "coupling.word_pull": 0.18,
        "coupling.terms": 0.0,
        "coupling.described": 0.0,
    },
    "skipgram": {"text.rate": 0.05},
    "distmult": {
        "graph.loss": "margin",
        "graph.margin": 2.0,
        "graph.negatives": 64,
        "graph.batch": 32,
        "graph.corruption": "bernoulli",
        "graph.reciprocal": False,
        "graph.penalty": 0.02,
        "graph.rate": 10.0,
    },
}


def upgrade_settings(settings: Fields) -> dict[str, Any]:
    """Change settings of format 1 or 2 into today's, and return their `changed_defaults`."""
    # Release 0.1 had no reranker. Where 0.2 continued its work, it stored `rerank` as null.
    if settings.get("rerank") is not None:
        return {}
    settings["rerank"] = False
    if settings.get("coupling"):
        settings["coupling"] = {"terms": 0.0, "described": 0.0} | settings["coupling"]
    stored = dict(flatten(settings))
    changed: dict[str, Any] = {"rerank": "auto", "rerank_text": "auto"}
    for preset, earlier in _DEFAULTS_OF_0_1.items():
        if preset in (DEFAULT, stored.get("text.model"), stored.get("graph.model")):
            today = flat_settings(configure(preset)[1])
            changed |= {key: today[key] for key in earlier if stored.get(key) == earlier[key]}
    return changed
