"""Runs of older formats."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from joiner.base.arrays import Ids, Vectors
from joiner.base.errors import JoinerError
from joiner.config import auto
from joiner.store.dataset import TOKENS
from joiner.store.run import Run
from joiner.store.storage import DerivedFiles, Fields
from joiner.store.upgrade import dataset, encoder, reranker
from joiner.store.upgrade.settings import upgrade_settings
from joiner.store.upgrade.step import Step, list_files

FILES_1 = (
    *dataset.SHARED_FILES_1,
    "log.jsonl",
    "checkpoint.npz",
    "vectors/words.npy",
    "vectors/entities.npy",
    "vectors/relations.npy",
    "vectors/entity_extras.npy",
    "vectors/relation_extras.npy",
    "vectors/relation_inverses.npy",
    "vectors/entity_biases.npy",
)
# Format 2 kept the passages that it quotes in the run, end to end. A copy of the run omits them.
PASSAGE_TOKENS = "reranker/evidence.passages.tokens.npy"


def _manifest_1(fields: Fields) -> None:
    list_files(fields, FILES_1)
    dataset.STEPS[1].manifest(fields["dataset"])


def _files_1(old: Run) -> DerivedFiles:
    return {f"{split}.npy": partial(_held_out_triples, old, split) for split in ("valid", "test")}


def _held_out_triples(old: Run, split: str) -> Ids:
    """Format 1 left these in the dataset, and stored an empty array in the run."""
    try:
        return old.open_dataset().triples(split)
    except JoinerError:
        return old.triples(split)


def _manifest_2(fields: Fields) -> None:
    dataset.STEPS[2].manifest(fields["dataset"])
    fields["changed_defaults"] = changed = upgrade_settings(fields["settings"])
    # Format 2 gave a run with a reranker as many graph epochs as one without.
    graph, sizes = fields["settings"].get("graph"), fields["dataset"]["sizes"]
    if graph and graph["epochs"] == auto.graph_epochs(triples := sizes["triples"]["train"]):
        changed["graph.epochs"] = auto.reranked_epochs(triples, sizes["entities"], sizes["tokens"])


def _files_2(old: Run) -> DerivedFiles:
    files = {**_reranker_files_2(old), **reranker.files_2(old)} if old.manifest.reranker else {}
    return {**files, **encoder.files_2(old), **dataset.shared_files_2(old)}


def _reranker_files_2(old: Run) -> DerivedFiles:
    """The reranker's arrays about text have moved under `evidence.text`."""
    parts = "names", "plain", "words", "spellings", "passages"
    renamed = {
        name.replace("evidence.", "evidence.text."): partial(old.array, name, mapped=True)
        for name in old.manifest.files
        if name.startswith(tuple(f"reranker/evidence.{part}." for part in parts))
    }
    offsets = partial(old.array, "reranker/evidence.passages.starts.npy")
    return {
        **renamed,
        "reranker/evidence.text.passages.starts.npy": lambda: offsets()[:-1],
        "reranker/evidence.text.passages.stops.npy": lambda: offsets()[1:],
        TOKENS: partial(_passage_tokens, old),
    }


def _passage_tokens(old: Run) -> Ids:
    if old.holds(PASSAGE_TOKENS):
        return old.array(PASSAGE_TOKENS, mapped=True)
    return np.empty(0, np.int32)


def resumable_state(state: Mapping[str, Vectors], stored: Mapping[str, Any]) -> dict[str, Vectors]:
    """Leave out the encoder's solver, if a checkpoint of format 2 has it in another size.

    That format had rows for entities with no text too. The solver then starts again from zero.
    """
    solver = [name for name in ("terms", "duals") if name in state]
    fits = all(
        sum(stored[key].size for key in stored if key.startswith(f"{name}.")) == state[name].size
        for name in solver
    )
    return {name: array for name, array in state.items() if fits or name not in solver}


STEPS = {1: Step(_manifest_1, _files_1), 2: Step(_manifest_2, _files_2)}
