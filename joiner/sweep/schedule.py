"""Hand a sweep's runs to local processes or to a cluster, and record each as it ends."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from joiner.cluster import SchedulerLost, connect
from joiner.dataset import Dataset
from joiner.errors import JoinerError, UsageError
from joiner.sweep.folder import open_sweep, running_mark
from joiner.sweep.grid import settings_by_model, trials_of
from joiner.sweep.inputs import Inputs, absolute_file
from joiner.sweep.results import Outcome, Sweep, SweepManifest, Trial, read_sweep, write_outcome
from joiner.sweep.task import Task, run_task


class SweepProgress(NamedTuple):
    ended: int  # with the runs that had finished before
    total: int
    trial: Trial | None = None  # the one that has just ended; None at the start
    error: str | None = None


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
    on_progress: Callable[[SweepProgress], None] = lambda _: None,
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
        on_progress(SweepProgress(skipped, total))
        tasks = (
            Task(trial, settings[trial.model], inputs, manifest.fingerprints, str(mark), sharing)
            for trial in to_do
        )
        for ended, (trial, outcome) in enumerate(_outcomes(executor, tasks, at_once), skipped + 1):
            write_outcome(trial.outcome_path(out), outcome)
            on_progress(SweepProgress(ended, total, trial, outcome.error))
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
