"""The reranker of a run of format 2, whose networks knew their features only by column."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from joiner.store.storage import DerivedFiles, Folder
from joiner_kernels.predict.features import COLUMNS

Arrays = dict[str, NDArray[Any]]

_CHANNELS = """
    fact mentions mentioned name near cue cued between
    two_facts two_with_text three_facts three_with_text
"""
_VOTES = "cosine all_voters nearest_voter best_term all_terms"
_OVERLAPS = "query_entity known_answers rarest_with_known_answers neighbours all_answers"
_OTHERS = """
    neighbours_words_best neighbours_words_mean neighbours_spelling_best neighbours_spelling_mean
    entity_distance known_answers_distance text_distance words_distance
    moved_to_text text_moved_to_text text_moved vector_gap vector_rank vector_distance
    is_query_entity times_an_answer times_a_query degree description_length namesakes mentions
    known_answers query_degree answers_per_entity entities_per_answer query_description_length
"""
_RANKER_FEATURES = [
    *(
        f"paths.{channel}.{score}"
        for channel in _CHANNELS.split()
        for score in ("best_rule", "all_rules", "weighted_walk", "walk")
    ),
    *(f"votes.{kind}.{vote}" for kind in ("facts", "words", "spelling") for vote in _VOTES.split()),
    *(
        f"overlap.{kind}.{overlap}"
        for kind in ("facts", "words", "spelling", "roles")
        for overlap in _OVERLAPS.split()
    ),
    *_OTHERS.split(),
]
_MISSING_FEATURES = """
    typical_facts typical_words typical_spelling typical_roles known_answers inverse_answers
    expected_answers shortfall degree description_length namesakes mentions
"""
_RENAMED = {
    "described": "texts.vectors",
    "worded": "texts.word_means",
    "evidence.rules.kinds": "evidence.rules.patterns",
}
# With fewer held-out answers than this, format 2 mixed a vote into its answers for unseen entities.
_ENOUGH_WITHOUT_VOTE = 2_000


def files_2(old: Folder) -> DerivedFiles:
    def stored(name: str) -> NDArray[Any]:
        return old.array(f"reranker/{name}.npy", mapped=True)

    models = cache(lambda: _models(lambda name: stored(f"learnt.{name}")))
    files: dict[str, Callable[[], Any]] = {
        f"reranker/{new}.npy": partial(stored, name) for name, new in _RENAMED.items()
    }
    for name, kind in {"keys": np.int64, "left_out": np.int64, "entities": np.int32}.items():
        files[f"reranker/evidence.text.remainders.{name}.npy"] = partial(np.empty, 0, kind)
    files["reranker/evidence.rules.breadth.npy"] = partial(np.ones, 1, np.int32)
    files["reranker/texts.rows.npy"] = lambda: np.arange(len(stored("worded")), dtype=np.int32)
    for name in _MODEL_ARRAYS:
        files[f"reranker/models.{name}.npy"] = partial(lambda name: models()[name], name)
    return files


def upgrade_checkpoint_arrays(arrays: Arrays) -> None:
    """Upgrade what a checkpoint holds of a reranker that was fitted before the run stopped."""
    if "gaps.missing" in arrays:
        old = arrays.copy()
        arrays.clear()
        arrays |= _models(old.__getitem__)
        arrays |= {x.replace(".kinds", ".patterns"): old[x] for x in old if x.startswith("rules.")}
        arrays["rules.breadth"] = np.ones(1, np.int32)


_SCALING = "names", "units", "centres", "spreads"
_NETWORK = "linear", "inner", "bias", "outer", "task_bias", "task_outer"
_MODEL_ARRAYS = [
    *(f"{model}.scaling.{name}" for model in ("ranker", "missing") for name in _SCALING),
    *(f"{model}.network.{name}" for model in ("ranker", "missing") for name in _NETWORK),
    *(f"ranker.{name}" for name in ("linear_names", "linear_weights", "calibration", "outcome")),
    "ranker.unseen_calibration",
    "missing.counts",
    "missing.totals",
    "standouts",
]


def _models(load: Callable[[str], NDArray[Any]]) -> Arrays:
    has_network, outcome = len(load("ranker.network.linear")) > 0, load("ranker.outcome")
    linear = {
        "vector_gap": 0 if has_network else -load("ranker.sharpness")[0],
        "type_misfit": -1,
        "vector_vote": 1 if not has_network else 0.3 * (outcome[0] < _ENOUGH_WITHOUT_VOTE),
    }
    return {
        **_network(
            load, "ranker", "ranker", _RANKER_FEATURES, set(_RANKER_FEATURES) - COLUMNS.keys()
        ),
        **_network(load, "gaps", "missing", _MISSING_FEATURES.split(), set()),
        "ranker.linear_names": np.array([*linear]),
        "ranker.linear_weights": np.array([*linear.values()], np.float64),
        "ranker.calibration": load("ranker.calibration"),
        # Its third input was the known answers, of which an entity with no triples has none.
        "ranker.unseen_calibration": load("ranker.calibration") * [1, 1, 0, 1, 1],
        "ranker.outcome": outcome,
        "missing.counts": load("gaps.missing"),
        "missing.totals": np.full(len(load("gaps.missing")), np.nan),
        "standouts": np.zeros(5),
    }


def _network(
    load: Callable[[str], NDArray[Any]], old: str, new: str, features: list[str], dropped: set[str]
) -> Arrays:
    """Name a network's inputs, and leave out the features that are no longer computed.

    Inputs are centred, so leaving one out holds it at its mean, and the biases stay as they are.
    """
    names = np.array(features)[load(f"{old}.scaling.columns")]
    kept = ~np.isin(names, [*dropped])
    inputs = np.tile(kept, 2)  # each feature gives two
    arrays = {f"network.{x}": load(f"{old}.network.{x.replace('task', 'label')}") for x in _NETWORK}
    if len(arrays["network.linear"]):
        arrays |= {name: arrays[name][:, inputs] for name in ("network.linear", "network.inner")}
    arrays |= {"scaling.names": names[kept], "scaling.units": load(f"{old}.scaling.units")[kept]}
    arrays |= {f"scaling.{x}": load(f"{old}.scaling.{x}")[inputs] for x in ("centres", "spreads")}
    return {f"{new}.{name}": array for name, array in arrays.items()}
