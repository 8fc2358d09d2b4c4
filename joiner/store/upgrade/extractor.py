"""Relation extractors of older formats. The run inside one is upgraded as any run is."""

from joiner.store.storage import MANIFEST, Fields
from joiner.store.upgrade import run
from joiner.store.upgrade.step import Step, list_files


def _manifest_1(fields: Fields) -> None:
    copied_run = [f"run/{name}" for name in (*run.FILES_1, MANIFEST)]
    list_files(fields, ["features.txt", "extractor.npy", "embeddings.npy", *copied_run])


STEPS = {1: Step(_manifest_1)}
