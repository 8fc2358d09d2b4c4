"""Whole jobs, side by side with the last release."""

import json
import shutil
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from tarfile import TarFile

import numpy as np

from scripts.bench.completion import GRAPHS, graph_files
from scripts.bench.timing import Timing, time_median
from scripts.bench.workbench import BRIEF_GRAPH, ResultTable, Workbench, flags_of
from scripts.command import Figures, announce

RELEASE, RELEASE_COMMIT = "0.2.0", "cdd4d50"
GENES_QUERY = "--head", "gene:7157", "--relation", "involved_in"

# A time, a score, or a number of bytes.
Measured = dict[str, Timing | float | int]


@dataclass(frozen=True)
class Version:
    """Runs the commands of one source tree, on datasets and runs of its own."""

    bench: Workbench
    tree: Path
    folder: Path

    def time(self, *args: object, environment: tuple[str, ...] = ()) -> Timing:
        path = ":".join(str(self.tree / part) for part in ("", "eval", "kernels"))
        python = "env", f"PYTHONPATH={path}", *environment, sys.executable, "-P", "-m", "joiner_cli"
        announce(*args)
        return time_median([*python, *map(str, args), "--json"], self.bench.repeat_under)

    def figures(self, *args: object) -> Figures:
        figures: Figures = json.loads(self.time(*args).output)
        return figures

    def preprocess(self, name: str, *inputs: object) -> Timing:
        return self.time("preprocess", *inputs, "--data", self.folder / name, "--overwrite")

    def train(self, name: str, *flags: object, environment: tuple[str, ...] = ()) -> Timing:
        folders = "--data", self.folder / name, "--out", self.run(name), "--overwrite"
        return self.time("train", *flags, *folders, environment=environment)

    def run(self, name: str) -> Path:
        return self.folder / f"{name}-run"

    def analogies(self, name: str) -> float:
        questions = "--questions", self.bench.questions
        return float(self.figures("eval", "analogy", self.run(name), *questions)["accuracy"])

    def warm_up(self) -> None:
        """Compile the kernels of training and of queries."""
        self.preprocess(
            "pato", "--triples", self.bench.data / "ontologies/pato.obo", "--test-share", 0.05
        )
        self.train("pato", "--epochs", 1, *BRIEF_GRAPH)
        self.time("eval", "links", self.run("pato"))
        self.time("predict", "--run", self.run("pato"), "--relation", "is_a", "--explain")


def this_version(bench: Workbench) -> Version:
    return Version(bench, Path(__file__).parents[2], bench.folder / "jobs/now")


def _last_release(bench: Workbench) -> Version:
    tree = bench.folder.resolve() / "jobs/source"
    archive = subprocess.run(["git", "archive", RELEASE_COMMIT], stdout=subprocess.PIPE, check=True)
    TarFile(fileobj=BytesIO(archive.stdout)).extractall(tree, filter="data")
    return Version(bench, tree, bench.folder / "jobs/release")


def benchmarks(bench: Workbench) -> ResultTable:
    return _compare(bench, _first_run, _graphs, _update, _texts)


def genes(bench: Workbench) -> ResultTable:
    return _compare(bench, _genes)


def _compare(bench: Workbench, *jobs: Callable[[Version], Measured]) -> ResultTable:
    """The two versions take turns at each job, which evens out other load."""
    versions = this_version(bench), _last_release(bench)
    now, then = Measured(), Measured()
    for version in versions:
        version.warm_up()
    for job in jobs:
        for version, measured in zip(versions, (now, then), strict=True):
            measured |= job(version)
    rows = [[label, *cells(own, then[label])] for label, own in now.items()]
    figures = {label: [*map(_number, (own, then[label]))] for label, own in now.items()}
    return ResultTable(["joiner", RELEASE, f"Share of {RELEASE}'s", "Serial share"], rows, figures)


