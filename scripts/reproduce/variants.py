"""The methods that are compared, as the variants of one sweep."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from joiner import JoinerError
from joiner.config.configure import configure
from joiner.config.presets import PRESETS
from joiner.experiments.sweep.grid import Variant
from joiner.preprocess.anchors.finding import anchors_of
from joiner.store.anchors import Anchors
from joiner.store.dataset import Dataset
from joiner.training.plan import settle

CONFIGS = Path(__file__).parents[2] / "configs"
PAPER, DEFAULTS = SCHEDULES = "paper", "defaults"
RERANKED = "reranked"  # no part of the paper, which compares vectors
BETA = 0.001
# These include the ends of the paper's range, and its best value for extraction.
OTHER_BETAS = (0.0001, 0.005, 0.02, 0.1)

# Our coupling in its plain form, beside the paper's own objectives.
PLAIN_TERM = {
    "coupling": "term",
    "graph_model": "transe",
    "graph.constraint": "none",
    "graph.corruption": "uniform",
}


@dataclass(frozen=True)
class PaperMethod:
    label: str
    model: str
    beta: float | None = None
    flags: Mapping[str, Any] = field(default_factory=dict)
    needs: tuple[str, ...] = ()  # kinds of sample, which the dataset may lack


METHODS = {
    "skipgram": PaperMethod("Skip-gram", "skipgram"),
    "glove": PaperMethod("GloVe", "glove"),
    "transe": PaperMethod("TransE", "transe"),
    "transh": PaperMethod("TransH", "transh"),
    "transd": PaperMethod("TransD", "transd"),
    "distmult": PaperMethod("DistMult", "distmult"),
    "apart": PaperMethod("Text and graph, apart", "joiner", 0.0),
    "an": PaperMethod("JointAS, AN", "jointas", None, {"samples": "an"}, ("anchors",)),
    "aa": PaperMethod("JointAS, AA", "jointas", None, {"samples": "aa"}, ("links",)),
    "both": PaperMethod(
        "JointAS, AN + AA", "jointas", None, {"samples": "both"}, ("anchors", "links")
    ),
    "score": PaperMethod("JOINER, the paper's coupling", "joiner", BETA, {"coupling": "score"}),
    "term": PaperMethod("JOINER, our coupling", "joiner", BETA),
    RERANKED: PaperMethod("The same, reranked", "joiner", BETA, {"rerank": True}),
}
CURVES = (PAPER, "score"), (DEFAULTS, "term")  # which are swept over β
CURVE = "-curve"  # ends the name of the variant that holds a method's other βs
TEXT, GRAPH = (
    [key for key, method in METHODS.items() if side in PRESETS[method.model] and key != RERANKED]
    for side in ("text", "graph")
)


def variants_for(dataset: Dataset, seeds: int, given: Mapping[str, Any]) -> list[Variant]:
    """Each is named SCHEDULE-METHOD. A method whose samples the dataset lacks is left out."""
    sizes = dataset.manifest.sizes
    if not (sizes.tokens and sizes.triples["train"]):
        raise JoinerError(
            f"{dataset.path} has no {'triples' if sizes.tokens else 'text'}, and both are needed.\n"
            "Run joiner preprocess with --text and --triples."
        )
    anchors = anchors_of(dataset)
    has = {"anchors": len(anchors), "links": sizes.links}
    possible = {key: m for key, m in METHODS.items() if all(has[need] for need in m.needs)}
    variants = {}
    for schedule in SCHEDULES:
        passes = _joint_passes(schedule, given, dataset, anchors)
        of_graphs = {"graph_epochs": passes, "rerank": False}
        for key, method in possible.items():
            if (schedule, key) == (PAPER, RERANKED):
                continue
            own = PLAIN_TERM if (schedule, key) == (PAPER, "term") else method.flags
            variants[schedule, key] = Variant(
                f"{schedule}-{key}",
                method.model,
                settings={**(of_graphs if key in (*GRAPH, RERANKED) else {}), **own},
                config=_config(schedule, method.model),
                betas=[] if method.beta is None else [method.beta],
                seeds=1 if schedule == PAPER else seeds,
            )
    swept = (variants[curve] for curve in CURVES)
    curves = [replace(v, name=v.name + CURVE, betas=OTHER_BETAS, seeds=1) for v in swept]
    return [*variants.values(), *curves]


def _config(schedule: str, model: str) -> Path | None:
    if schedule == DEFAULTS:
        return None
    return CONFIGS / ("paper.toml" if model == "joiner" else f"paper/{model}.toml")


def _joint_passes(
    schedule: str, given: Mapping[str, Any], dataset: Dataset, anchors: Anchors
) -> int:
    """The graph baselines make as many passes as the joint model."""
    settings = configure("joiner", _config(schedule, "joiner"), given)[1]
    graph = settle(settings, dataset, anchors).graph
    assert graph is not None
    return int(graph.epochs)
