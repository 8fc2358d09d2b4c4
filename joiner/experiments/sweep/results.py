"""A sweep on disk: what it was asked to do, each run's scores, and their means."""

import statistics
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec import Struct

from joiner.base.errors import JoinerError
from joiner.config.settings import Settings
from joiner.experiments.sweep.axes import Values, assignments, model_of, value_text, values_on
from joiner.store import storage


class ScoreTitle(NamedTuple):
    short: str  # for a terminal
    full: str


# The scores that tables and charts show. A run also has finer ones, such as raw and semantic.
SCORES = {
    "valid_mrr": ScoreTitle("Valid MRR", "Validation MRR"),
    "mrr": ScoreTitle("Test MRR", "Test MRR"),
    "hits@10": ScoreTitle("Test Hits@10", "Test Hits@10"),
    "analogy": ScoreTitle("Analogy", "Analogy accuracy"),
    "similarity": ScoreTitle("Similarity", "Similarity (Spearman)"),
    "alignment": ScoreTitle("Alignment", "Alignment Hits@1"),
    "extraction": ScoreTitle("Extraction", "Extraction accuracy"),
}


class Trial(Struct, frozen=True):
    """One run of the grid."""

    model: str  # the name of its arm
    beta: float | None  # None for a model that has no β
    seed: int

    @property
    def name(self) -> str:
        beta = "" if self.beta is None else f"-beta{self.beta!r}"
        return f"{self.model}{beta}-seed{self.seed}"

    def run_path(self, sweep: Path) -> Path:
        return sweep / "runs" / self.name

    def outcome_path(self, sweep: Path) -> Path:
        return sweep / "scores" / f"{self.name}.json"


class Outcome(Struct, frozen=True):
    scores: dict[str, float] = {}
    seconds: float = 0.0  # of training
    error: str | None = None
    loop_seconds: float | None = None  # the same, without compiling or setting up
    undefined: list[str] = []  # scores that were tried and have no value

    def has(self, score: str) -> bool:
        return score in self.scores or score in self.undefined


class SweepManifest(storage.Manifest, kw_only=True):
    kind: str = "sweep"
    dataset_path: str
    # Those of the dataset, of its anchors, and of the files that runs are scored on.
    fingerprints: dict[str, str]
    settings: dict[str, Settings]  # by arm; each trial has its own β and seed
    trials: list[Trial]
    models: dict[str, str] = msgspec.field(default_factory=dict)  # of the variants, by name
    axes: list[str] = msgspec.field(default_factory=list)  # the keys that were given lists
    # By arm: today's default for each setting whose default has changed since the sweep began.
    changed_defaults: dict[str, Values] = msgspec.field(default_factory=dict)

    def values_of(self, arm: str) -> Values:
        return values_on(self.axes, self.settings[arm])

    def has_graph(self, model: str) -> bool:
        return any(own.graph for arm, own in self.settings.items() if model_of(arm) == model)


def _label(model: str, settings: Values) -> str:
    return " ".join([model, *assignments(settings)])


@dataclass(frozen=True)
class RunResult:
    model: str
    beta: float | None
    seed: int
    path: Path
    scores: dict[str, float]
    seconds: float
    error: str | None
    loop_seconds: float | None
    settings: Values  # of those that the sweep varies

    @property
    def label(self) -> str:
        return _label(self.model, self.settings)


@dataclass(frozen=True)
class Summary:
    """A model at one β and one value of each listed setting, over the seeds that succeeded."""

    model: str
    beta: float | None
    runs: int
    mean: dict[str, float]
    spread: dict[str, float]  # the sample standard deviation; left out for a single run
    best: bool = False  # of the model's rows, on the validation triples
    loop_seconds: float | None = None  # the mean
    settings: Values = field(default_factory=dict)

    @property
    def label(self) -> str:
        return _label(self.model, self.settings)

    @property
    def choices(self) -> Values:
        return self.settings | ({} if self.beta is None else {"coupling.beta": self.beta})

    @property
    def flags(self) -> str:
        """The row's β and listed settings, as flags for `train`."""
        return " ".join(f"--set {each}" for each in assignments(self.choices))

    def value(self, axis: str) -> str | None:
        return value_text(self.settings[axis]) if axis in self.settings else None

    def figure(self, score: str) -> str | None:
        if score not in self.mean:
            return None
        spread = f" ± {self.spread[score]:.3f}" if score in self.spread else ""
        return f"{self.mean[score]:.3f}{spread}"


