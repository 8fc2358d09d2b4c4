"""Datasets of older formats.

A run's manifest holds a copy of its dataset's, so the manifest steps are applied to that copy too.
"""

from joiner.store.graph import CONFIRMED, FALSE, no_triples
from joiner.store.storage import DerivedFiles, Fields, Folder
from joiner.store.upgrade.step import Step, list_files

# The files that a dataset and a run of format 1 both have.
SHARED_FILES_1 = (
    "words.txt",
    "counts.npy",
    "entities.txt",
    "relations.txt",
    "names.txt",
    "train.npy",
    "valid.npy",
    "test.npy",
    "anchors.npy",
)


def _manifest_1(fields: Fields) -> None:
    own = "tokens.npy", "links.npy", "evidence.npy", "link_evidence.npy"
    list_files(fields, [*SHARED_FILES_1, *own])


def shared_files_2(old: Folder) -> DerivedFiles:
    """Neither a dataset nor a run of format 2 stored false or confirmed facts."""
    return {f"{name}.npy": no_triples for name in (FALSE, CONFIRMED)}


STEPS = {1: Step(_manifest_1), 2: Step(files=shared_files_2)}
