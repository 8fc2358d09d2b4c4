"""Start a sweep's folder, or extend the sweep that it holds."""

import secrets
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec

from joiner import replacing, storage
from joiner.configure import flatten
from joiner.errors import JoinerError
from joiner.settings import Settings
from joiner.sweep.results import SweepManifest, Trial, read_sweep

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