def scores_in(rows: Sequence[Summary]) -> list[str]:
    return [score for score in SCORES if any(score in row.mean for row in rows)]


@dataclass(frozen=True)
class Sweep:
    path: Path
    manifest: SweepManifest
    runs: list[RunResult]  # those that have ended, well or badly

    @property
    def failed(self) -> list[RunResult]:
        return [run for run in self.runs if run.error]

    @property
    def pending(self) -> int:
        return len(self.manifest.trials) - len(self.runs)

    def reranked_remark(self) -> str:
        """Return a sentence that names the models whose link scores are reranked, if any are."""
        manifest = self.manifest
        scored = {run.label for run in self.runs if {"mrr", "valid_mrr"} & run.scores.keys()}
        plain = {model_of(arm) for arm, own in manifest.settings.items() if not own.rerank}
        models = dict.fromkeys(
            f"{model} with rerank=true" if model in plain else model
            for arm, own in manifest.settings.items()
            if own.rerank and _label(model := model_of(arm), manifest.values_of(arm)) in scored
        )
        return f"MRR and Hits@10 are reranked for {', '.join(models)}." if models else ""

    def rows(self) -> list[Summary]:
        groups: dict[tuple[str, float | None], list[RunResult]] = defaultdict(list)
        for run in self.runs:
            if not run.error:
                groups[run.label, run.beta].append(run)
        rows = [_summarise(runs) for runs in groups.values()]
        best = [_best([row for row in rows if row.model == m]) for m in {r.model for r in rows}]
        return [replace(row, best=row in best) for row in rows]


def read_sweep(folder: Path) -> Sweep:
    if not folder.exists():
        raise JoinerError(f"There is no sweep at {folder}.")
    manifest = storage.read_manifest(folder, "sweep", SweepManifest)
    runs = [
        RunResult(
            model_of(t.model),
            t.beta,
            t.seed,
            t.run_path(folder),
            o.scores,
            o.seconds,
            o.error,
            o.loop_seconds,
            manifest.values_of(t.model),
        )
        for t, o in read_outcomes(folder, manifest).items()
    ]
    return Sweep(folder, manifest, runs)


def read_outcomes(folder: Path, manifest: SweepManifest) -> dict[Trial, Outcome]:
    found = {trial: _read_outcome(trial.outcome_path(folder)) for trial in manifest.trials}
    return {trial: outcome for trial, outcome in found.items() if outcome}


def _read_outcome(path: Path) -> Outcome | None:
    if not path.exists():
        return None
    try:
        return msgspec.json.decode(path.read_bytes(), type=Outcome)
    except msgspec.DecodeError as error:
        advice = "Delete it and start the sweep again, which scores that run anew"
        raise JoinerError(f"{path} is damaged: {error}.\n{advice}.") from error


def write_outcome(path: Path, outcome: Outcome) -> None:
    path.parent.mkdir(exist_ok=True)
    with storage.replacing_file(path) as draft:
        draft.write_bytes(msgspec.json.encode(outcome) + b"\n")


def _summarise(runs: list[RunResult]) -> Summary:
    names = dict.fromkeys(name for run in runs for name in run.scores)
    values = {name: [run.scores[name] for run in runs if name in run.scores] for name in names}
    mean = {name: statistics.fmean(found) for name, found in values.items()}
    spread = {name: statistics.stdev(found) for name, found in values.items() if len(found) > 1}
    times = [run.loop_seconds for run in runs if run.loop_seconds is not None]
    seconds = statistics.fmean(times) if times else None
    first = runs[0]
    return Summary(first.model, first.beta, len(runs), mean, spread, False, seconds, first.settings)


def _best(rows: list[Summary]) -> Summary | None:
    """Return the row with the best validation MRR.

    Rows are sorted by rising values, so a tie goes to the smaller model or the weaker coupling.
    """
    scored = [row for row in rows if "valid_mrr" in row.mean]
    return max(scored, key=lambda row: row.mean["valid_mrr"]) if len(scored) > 1 else None
