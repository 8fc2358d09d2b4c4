"""The datasets and runs that sections share. Each is made once, when first needed."""

import json
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from multiprocessing import get_context
from pathlib import Path

from joiner.store.run import Run
from scripts.bench.timing import THREADS, Timing, time_median
from scripts.command import Figures, announce, command_line, joiner
from scripts.standard_set import StandardSet

BETA = 0.001
ANALOGY_WORDS = 30_000

# Flags that cut a run short without changing which kernels it needs.
BRIEF_TEXT = ("--epochs", 1, "--sample", 1e-7)
BRIEF_GRAPH = ("--graph-epochs", 1)


@dataclass(frozen=True)
class Training:
    run: Path
    result: Figures
    timing: Timing


@dataclass
class Workbench:
    data: Path
    folder: Path
    repeat_under: float
    configs: Path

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
        return self.preprocess("standard", self.files.text | self.files.graph, "--no-phrases")

    @cached_property
    def with_phrases(self) -> Path:
        return self.preprocess("phrases", self.files.text | self.files.graph)

    @cached_property
    def both_wikis(self) -> Path:
        """A run on text alone. The graph only makes its entities' names single tokens."""
        inputs = self.files.text | self.files.graph
        dataset = self.preprocess("both-wikis", inputs, "--text", str(self.data / "simplewiki"))
        run = self.folder / "runs/both-wikis"
        joiner("train", "skipgram", "--epochs", 3, "--data", dataset, "--out", run, "--overwrite")
        return run

    @cached_property
    def coupled(self) -> Training:
        return self.train(
            "coupled", self.with_phrases, "--beta", BETA, brief=BRIEF_TEXT + BRIEF_GRAPH
        )

    @cached_property
    def apart(self) -> Training:
        return self.train("apart", self.with_phrases, "--beta", 0, brief=BRIEF_TEXT + BRIEF_GRAPH)

    def train(
        self, name: str, dataset: Path, *flags: object, brief: tuple[object, ...]
    ) -> Training:
        """Time a training, after one with the `brief` flags has warmed the kernel cache."""
        run = self.folder / "runs" / name
        args = ("train", *flags, "--threads", THREADS, "--data", dataset, "--out", run)
        joiner(*args, "--overwrite", *brief)
        timing = self.time(*args, "--overwrite", "--json")
        return Training(run, json.loads(timing.output), timing)

    def score(self, name: str, dataset: Path, *flags: object, threads: int = THREADS) -> Figures:
        """Train once, and score each side that the run has. Its time may include compiling."""
        run = self.folder / "runs" / name
        args = ("train", *flags, "--threads", threads, "--data", dataset, "--out", run)
        return {"seconds": joiner(*args, "--overwrite")["seconds"], **self.scores_of(run)}

    def scores_of(self, run: Path) -> Figures:
        scores, sides = {}, Run.open(run).manifest.settings
        if sides.text:
            analogy = self.analogy(run)
            scores["analogy"] = analogy["accuracy"]
            scores |= {part: analogy[part] for part in ("semantic", "syntactic")}
        return scores | (joiner("eval", "links", run)["filtered"] if sides.graph else {})

    def time(self, *args: object) -> Timing:
        announce(*args)
        return time_median(command_line(*args), self.repeat_under)

    def analogy(self, run: Path) -> Figures:
        return joiner("eval", "analogy", run, "--questions", self.questions, "--top", ANALOGY_WORDS)

    def peer(self, job: Callable[..., Figures], *args: object) -> Figures:
        """Run a peer in a fresh process, so that its threads and memory end with it."""
        print(f"Running {job.__name__}", file=sys.stderr, flush=True)
        with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as pool:
            return pool.submit(job, *args).result()

    def preprocess(self, name: str, inputs: dict[str, Path], *options: str) -> Path:
        dataset = self.folder / "datasets" / name
        flags = [part for pair in inputs.items() for part in pair]
        joiner("preprocess", *flags, *options, "--data", dataset, "--overwrite")
        return dataset
