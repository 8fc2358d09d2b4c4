"""Describe a stored folder: its inputs, settings, sizes, anchors and state."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec

from joiner.base.errors import JoinerError
from joiner.config.options import REPORTS
from joiner.config.settings import ignored_keys
from joiner.preprocess.anchors.finding import anchors_of
from joiner.store import storage
from joiner.store.dataset import Dataset, DatasetManifest
from joiner.store.run import RUNS, Run, RunManifest, latest_run

Description = dict[str, Any]


def describe_folder(path: Path, verify: bool = True) -> Description:
    """Return plain values, as JSON holds them."""
    if not path.exists():
        raise JoinerError(f"There is no run or dataset at {path}.")
    kind = storage.kind_of(path)
    if not isinstance(kind, str) or kind not in _DESCRIBERS:
        raise JoinerError(
            f"{path} is not a folder that joiner made: it has no readable {storage.MANIFEST}.\n"
            "Name a run, a dataset, a sweep or a saved model."
        )
    stored = storage.Folder(path, storage.read_manifest(path, kind, storage.Manifest))
    verified = stored.verify() if verify else 0
    description = msgspec.to_builtins(_DESCRIBERS[kind](path))
    verified += description.pop("verified", 0)
    version = stored.manifest.version
    return {
        "kind": kind,
        "path": str(path),
        "version": version,
        "verified": verified,
        **description,
    }


def default_folder() -> Path:
    """Return the latest finished run, or else the latest unfinished one, or else `data`."""
    try:
        return latest_run()
    except JoinerError:
        started = [path for path in RUNS.glob("[!.]*") if storage.kind_of(path) == "run"]
        if started:
            return max(started, key=lambda path: path.stat().st_mtime)
        if storage.kind_of(Path("data")):
            return Path("data")
        raise


def _dataset(path: Path) -> Description:
    from joiner.preprocess.anchors.hand_made import describe_anchors

    dataset = Dataset.open(path)
    manifest, found = dataset.manifest, anchors_of(dataset)
    return {
        "state": "finished",
        **_fields(manifest, "fingerprint", "settings", "sizes", "dropped", "tables"),
        **_fields(manifest, *REPORTS),
        "inputs": _inputs(manifest),
        "anchors": describe_anchors(dataset, found),
    }


def _run(path: Path) -> Description:
    from joiner.training.checkpoint import checkpoint_done

    manifest = storage.read_manifest(path, "run", RunManifest)
    sizes = manifest.dataset.sizes
    description: Description = {"model": manifest.model}
    if manifest.finished:
        description |= {"state": "finished", **_fields(manifest, "finished", "seconds", "vectors")}
        description["trained_on"] = _fields(manifest, "tokens", "triples")
        description["validation"] = manifest.validation
        description["reranker"] = manifest.reranker or {}
        description |= {"pretrained": manifest.pretrained} if manifest.pretrained else {}
    else:
        description |= {"state": "unfinished", "checkpoint": checkpoint_done(path)}
    description |= {
        "dataset": _dataset_of(path, manifest),
        "inputs": _inputs(manifest.dataset),
        "settings": _settings_in_use(manifest),
        "sizes": sizes,
    }
    if manifest.init:
        description["init"] = manifest.init
    description["anchors"] = Run(path, manifest).anchors.counts()
    return description


def _inputs(manifest: DatasetManifest) -> list[Description]:
    return [{"role": each.role, "path": each.path, "bytes": each.bytes} for each in manifest.inputs]


def _dataset_of(run: Path, manifest: RunManifest) -> Description:
    path = Run(run, manifest).dataset_path
    try:
        same = Dataset.open(path).manifest.fingerprint == manifest.dataset.fingerprint
        state = "present" if same else "changed"
    except (JoinerError, OSError):
        state = "missing"
    return {"path": str(path), "state": state, "fingerprint": manifest.dataset.fingerprint}


def _settings_in_use(manifest: RunManifest) -> Description:
    settings = msgspec.to_builtins(manifest.settings)
    for part, key in (key.rpartition(".")[::2] for key in ignored_keys(manifest.settings)):
        del (settings[part] if part else settings)[key]
    return {key: value for key, value in settings.items() if value not in (None, "")}


def _sweep(path: Path) -> Description:
    from joiner.experiments.sweep.axes import model_of
    from joiner.experiments.sweep.results import read_sweep

    sweep = read_sweep(path)
    trials, failed = sweep.manifest.trials, len(sweep.failed)
    best = [row for row in sweep.rows() if row.best]
    return {
        "state": "unfinished" if sweep.pending or failed else "finished",
        "verified": sum(
            describe_folder(run.path)["verified"] for run in sweep.runs if _still_exists(run.path)
        ),
        "models": list(dict.fromkeys(map(model_of, sweep.manifest.settings))),
        "axes": sweep.manifest.axes,
        "betas": sorted({trial.beta for trial in trials if trial.beta is not None}),
        "seeds": sorted({trial.seed for trial in trials}),
        "runs": {"finished": len(sweep.runs) - failed, "failed": failed, "pending": sweep.pending},
        "best_beta": {row.model: row.beta for row in best if row.beta is not None},
        "best_settings": {row.model: row.choices for row in best},
    }


def _still_exists(run: Path) -> bool:
    return storage.kind_of(run) == "run"


def _jointspace(path: Path) -> Description:
    from joiner.relations.jointspace.model import JointSpaceModel

    model = JointSpaceModel.open(path)
    return {
        **_fields(model.manifest, "pairs", "sources"),
        "relations": model.names,
        "settings": _fields(model.manifest, "mu", "dim", "negatives", "seed"),
    }


def _extractor(path: Path) -> Description:
    from joiner.relations.extraction.extractor import Extractor

    extractor = Extractor.open(path)
    description = _fields(extractor.manifest, "labels", "pairs", "alpha", "seed")
    return {"model": extractor.run.manifest.model, **description}


def _fields(manifest: storage.Manifest, *names: str) -> Description:
    return {name: getattr(manifest, name) for name in names}


# Each imports what it needs, so that describing a run does not wait for scikit-learn.
_DESCRIBERS: dict[str, Callable[[Path], Description]] = {
    "dataset": _dataset,
    "run": _run,
    "sweep": _sweep,
    "jointspace model": _jointspace,
    "relation extractor": _extractor,
}
