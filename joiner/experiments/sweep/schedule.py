"""Start or extend a sweep, hand its runs to processes or a cluster, and record each as it ends."""

import os
import secrets
from collections.abc import Collection, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from itertools import islice, product
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from joiner.base import progress
from joiner.base.cluster import SchedulerLost, connect
from joiner.base.errors import JoinerError, UsageError
from joiner.config.configure import flat_settings, keep_earlier_defaults
from joiner.config.settings import Settings
from joiner.experiments.sweep.axes import (
    arm_name,
    model_of,
    rising,
    values_on,
    varying,
)
from joiner.experiments.sweep.grid import Variant, plan_grid
from joiner.experiments.sweep.inputs import (
    ANALOGY_WORDS,
    SCORE_OF,
    SweepInputs,
    absolute_file,
    differences,
)
from joiner.experiments.sweep.results import (
    Outcome,
    Sweep,
    SweepManifest,
    Trial,
    read_outcomes,
    read_sweep,
    write_outcome,
)
from joiner.experiments.sweep.task import TrialTask, run_task
from joiner.store import replacing, storage
from joiner.store.dataset import Dataset

# These may differ when a sweep is continued: each run has its own β and seed, and the sweep may
# have moved to a machine with other cores.
MAY_DIFFER = ("seed", "threads", "coupling.beta")


def run_sweep(
    out: Path,
    models: Sequence[str | Variant] = (),
    *,
    data: Path = Path("data"),
    betas: Sequence[float] = (),
    seeds: int = 3,
    configs: Sequence[Path] = (),
    flags: Mapping[str, Any] | None = None,
    questions: Path | Sequence[Path] | None = None,
    top: int = ANALOGY_WORDS,
    pairs: Path | None = None,
    sentences: Sequence[Path] = (),
    encoding: str = "utf-8",
    jobs: int | None = None,
    scheduler: str | None = None,
) -> Sweep:
    """Start, continue or extend the sweep at `out`. A run that fails is listed in `.failed`.

    `flags` are training settings, as `configure` takes them. Each goes to the models that use it,
    and each value of a list is tried.
    Analogies are answered among the `top` most frequent words, or among all if it is 0.
    """
    if jobs is not None and jobs < 1:
        raise UsageError("--jobs must be at least 1.")
    if top < 0:
        raise UsageError("top must be 0, for all words, or more.")
    sizes = Dataset.open(data).manifest.sizes
    grid = plan_grid(models, sizes, betas, seeds, configs, flags)
    if (questions or pairs) and not (sizes.tokens and any(s.text for s in grid.settings.values())):
        raise UsageError("--questions and --pairs score words, and no run here trains any.")
    if sentences and not (sizes.triples["train"] and any(s.graph for s in grid.settings.values())):
        raise UsageError("Sentences score entities, and no run here trains any.")
    questions = [questions] if isinstance(questions, Path) else questions or []
    inputs = SweepInputs(
        data=str(data.resolve()),
        questions=[absolute_file(path) for path in questions],
        top=top,
        pairs=absolute_file(pairs) if pairs else None,
        sentences=[absolute_file(path) for path in sentences],
        encoding=encoding,
    )
    wanted = SweepManifest(
        dataset_path=os.path.relpath(data.resolve(), out.resolve()),
        fingerprints=inputs.fingerprints(),
        settings=grid.settings,
        trials=grid.trials,
        models=grid.models,
        axes=grid.axes,
    )
    with (
        connect(scheduler) as cluster,
        _open_sweep(out, wanted, inputs) as (manifest, to_do),
        cluster or ThreadPoolExecutor(jobs or 1) as executor,
        # This exits first and so stops the runs. The executor then waits only for their
        # checkpoints.
        _running_mark(out) as mark,
    ):
        at_once = sharing = min(jobs or (len(to_do) if cluster else 1), len(to_do))
        if cluster:
            sharing = min(max(cluster.threads.values(), default=1), at_once)
            for path in mark, *inputs.paths:
                cluster.check_shared(path)
        total = len(manifest.trials)
        skipped = total - len(to_do)
        progress.note(f"Runs: {total:,}, of which {skipped:,} finished earlier")
        tasks = (
            TrialTask(
                trial,
                manifest.models[model_of(trial.model)],
                manifest.settings[trial.model],
                earlier,
                inputs,
                manifest.fingerprints,
                str(mark),
                sharing,
            )
            for trial, earlier in to_do.items()
        )
        for ended, (trial, outcome) in enumerate(_outcomes(executor, tasks, at_once), skipped + 1):
            if outcome.error:  # it keeps the scores that it had
                outcome = replace(to_do[trial], error=outcome.error)
            write_outcome(trial.outcome_path(out), outcome)
            failure = f" failed: {outcome.error}" if outcome.error else ""
            progress.note(f"[{ended}/{total}] {trial.name}{failure}")
        return read_sweep(out)


