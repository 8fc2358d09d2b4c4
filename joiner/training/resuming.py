"""Decide whether a folder holds the very run that is asked for."""

from pathlib import Path

import msgspec

from joiner import storage
from joiner.anchors import Anchors
from joiner.configure import flatten
from joiner.run import Run, RunManifest


def differences(folder: Path, wanted: RunManifest, anchors: Anchors) -> list[str]:
    """Name what differs. The number of threads may, as it does from machine to machine."""
    run = Run(folder, storage.read_manifest(folder, "run", RunManifest))
    if run.manifest.dataset.fingerprint != wanted.dataset.fingerprint:
        return ["the dataset"]
    if run.manifest.model != wanted.model:
        return [f"the model ({run.manifest.model} then, {wanted.model} now)"]
    then, now = (dict(flatten(msgspec.to_builtins(m.settings))) for m in (run.manifest, wanted))
    changed = [
        f"{key} ({then.get(key)} then, {now.get(key)} now)"
        for key in then | now
        if key != "threads" and then.get(key) != now.get(key)
    ]
    return changed if run.anchors.same_as(anchors) else [*changed, "the anchors"]


def matching_run(parent: Path, wanted: RunManifest, anchors: Anchors) -> Path | None:
    """Return the run under `parent` with the same data and settings whose name sorts last."""
    folders = sorted(parent.glob("[!.]*"), reverse=True)
    runs = (folder for folder in folders if storage.kind_of(folder) == "run")
    return next((run for run in runs if not differences(run, wanted, anchors)), None)
