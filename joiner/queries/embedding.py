"""Write a vector for each text of a file."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from joiner.base import progress
from joiner.base.arrays import Vectors, firsts_of
from joiner.base.machine import usable_cpus
from joiner.base.threads import thread_map
from joiner.formats.tables.texts import read_texts
from joiner.formats.vectors.export import plan_files, write_vectors
from joiner.formats.vectors.tables import Point
from joiner.queries.texts import TextEmbedder
from joiner.store.run import Run

# The characters in a batch. It is large, because most of the work is done once for each word in it.
BATCH = 6_000_000
# Each text counts as this many more characters, so that a batch of short texts fits in memory too.
TEXT_OVERHEAD = 50
# Each thread holds a batch, and more threads would mostly wait for the interpreter's lock.
MOST_THREADS = 8


def embed_texts(run: Run, texts: Sequence[str]) -> tuple[Vectors, dict[str, int]]:
    """Return the vectors, and the numbers of texts with a guessed word and with no known word."""
    embedder, counts = TextEmbedder.of(run), {"guessed": 0, "empty": 0}
    vectors = np.empty((len(texts), run.manifest.settings.dim), np.float32)
    batch_of = np.cumsum([len(text) + TEXT_OVERHEAD for text in texts], dtype=np.int64) // BATCH
    bounds = [*firsts_of(batch_of).tolist(), len(texts)]

    def embed(span: tuple[int, int]) -> tuple[int, int, int]:
        some = embedder.embed(texts[slice(*span)])
        vectors[slice(*span)] = some.vectors
        return span[1], int(some.has_guess.sum()), int(some.is_empty.sum())

    for done, guessed, empty in thread_map(
        embed, pairwise(bounds), min(usable_cpus(), MOST_THREADS)
    ):
        counts = {"guessed": counts["guessed"] + guessed, "empty": counts["empty"] + empty}
        progress.advance("Embedding", done, len(texts), "texts")
    return vectors, counts


def embed_file(
    run: Run, source: Path, out: Path, format: str | None, overwrite: bool, encoding: str
) -> dict[str, Any]:
    inputs = [source, *run.inputs]
    plan_files(out, format, overwrite, inputs)  # Refuse a bad `out` before doing the work.
    keys, texts, skipped = read_texts(source, encoding)
    vectors, counts = embed_texts(run, texts)
    points = (Point(text, key, "text") for key, text in zip(keys, texts, strict=True))
    written = write_vectors(keys, vectors, out, format, overwrite, points, inputs)
    return written | counts | {"skipped": skipped}
