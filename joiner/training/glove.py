"""Prepare GloVe's objective. The co-occurrence counts are kept in a memory-mapped file.

Each chunk of the corpus is counted by sorting, and its pairs are partitioned among files by a hash.
All counts of one pair thus end up in one file, which is small enough to sum in memory.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from joiner.base.arrays import Counts, Ids
from joiner.base.errors import JoinerError
from joiner.config.settings import TextSettings
from joiner.store.dataset import Dataset
from joiner.training.layout import Layout
from joiner.training.objective import Objective, make_loss_sums
from joiner.training.text import scattering_stride
from joiner_kernels.optimiser import make_optimiser
from joiner_kernels.text.glove import CELL, SPAN, Cells

# The exponent α of GloVe's weighting function, as published.
WEIGHT_POWER = 0.75
# A cell has two scores, but counts as this many when the coupling is weighted, because each moves
# its vectors about as far as all the pairs of a window do.
SCORES_PER_CELL = 20


def glove_objective(
    text: TextSettings,
    dataset: Dataset,
    scratch: Path,
    layout: Layout,
    workers: int,
    random: np.random.Generator,
) -> Objective:
    for kind in "words", "contexts":
        layout.initialise(kind, 0.5 / layout.dim, random)
    path, words = scratch / "cells", len(dataset.vocabulary)
    with path.open("wb") as file:
        for a, b, counts in cooccurrences(
            dataset.tokens, words, text.window, text.memory * 10**6, scratch
        ):
            counts = np.where(a == b, 2 * counts, counts)  # each of the two is the other's context
            cells = np.empty(len(counts), CELL)
            cells["a"], cells["b"], cells["log"] = a, b, np.log(counts)
            cells["weight"] = np.minimum(counts / text.count_cap, 1) ** WEIGHT_POWER
            file.write(cells[random.permutation(len(cells))].tobytes())
    if not path.stat().st_size:
        raise JoinerError(f"No line of {dataset.path} has two words, so there is nothing to count.")

    cells, epochs = np.asarray(np.memmap(path, CELL, "r")), int(text.epochs)
    spans = -(-len(cells) // SPAN)
    glove = Cells(
        steps=spans * epochs,
        cells=cells,
        stride=scattering_stride(spans),
        contexts=layout.starts["contexts"],
        optimiser=make_optimiser(text.rate, True, layout.dim),
        biases=np.zeros((2 * words, 2), np.float32),
        loss_sums=make_loss_sums(workers),
    )
    tokens, scores = dataset.manifest.sizes.tokens * epochs, len(cells) * epochs * SCORES_PER_CELL
    return Objective(glove, tokens, scores, {"biases": glove.biases})


PAIR = np.dtype([("key", np.int64), ("count", np.float32)])
BYTES_PER_PAIR = 64  # at the peak of counting or summing
LARGEST_CHUNK = 1 << 21  # pairs; a sort of more falls out of the cache


def cooccurrences(
    tokens: Ids, words: int, window: int, budget: int, scratch: Path
) -> Iterator[tuple[Counts, Counts, NDArray[Any]]]:
    """Yield words a ≤ b and their counts, each pair once. Words d apart on a line count 1/d."""
    room = max(budget // BYTES_PER_PAIR, window)
    parts = [scratch / f"pairs-{n}" for n in range(-(-len(tokens) * window // room))]
    step = min(room, max(LARGEST_CHUNK, 1000 * len(parts))) // window
    for start in range(0, len(tokens), step):
        pairs = _count(tokens[start : start + step + window], step, words, window)
        mixed = pairs["key"].astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(32)
        part = (mixed * np.uint64(len(parts)) >> np.uint64(32)).astype(
            np.min_scalar_type(len(parts))
        )
        edges = np.cumsum(np.bincount(part, minlength=len(parts)))[:-1]
        dealt = np.split(pairs[np.argsort(part, kind="stable")], edges)
        for path, share in zip(parts, dealt, strict=True):
            with path.open("ab") as file:
                file.write(share.tobytes())
    for path in parts:
        pairs = np.fromfile(path, PAIR)
        path.unlink()
        keys, inverse = np.unique(pairs["key"], return_inverse=True)
        yield keys // words, keys % words, np.bincount(inverse, pairs["count"], len(keys))


def _count(tokens: Ids, own: int, words: int, window: int) -> NDArray[np.void]:
    """Count the pairs that start among the first `own` tokens."""
    ids, line = tokens.astype(np.int64), np.cumsum(tokens < 0)
    found = []
    for distance in range(1, window + 1):
        right = ids[distance : distance + own]
        left = ids[: len(right)]
        together = (line[: len(right)] == line[distance : distance + own]) & (left >= 0)
        key = np.minimum(left, right) * words + np.maximum(left, right)
        found.append(key[together] << 7 | distance)  # one sort then orders keys and distances
    packed = np.sort(np.concatenate(found))
    starts = np.flatnonzero(np.diff(packed >> 7, prepend=-1))
    pairs = np.empty(len(starts), PAIR)
    pairs["key"] = packed[starts] >> 7
    pairs["count"] = np.add.reduceat(1 / (packed & 127), starts)
    return pairs
