"""A trained model on disk, with all that it needs to answer queries alone."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
from msgspec import Struct, field, structs
from numpy.typing import NDArray

from joiner.base.arrays import Ids, Vectors
from joiner.base.errors import JoinerError
from joiner.config.settings import Settings
from joiner.store import replacing, storage
from joiner.store.anchors import Anchors
from joiner.store.dataset import (
    ENTITIES,
    RELATIONS,
    TOKENS,
    WORDS,
    Dataset,
    DatasetManifest,
    NumberedFolder,
    Table,
)
from joiner.store.graph import SPLITS, Graph
from joiner_eval.scorer import Scorer

RUNS = Path("runs")
LOG, CHECKPOINT = "log.jsonl", "checkpoint.npz"
# Folders of arrays.
VECTORS, RERANKER, ENCODER, MATCHER = "vectors", "reranker", "encoder", "matcher"
SEARCH = "search"  # a folder of arrays: the index of `nearest --text`
PRETRAINED = "pretrained"  # a folder of arrays: what the model of `--encoder` made of the texts
HELD_BACK = "held_back"  # under RERANKER: the training triples that the vectors learnt only late
TRAINING = "training"  # a folder of arrays that only `--init` reads

ArrayName = Literal[Table, "entity_extras", "relation_extras", "relation_inverses", "entity_biases"]
Arrays = Mapping[ArrayName, Vectors]

# For each float32 array: the table whose keys number its rows, and whether a row is a vector (True)
# or a single number (False).
ARRAYS: dict[ArrayName, tuple[Table, bool]] = {
    "words": (WORDS, True),
    "entities": (ENTITIES, True),
    "relations": (RELATIONS, True),
    "entity_extras": (ENTITIES, True),
    "relation_extras": (RELATIONS, True),
    "relation_inverses": (RELATIONS, True),
    "entity_biases": (ENTITIES, False),
}


class Check(Struct, frozen=True):
    """Filtered MRR on the validation split, during training."""

    epoch: int
    mrr: float


class RerankerSummary(Struct, frozen=True, kw_only=True):
    """The triples that the reranker was fitted on, and its cross-validated MRR on them."""

    valid: int  # triples from the validation split
    train: int  # training triples that were withheld from the vectors until it was fitted
    vectors_mrr: float | None
    mrr: float | None
    helps: bool  # whether its network was kept; if not, a linear model ranks the answers
    inherited: bool = False  # whether it, and these figures, come from the run of `--init`
    changed: int = 0  # triples that updates have added or removed since it was fitted


class Origin(Struct, frozen=True, kw_only=True):
    """The run or file of vectors that `--init` started from."""

    kind: Literal["run", "vectors"]
    path: str
    fingerprint: str  # of the vectors that were taken
    frozen: bool
    matched: dict[Table, int]  # the number of keys that it had a vector for
    leaked: dict[str, int] = {}  # by split: held-out triples that it had been trained on


class PretrainedModel(Struct, frozen=True):
    name: str  # on the hub, or else its folder's absolute path
    revision: str  # the hub's commit, or else a hash of the weights


class RunManifest(storage.Manifest, kw_only=True):
    kind: str = "run"
    model: str
    settings: Settings
    dataset_path: str
    dataset: DatasetManifest
    vectors: list[ArrayName] = field(default_factory=list)  # the arrays under vectors/
    finished: datetime | None = None
    seconds: float = 0.0
    tokens: int = 0  # as processed, over all epochs
    triples: int = 0
    validation: list[Check] = field(default_factory=list)
    reranker: RerankerSummary | None = None
    has_encoder: bool = False
    has_matcher: bool = False
    pretrained: PretrainedModel | None = None
    init: Origin | None = None
    # Today's default for each setting whose default has changed since the run began.
    changed_defaults: dict[str, Any] = field(default_factory=dict)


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

    @property
    def source(self) -> DatasetManifest:
        return self.manifest.dataset

    def has(self, name: ArrayName) -> bool:
        return name in self.manifest.vectors

    def lack(self, name: ArrayName) -> str:
        """Return the message that says why the run has no such vectors."""
        if name != WORDS and self.sizes.entities and not self.sizes.triples["train"]:
            return f"This needs triples, and {self.path} has none. Preprocess with --triples."
        side = "text" if name == WORDS else "graph"
        return f"{self.path} has no vectors for {name}: it trained on no {side}."

    def require(self, name: ArrayName) -> None:
        if not self.has(name):
            raise JoinerError(self.lack(name))

    def vectors(self, name: ArrayName) -> Vectors:
        """Return an array as the model scores with it, mapped from disk."""

        def load() -> Vectors:
            (table, is_wide), file = ARRAYS[name], f"{VECTORS}/{name}.npy"
            array = self.array(file, mapped=True)
            shape = (self.count(table), *[self.manifest.settings.dim] * is_wide)
            if array.dtype != np.float32 or array.shape != shape:
                raise storage.damaged(self.path / file, "it does not match the manifest")
            return array

        self.require(name)
        return self.once(name, load)

    @cached_property
    def scorer(self) -> Scorer:
        self.require(RELATIONS)
        arrays = {name: self.vectors(name) for name in self.manifest.vectors if name != WORDS}
        return make_scorer(self.manifest.settings, arrays)

    @cached_property
    def is_joint(self) -> bool:
        """Whether words and entities share a space."""
        coupling = self.manifest.settings.coupling
        if not (self.has(WORDS) and self.has(ENTITIES)):
            return False
        if not coupling:
            return not self.has(RELATIONS)  # With no triples, entities are placed by their text.
        described = bool(coupling.kind == "term" and coupling.described and self.sizes.descriptions)
        return coupling.kind == "samples" or (
            coupling.beta > 0 and (len(self.anchors) > 0 or described)
        )

    @property
    def embeds_texts(self) -> bool:
        return self.has(WORDS) or self.manifest.has_encoder

    @cached_property
    def anchored(self) -> Ids:
        """For each word: its entity, or -1."""
        return self.anchors.by_word(self.sizes.words)

    @cached_property
    def facts(self) -> Ids:
        """The triples of every split."""
        return np.concatenate([self.triples(split) for split in SPLITS])

    @cached_property
    def quotable_tokens(self) -> Ids:
        """The tokens that the reranker's passages index, or none if the dataset has gone."""
        with suppress(JoinerError):
            if self.holds(TOKENS):
                return self.array(TOKENS, mapped=True)
            # A checksum of the whole corpus would cost far more than the quotation is worth.
            return storage.read_array(self.open_dataset().path / TOKENS, mapped=True)
        return np.empty(0, np.int32)

    def copy_without_text(self, folder: Path) -> None:
        """Copy the run, but for any sentences of the user's documents that it holds."""
        from joiner.store.upgrade.run import PASSAGE_TOKENS

        self.copy_to(folder, leave_out=[PASSAGE_TOKENS])

    def whole_graph(self, data: Path | None = None) -> Graph:
        """Return the graph with its held-out splits. `data` is the dataset, if it has moved."""
        counted = self.sizes.triples
        lacks_held_out = any(counted[split] and not len(self.triples(split)) for split in SPLITS)
        return self.open_dataset(data).graph if data or lacks_held_out else self.graph

    @property
    def dataset_path(self) -> Path:
        return (self.path.resolve() / self.manifest.dataset_path).resolve()

    @property
    def inputs(self) -> list[Path]:
        return self.source.input_paths(self.dataset_path)

    def open_dataset(self, path: Path | None = None) -> Dataset:
        """Open the dataset that this run was trained on, at `path` if it has moved."""
        path, is_given = path or self.dataset_path, path is not None
        if not (is_given or path.exists()):
            raise JoinerError(f"The dataset of {self.path} is not at {path}. Pass --data.")
        dataset = Dataset.open(path)
        if dataset.manifest.fingerprint != self.source.fingerprint:
            raise JoinerError(
                f"{path} is not the dataset that {self.path} was trained on.\n"
                "Pass that one with --data, or train again."
            )
        return dataset


