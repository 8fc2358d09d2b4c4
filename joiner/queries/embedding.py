"""Write a vector for each text of a file."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from joiner.base import progress
from joiner.base.arrays import Vectors
from joiner.base.machine import usable_cpus
from joiner.formats.export import plan_files, write_vectors
from joiner.formats.texts import read_texts
from joiner.formats.vector_tables import Point
from joiner.queries.texts import TextEmbedder
from joiner.rerank.evidence import in_threads
from joiner.store.run import Run

BATCH = 10_000  # texts


def embed_texts(run: Run, texts: Sequence[str]) -> tuple[Vectors, dict[str, int]]:
    """Return the vectors, and how many texts have a guessed word or nothing that is known."""
    embedder, counts = TextEmbedder.of(run), {"guessed": 0, "empty": 0}
    vectors = np.empty((len(texts), run.manifest.settings.dim), np.float32)
    starts = range(0, len(texts), BATCH)

    def embed(start: int) -> tuple[int, int]:
        some = embedder.embed(texts[start : start + BATCH])
        vectors[start : start + BATCH] = some.vectors
        return int(some.has_guess.sum()), int(some.is_empty.sum())

    for start, (guessed, empty) in zip(
        starts, in_threads(embed, starts, usable_cpus()), strict=True
    ):
        counts = {"guessed": counts["guessed"] + guessed, "empty": counts["empty"] + empty}
        progress.advance("Embedding", min(start + BATCH, len(texts)), len(texts), "texts")
    return vectors, counts


def embed_file(
    run: Run, source: Path, out: Path, format: str | None, overwrite: bool, encoding: str
) -> dict[str, Any]:
    inputs = [source, *run.inputs]
    plan_files(out, format, overwrite, inputs)  # so that a refusal comes before the work
    keys, texts, skipped = read_texts(source, encoding)
    vectors, counts = embed_texts(run, texts)
    points = (Point(text, key, "text") for key, text in zip(keys, texts, strict=True))
    written = write_vectors(keys, vectors, out, format, overwrite, points, inputs)
    return written | counts | {"skipped": skipped}
