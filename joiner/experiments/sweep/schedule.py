"""Start or extend a sweep, hand its runs to processes or a cluster, and record each as it ends."""

import os
import secrets
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec

from joiner.base import progress
from joiner.base.cluster import SchedulerLost, connect
from joiner.base.errors import JoinerError, UsageError
from joiner.config.configure import flatten
from joiner.config.settings import Settings
from joiner.experiments.sweep.grid import settings_by_model, trials_of
from joiner.experiments.sweep.results import (
    Outcome,
    Sweep,
    SweepManifest,
    Trial,
    read_sweep,
    write_outcome,
)
from joiner.experiments.sweep.task import Inputs, Task, absolute_file, run_task
from joiner.store import replacing, storage
from joiner.store.dataset import Dataset

# Each run has its own β and seed, and a sweep may move to a machine with other cores.
FREE = ("seed", "threads", "coupling.beta")


@contextmanager
def open_sweep(folder: Path, wanted: SweepManifest) -> Iterator[list[Trial]]:
    """Hold the folder against other sweeps, and yield the trials that are still to do."""
    with replacing.locked(folder):
        replacing.check_target(folder, "sweep", overwrite=True)  # ours is extended, not replaced
        if not storage.kind_of(folder):
            with replacing.drafting(folder) as draft:
                storage.write_manifest(draft, wanted)
        earlier = read_sweep(folder)
        _refuse_changes(folder, earlier.manifest, wanted)
        done = {Trial(run.model, run.beta, run.seed) for run in earlier.runs if not run.error}
        settings = earlier.manifest.settings | wanted.settings
        models = list(settings)
        trials = sorted(
            done.union(wanted.trials), key=lambda t: (models.index(t.model), t.beta or 0, t.seed)
        )
        files = {trial.outcome_path(Path()).as_posix(): None for trial in trials}
        storage.write_manifest(
            folder, msgspec.structs.replace(wanted, settings=settings, trials=trials, files=files)
        )
        to_do = [trial for trial in trials if trial not in done]
        for trial in to_do:
            trial.outcome_path(folder).unlink(missing_ok=True)
        yield sorted(to_do, key=lambda trial: trial.seed)  # so that a whole table comes early


@contextmanager
def running_mark(folder: Path) -> Iterator[Path]:
    """Yield a file that exists while runs are wanted. Dask cannot stop a job, but this can."""
    for stale in folder.glob(".running-*"):
        stale.unlink()
    mark = folder.resolve() / f".running-{secrets.token_hex(4)}"
    mark.touch()
    try:
        yield mark
    finally:
        storage.discard(mark)


def differences(before: Mapping[str, Any], now: Mapping[str, Any]) -> list[str]:
    return [key for key in {**before, **now} if before.get(key) != now.get(key)]


def _refuse_changes(folder: Path, earlier: SweepManifest, wanted: SweepManifest) -> None:
    changes = differences(earlier.fingerprints, wanted.fingerprints)
    for model, settings in wanted.settings.items():
        before, now = _flat(earlier.settings.get(model, settings)), _flat(settings)
        changes += [
            f"{key} of {model} (was {before.get(key)}, now {now.get(key)})"
            for key in differences(before, now)
            if key not in FREE
        ]
    if changes:
        raise JoinerError(
            f"{folder} holds a sweep that differs in {', '.join(changes[:3])}.\n"
            "Start it as before, or choose another folder with --out."
        )


def _flat(settings: Settings) -> dict[str, Any]:
    return dict(flatten(msgspec.to_builtins(settings)))


def run_sweep(
    out: Path,
    models: Sequence[str] = (),
    *,
    data: Path = Path("data"),
    betas: Sequence[float] = (),
    seeds: int = 3,
    configs: Sequence[Path] = (),
    flags: Mapping[str, Any] | None = None,
    questions: Path | None = None,
    pairs: Path | None = None,
    encoding: str = "utf-8",
    jobs: int | None = None,
    scheduler: str | None = None,
) -> Sweep:
    """Start, continue or extend the sweep at `out`. A run that fails is listed in `.failed`.

    `flags` are training settings, as `configure` takes them. Each goes to the models that use it.
    """
    if jobs is not None and jobs < 1:
        raise UsageError("--jobs must be at least 1.")
    settings = settings_by_model(models, configs, flags or {})
    sizes = Dataset.open(data).manifest.sizes
    trials = trials_of(settings, sizes, betas, seeds)
    if (questions or pairs) and not (sizes.tokens and any(s.text for s in settings.values())):
        raise UsageError("--questions and --pairs score words, and no run here trains any.")
    inputs = Inputs(str(data.resolve()), absolute_file(questions), absolute_file(pairs), encoding)
    manifest = SweepManifest(
        dataset_path=os.path.relpath(data.resolve(), out.resolve()),
        fingerprints=inputs.fingerprints(),
        settings=settings,
        trials=trials,
    )
    with (
        connect(scheduler) as cluster,
        open_sweep(out, manifest) as to_do,
        cluster or ThreadPoolExecutor(jobs or 1) as executor,
        running_mark(out) as mark,  # goes first, so the executor waits only for checkpoints
    ):
        at_once = sharing = min(jobs or (len(to_do) if cluster else 1), len(to_do))
        if cluster:
            sharing = min(max(cluster.threads.values(), default=1), at_once)
            for path in filter(None, (mark, data, questions, pairs)):
                cluster.check_shared(path)
        total = len(read_sweep(out).manifest.trials)
        skipped = total - len(to_do)
        progress.note(f"Runs: {total:,}, of which {skipped:,} finished earlier")
        tasks = (
            Task(trial, settings[trial.model], inputs, manifest.fingerprints, str(mark), sharing)
            for trial in to_do
        )
        for ended, (trial, outcome) in enumerate(_outcomes(executor, tasks, at_once), skipped + 1):
            write_outcome(trial.outcome_path(out), outcome)
            failure = f" failed: {outcome.error}" if outcome.error else ""
            progress.note(f"[{ended}/{total}] {trial.name}{failure}")
        return read_sweep(out)


def _outcomes(
    executor: Executor, tasks: Iterator[Task], at_once: int
) -> Iterator[tuple[Trial, Outcome]]:
    running: dict[Future[Outcome], Trial] = {}
    while True:
        for task in islice(tasks, at_once - len(running)):
            running[executor.submit(run_task, task)] = task.trial
        if not running:
            return
        for future in wait(running, return_when=FIRST_COMPLETED).done:
            try:
                outcome = future.result()
            except SchedulerLost:
                raise
            except (JoinerError, OSError) as error:
                outcome = Outcome(error=str(error))
            yield running.pop(future), outcome
