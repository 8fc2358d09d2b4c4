"""What sections share: datasets and runs, each made when first needed, and the table they fill."""

import json
import sys
from collections.abc import Callable, Set
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property
from multiprocessing import get_context
from pathlib import Path

from joiner import describe
from scripts import markdown
from scripts.bench.timing import THREADS, Timing, time_median
from scripts.command import Figures, announce, command_line, joiner
from scripts.standard_set import StandardSet

BETA = 0.001

# Flags that cut a run short without changing which kernels it needs.
BRIEF_TEXT = ("--epochs", 1, "--sample", 1e-7)
BRIEF_GRAPH = ("--graph-epochs", 1)


@dataclass(frozen=True)
class ResultTable:
    columns: list[str]
    rows: list[list[str]]  # each starts with its label
    figures: Figures  # unrounded
    peers: tuple[str, ...] = ()  # the packages whose versions matter beside ours

    def render(self) -> str:
        table = markdown.table(["", *self.columns], self.rows)
        if not self.peers:
            return table
        return f"{table}\n\nMeasured with {markdown.describe_versions(self.peers)}."


@dataclass(frozen=True)
class TimedRun:
    run: Path
    result: Figures
    timing: Timing


@dataclass
class Workbench:
    data: Path
    folder: Path
    repeat_under: float
    configs: Path
    described: dict[str, TimedRun] = field(default_factory=dict)  # default runs, by graph
    made: dict[str, float] = field(default_factory=dict)  # what sections share, and its seconds

    @property
    def files(self) -> StandardSet:
        return StandardSet(self.data)

    @property
    def questions(self) -> Path:
        return self.files.questions[0]

    @cached_property
    def text_only(self) -> Path:
        return self.preprocess("text-only", self.files.text, "--no-phrases")

    @cached_property
    def graph_only(self) -> Path:
        return self.preprocess("graph-only", self.files.graph)

    @cached_property
    def wordnet(self) -> Path:
        files = {flag: self.data / "wn18rr" / path.name for flag, path in self.files.graph.items()}
        return self.preprocess("wn18rr", files)

    @cached_property
    def standard(self) -> Path:
        return self.preprocess("standard", self.files.text | self.files.graph)

    @cached_property
    def coupled(self) -> Path:
        run = self.run_path("coupled")
        joiner("train", "--beta", BETA, *_run_flags(self.standard, run))
        return run

    @cached_property
    def both_wikis(self) -> Path:
        """Skip-gram. The graph only makes its entities' names single tokens."""
        inputs, more = self.files.text | self.files.graph, str(self.data / "simplewiki")
        dataset, run = self.preprocess("both-wikis", inputs, "--text", more), self.run_path("wikis")
        joiner("train", "skipgram", "--epochs", 3, *_run_flags(dataset, run))
        return run

    def run_path(self, name: str) -> Path:
        return self.folder / "runs" / name

    def train(
        self, name: str, dataset: Path, *flags: object, brief: tuple[object, ...]
    ) -> TimedRun:
        """Time a training, after one with the `brief` flags has warmed the kernel cache."""
        run = self.run_path(name)
        args = ("train", *flags, *_run_flags(dataset, run))
        if brief:
            joiner(*args, *brief)
        timing = self.time(*args, "--json")
        return TimedRun(run, json.loads(timing.output), timing)

    def train_and_score(self, name: str, dataset: Path, *flags: object) -> Figures:
        """Train once, so the time may include compiling."""
        run = self.run_path(name)
        seconds = joiner("train", *flags, *_run_flags(dataset, run))["seconds"]
        return {"seconds": seconds, **self.score(run)}

    def score(self, run: Path) -> Figures:
        """Score each side that the run has."""
        scores, sides = {}, describe(run)["settings"]
        if "text" in sides:
            analogy = self.analogy(run)
            scores["analogy"] = analogy["accuracy"]
            scores |= {part: analogy[part] for part in ("semantic", "syntactic")}
        return scores | (joiner("eval", "links", run)["filtered"] if "graph" in sides else {})

    def time(self, *args: object) -> Timing:
        announce(*args)
        return time_median(command_line(*args), self.repeat_under)

    def analogy(self, run: Path) -> Figures:
        return joiner("eval", "analogy", run, "--questions", self.questions)

    def peer(self, job: Callable[..., Figures], *args: object) -> Figures:
        """Run a peer in a fresh process, so that its threads and memory end with it."""
        print(f"Running {job.__name__}", file=sys.stderr, flush=True)
        with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as pool:
            return pool.submit(job, *args).result()

    def preprocess(self, name: str, inputs: dict[str, Path], *options: str) -> Path:
        dataset = self.folder / "datasets" / name
        joiner("preprocess", *flags_of(inputs), *options, "--data", dataset, "--overwrite")
        return dataset


def flags_of(files: dict[str, Path]) -> list[object]:
    return [part for pair in files.items() for part in pair]


def set_scores(found: Set[object], right: Set[object]) -> Figures:
    hits = len(found & right)
    return {
        "precision": hits / max(len(found), 1),
        "recall": hits / len(right),
        "f1": 2 * hits / (len(found) + len(right)),
    }


def _run_flags(dataset: Path, run: Path) -> tuple[object, ...]:
    return "--threads", THREADS, "--data", dataset, "--out", run, "--overwrite"
