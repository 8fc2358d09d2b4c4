"""Choose the training triples that are held back from the vectors, to fit the reranker on."""

import numpy as np

from joiner.base.arrays import Ids, Mask
from joiner.config.settings import Settings
from joiner.preprocess.graph.splits import draw_by_pair
from joiner.store.dataset import Dataset
from joiner.store.graph import couple_keys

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


def hold_back(dataset: Dataset, settings: Settings, valid: Ids, unseen: Mask) -> Mask:
    """Return a mask of the training triples that the reranker is fitted on, as well as `valid`.

    Only triples in the mask `unseen`, which the vectors have not been trained on, can be chosen.
    """
    train = dataset.graph.train
    held, random = np.zeros(len(train), bool), np.random.default_rng(settings.seed)
    # With early stopping, training might end before the vectors had learnt the held-back triples.
    stops_early = settings.graph is None or settings.graph.patience
    if not settings.rerank or stops_early or len(train) < FEWEST_TRIPLES:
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
