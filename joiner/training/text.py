"""Prepare the text objective."""

import math

import numpy as np
from numpy.typing import NDArray

from joiner.base.arrays import Counts
from joiner.config.settings import TextSettings
from joiner.store.dataset import Dataset
from joiner.training.layout import Layout
from joiner.training.objective import Objective, noise_pool
from joiner_kernels.sampling import CHANCES
from joiner_kernels.tables import aligned
from joiner_kernels.text.corpus import MARGIN, Windows
from joiner_kernels.text.window import Score, make_scratch


def keep_chances(counts: Counts, sample: float) -> NDArray[np.float64]:
    """Return the chance that subsampling keeps each word, by word2vec's rule."""
    if not sample:
        return np.ones(len(counts))
    rarity = sample * counts.sum() / np.maximum(counts, 1)
    chances: NDArray[np.float64] = np.minimum(np.sqrt(rarity) + rarity, 1)
    return chances


def pairs_per_epoch(text: TextSettings, counts: Counts) -> float:
    """Each kept token reaches 1 to `window` words on each side. Line ends cut a few pairs."""
    return float((keep_chances(counts, text.sample) * counts).sum()) * (text.window + 1)


def text_objective(
    text: TextSettings,
    dataset: Dataset,
    with_hyperlinks: bool,
    layout: Layout,
    workers: int,
    random: np.random.Generator,
) -> Objective:
    counts, tokens, epochs = dataset.vocabulary.counts, dataset.tokens, int(text.epochs)
    for kind in "words", "contexts":
        layout.scatter(kind, 0.5 / layout.dim, random)

    pairs = pairs_per_epoch(text, counts)
    span = min(max(round(text.batch * counts.sum() / pairs), 1), len(tokens), text.batch)
    spans = -(-len(tokens) // span)
    chances = np.concatenate([[1], keep_chances(counts, text.sample)]) * CHANCES
    pool_size = max(16 * len(counts), 4 * (span + 1) * text.negatives, 1 << 20)
    line = span + 2 * MARGIN * text.window + 2
    windows = Windows(
        steps=spans * epochs,
        tokens=tokens,
        span=span,
        stride=scattering_stride(spans),
        chances=chances.astype(np.int32),
        noise=noise_pool(layout.rows("contexts"), counts**text.noise_power, pool_size, random),
        hyperlinks=dataset.hyperlinks if with_hyperlinks else dataset.hyperlinks[:0],
        entities=layout.starts.get("entities", 0),
        contexts=layout.starts["contexts"],
        window=text.window,
        negatives=text.negatives,
        score=Score(text.model == "euclidean", np.float32(text.bias)),
        rate=np.float32(text.rate),
        scratch=make_scratch(workers, layout.dim, 2 * text.window, text.negatives + 1),
        line=aligned(workers, line, dtype=np.int32),
        rows=aligned(workers, line, dtype=np.int32),
        centres=aligned(workers, line, dtype=np.int32),
        pair=aligned(workers, 4 + 2 * text.window, dtype=np.int32),
        words=aligned(workers, 2 * text.window, dtype=np.int32),
        targets=aligned(workers, text.negatives + 1, dtype=np.int32),
        tally=aligned(workers, 2, dtype=np.float64),
    )
    scores = pairs * epochs * (text.negatives + 1)
    kept, drawn = keep_chances(counts, text.sample) * counts * epochs, counts**text.noise_power
    writes = [
        (layout.rows("words"), kept * (text.window + 1)),
        (layout.rows("contexts"), kept + drawn * (kept.sum() * text.negatives / drawn.sum())),
    ]
    return Objective(windows, dataset.manifest.sizes.tokens * epochs, scores, writes=writes)


def scattering_stride(count: int) -> int:
    """Steps of the golden ratio mix the corpus evenly, however its documents were sorted."""
    stride = max(round(count * 0.6180339887), 1)
    while math.gcd(stride, count) != 1:
        stride += 1
    return stride