def make_scorer(settings: Settings, arrays: Arrays) -> Scorer:
    assert settings.graph is not None  # or there would be no relations
    return Scorer(
        model=settings.graph.model,
        metric=settings.graph.metric,
        entities=arrays["entities"],
        relations=arrays["relations"],
        entity_extras=arrays.get("entity_extras"),
        relation_extras=arrays.get("relation_extras"),
        relation_inverses=arrays.get("relation_inverses"),
        entity_biases=arrays.get("entity_biases"),
    )


def start_run(folder: Path, manifest: RunManifest, dataset: Dataset, anchors: Anchors) -> None:
    dataset.copy_numbering(folder)
    anchors.save(folder)
    storage.seal(folder, manifest, LOG, CHECKPOINT)


def finish_run(
    run: Run, finished: RunManifest, parts: Mapping[str, Mapping[Any, NDArray[Any]]]
) -> None:
    """Add the trained arrays. The run counts as finished once its manifest is replaced, last."""
    with replacing.amending(run) as draft:
        for name in run.derived:  # A run that an older release began is finished in today's format.
            run.copy_file(name, draft)
        for part, some in parts.items():
            for name, array in some.items():
                (draft / part).mkdir(exist_ok=True)
                storage.write_array(draft / part / f"{name}.npy", array)
    finished = structs.replace(finished, files=run.manifest.files, format=storage.FORMAT)
    storage.write_manifest(run.path, finished)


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
            f"There is no finished run under {parent}. Name one with --run, or train one."
        )
    return max(times)[1]