def cells(now: Timing | float, then: Timing | float) -> list[str]:
    one, other = _number(now), _number(then)
    if isinstance(now, Timing):
        return [f"{one:.1f} s", f"{other:.1f} s", f"{one / other:.0%}", f"{now.serial_share:.0%}"]
    if isinstance(now, int):
        return [f"{one / 1e9:.2f} GB", f"{other / 1e9:.2f} GB", f"{one / other:.0%}", ""]
    return [f"{one:.3f}", f"{other:.3f}", "", ""]


def _number(measured: Timing | float) -> float:
    return measured.seconds if isinstance(measured, Timing) else measured


def _first_run(version: Version) -> Measured:
    cache = version.folder.resolve() / "cache"
    shutil.rmtree(cache, ignore_errors=True)
    timing = version.train("pato", environment=(f"XDG_CACHE_HOME={cache}",))
    return {"The first `train` on a machine, PATO": timing}


def _link_scores(ranking: Timing, title: str) -> Measured:
    result = json.loads(ranking.output)
    return {
        f"MRR, {title}": result["filtered"]["mrr"],
        f"MRR of the vectors, {title}": result["vectors"]["filtered"]["mrr"],
    }


def _graphs(version: Version) -> Measured:
    measured = Measured()
    for graph, title in GRAPHS.items():
        version.preprocess(graph, *flags_of(graph_files(version.bench, graph)))
        measured[f"`train`, {title}"] = version.train(graph)
        measured |= _link_scores(version.time("eval", "links", version.run(graph)), title)
    return measured


def _update(version: Version) -> Measured:
    """Hold back one triple in 21, so that the whole graph has a twentieth more."""
    files, fewer = graph_files(version.bench, "fb15k-237"), version.folder / "fewer.tsv"
    lines = np.array(files["--triples"].read_text("utf-8").splitlines(keepends=True), object)
    fewer.write_text("".join(np.delete(lines, slice(None, None, 21))), "utf-8")
    version.preprocess("fewer", *flags_of(files | {"--triples": fewer}))
    version.train("fewer")
    timing = version.train("fb15k-237", "--init", version.run("fewer"))
    scores = version.figures("eval", "links", version.run("fb15k-237"))
    return {"`train --init`, FB15k-237": timing, "MRR after the update": scores["filtered"]["mrr"]}


def _texts(version: Version) -> Measured:
    files = version.bench.files
    version.preprocess("text", *flags_of(files.text), "--no-phrases")
    return {
        "`preprocess`, text": version.preprocess("phrases", *flags_of(files.text)),
        "Three epochs of text": version.train("text", "--epochs", 3),
        "Analogies, text": version.analogies("text"),
        "`preprocess`, the standard set": version.preprocess(
            "standard", *flags_of(files.text | files.graph)
        ),
        "`train`, the standard set": version.train("standard"),
        "Analogies, the standard set": version.analogies("standard"),
    }


def genes_files(bench: Workbench) -> dict[str, Path]:
    names = {"--triples": "train", "--names": "names", "--descriptions": "descriptions"}
    return {flag: bench.data / f"genes/{name}.tsv.xz" for flag, name in names.items()}


def train_genes(version: Version, name: str, files: dict[str, Path]) -> Measured:
    reading = version.preprocess(name, *flags_of(files), "--test-share", 0.003)
    training = version.train(name)
    stored = (path.stat().st_size for path in version.run(name).rglob("*") if path.is_file())
    return {
        "`preprocess`": reading,
        "`train`": training,
        "Its peak memory": training.peak_bytes,
        "The run on disk": sum(stored),
    }


def _genes(version: Version) -> Measured:
    measured, run = train_genes(version, "genes", genes_files(version.bench)), version.run("genes")
    ranking = version.time("eval", "links", run)
    return measured | {
        "`eval links`": ranking,
        "MRR": json.loads(ranking.output)["filtered"]["mrr"],
        "`predict --relation involved_in`": version.time("predict", "--run", run, *GENES_QUERY[2:]),
        "One `predict --explain`": version.time("predict", "--run", run, *GENES_QUERY, "--explain"),
    }
