"""The sentence model: which relations a sentence states between two mentions.

It is fitted on bags, each of which holds the sentences of one ordered pair of entities.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from joiner.base import progress
from joiner.base.arrays import (
    Ids,
    Keys,
    Mask,
    Offsets,
    Reals,
    Rows,
    Vectors,
    distinct,
    find,
    firsts_of,
    pair_keys,
    spans,
    stacked,
    taken,
)
from joiner.base.machine import usable_cpus
from joiner.base.sparse import cells_of
from joiner.learn.folds import cross_fit, fold_of_pair
from joiner.learn.logistic import fit_logistic
from joiner.relations.extraction.contexts import Contexts, affirmed, generalised, plain_wording
from joiner.relations.extraction.features import Entities, HashedContexts
from joiner.relations.extraction.new_names import FIRST_DATE
from joiner.store.graph import couple_keys
from joiner.store.mentions import Mentions
from joiner.text.sentences import Prose
from joiner_kernels.sentences import classifier
from joiner_kernels.sentences.classifier import LARGEST_BAG, Queries, Weights
from joiner_kernels.sentences.features import ROLES, Wording

FOLDS = 4
# Each label costs time for every pair of mentions, and room after the hash table.
MAX_LABELS = 1000
# The hash table grows with the examples, between these powers of two.
TABLE_BITS = (16, 22)
# Few bags get more epochs, within these limits.
EPOCHS = (4, 40)
# A label's learning rates are interpolated between these two numbers of true pairs. With few pairs,
# the bias starts out slow, so that it does not drown them.
TRUE_PAIRS = (10, 300)
FEATURE_RATES = (0.2, 0.1)
VECTOR_RATES = (0.05, 2)
# This many blanked examples are enough to teach that two names alone state nothing.
MAX_BLANKS = 2_000
# The false examples with another sentence's words, for each true one. A dense relation gets more.
OTHER_WORDS, DENSE_OTHER_WORDS = 0.25, 12
DONORS = 8  # sentences that are tried for each

Bits = NDArray[np.uint8]


class SentenceModel(NamedTuple):
    """With several members, each pair is scored by the member that was not fitted on it.

    If `pairs` has any, the last member was fitted on all of them, and scores every other pair.
    """

    features: Vectors  # a hash table of weights for each member
    ends: Vectors  # for each member and label: the weights of the head's vector and of the tail's
    calibration: Reals  # a slope and an intercept for the log-odds
    roles: Bits  # for each entity: the labels that it may be a head of, and a tail of, packed
    negative: Mask  # for each label: whether negations state it, as they do "does not treat"
    with_names: Mask  # a single flag: whether the entities' names are features
    # Each entity's roles in the graph. It has no rows if cues and kinds are not features.
    kinds: Ids  # With them, `roles` has a last row for new dates.
    keywords: Keys  # the roots of each label's names, as `keyword_keys`, sorted
    pairs: Keys = np.empty(0, np.int64)  # those that were fitted on, as sorted `couple_keys`

    @property
    def labels(self) -> int:
        return len(self.negative)

    @property
    def table_size(self) -> int:
        """A member's row is a power of two, and then room for the labels of the last slot."""
        return int(1 << self.features.shape[1].bit_length() - 1)

    @property
    def has_kinds(self) -> bool:
        return len(self.kinds) > 0

    def wording_of(
        self, prose: Prose, mentions: Mentions, contexts: Contexts
    ) -> tuple[Wording, Contexts]:
        """Return a text as this model reads it."""
        if self.has_kinds:
            return generalised(prose, mentions, contexts, self.kinds)
        if self.negative.any():
            return plain_wording(prose.keys), contexts
        return affirmed(prose, contexts)

    def is_sound(self, relations: int, dim: int) -> bool:
        """Check the shapes of a stored model, since the kernels check no bounds."""
        return (
            self.features.dtype == self.ends.dtype == np.float32
            and (self.features.ndim, self.negative.ndim) == (2, 1)
            and self.features.size > 0
            and self.labels - relations in (0, 1)
            and self.features.shape[1] == self.table_size + self.labels
            and self.ends.shape[:-1] == (len(self.features), self.labels, 2)
            and self.ends.shape[-1] in (1, dim + 1)
            and len(self.features) > bool(len(self.pairs))
            and self.kinds.shape[1:] == (ROLES,)
            and self.roles.shape[1:] == (2, -(-self.labels // 8))
            and (self.calibration.shape, self.with_names.shape) == ((2,), (1,))
        )

    def first_labels(self, count: int) -> "SentenceModel":
        ends = np.ascontiguousarray(self.ends[:, :count])
        return self._replace(ends=ends, negative=self.negative[:count])

    def with_last_member(self, whole: "SentenceModel", ends: Ids) -> "SentenceModel":
        """Add the average of `whole`, which was fitted on all these pairs, and the members' mean.

        The first has seen the most, and the second is the less noisy.
        """
        features, own = (
            np.append(members, (members.mean(axis=0) + single) / 2, axis=0)
            for members, single in ((self.features, whole.features), (self.ends, whole.ends))
        )
        return self._replace(features=features, ends=own, pairs=distinct(couple_keys(*ends.T)))

    def members_for(self, ends: Ids) -> Rows:
        count = len(self.features) - bool(len(self.pairs))
        is_unseen = (find(self.pairs, couple_keys(*ends.T)) < 0) & bool(len(self.pairs))
        return np.where(is_unseen, count, fold_of_pair(ends[:, 0], ends[:, 1], count))

    def log_odds(
        self, wording: Wording, contexts: Contexts, entities: Entities
    ) -> tuple[Rows, Ids, Vectors]:
        """Return rows of a context, a label that fits its entities, and their log-odds."""
        ends, dates = contexts.ends, len(self.roles) - 1
        if self.has_kinds:
            ends = np.where(ends >= FIRST_DATE, dates, ends + (ends >= dates))
        rows, labels = plausible(self.roles, ends, self.labels)
        hashed = HashedContexts.of(wording, contexts.where(rows[firsts_of(rows)]))
        if with_names := bool(self.with_names[0]):
            hashed = hashed.with_names(entities.name_of)
        text = hashed.for_kernel(entities.vectors, self.table_size, with_names)
        alone = np.arange(len(text.starts))  # Each context is a bag of its own.
        queries = Queries(alone, alone, np.append(firsts_of(rows), len(rows)), labels)
        folds = self.members_for(hashed.contexts.ends if len(self.pairs) else text.ends)
        log_odds = np.empty(len(rows), np.float32)
        for fold, member in enumerate(map(Weights, self.features, self.ends)):
            classifier.score(member, text, queries, np.flatnonzero(folds == fold), log_odds)
        return rows, labels, log_odds


def with_bias(vectors: Vectors) -> Vectors:
    """Also add a row for the entities that have no vector."""
    return np.pad(np.pad(vectors, [(0, 1), (0, 0)]), [(0, 0), (0, 1)], constant_values=1)


def plausible(roles: Bits, ends: Ids, labels: int) -> tuple[Rows, Ids]:
    """Return rows of a pair and a label that fits it. An entity past `roles` fits any label."""
    sides = np.full((2, len(ends), roles.shape[2]), 255, np.uint8)
    for side, entities in enumerate(ends.T):
        sides[side, entities < len(roles)] = roles[entities[entities < len(roles)], side]
    both = sides[0] & sides[1]
    rows, columns = np.nonzero(both)
    places, bits = np.nonzero(np.unpackbits(both[rows, columns][:, None], axis=1))
    found = (8 * columns[places] + bits).astype(np.int32)
    return rows[places][found < labels], found[found < labels]


def fits_roles(roles: Bits, ends: Ids, labels: Ids | int) -> Mask:
    """Say whether each pair fits its own label."""
    heads, tails = (roles[ends[:, side], side, labels // 8] for side in (0, 1))
    return np.asarray((heads & tails) >> 7 - labels % 8 & 1 > 0)


class PairBags(NamedTuple):
    """Contexts grouped by their ordered pair of entities."""

    starts: Offsets
    members: Rows
    ends: Ids

    @classmethod
    def of(cls, ends: Ids) -> "PairBags":
        """A large bag is sampled evenly."""
        keys = pair_keys(ends[:, 0], ends[:, 1])
        order = np.argsort(keys, kind="stable")
        firsts = firsts_of(keys[order])
        sizes = np.diff(firsts, append=len(order))
        kept = np.minimum(sizes, LARGEST_BAG)
        places = spans(0 * kept, kept) * sizes.repeat(kept) // kept.repeat(kept)
        members = order[firsts.repeat(kept) + places]
        return cls(np.append(0, np.cumsum(kept)), members, ends[order[firsts]])


class Targets(NamedTuple):
    """A row for each bag and each label that it is trained on."""

    bags: Rows  # sorted
    labels: Ids
    truths: Mask
    importance: Vectors


class TrainingSet(NamedTuple):
    hashed: HashedContexts
    bags: PairBags
    targets: Targets
    vectors: Vectors  # as in `Entities`
    roles: Bits  # as in `SentenceModel`, like the next two
    negative: Mask
    with_names: bool
    blanked_labels: int  # only so many labels, from the first, are trained on blanked examples
    kinds: Ids = np.empty((0, ROLES), np.int32)
    keywords: Keys = np.empty(0, np.int64)
    # For each label: the share that it holds of, among the corpus's pairs of the right kinds.
    densities: Reals = np.empty(0)
    corpus_bags: int = 0  # The first so many bags are of pairs in a corpus that a graph labelled.

    def with_examples(self, hashed: HashedContexts, targets: Targets) -> "TrainingSet":
        """Add contexts, each as a bag of its own. The targets number them from 0."""
        bags, numbers = self.bags, np.arange(len(hashed.starts) - 1)
        more = PairBags(
            np.append(bags.starts, bags.starts[-1] + 1 + numbers),
            np.append(bags.members, len(self.hashed.starts) - 1 + numbers),
            np.concatenate([bags.ends, hashed.contexts.ends]),
        )
        targets = stacked([self.targets, targets._replace(bags=len(bags.ends) + targets.bags)])
        return self._replace(
            hashed=HashedContexts.joined([self.hashed, hashed]), bags=more, targets=targets
        )


class FittedModels(NamedTuple):
    by_fold: SentenceModel  # one member for each fold
    whole: SentenceModel  # a single member, fitted on every pair
    held_out_log_odds: Reals  # for each target, by the member that was not fitted on it


def fit_sentence_model(data: TrainingSet, seed: int, steps: int) -> FittedModels:
    """`steps` is about how many bags each member sees."""
    random = np.random.default_rng(seed)
    hashed, bags, targets = _with_blanks(_with_other_words(data, random), random)[:3]
    table_size = 1 << int(np.clip((4 * len(hashed.hashes)).bit_length(), *TABLE_BITS))
    text = hashed.for_kernel(data.vectors, table_size, data.with_names)
    starts = targets.bags.searchsorted(np.arange(len(bags.ends) + 1))
    queries = Queries(bags.starts, bags.members, starts, targets.labels)
    truths, labels = targets.truths.astype(np.float32), len(data.negative)
    shapes = (table_size + labels,), (labels, 2, data.vectors.shape[1])
    epochs, rates = int(np.clip(steps // max(len(bags.ends), 1), *EPOCHS)), _learning_rates(data)
    folds = fold_of_pair(bags.ends[:, 0], bags.ends[:, 1], FOLDS)

    def fit(_: Mask, fold: int) -> Weights:
        weights, squares = (Weights(*(np.zeros(s, np.float32) for s in shapes)) for _ in range(2))
        random = np.random.default_rng([seed, fold])
        for _epoch in range(epochs):
            order = random.permutation(np.flatnonzero(folds != fold))
            classifier.learn(
                weights, squares, text, queries, order, truths, targets.importance, rates
            )
        return weights

    def predict(weights: Weights, held_out: Mask) -> Vectors:
        log_odds = np.empty(len(truths), np.float32)
        classifier.score(weights, text, queries, np.unique(targets.bags[held_out]), log_odds)
        return log_odds[held_out]

    progress.advance("Fitting the extractor")
    # No pair is in the fold after the last, so its member is fitted on all of them.
    members, log_odds = cross_fit(folds[targets.bags], FOLDS + 1, fit, predict, usable_cpus())
    inputs = np.column_stack([log_odds, np.ones(len(log_odds))])
    line = fit_logistic(inputs, targets.truths, targets.importance, np.array([1.0, 0.0]), ridge=4)

    def model_of(some: list[Weights]) -> SentenceModel:
        features, ends = map(np.stack, zip(*some, strict=True))
        with_names = np.array([data.with_names])
        return SentenceModel(
            features, ends, line, data.roles, data.negative, with_names, data.kinds, data.keywords
        )

    return FittedModels(
        model_of(members[:FOLDS]),
        model_of(members[FOLDS:]),
        (inputs @ line)[: len(data.targets.bags)],
    )


def _learning_rates(data: TrainingSet) -> Vectors:
    """Return each label's rates: for the features, the head's vector and the tail's."""
    pairs = np.bincount(data.targets.labels, data.targets.truths, len(data.negative))
    features, biases = (np.interp(pairs, TRUE_PAIRS, x) for x in (FEATURE_RATES, VECTOR_RATES))
    if data.with_names:  # These features have smaller values, since each kind has length 1.
        features *= 3
    return np.column_stack([features, biases, biases]).astype(np.float32)


def _with_other_words(data: TrainingSet, random: np.random.Generator) -> TrainingSet:
    """Add true pairs again as false ones, each with the words of a sentence about another pair.

    Any two months, or any two instruments, may be related in the graph. The model must not think
    that whatever stands between them says so.
    """
    hashed, bags, targets = data[:3]
    true = np.flatnonzero(targets.truths & (targets.bags < data.corpus_bags))
    ratios = OTHER_WORDS + DENSE_OTHER_WORDS * data.densities[targets.labels[true]] ** 2
    cells = true.repeat((ratios + random.random(len(true))).astype(np.int64))
    # The other pair must not have the relation too, or a corpus that states it in one phrase would
    # teach that this phrase is false.
    held = np.sort(pair_keys(targets.bags[true], targets.labels[true]))
    places = random.integers(max(bags.starts[data.corpus_bags], 1), size=(len(cells), DONORS))
    keys = pair_keys(bags.starts.searchsorted(places, "right") - 1, targets.labels[cells, None])
    is_free = find(held, keys) < 0
    places = places[np.arange(len(cells)), is_free.argmax(axis=1)]
    cells, others = cells[is_free.any(axis=1)], bags.members[places[is_free.any(axis=1)]]
    own = hashed.where(bags.members[bags.starts[targets.bags[cells]]])
    false = taken(targets, cells)._replace(
        bags=np.arange(len(cells)), truths=np.zeros(len(cells), bool)
    )
    return (
        data.with_examples(own.with_words_of(hashed.where(others)), false) if len(cells) else data
    )


def _with_blanks(data: TrainingSet, random: np.random.Generator) -> TrainingSet:
    """Add true pairs again as false ones, without the words between and beside their mentions.

    Otherwise a corpus that states only true things would teach that any two names are related.
    """
    hashed, bags, targets = data[:3]
    chosen = np.sort(random.permutation(np.unique(targets.bags[targets.truths]))[:MAX_BLANKS])
    cells, rows = cells_of(targets.bags.searchsorted(np.arange(len(bags.ends) + 1)), chosen)
    kept = targets.labels[cells] < data.blanked_labels
    cells, rows = cells[kept], rows[kept]
    blanks = hashed.where(bags.members[bags.starts[chosen]]).blanked()
    false = np.zeros(len(cells), bool)
    return data.with_examples(
        blanks, Targets(rows, targets.labels[cells], false, targets.importance[cells])
    )
