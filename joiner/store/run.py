"""A trained model on disk, with all that it needs to answer queries alone."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path

import numpy as np
from msgspec import Struct, field, structs

from joiner.base.arrays import Ids, Vectors
from joiner.base.errors import JoinerError
from joiner.config.settings import Settings
from joiner.store import replacing, storage
from joiner.store.anchors import Anchors
from joiner.store.dataset import Dataset, DatasetManifest, NumberedFolder
from joiner.store.graph import SPLITS, read_triples

RUNS = Path("runs")
LOG, CHECKPOINT = "log.jsonl", "checkpoint.npz"


class Check(Struct, frozen=True):
    """Filtered MRR on the validation split, during training."""

    epoch: int
    mrr: float


class RunManifest(storage.Manifest, kw_only=True):
    kind: str = "run"
    model: str
    settings: Settings
    dataset_path: str
    dataset: DatasetManifest
    vectors: list[str] = field(default_factory=list)  # the arrays under vectors/
    finished: datetime | None = None
    seconds: float = 0.0
    tokens: int = 0  # as processed, over all epochs
    triples: int = 0
    validation: list[Check] = field(default_factory=list)

    def is_coupled(self, count_anchors: Callable[[], int]) -> bool:
        coupling = self.settings.coupling
        if not (coupling and {"words", "entities"} <= {*self.vectors}):
            return False
        return coupling.kind == "samples" or (coupling.beta > 0 and count_anchors() > 0)


@dataclass(frozen=True)
class Run(NumberedFolder):
    manifest: RunManifest

    @classmethod
    def open(cls, path: Path) -> "Run":
        if not path.exists():
            raise JoinerError(f"There is no run at {path}.")
        manifest = storage.read_manifest(path, "run", RunManifest)
        if manifest.finished is None:
            raise JoinerError(f"{path} has not finished training. Continue it with --resume.")
        return cls(path, manifest)

    @cached_property
    def anchors(self) -> Anchors:
        return Anchors.load(self, len(self.vocabulary), len(self.graph.entities))

    @property
    def is_joint(self) -> bool:
        """Whether words and entities share a space."""
        return self.manifest.is_coupled(lambda: len(self.anchors))

    def vectors(self, what: str) -> Vectors:
        """Return the "words", "entities" or "relations" as the model scores with them."""
        if what not in self.manifest.vectors:
            side = "text" if what == "words" else "graph"
            raise JoinerError(f"{self.path} has no vectors for {what}: it trained on no {side}.")
        path = self.path / "vectors" / f"{what}.npy"
        vectors = self.array(f"vectors/{what}.npy", mapped=True)
        if vectors.dtype != np.float32 or vectors.shape[:1] != (len(self.keys(what)),):
            raise storage.damaged(path, "it does not match the run's lists")
        return vectors

    def keys(self, what: str) -> list[str]:
        """Return the word or id of each row of `vectors(what)`."""
        if what == "words":
            return self.vocabulary.words
        return self.graph.relations if what.startswith("relation") else self.graph.entities

    @cached_property
    def held_out(self) -> Ids:
        """The validation and test triples. A run of format 1 left them in its dataset."""
        sizes, folder = self.manifest.dataset.sizes, storage.Folder(self.path, self.manifest)
        if self.manifest.format == 1:
            with suppress(JoinerError):
                folder = self.open_dataset()
        counts = sizes.entities, sizes.relations
        return np.concatenate([read_triples(folder, split, *counts) for split in SPLITS[1:]])

    @property
    def dataset_path(self) -> Path:
        return (self.path.resolve() / self.manifest.dataset_path).resolve()

    @property
    def inputs(self) -> list[Path]:
        return self.manifest.dataset.input_paths(self.dataset_path)

    def open_dataset(self, path: Path | None = None) -> Dataset:
        """Open the dataset that this run was trained on, at `path` if it has moved."""
        if path is None:
            path = self.dataset_path
            if not path.exists():
                raise JoinerError(
                    f"The dataset of {self.path} is no longer at {path}. Pass --data."
                )
        dataset = Dataset.open(path)
        if dataset.manifest.fingerprint != self.manifest.dataset.fingerprint:
            raise JoinerError(
                f"{path} is not the dataset that {self.path} was trained on.\n"
                "Pass that one with --data, or train again."
            )
        return dataset


def start_run(folder: Path, manifest: RunManifest, dataset: Dataset, anchors: Anchors) -> None:
    dataset.vocabulary.save(folder)
    dataset.graph.save(folder)
    anchors.save(folder)
    storage.seal(folder, manifest, LOG, CHECKPOINT)


def finish_run(run: Run, finished: RunManifest, vectors: Mapping[str, Vectors]) -> None:
    """The run counts as finished once its manifest, which comes last, is replaced."""
    with replacing.amending(run) as draft:
        (draft / "vectors").mkdir()
        for name, array in vectors.items():
            storage.write_array(draft / "vectors" / f"{name}.npy", array)
    storage.write_manifest(run.path, structs.replace(finished, files=run.manifest.files))


def latest_run(parent: Path = RUNS) -> Path:
    """Return the run under `parent` that finished last."""
    finished = {
        folder: storage.read_manifest(folder, "run", RunManifest).finished
        for folder in parent.glob("[!.]*")
        if storage.kind_of(folder) == "run"
    }
    times = [(time, folder) for folder, time in finished.items() if time]
    if not times:
        raise JoinerError(
            f"There is no finished run under {parent}. Name one (queries take --run), or train one."
        )
    return max(times)[1]


WORDS, ENTITIES, RELATIONS = "words", "entities", "relations"
KINDS = {WORDS: "word", ENTITIES: "entity", RELATIONS: "relation"}
