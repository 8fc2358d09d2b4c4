"""Prepare the text objective."""

import math

import numpy as np
from numpy.typing import NDArray

from joiner.base.arrays import Counts
from joiner.config.settings import TextSettings
from joiner.store.dataset import Dataset
from joiner.training.layout import Layout
from joiner.training.objective import Objective, make_tally, repeated_by_weight
from joiner_kernels.graph.metrics import METRICS
from joiner_kernels.products import ALL_GROUPS, FINEST
from joiner_kernels.sampling import CHANCES
from joiner_kernels.tables import LANES, aligned, for_workers
from joiner_kernels.text.corpus import MARGIN, Windows
from joiner_kernels.text.stretch import Line, Score, make_scratch, reach_of

# Unless `text.exact` is set: the share of a token's negatives that are drawn, and their grain.
SHARE, GRAIN = 0.33, 0.4
CUT = 3  # of the farthest neighbours on each side of a stretch, in which few tokens have a part
# Shared negatives jolt a context vector, so one that is met more often than this moves more slowly.
FULL_PACE, SLOWING = 60, 0.38
# All of a token's pairs act in one step, so their rates may sum to 1, and its negatives' to this.
MOST_PUSH = 8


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
    keeping = keep_chances(counts, text.sample)
    # A hyperlink is a stretch of one token, so no other pair would make up for those cut off.
    beyond = text.window if text.exact or with_hyperlinks else max(text.window - CUT, 0)
    is_euclidean, neighbours = text.model == "euclidean", LANES + 2 * beyond
    wanted = text.negatives * (text.window + 1) * (1 if text.exact else SHARE)
    targets = -(-(neighbours + math.ceil(wanted)) // ALL_GROUPS) * ALL_GROUPS
    kept, paces = keeping * counts * epochs, np.ones(len(layout.with_replicas), np.float32)
    if not text.exact:
        paces[layout.rows("contexts")] = np.maximum(kept / FULL_PACE, 1) ** -SLOWING
    score = Score(
        metric=METRICS["squared" if is_euclidean else "dot"],
        dim=layout.dim,
        bias=np.float32(text.bias),
        curve=np.float32(is_euclidean),
        window=text.window,
        beyond=beyond,
        reach=reach_of(text.window, beyond),
        negatives=targets - neighbours,
        weight=np.float32(text.negatives / (targets - neighbours)),
        grain=np.float32(FINEST if text.exact else GRAIN),
    )
    pool_size = max(16 * len(counts), 4 * (span // LANES + 2) * score.negatives, 1 << 20)
    # Words are in order of frequency, so any run of the scattered pool has its share of each band.
    drawn = counts**text.noise_power
    noise = repeated_by_weight(layout.rows("contexts"), drawn, pool_size, random)
    line = span + 2 * (MARGIN + 1) * text.window + 2 * LANES + 1
    line += (span // LANES + 2) * score.negatives
    windows = Windows(
        steps=spans * epochs,
        tokens=tokens,
        span=span,
        stride=scattering_stride(spans),
        chances=(np.append(0, keeping) * CHANCES).astype(np.int32),
        noise=noise[np.arange(len(noise)) * scattering_stride(len(noise)) % len(noise)],
        hyperlinks=dataset.hyperlinks if with_hyperlinks else dataset.hyperlinks[:0],
        entities=layout.starts.get("entities", 0),
        contexts=layout.starts["contexts"],
        score=score,
        paces=paces,
        rate=np.float32(min(text.rate, min(1, MOST_PUSH / text.negatives) / (text.window + 1))),
        scratch=make_scratch(workers, layout.dim, targets),
        lines=Line._make(for_workers(workers, aligned(line, dtype=kind)) for kind in "iifi"),
        tally=make_tally(workers),
    )
    scores = pairs * epochs * (text.negatives + 1)
    stretches = kept.sum() / LANES
    writes = [
        (layout.rows("words"), kept),
        (layout.rows("contexts"), kept + drawn * (stretches * score.negatives / drawn.sum())),
    ]
    return Objective(windows, dataset.manifest.sizes.tokens * epochs, scores, writes=writes)


def scattering_stride(count: int) -> int:
    """Steps of the golden ratio visit every part of a list evenly, however it was sorted."""
    stride = max(round(count * 0.6180339887), 1)
    while math.gcd(stride, count) != 1:
        stride += 1
    return stride
