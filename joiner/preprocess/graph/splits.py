"""Keep training, validation and test triples apart, and draw held-out ones by seed."""

import hashlib
from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from joiner.base.arrays import Counts, Ids, Mask
from joiner.base.errors import JoinerError
from joiner.config.dataset_settings import GraphSelection
from joiner.store.graph import are_among, are_linked, couple_keys

Hashes = NDArray[np.uint64]


def separate(splits: list[Ids], dropped: Counter[str]) -> list[Ids]:
    """Keep each triple once, in the last split that has it, so that held-out sets stay whole."""
    triples = np.concatenate(splits)
    split = np.repeat(np.arange(3, dtype=np.int8), [len(rows) for rows in splits])
    order = _possible_copies(triples)
    # Copies become neighbours, the one to keep first.
    order = order[np.lexsort((-split[order], *triples[order].T))]
    ordered, ordered_split = triples[order], split[order]
    copy = (ordered[1:] == ordered[:-1]).all(axis=1)
    same_split = ordered_split[1:] == ordered_split[:-1]
    leaked = np.bincount(ordered_split[1:][copy & ~same_split], minlength=2)
    dropped["repeated triples"] += int((copy & same_split).sum())
    dropped["training triples that are also held out"] += int(leaked[0])
    dropped["validation triples that are also test triples"] += int(leaked[1])
    keep = np.ones(len(triples), bool)
    keep[order[1:][copy]] = False
    return [triples.compress(keep & (split == number), axis=0) for number in range(3)]


def _possible_copies(triples: Ids) -> Counts:
    """Return the rows whose hash recurs, and a few others. Hashes sort far faster than rows."""
    factors = _mix(np.arange(1, 4, dtype=np.uint64)).view(np.int64)
    hashes = np.einsum("ij,j->i", triples, factors)  # which makes no copy of the triples
    ordered, recurs = np.sort(hashes), np.zeros(1 << 20, bool)
    recurs[ordered[1:][ordered[1:] == ordered[:-1]] >> 44] = True
    return np.flatnonzero(recurs[hashes >> 44])


def hold_out(
    splits: list[Ids],
    entities: Sequence[str],
    settings: GraphSelection,
    confirmed: Ids | None = None,
) -> list[Ids]:
    """Move the asked shares of the training triples to the validation and test splits.

    The `confirmed` facts stay, since a curator gave them to be learnt from.
    """
    train, valid, test = splits
    shares = (settings.test_share, settings.valid_share)
    if not any(shares):
        return splits
    sizes = [max(1, round(share * len(train))) if share else 0 for share in shares]
    # A pair that a held-out file has would be in two held-out splits if it were drawn.
    free = ~are_linked(np.concatenate([valid, test]), train[:, 0], train[:, 2])
    if confirmed is not None:
        free &= ~are_among(train, confirmed)
    # The random keys depend only on the ids and the seed, so the order of rows does not matter.
    to_test, to_valid = draw_by_pair(train, _hashes(entities, settings.seed), sizes, free)
    kept = ~(to_test | to_valid)
    if not kept.any():
        raise JoinerError(
            f"The shares would hold out all {len(train):,} triples.\nLower them, or add triples."
        )
    if any(
        size and not drawn.any() for size, drawn in zip(sizes, (to_test, to_valid), strict=True)
    ):
        raise JoinerError(
            "The shares need pairs of entities that no other held-out split has, and none is left."
            "\nLeave out a share, or add triples."
        )
    return [
        train.compress(kept, axis=0),
        train[to_valid] if settings.valid_share else valid,
        train[to_test] if settings.test_share else test,
    ]


def draw_by_pair(
    triples: Ids, random_keys: Hashes, sizes: Sequence[int], free: Mask | None = None
) -> list[Mask]:
    """Return a mask of about that many triples for each size, drawing whole pairs of entities.

    A held-out triple's reverse, or another relation between its entities, would give it away.
    `random_keys` has a key for each entity, and alone decides the draw. A pair with a triple that
    is not `free` is never drawn.
    """
    heads, relations, tails = triples.T
    ends = random_keys[heads], random_keys[tails]
    random_keys = _mix(_mix(np.minimum(*ends)) + np.maximum(*ends))
    # One pair of each entity and relation is drawn last, so that training sees them all.
    needed = np.zeros(len(random_keys), bool)
    for columns in (heads, tails), (relations,):
        last = np.zeros(triples.max(initial=0) + 1, np.uint64)
        for ids in columns:
            np.maximum.at(last, ids, random_keys)
        for ids in columns:
            needed |= last[ids] == random_keys
    barred = np.zeros(len(random_keys), bool) if free is None else ~free
    # Only the pairs with the lowest keys are drawn, so only they need sorting.
    share = 1.25 * (sum(sizes) + 100) / max(len(random_keys), 1)
    while True:
        rows = np.flatnonzero(random_keys <= np.uint64(min(int(share * 2**64), 2**64 - 1)))
        pairs = couple_keys(heads[rows], tails[rows])
        draws, spare = _draw(pairs, random_keys[rows], needed[rows], barred[rows], sizes)
        if spare or share >= 1:
            break
        share *= 2
    masks = np.zeros((len(sizes), len(random_keys)), bool)
    masks[:, rows] = draws
    return list(masks)


def _draw(
    pairs: Counts, random_keys: Hashes, needed: Mask, barred: Mask, sizes: Sequence[int]
) -> tuple[Mask, bool]:
    """Return the triples of each draw, and whether a pair that is not needed is left over."""
    _, pair_of, counts = np.unique(pairs, return_inverse=True, return_counts=True)
    pair_keys = np.empty(len(counts), np.uint64)
    pair_keys[pair_of] = random_keys
    needed, barred = (np.bincount(pair_of[m], minlength=len(counts)) > 0 for m in (needed, barred))
    order = np.lexsort((pair_keys, needed))
    left, draws = order[~barred[order]], np.zeros((len(sizes), len(counts)), bool)
    for size, draw in zip(sizes, draws, strict=True):
        before = np.cumsum(counts[left]) - counts[left]
        drawn, left = np.split(left, [np.searchsorted(before, size)])
        draw[drawn] = True
    return draws[:, pair_of], not needed[left].all()


def _hashes(ids: Sequence[str], seed: int) -> Hashes:
    seeded, digests = hashlib.blake2b(f"{seed} ".encode(), digest_size=8), bytearray()
    for key in map(str.encode, ids):
        state = seeded.copy()
        state.update(key)
        digests += state.digest()
    return np.frombuffer(digests, "<u8")


def _mix(keys: Hashes) -> Hashes:
    """SplitMix64's finaliser."""
    keys = (keys ^ (keys >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    keys = (keys ^ (keys >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return keys ^ (keys >> np.uint64(31))
