"""Training, validation and test pairs, which every method of a comparison shares."""

import hashlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from joiner.base.arrays import Ids
from joiner.jointspace.svm import Labels
from joiner.learn.folds import random_folds
from joiner.store.graph import are_linked

# The part of each of five folds of pairs: three for training, and one each for validation and test.
PART_OF_FOLD = np.array([0, 0, 0, 1, 2], np.int32)
# The shares of terms for training and validation. The held-out parts are larger than for pairs,
# because only the pairs within one part remain.
TERM_SHARES = (0.5, 0.25)


class LabelledPairs(NamedTuple):
    pairs: Ids
    labels: Labels


class PairSplit(NamedTuple):
    train: LabelledPairs
    valid: LabelledPairs
    test: LabelledPairs


def split_pairs(examples: LabelledPairs, seed: int, scored: Labels | bool = True) -> PairSplit:
    """Deal the `scored` pairs out at random, keeping the share of positives. The rest train."""
    rows = np.flatnonzero(np.broadcast_to(scored, len(examples.pairs)))
    folds = random_folds(rows, 5, np.random.default_rng(seed), examples.labels[rows])
    parts = np.zeros(len(examples.pairs), np.int32)
    parts[rows] = PART_OF_FOLD[folds]
    return _deal(examples, parts)


def split_terms(
    examples: LabelledPairs,
    firsts: Sequence[str],
    seconds: Sequence[str] | None,
    seed: int,
    scored: Labels | bool = True,
) -> PairSplit:
    """Deal the terms out, and drop the pairs that span two parts. Without `seconds`, keep all.

    A term's part depends on its text alone, so it is the same in every relation and on both sides.
    """
    parts = _term_parts(firsts, seed)[examples.pairs[:, 0]]
    if seconds is not None:
        parts[parts != _term_parts(seconds, seed)[examples.pairs[:, 1]]] = -1
    parts[(parts > 0) & np.logical_not(scored)] = -1
    return _deal(examples, parts)


def without_reverses(
    split: PairSplit, firsts: Sequence[str], seconds: Sequence[str], sampled: bool
) -> PairSplit:
    """Drop a pair whose reverse has its label in a later part, since it would give that away.

    Sampled negatives are each other's reverse only by chance, and stay.
    """
    numbers = np.unique([*firsts, *seconds], return_inverse=True)[1].astype(np.int32)
    train, valid, test = split

    def ends(pairs: Ids) -> tuple[Ids, Ids]:
        return numbers[pairs[:, 0]], numbers[len(firsts) + pairs[:, 1]]

    def before(part: LabelledPairs, *later: LabelledPairs) -> LabelledPairs:
        kept = np.ones(len(part.pairs), bool)
        for label in (True,) if sampled else (True, False):
            heads, tails = ends(np.concatenate([pairs[own == label] for pairs, own in later]))
            held = np.column_stack([heads, np.zeros_like(heads), tails])
            kept &= (part.labels != label) | ~are_linked(held, *ends(part.pairs))
        return LabelledPairs(part.pairs[kept], part.labels[kept])

    return PairSplit(before(train, valid, test), before(valid, test), test)


def _term_parts(terms: Sequence[str], seed: int) -> Ids:
    digests = (hashlib.sha256(f"{seed} {term}".encode()).digest() for term in terms)
    places = [int.from_bytes(digest[:4]) / 2**32 for digest in digests]
    return np.digitize(places, np.cumsum(TERM_SHARES)).astype(np.int32)


def _deal(examples: LabelledPairs, parts: Ids) -> PairSplit:
    pairs, labels = examples
    return PairSplit(
        *(LabelledPairs(pairs[parts == part], labels[parts == part]) for part in range(3))
    )
