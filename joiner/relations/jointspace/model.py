"""Fitted relations on disk, with a copy of the vectors, so that they answer queries alone."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from msgspec import Struct

from joiner.base.arrays import Rows
from joiner.base.errors import JoinerError, UsageError
from joiner.base.words import Tokeniser
from joiner.formats.tables.cells import listed
from joiner.jointspace.estimator import JointSpaceClassifier
from joiner.relations.jointspace.features import PairFeatures
from joiner.relations.jointspace.pair_classifier import WEIGHTS, PairClassifier
from joiner.relations.jointspace.vectors import TermVectors
from joiner.store import storage

KIND = "jointspace model"
ARGUMENTS = ("first", "second")
CLASSIFIER = "decider"  # the file of a `PairClassifier`: its weights, and then its threshold

Tables = tuple[TermVectors, TermVectors]


class Entry(Struct, frozen=True):
    """One relation. Its arrays are under relations/, by its place in the list."""

    name: str
    arrays: list[str]


class JointSpaceManifest(storage.Manifest, kw_only=True):
    kind: str = KIND
    pairs: str
    sources: list[str]  # one if the arguments share their vectors
    tokenisers: tuple[Tokeniser, Tokeniser] = (Tokeniser(), Tokeniser())  # of each argument
    words: tuple[int, int] = (0, 0)  # the rows of each that other terms are composed of
    mu: float | None  # as asked for; None leaves it to validation
    dim: int | None
    negatives: int
    seed: int
    relations: list[Entry]


@dataclass(frozen=True)
class FittedRelation:
    name: str
    known: Rows  # the positive examples, as rows of the two arguments' vectors
    classifier: PairClassifier


@dataclass(frozen=True)
class JointSpaceModel(storage.Folder):
    manifest: JointSpaceManifest

    @classmethod
    def open(cls, path: Path) -> "JointSpaceModel":
        if not path.exists():
            raise JoinerError(f"There is no model at {path}. Run joiner jointspace fit.")
        manifest = storage.read_manifest(path, KIND, JointSpaceManifest)
        if len(manifest.sources) not in (1, 2) or not manifest.relations:
            raise storage.damaged(path / storage.MANIFEST, "it lists no vectors or no relations")
        return cls(path, manifest)

    @cached_property
    def vectors(self) -> tuple[TermVectors, TermVectors]:
        """Of the first argument, and of the second."""
        own = self.manifest
        folders = zip(ARGUMENTS, own.sources, own.tokenisers, own.words, strict=False)
        loaded = [TermVectors.load(self, *folder) for folder in folders]
        return loaded[0], loaded[-1]

    @property
    def names(self) -> list[str]:
        return [entry.name for entry in self.manifest.relations]

    def find(self, name: str) -> str | None:
        """Return the model's spelling of a relation's name."""
        return next((own for own in self.names if own.casefold() == name.casefold()), None)

    def relation(self, name: str | None = None, tables: Tables | None = None) -> FittedRelation:
        """Load a relation. Its name may be left out if the model has no other.

        `tables` are the model's vectors, with added rows for terms that were composed.
        """
        if name is None and len(self.names) > 1:
            raise UsageError(f"Choose one with --relation: {listed(self.names)}.")
        own = self.names[0] if name is None else self.find(name)
        if own is None:
            raise UsageError(f"{self.path} has no relation {name!r}. It has {listed(self.names)}.")
        number = self.names.index(own)
        folder = self.path / "relations" / str(number)
        known = self.array(f"relations/{number}/known.npy")
        if known.shape[1:] != (2,) or not len(known):
            raise storage.damaged(folder / "known.npy", "it does not hold pairs")
        for rows, table in zip(known.T, self.vectors, strict=True):
            storage.check_ids(folder / "known.npy", rows, len(table.keys))
        keys = self.manifest.relations[number].arrays
        arrays = {key: self.array(f"relations/{number}/{key}.npy") for key in keys}
        space = JointSpaceClassifier.from_arrays(arrays)
        sizes = [table.vectors.shape[1] for table in self.vectors]
        if (space.first_dim, space.n_features_in_) != (sizes[0], sum(sizes)):
            raise storage.damaged(folder, "it does not match the model's vectors")
        weights = arrays.get(CLASSIFIER, np.empty(0))
        if weights.shape != (len(WEIGHTS) + 1,):
            raise storage.damaged(
                folder / f"{CLASSIFIER}.npy", "it has the wrong number of weights"
            )
        first, second = tables or self.vectors
        features = PairFeatures(first.directions, second.directions, known)
        classifier = PairClassifier(space, features, weights[:-1], float(weights[-1]))
        return FittedRelation(own, known, classifier)


def side_of(argument: str) -> int:
    if argument not in ARGUMENTS:
        raise UsageError(f"There is no argument {argument!r}. Choose first or second.")
    return ARGUMENTS.index(argument)


def save_relation(
    model: Path, number: int, name: str, known: Rows, classifier: PairClassifier
) -> Entry:
    folder = model / "relations" / str(number)
    folder.mkdir(parents=True)
    arrays = classifier.space.to_arrays()
    arrays[CLASSIFIER] = np.append(classifier.weights, classifier.threshold)
    for key, array in {**arrays, "known": known}.items():
        storage.write_array(folder / f"{key}.npy", array)
    return Entry(name, list(arrays))
