"""A fitted extractor on disk. It holds a copy of its run, and so works alone."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, NamedTuple

import numpy as np
from msgspec import Meta

from joiner.base import progress
from joiner.base.errors import JoinerError
from joiner.formats.sentences import read_sentences
from joiner.relations.sentences.classifiers import Classifiers, Logistic, MixedClassifier
from joiner.relations.sentences.features import pairs_of
from joiner.relations.sentences.task import ExtractionTask, examples_of
from joiner.store import replacing, storage
from joiner.store.run import Run
from joiner_eval.relations import mix

KIND = "relation extractor"


class ExtractorManifest(storage.Manifest, kw_only=True):
    kind: str = KIND
    labels: list[str]
    relations: dict[str, int]
    alpha: Annotated[float, Meta(ge=0, le=1)]
    seed: int
    pairs: int


class Extraction(NamedTuple):
    head: str
    relation: str
    tail: str
    probability: float
    head_id: str
    tail_id: str
    sentences: int


def check_destination(folder: Path, overwrite: bool) -> None:
    replacing.check_target(folder, KIND, overwrite)


def save_extractor(
    task: ExtractionTask, folder: Path, seed: int = 1, overwrite: bool = False
) -> None:
    """Fit on all the pairs, and save."""
    with replacing.replacing_folder(folder, KIND, overwrite) as draft:
        model = task.fit(np.arange(len(task.truth)), np.random.default_rng(seed))
        task.run.copy_to(draft / "run")
        storage.write_list(draft / "features.txt", model.features)
        storage.write_array(draft / "extractor.npy", model.classifiers.extractor.weights)
        storage.write_array(draft / "embeddings.npy", model.classifiers.embeddings.weights)
        manifest = ExtractorManifest(
            labels=task.labels,
            relations=task.relations,
            alpha=model.alpha,
            seed=seed,
            pairs=len(task.truth),
        )
        storage.seal(draft, manifest)
    progress.note(f"Saved the extractor in {folder}")


@dataclass(frozen=True)
class Extractor(storage.Folder):
    manifest: ExtractorManifest
    run: Run

    @classmethod
    def open(cls, path: Path) -> "Extractor":
        if not path.exists():
            raise JoinerError(f"There is no extractor at {path}. Make one with --save.")
        manifest, run = storage.read_manifest(path, KIND, ExtractorManifest), Run.open(path / "run")
        relations = np.array([*manifest.relations.values()], np.int64)
        storage.check_ids(path / storage.MANIFEST, relations, len(run.graph.relations))
        return cls(path, manifest, run)

    def extract(self, paths: Iterable[Path], encoding: str = "utf-8") -> list[Extraction]:
        """Give each pair of entities its likeliest label, in the order of the sentences."""
        pairs = pairs_of(read_sentences(paths, encoding, labelled=False))
        examples = examples_of(self.run, pairs, [*self.manifest.relations.values()])
        features = self.lines("features.txt")
        classifiers = Classifiers(
            self._logistic("extractor", len(features)),
            self._logistic("embeddings", examples.evidence.features.shape[1]),
        )
        model = MixedClassifier(features, classifiers, self.manifest.alpha)
        mixed = mix(*model.probabilities(examples, np.arange(len(pairs))), model.alpha)
        return [
            Extraction(
                pair.head.name,
                self.manifest.labels[row.argmax()],
                pair.tail.name,
                min(float(row.max()), 1.0),
                pair.head.id,
                pair.tail.id,
                len(pair.sentences),
            )
            for pair, row in zip(pairs, mixed, strict=True)
        ]

    def _logistic(self, name: str, features: int) -> Logistic:
        path, weights = self.path / f"{name}.npy", self.array(f"{name}.npy")
        shape = features + 1, len(self.manifest.labels)
        if weights.dtype != np.float32 or weights.shape != shape:
            raise storage.damaged(path, "it does not match the extractor's lists")
        return Logistic(weights)
