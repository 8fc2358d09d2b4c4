"""Compile the reranker's and the matcher's kernels in a second process, while training starts.

Numba compiles on one thread of a process. As a program, this module calls those kernels on a tiny
graph, which leaves them in the cache on disk.
"""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

import numpy as np

from joiner.config.options import DatasetOptions
from joiner.config.settings import Settings
from joiner.predict.evidence import gather
from joiner.predict.known import KnownFacts
from joiner.predict.missing import FEWEST_QUERIES, fit_missing_answers
from joiner.predict.queries import queries_of
from joiner.predict.shortlists import Shortlister
from joiner.predict.text_evidence import read_text
from joiner.predict.vectors import VectorStage
from joiner.store.dataset import Dataset
from joiner.text.entity_tokens import EntityTokens
from joiner.text.matcher.matcher import NO_VECTORS, fit_matcher
from joiner_eval.scorer import Scorer
from joiner_kernels.predict.shortlist import TextPoints


class CompilingAhead:
    """If the process is never started, or fails, each kernel is compiled when it is needed."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._process: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._process:
            self._process.terminate()
            self._process.communicate()

    def start(self) -> None:
        settings = self._settings
        if settings.graph and settings.rerank and int(settings.threads) > 1:
            with suppress(OSError):
                self._process = subprocess.Popen(
                    [sys.executable, "-P", "-m", __name__, settings.graph.metric],
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.DEVNULL,
                    env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
                )

    def wait_for_reranker(self) -> None:
        if self._process and self._process.stdout:
            self._process.stdout.read()

    def wait_for_matcher(self) -> None:
        if self._process:
            self._process.wait()


def tiny_dataset(folder: Path) -> Dataset:
    from joiner.preprocess.build import preprocess  # Training itself has no use for the readers.

    chain = [(f"term {n}", "follows", f"term {n + 1}") for n in range(FEWEST_QUERIES)]
    return preprocess(DatasetOptions(folder, triples=chain, threads=1))


def call_reranker_kernels(dataset: Dataset, metric: str) -> None:
    graph, count = dataset.graph, dataset.sizes.entities
    vectors = np.ones((count, 2), np.float32)
    scorer = Scorer(model="transe", metric=metric, entities=vectors, relations=vectors[:1])
    text = read_text(EntityTokens.of_folder(dataset), None, graph.degrees)
    evidence = gather(graph.train, 1, text, 1)
    stage = VectorStage(scorer, KnownFacts(dataset, graph.train))
    texts = TextPoints(np.arange(count, dtype=np.int32), vectors, vectors)
    list(Shortlister(evidence, stage, texts).map(queries_of(graph.train[:1])[0], len, 1))
    fit_missing_answers(evidence, graph.train, 0)


def call_matcher_kernels(dataset: Dataset) -> None:
    fit_matcher(dataset, NO_VECTORS, 0, 1)


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # unwind, so the folder is removed
    with TemporaryDirectory() as scratch:
        tiny = tiny_dataset(Path(scratch, "data"))
        call_reranker_kernels(tiny, sys.argv[1])
        os.close(sys.stdout.fileno())  # This ends `wait_for_reranker`.
        call_matcher_kernels(tiny)
