"""Prepare the text objective."""

import math

import numpy as np
from numpy.typing import NDArray

from joiner.base.arrays import Counts
from joiner.config.settings import TextSettings
from joiner.store.dataset import Dataset
from joiner.training.layout import Layout
from joiner.training.objective import Objective, make_loss_sums, repeated_by_weight
from joiner_kernels.graph.metrics import METRICS
from joiner_kernels.products import ALL_GROUPS, FINEST_STEP
from joiner_kernels.sampling import CHANCES
from joiner_kernels.tables import LANES, aligned, for_workers
from joiner_kernels.text.corpus import MARGIN, Windows
from joiner_kernels.text.stretch import Line, Score, make_scratch, window_weights_of

# Unless `text.exact` is set, training makes the next three approximations, for speed.
# 1. A stretch of 16 tokens draws this share of the negatives that one token's pairs would, and
# rounds their coefficients to multiples of this step.
NEGATIVES_SHARE = 0.33
QUANTISATION_STEP = 0.4
# 2. This many of the farthest neighbours on each side of a stretch are not scored, because they
# are in the windows of few of its tokens.
SKIPPED_NEIGHBOURS = 3
# 3. A shared negative gets 16 tokens' updates at once, which is noisy. A context vector that is
# seen more often than this in a run therefore has its rate divided by this power of the excess.
FULL_RATE_COUNT = 60
SLOWING_POWER = 0.38

# All of a token's pairs are applied in one step. To keep that stable, the rate is capped so that
# it sums to at most 1 over the token's neighbours, and to at most this over its negatives.
MOST_NEGATIVE_RATE = 8


def keep_chances(counts: Counts, sample: float) -> NDArray[np.float64]:
    """Return the chance that subsampling keeps each word, by word2vec's rule."""
    if not sample:
        return np.ones(len(counts))
    rarity = sample * counts.sum() / np.maximum(counts, 1)
    chances: NDArray[np.float64] = np.minimum(np.sqrt(rarity) + rarity, 1)
    return chances


def pairs_per_epoch(text: TextSettings, counts: Counts) -> float:
    """Estimate an epoch's word pairs. A kept token pairs with 1 to `window` words on each side."""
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
        layout.initialise(kind, 0.5 / layout.dim, random)

    pairs = pairs_per_epoch(text, counts)
    span = min(max(round(text.batch * counts.sum() / pairs), 1), len(tokens), text.batch)
    spans = -(-len(tokens) // span)
    keeping = keep_chances(counts, text.sample)
    # A hyperlink's entity is a stretch of one token, so no other pair could make up for skipped
    # ones.
    overhang = (
        text.window if text.exact or with_hyperlinks else max(text.window - SKIPPED_NEIGHBOURS, 0)
    )
    is_euclidean, neighbours = text.model == "euclidean", LANES + 2 * overhang
    wanted = text.negatives * (text.window + 1) * (1 if text.exact else NEGATIVES_SHARE)
    targets = -(-(neighbours + math.ceil(wanted)) // ALL_GROUPS) * ALL_GROUPS
    kept, rate_factors = keeping * counts * epochs, np.ones(len(layout.with_replicas), np.float32)
    if not text.exact:
        rate_factors[layout.rows("contexts")] = (
            np.maximum(kept / FULL_RATE_COUNT, 1) ** -SLOWING_POWER
        )
    score = Score(
        metric=METRICS["squared" if is_euclidean else "dot"],
        dim=layout.dim,
        bias=np.float32(text.bias),
        is_euclidean=np.float32(is_euclidean),
        window=text.window,
        overhang=overhang,
        window_weights=window_weights_of(text.window, overhang),
        negatives=targets - neighbours,
        weight=np.float32(text.negatives / (targets - neighbours)),
        quantisation_step=np.float32(FINEST_STEP if text.exact else QUANTISATION_STEP),
    )
    pool_size = max(16 * len(counts), 4 * (span // LANES + 2) * score.negatives, 1 << 20)
    # Words are numbered by frequency. Once the pool is permuted by `scattering_stride`, any slice
    # of it therefore has its due share of common and of rare words.
    noise_weights = counts**text.noise_power
    noise = repeated_by_weight(layout.rows("contexts"), noise_weights, pool_size, random)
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
        rate_factors=rate_factors,
        rate=np.float32(
            min(text.rate, min(1, MOST_NEGATIVE_RATE / text.negatives) / (text.window + 1))
        ),
        scratch=make_scratch(workers, layout.dim, targets),
        lines=Line._make(for_workers(workers, aligned(line, dtype=kind)) for kind in "iifi"),
        loss_sums=make_loss_sums(workers),
    )
    scores = pairs * epochs * (text.negatives + 1)
    stretches = kept.sum() / LANES
    writes = [
        (layout.rows("words"), kept),
        (
            layout.rows("contexts"),
            kept + noise_weights * (stretches * score.negatives / noise_weights.sum()),
        ),
    ]
    return Objective(windows, dataset.manifest.sizes.tokens * epochs, scores, writes=writes)


def scattering_stride(count: int) -> int:
    """Return a stride that visits each of `count` places once, spread evenly over the list.

    A stride near the golden ratio of the length does that, so a sorted corpus does no harm.
    """
    stride = max(round(count * 0.6180339887), 1)
    while math.gcd(stride, count) != 1:
        stride += 1
    return stride
