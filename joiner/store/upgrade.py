"""Present a folder of an older format as one of today's. Nothing is ever rewritten on disk."""

from typing import Any

from numpy.typing import NDArray

from joiner.store.storage import FORMAT, Folder

# Format 2 kept the passages that it quotes in the run, end to end.
PASSAGE_TOKENS = "reranker/evidence.passages.tokens.npy"


def format_once_finished(run: Folder) -> int:
    """A run of format 2 gets today's files when it is resumed. Format 1 lacks others as well."""
    return 1 if run.manifest.format == 1 else FORMAT


def keeps_own_passages(run: Folder) -> bool:
    return run.manifest.format == 2


def reranker_array(run: Folder, name: str) -> NDArray[Any]:
    if run.manifest.format == 2:
        name = name.replace("evidence.text.", "evidence.")
    if name in ("evidence.passages.starts", "evidence.passages.stops"):
        bounds = run.array("reranker/evidence.passages.starts.npy")
        return bounds[:-1] if name.endswith("starts") else bounds[1:]
    return run.array(f"reranker/{name}.npy", mapped=True)
