"""Which relations a sentence states between two mentions: a classifier fitted on bags of them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from joiner.base import progress
from joiner.base.arrays import Counts, Ids, Mask, Reals, Vectors, firsts_of, spans, stacked
from joiner.base.machine import usable_cpus
from joiner.base.sparse import cells_of
from joiner.base.threads import thread_map
from joiner.learn.logistic import fit_logistic
from joiner.relations.sentences.contexts import Contexts, features_of
from joiner.store.graph import couple_keys
from joiner_kernels.sentences import classifier
from joiner_kernels.sentences.classifier import LARGEST_BAG, Questions, Sentences, Weights
from joiner_kernels.sentences.features import GAP, OUTSIDE

FOLDS = 4
MARGIN = 8  # tokens that count on each side of a pair
SLOT_BITS = (16, 22)  # of the table of weights, which grows with the examples
VALUES = np.array([1, 1, 0.7, 0.7, 0.5, 0.25], np.float32)  # of each kind of feature
EPOCHS, FEWEST_STEPS = (4, 40), 200_000
# A label's rates for features and for vectors, at two numbers of true pairs. With few, the vectors
# would learn the entities by heart.
PAIRS, RATES = (10, 300), ((0.2, 0.1), (0.05, 2))
MOST_BLANKS = 2_000

Bits = NDArray[np.uint8]


class Hashed(NamedTuple):
    """Contexts with their features, which no longer need the text."""

    contexts: Contexts
    starts: Counts
    slots: Ids
    kinds: Bits

    @classmethod
    def of(cls, tokens: Counts, contexts: Contexts) -> "Hashed":
        starts, keys, kinds = features_of(tokens, contexts.places, MARGIN)
        return cls(contexts, starts, (scrambled(keys) >> 33).astype(np.int32), kinds)

    @classmethod
    def joined(cls, parts: Sequence["Hashed"]) -> "Hashed":
        contexts, starts, slots, kinds = zip(*parts, strict=True)
        return cls(
            stacked(contexts),
            np.cumsum(np.concatenate([[0], *map(np.diff, starts)])),
            np.concatenate(slots),
            np.concatenate(kinds),
        )

    def where(self, rows: Counts) -> "Hashed":
        sizes = np.diff(self.starts)[rows]
        cells = spans(self.starts[rows], sizes)
        starts = np.append(0, np.cumsum(sizes))
        return Hashed(self.contexts.where(rows), starts, self.slots[cells], self.kinds[cells])

    def blanked(self) -> "Hashed":
        """Return the contexts without the words that stand between and beside the mentions."""
        kept = (self.kinds == GAP) | (self.kinds == OUTSIDE)
        starts = np.append(0, np.cumsum(kept))[self.starts]
        return Hashed(self.contexts, starts, self.slots[kept], self.kinds[kept])

    def sentences(self, vectors: Vectors, slots: int) -> Sentences:
        columns = self.contexts.doubts, self.contexts.ends, vectors
        return Sentences(
            self.starts, self.slots & np.int32(slots - 1), self.kinds, VALUES, *columns
        )


def scrambled(keys: Counts) -> NDArray[np.uint64]:
    mixed = keys.view(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    return np.asarray((mixed ^ (mixed >> 32)) * np.uint64(0xBF58476D1CE4E5B9))


def draws_of(ends: Ids) -> NDArray[np.uint64]:
    """Return a random number for each pair of entities, which its reverse shares."""
    return scrambled(couple_keys(ends[:, 0], ends[:, 1]))


def with_bias(vectors: Vectors) -> Vectors:
    return np.pad(vectors, [(0, 0), (0, 1)], constant_values=1)


class SentenceModel(NamedTuple):
    """Where there are several members, each answers for the pairs that it was not fitted on."""

    features: Vectors  # a row for each member
    ends: Vectors
    calibration: Reals  # a slope and an intercept for the log-odds
    roles: Bits  # for each entity: the labels that it may be a head of, and a tail of, packed
    negative: Mask  # for each label: its sentences are negations, as "does not treat" is

    def is_sound(self, labels: int, dim: int) -> bool:
        members, size = self.features.shape[0], self.features.shape[-1] - labels
        return (
            self.features.dtype == self.ends.dtype == np.float32
            and self.features.ndim == 2
            and members > 0
            and size.bit_count() == 1 < size
            and self.ends.shape == (members, labels, 2, dim + 1)
            and self.roles.shape[1:] == (2, -(-labels // 8))
            and (self.calibration.shape, self.negative.shape) == ((2,), (labels,))
        )

    def odds(
        self, tokens: Counts, contexts: Contexts, vectors: Vectors
    ) -> tuple[Counts, Ids, Vectors]:
        """Return rows of a context, a label that fits its entities, and their log-odds."""
        rows, labels = plausible(self.roles, contexts.ends, len(self.negative))
        asking, starts = rows[firsts_of(rows)], np.append(firsts_of(rows), len(rows))
        hashed, alone = Hashed.of(tokens, contexts.where(asking)), np.arange(len(asking) + 1)
        text = hashed.sentences(vectors, self.features.shape[1] - len(self.negative))
        odds, folds = np.empty(len(rows), np.float32), _folds(text.ends, len(self.features))
        for fold, member in enumerate(map(Weights, self.features, self.ends)):
            asked = Questions(alone, alone, starts, labels)
            classifier.score(member, text, asked, np.flatnonzero(folds == fold), odds)
        return rows, labels, odds


def plausible(roles: Bits, ends: Ids, labels: int) -> tuple[Counts, Ids]:
    """Return rows of a pair and a label. An entity past the end of `roles` may have any."""
    sides = np.full((2, len(ends), roles.shape[2]), 255, np.uint8)
    for side, entities in enumerate(ends.T):
        sides[side, entities < len(roles)] = roles[entities[entities < len(roles)], side]
    both = sides[0] & sides[1]
    rows, columns = np.nonzero(both)
    places, bits = np.nonzero(np.unpackbits(both[rows, columns][:, None], axis=1))
    found = (8 * columns[places] + bits).astype(np.int32)
    return rows[places][found < labels], found[found < labels]


class PairBags(NamedTuple):
    """Contexts grouped by their ordered pair of entities."""

    starts: Counts
    members: Counts
    ends: Ids

    @classmethod
    def of(cls, ends: Ids) -> "PairBags":
        """A large bag is sampled evenly."""
        keys = ends[:, 0].astype(np.int64) << 32 | ends[:, 1]
        order = np.argsort(keys, kind="stable")
        firsts = firsts_of(keys[order])
        sizes = np.diff(firsts, append=len(order))
        kept = np.minimum(sizes, LARGEST_BAG)
        places = spans(0 * kept, kept) * sizes.repeat(kept) // kept.repeat(kept)
        members = order[firsts.repeat(kept) + places]
        return cls(np.append(0, np.cumsum(kept)), members, ends[order[firsts]])


class Labelled(NamedTuple):
    """What is known of each bag and each label that fits it."""

    rows: Counts  # sorted
    labels: Ids
    truths: Mask
    importance: Vectors


def fit_sentence_model(
    hashed: Hashed,
    bags: PairBags,
    known: Labelled,
    vectors: Vectors,
    roles: Bits,
    typed: Mask,
    negative: Mask,
    seed: int,
    *,
    keep_folds: bool,
) -> tuple[SentenceModel, Vectors]:
    """Return the model, and the log-odds of each row of `known` by a member that never saw it.

    `typed` says for each label whether the head's vector counts, and the tail's.
    """
    random, count = np.random.default_rng(seed), len(known.rows)
    hashed, bags, known = _with_blanks(hashed, bags, known, random)
    bits = int(np.clip((4 * len(hashed.slots)).bit_length(), *SLOT_BITS))
    text, folds = hashed.sentences(vectors, 1 << bits), _folds(bags.ends, FOLDS)
    starts = known.rows.searchsorted(np.arange(len(bags.ends) + 1))
    asked = Questions(bags.starts, bags.members, starts, known.labels)
    truths, odds = known.truths.astype(np.float32), np.zeros(len(known.rows), np.float32)
    epochs = int(np.clip(FEWEST_STEPS // len(bags.ends), *EPOCHS))
    shapes = ((1 << bits) + len(negative),), (len(negative), 2, vectors.shape[1])

    pairs = np.bincount(known.labels, known.truths, len(negative))
    by_text, by_vector = (np.interp(pairs, PAIRS, each) for each in RATES)
    rates = np.column_stack([by_text, by_vector[:, None] * typed]).astype(np.float32)

    def fit(fold: int) -> Weights:
        weights, squares = (Weights(*(np.zeros(s, np.float32) for s in shapes)) for _ in range(2))
        shuffler = np.random.default_rng([seed, fold])
        for _ in range(epochs):
            order = shuffler.permutation(np.flatnonzero(folds != fold))
            classifier.learn(weights, squares, text, asked, order, truths, known.importance, rates)
        classifier.score(weights, text, asked, np.flatnonzero(folds == fold), odds)
        return weights

    members, wanted = [], range(FOLDS + (not keep_folds))
    for member in thread_map(fit, wanted, usable_cpus()):
        members.append(member)
        progress.advance("Fitting the extractor", len(members), len(wanted))
    inputs = np.column_stack([odds, np.ones(len(odds))])
    line = fit_logistic(inputs, known.truths, known.importance, np.array([1.0, 0.0]), ridge=4)
    features, ends = map(np.stack, zip(*members[0 if keep_folds else -1 :], strict=True))
    return SentenceModel(features, ends, line, roles, negative), (inputs @ line)[:count]


def _with_blanks(
    hashed: Hashed, bags: PairBags, known: Labelled, random: np.random.Generator
) -> tuple[Hashed, PairBags, Labelled]:
    """Add true pairs again as false ones, with their telling words gone.

    Otherwise a corpus that states only true things would teach that any two names are related.
    """
    true = np.unique(known.rows[known.truths])
    chosen = np.sort(random.permutation(true)[:MOST_BLANKS])
    cells, rows = cells_of(known.rows.searchsorted(np.arange(len(bags.ends) + 1)), chosen)
    blanks, numbers = (
        hashed.where(bags.members[bags.starts[chosen]]).blanked(),
        np.arange(len(chosen)),
    )
    more = (
        len(bags.ends) + rows,
        known.labels[cells],
        np.zeros(len(cells), bool),
        known.importance[cells],
    )
    return (
        Hashed.joined([hashed, blanks]),
        PairBags(
            np.append(bags.starts, bags.starts[-1] + 1 + numbers),
            np.append(bags.members, len(hashed.starts) - 1 + numbers),
            np.concatenate([bags.ends, bags.ends[chosen]]),
        ),
        stacked([known, Labelled(*more)]),
    )


def _folds(ends: Ids, count: int) -> Counts:
    return ((draws_of(ends) >> 20) % np.uint64(count)).astype(np.int64)
