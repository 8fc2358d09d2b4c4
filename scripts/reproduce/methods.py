"""The methods that are compared, and the runs that they need."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from joiner.base.errors import JoinerError
from joiner.config.configure import configure
from joiner.config.settings import Settings
from joiner.experiments.sweep.grid import used_by
from joiner.preprocess.anchors.finding import anchors_of
from joiner.store.anchors import Anchors
from joiner.store.dataset import Dataset
from joiner.training.plan import settle

CONFIGS = Path(__file__).parents[2] / "configs"
PAPER, DEFAULTS = SCHEDULES = "paper", "defaults"
BETA = 0.001
OTHER_BETAS = (0.0001, 0.005, 0.02, 0.1)  # the paper's ends, and its best for extraction

# Our coupling in its plain form, beside the paper's own objectives.
PLAIN_TERM = {
    "coupling": "term",
    "graph_model": "transe",
    "graph.constraint": "none",
    "graph.corruption": "uniform",
}


@dataclass(frozen=True)
class Method:
    label: str
    model: str
    beta: float | None = None
    flags: Mapping[str, Any] = field(default_factory=dict)
    needs: tuple[str, ...] = ()  # that the dataset may lack


METHODS = {
    "skipgram": Method("Skip-gram", "skipgram"),
    "glove": Method("GloVe", "glove"),
    "transe": Method("TransE", "transe"),
    "transh": Method("TransH", "transh"),
    "transd": Method("TransD", "transd"),
    "distmult": Method("DistMult", "distmult"),
    "apart": Method("Text and graph, apart", "joiner", 0.0),
    "an": Method("JointAS, AN", "jointas", None, {"samples": "an"}, ("anchors",)),
    "aa": Method("JointAS, AA", "jointas", None, {"samples": "aa"}, ("links",)),
    "both": Method("JointAS, AN + AA", "jointas", None, {"samples": "both"}, ("anchors", "links")),
    "score": Method("JOINER, the paper's coupling", "joiner", BETA, {"coupling": "score"}),
    "term": Method("JOINER, our coupling", "joiner", BETA),
}
CURVES = (PAPER, "score"), (DEFAULTS, "term")  # which are swept over β


@dataclass(frozen=True)
class Job:
    """One run, in the sweep of its schedule and method."""

    schedule: str
    method: str
    beta: float | None
    seed: int
    flags: Mapping[str, Any]
    settings: Settings  # settled

    @property
    def sweep(self) -> str:
        return f"{self.schedule}-{self.method}"


def config_of(schedule: str, model: str) -> Path | None:
    if schedule == DEFAULTS:
        return None
    return CONFIGS / ("paper.toml" if model == "joiner" else f"paper/{model}.toml")


def plan(dataset: Dataset, seeds: int, given: Mapping[str, Any]) -> list[Job]:
    """Whole tables come first, and the seeds take turns, so a busy spell falls on all methods."""
    sizes = dataset.manifest.sizes
    if not (sizes.tokens and sizes.triples["train"]):
        raise JoinerError(
            f"{dataset.path} has no {'triples' if sizes.tokens else 'text'}, and both are needed.\n"
            "Run joiner preprocess with --text and --triples."
        )
    anchors = anchors_of(dataset)
    passes = {schedule: _joint_passes(schedule, given, dataset, anchors) for schedule in SCHEDULES}
    has = {"anchors": len(anchors), "links": sizes.links}
    possible = [key for key, method in METHODS.items() if all(has[n] for n in method.needs)]

    def job(schedule: str, key: str, seed: int, beta: float | None) -> Job:
        model = METHODS[key].model
        config = config_of(schedule, model)
        own = PLAIN_TERM if (schedule, key) == (PAPER, "term") else METHODS[key].flags
        flags = used_by(
            model, config, {**given, "graph_epochs": passes[schedule], **own, "seed": seed}
        )
        settings = settle(configure(model, config, flags)[1], dataset, anchors)
        return Job(schedule, key, beta, seed, flags, settings)

    blocks = [(PAPER, 1), *((DEFAULTS, n + 1) for n in range(seeds))]
    rows = [
        job(schedule, key, seed, METHODS[key].beta) for schedule, seed in blocks for key in possible
    ]
    return rows + [job(schedule, key, 1, beta) for beta in OTHER_BETAS for schedule, key in CURVES]


def _joint_passes(
    schedule: str, given: Mapping[str, Any], dataset: Dataset, anchors: Anchors
) -> int:
    """This also checks the `given` settings, of which other methods take only those they use."""
    graph = settle(
        configure("joiner", config_of(schedule, "joiner"), given)[1], dataset, anchors
    ).graph
    assert graph is not None
    return int(graph.epochs)