@contextmanager
def _open_sweep(
    folder: Path, wanted: SweepManifest, inputs: SweepInputs
) -> Iterator[tuple[SweepManifest, dict[Trial, Outcome]]]:
    """Lock the folder, and yield its manifest and the trials to do, with their scores so far."""
    with replacing.locked(folder):
        replacing.check_target(folder, "sweep", overwrite=True)  # a sweep is extended, not replaced
        if not storage.kind_of(folder):
            with replacing.drafting(folder) as draft:
                storage.write_manifest(draft, wanted)
        earlier = storage.read_manifest(folder, "sweep", SweepManifest)
        outcomes = read_outcomes(folder, earlier)
        wanted, changes = _match_earlier_arms(earlier, wanted)
        _refuse_changes(folder, _other_inputs(earlier, wanted, outcomes.values()) + changes)
        kept = {trial: o for trial, o in outcomes.items() if o.scores or not o.error}
        manifest = _extended(earlier, wanted, kept)
        storage.write_manifest(folder, manifest)

        to_do = {}
        # Trials go seed by seed, so that every row of the table has a score early on.
        for trial in sorted(manifest.trials, key=lambda t: t.seed):
            outcome = kept.get(trial)
            scores = inputs.optional_scores(manifest.settings[trial.model])
            if outcome is None:
                trial.outcome_path(folder).unlink(missing_ok=True)
            if outcome is None or outcome.error or not all(map(outcome.has, scores)):
                to_do[trial] = outcome or Outcome()
        yield manifest, to_do


def _match_earlier_arms(
    earlier: SweepManifest, wanted: SweepManifest
) -> tuple[SweepManifest, list[str]]:
    """Give each wanted arm that the sweep already has its stored name.

    Also list the settings that differ from the stored ones, other than on the axes.
    """
    axes, changes = list(dict.fromkeys(earlier.axes + wanted.axes)), []
    names, settings = {}, {}
    for model in dict.fromkeys(map(model_of, wanted.settings)):
        old, new = (
            {arm: own for arm, own in manifest.settings.items() if model_of(arm) == model}
            for manifest in (earlier, wanted)
        )
        for arm in old.keys() & earlier.changed_defaults.keys():
            # A value that the user listed is not a default, so it stands.
            changed = {k: v for k, v in earlier.changed_defaults[arm].items() if k not in axes}
            new = {name: keep_earlier_defaults(own, old[arm], changed) for name, own in new.items()}
        named = varying(axes, [*old.values(), *new.values()])
        known = {arm_name(model, values_on(named, own)): arm for arm, own in old.items()}
        for arm, own in new.items():
            name = arm_name(model, values_on(named, own))
            names[arm] = name = known.get(name, name)
            settings[name] = own
            changes += _changes(model, old.get(name, own), own, axes)
        # No wanted arm is stored yet. A value on one axis may change other settings too, so only
        # the most similar pair of an old and a new arm has to agree.
        if old and not any(names[arm] in old for arm in new):
            apart = [_changes(model, a, b, axes) for a, b in product(old.values(), new.values())]
            nearest = min(apart, key=len)
            changes += nearest
    trials = [replace(trial, model=names[trial.model]) for trial in wanted.trials]
    return replace(wanted, settings=settings, trials=trials, axes=axes), changes


def _changes(model: str, earlier: Settings, wanted: Settings, axes: list[str]) -> list[str]:
    before, now = flat_settings(earlier), flat_settings(wanted)
    return [
        f"{key} of {model} (was {before.get(key)}, now {now.get(key)})"
        for key in differences(before, now)
        if key not in (*MAY_DIFFER, *axes)
    ]


def _extended(
    earlier: SweepManifest, wanted: SweepManifest, kept: Collection[Trial]
) -> SweepManifest:
    settings, models = earlier.settings | wanted.settings, earlier.models | wanted.models
    names = list(map(model_of, settings))
    order = {
        arm: (names.index(model_of(arm)), rising(values_on(wanted.axes, own)))
        for arm, own in settings.items()
    }
    trials = sorted({*kept, *wanted.trials}, key=lambda t: (order[t.model], t.beta or 0, t.seed))
    files = {trial.outcome_path(Path()).as_posix(): None for trial in trials}
    return replace(
        wanted,
        settings=settings,
        models=models,
        trials=trials,
        files=files,
        changed_defaults=earlier.changed_defaults,
    )


def _other_inputs(
    earlier: SweepManifest, wanted: SweepManifest, outcomes: Collection[Outcome]
) -> list[str]:
    """Name the inputs that have changed. A test file may change until a run is scored on it."""
    return [
        name
        for name in differences(earlier.fingerprints, wanted.fingerprints)
        if name not in SCORE_OF or any(outcome.has(SCORE_OF[name]) for outcome in outcomes)
    ]


def _refuse_changes(folder: Path, changes: list[str]) -> None:
    if changes:
        raise JoinerError(
            f"{folder} holds a sweep that differs in {', '.join([*dict.fromkeys(changes)][:3])}.\n"
            "Start it as before, or choose another folder with --out."
        )


@contextmanager
def _running_mark(folder: Path) -> Iterator[Path]:
    """Yield a file whose deletion tells the runs to stop, since Dask cannot stop a running job."""
    for stale in folder.glob(".running-*"):
        stale.unlink()
    mark = folder.resolve() / f".running-{secrets.token_hex(4)}"
    mark.touch()
    try:
        yield mark
    finally:
        storage.discard(mark)


def _outcomes(
    executor: Executor, tasks: Iterator[TrialTask], at_once: int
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
