"""Train a baseline with a run's settings but no text, to show what the text added."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec import structs

from joiner.base import progress
from joiner.base.errors import JoinerError, Stopped
from joiner.base.machine import usable_cpus
from joiner.config.settings import Settings
from joiner.store.anchors import Anchors
from joiner.store.dataset import RELATIONS, Dataset
from joiner.store.run import Run
from joiner.training.train import train

MOST_WORK = 60_000_000  # triples times epochs, up to which a baseline is trained unasked


def uses_text(run: Run) -> bool:
    reads = run.manifest.reranker is not None and run.manifest.settings.rerank_text
    return run.has(RELATIONS) and (run.is_joint or reads)


def can_train_baseline(run: Run) -> bool:
    graph = run.manifest.settings.graph
    return graph is not None and int(graph.epochs) * run.sizes.triples["train"] <= MOST_WORK


@contextmanager
def run_without_text(run: Run, data: Path | None, given: Path | None) -> Iterator[Run]:
    """Yield the `given` run, or else one that is trained for the purpose and then deleted."""
    if given:
        other = Run.open(given)
        other.require(RELATIONS)
        if other.source.fingerprint != run.source.fingerprint or uses_text(other):
            raise JoinerError(
                f"{given} is no baseline for {run.path}.\n"
                "Train one on the same dataset, with --beta 0."
            )
        yield other
        return
    progress.note("Training on the graph alone, to show what the text added")
    settings = structs.replace(run.manifest.settings, text=None, coupling=None)
    with TemporaryDirectory() as folder:
        yield train_like(run, settings, run.open_dataset(data), Anchors(), Path(folder, "run"))


def train_like(run: Run, settings: Settings, dataset: Dataset, anchors: Anchors, out: Path) -> Run:
    """Train a run that is only scored, on no more threads than this machine has."""
    settings = structs.replace(settings, threads=min(int(settings.threads), usable_cpus()))
    try:
        return train(run.manifest.model, settings, dataset, out, anchors=anchors)
    except Stopped:
        raise KeyboardInterrupt from None  # there is nothing to resume
