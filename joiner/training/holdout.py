"""Choose the training triples that are held back from the vectors, to fit the reranker on."""

import numpy as np

from joiner.base.arrays import Ids, Mask, Rows
from joiner.config.settings import Settings
from joiner.preprocess.graph.splits import draw_by_pair
from joiner.store.dataset import Dataset
from joiner.store.graph import are_linked, couple_keys

HELD_BACK_SHARE = 0.08
MOST_HELD_BACK = 24_000  # The reranker is not fitted on more queries than these give.
ENOUGH_VALIDATION = 500  # triples
FEWEST_TRIPLES = 300  # a smaller graph can spare none
# One triple can predict another between the same two entities, but the reranker cannot learn that
# if all the triples of a pair are held out together. So if this share of the triples have such a
# partner, single triples are held back as well, while their partners stay in training.
PARTNERED_SHARE = 0.02
# Single triples get this many times their natural share, to outweigh the whole held-out pairs.
SINGLES_FACTOR = 3
# A small graph holds back more folds, each of `HELD_BACK_SHARE`, until it has this many triples to
# fit on. The paths and votes then lack only one fold at a time, so they stay like those in use.
ENOUGH_TO_FIT, MOST_EXTRA_FOLDS = 12_000, 3
# More triples still add a little. Their time is worth it only beside that of a pretrained encoder.
ENOUGH_WITH_ENCODER = 36_000


def _can_hold_back(settings: Settings, train: Ids) -> bool:
    # With early stopping, training might end before the vectors had learnt the held-back triples.
    stops_early = settings.graph is None or settings.graph.patience
    return settings.rerank and not stops_early and len(train) >= FEWEST_TRIPLES


def hold_back(dataset: Dataset, settings: Settings, valid: Ids, unseen: Mask) -> Mask:
    """Return a mask of the training triples that the reranker is fitted on, as well as `valid`.

    Only triples in the mask `unseen`, which the vectors have not been trained on, can be chosen.
    """
    train = dataset.graph.train
    held, random = np.zeros(len(train), bool), np.random.default_rng(settings.seed)
    if not _can_hold_back(settings, train):
        return held
    wanted = min(round(HELD_BACK_SHARE * len(train)), MOST_HELD_BACK)
    spare = int(unseen.sum()) // 2  # an update must learn at least half of its new triples at once
    if len(valid) < min(wanted / 2, ENOUGH_VALIDATION):
        keys = random.integers(2**63, size=len(dataset.graph.entities), dtype=np.uint64)
        _, pairs, sizes = np.unique(couple_keys(*train.T[::2]), False, True, True)
        free = unseen & (sizes[pairs] <= wanted)  # otherwise one pair might take all the triples
        (held,) = draw_by_pair(train, keys, [min(wanted - len(valid), spare)], free)
    elif not dataset.manifest.settings.graph.valid_share:
        return held
    order = random.permutation(np.flatnonzero(~held))
    _, firsts, counts = np.unique(couple_keys(*train[order].T[::2]), True, return_counts=True)
    partnered = order[np.sort(firsts[counts > 1])]
    if len(partnered) >= PARTNERED_SHARE * len(train) or held.any():
        count = SINGLES_FACTOR * (held.sum() + len(valid)) * len(partnered) // len(train)
        held[partnered[unseen[partnered]][: min(count, spare)]] = True
    return held


def extra_folds(
    dataset: Dataset, settings: Settings, valid: Ids, held: Mask, unseen: Mask
) -> list[Rows]:
    """Return the rows of more training triples to hold back, beside those that are `held`."""
    train, random = dataset.graph.train, np.random.default_rng([settings.seed, 1])
    if not _can_hold_back(settings, train) or not (len(valid) or held.any()):
        return []
    size, have = round(HELD_BACK_SHARE * len(train)), len(valid) + int(held.sum())
    free = unseen & ~held
    # If the user's own split never parts two triples of one pair, then neither may a fold.
    if not held.any() and are_linked(train, valid[:, 0], valid[:, 2]).mean() < PARTNERED_SHARE:
        _, pairs, sizes = np.unique(couple_keys(*train.T[::2]), False, True, True)
        free &= sizes[pairs] == 1
    spare = int(unseen.sum()) // 2 - int(held.sum())
    enough = ENOUGH_WITH_ENCODER if settings.encoder else ENOUGH_TO_FIT
    wanted = min(enough - have, MOST_EXTRA_FOLDS * size, spare)
    rows = random.permutation(np.flatnonzero(free))[: max(wanted, 0)]
    return np.array_split(rows, -(-len(rows) // size)) if len(rows) >= FEWEST_TRIPLES else []
