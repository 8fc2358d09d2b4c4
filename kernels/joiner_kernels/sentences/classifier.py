"""A logistic regression for each label, on a sentence's features and its two entities' vectors.

This is multi-instance learning: an example is a bag, which holds the sentences of one pair of
entities. A bag's odds are the Euclidean norm of its sentences' odds, so one clear sentence is
enough, and most of the gradient goes to the sentences with the highest scores.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from joiner_kernels.compiling import kernel, serial_entry
from joiner_kernels.tables import Floats, Ids, Offsets

# The order of the norm that pools the odds of a bag's sentences.
POWER = 2
# Larger bags are sampled, so that a few famous pairs do not take most of the training time.
LARGEST_BAG = 24
# Training cuts a bag into this many parts, and each must show the label. Otherwise the model would
# learn only the commonest phrasing of a relation.
PARTS = 3
# The initial value of AdaGrad's sums of squares, which keeps the first steps small.
DAMPING = 0.3
# Smaller gradients are skipped, which saves most of the updates.
NEGLIGIBLE = 2e-3


class Weights(NamedTuple):
    features: Floats  # a hash table: a feature's weight for a label lies at its slot plus the label
    ends: Floats  # for each label: a row for the head's vector, and one for the tail's


class Sentences(NamedTuple):
    starts: Offsets  # of each sentence's features
    slots: Ids
    kinds: NDArray[np.uint8]
    values: Floats  # a row for each sentence, with the value of a feature of each kind
    offsets: Floats  # added to the log-odds of each sentence
    ends: Ids  # rows of head and tail, in `vectors`
    vectors: Floats  # whose last column is constant, and so gives a bias


class Queries(NamedTuple):
    """The sentences of each bag, and the labels to score it for."""

    bags: Offsets  # where each bag's sentences start in `members`
    members: Offsets
    starts: Offsets  # where each bag's labels start in `labels`
    labels: Ids


@serial_entry
def score(weights: Weights, text: Sentences, queries: Queries, bags: Offsets, odds: Floats) -> None:
    """Write the log-odds of these bags' labels into `odds`, which parallels `queries.labels`."""
    shares = np.empty(LARGEST_BAG, np.float32)
    for bag in bags:
        members = queries.members[queries.bags[bag] : queries.bags[bag + 1]]
        for cell in range(queries.starts[bag], queries.starts[bag + 1]):
            odds[cell] = _odds(weights, text, members, queries.labels[cell], shares)


@serial_entry
def learn(
    weights: Weights,
    squares: Weights,
    text: Sentences,
    queries: Queries,
    bags: Offsets,
    truths: Floats,
    importance: Floats,
    rates: Floats,
) -> None:
    """Take AdaGrad steps on these bags. Each label has a rate for features, and for each vector."""
    shares = np.empty(LARGEST_BAG, np.float32)
    for bag in bags:
        start, size = queries.bags[bag], queries.bags[bag + 1] - queries.bags[bag]
        parts = min(size, PARTS)
        for part in range(parts):
            members = queries.members[
                start + size * part // parts : start + size * (part + 1) // parts
            ]
            for cell in range(queries.starts[bag], queries.starts[bag + 1]):
                label = queries.labels[cell]
                probability = 1 / (1 + math.exp(-_odds(weights, text, members, label, shares)))
                gradient = np.float32(
                    importance[cell] * (truths[cell] - probability) / math.sqrt(parts)
                )
                if abs(gradient) >= NEGLIGIBLE:
                    _update(weights, squares, text, members, label, gradient, shares, rates[label])


@kernel
def _odds(weights: Weights, text: Sentences, members: Offsets, label: int, shares: Floats) -> Any:
    """Return the bag's log-odds, and leave each sentence's share of the gradient in `shares`."""
    by_vectors, best, summed = np.float32(0), np.float32(-np.inf), np.float32(0)
    for side in range(2):
        row, vector = weights.ends[label, side], text.vectors[text.ends[members[0], side]]
        for column in range(len(row)):
            by_vectors += row[column] * vector[column]
    for place in range(len(members)):
        own, values = text.offsets[members[place]], text.values[members[place]]
        for cell in range(text.starts[members[place]], text.starts[members[place] + 1]):
            own += values[text.kinds[cell]] * weights.features[text.slots[cell] + label]
        shares[place], best = own, max(best, own)
    if len(members) == 1:
        shares[0] = 1
        return by_vectors + best
    for place in range(len(members)):
        shares[place] = math.exp(POWER * (shares[place] - best))
        summed += shares[place]
    for place in range(len(members)):
        shares[place] /= summed
    return by_vectors + best + math.log(summed) / POWER


@kernel
def _update(
    weights: Weights,
    squares: Weights,
    text: Sentences,
    members: Offsets,
    label: int,
    gradient: Any,
    shares: Floats,
    rates: Floats,
) -> None:
    # All the weights of a label's two vectors share one sum of squares.
    squares.ends[label, 0, 0] += gradient * gradient
    step = np.float32(gradient / math.sqrt(DAMPING + squares.ends[label, 0, 0]))
    for side in range(2):
        row, vector = weights.ends[label, side], text.vectors[text.ends[members[0], side]]
        for column in range(len(row)):
            row[column] += rates[1 + side] * step * vector[column]
    for place in range(len(members)):
        if abs(gradient) * shares[place] < NEGLIGIBLE:
            continue
        for cell in range(text.starts[members[place]], text.starts[members[place] + 1]):
            slot = text.slots[cell] + label
            own = gradient * shares[place] * text.values[members[place], text.kinds[cell]]
            squares.features[slot] += own * own
            weights.features[slot] += rates[0] * own / math.sqrt(DAMPING + squares.features[slot])
