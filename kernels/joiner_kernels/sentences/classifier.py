"""A logistic regression for each label, on a sentence's features and its two entities' vectors.

This is multi-instance learning: an example is a bag, which holds the sentences of one pair of
entities. A bag's odds are the Euclidean norm of its sentences' odds, so one clear sentence is
enough, and most of the gradient goes to the sentences with the highest scores.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from joiner_kernels.compiling import allocating_entry, kernel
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
# Fewer labels than this do not fill a SIMD register.
SIMD_LABELS = 8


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


@allocating_entry
def score(weights: Weights, text: Sentences, queries: Queries, bags: Offsets, odds: Floats) -> None:
    """Write the log-odds of these bags' labels into `odds`, which parallels `queries.labels`."""
    scores = np.empty((LARGEST_BAG, len(weights.ends)), np.float32)
    shares = np.empty(LARGEST_BAG, np.float32)
    for bag in bags:
        members = queries.members[queries.bags[bag] : queries.bags[bag + 1]]
        first = queries.starts[bag]
        labels = queries.labels[first : queries.starts[bag + 1]]
        _score_sentences(weights, text, members, labels, scores)
        for column in range(len(labels)):
            by_vectors = _score_vectors(weights, text, members[0], labels[column])
            odds[first + column] = by_vectors + _pool(scores, len(members), column, shares)


@allocating_entry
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
    scores = np.empty((LARGEST_BAG, len(weights.ends)), np.float32)
    shares = np.empty(LARGEST_BAG, np.float32)
    for bag in bags:
        start, size = queries.bags[bag], queries.bags[bag + 1] - queries.bags[bag]
        first, parts = queries.starts[bag], min(size, PARTS)
        labels = queries.labels[first : queries.starts[bag + 1]]
        for part in range(parts):
            stop = start + size * (part + 1) // parts
            members = queries.members[start + size * part // parts : stop]
            _score_sentences(weights, text, members, labels, scores)
            for column in range(len(labels)):
                label, cell = labels[column], first + column
                odds = _score_vectors(weights, text, members[0], label)
                odds += _pool(scores, len(members), column, shares)
                error = truths[cell] - 1 / (1 + math.exp(-odds))
                gradient = np.float32(importance[cell] * error / math.sqrt(parts))
                if abs(gradient) >= NEGLIGIBLE:
                    _update(weights, squares, text, members, label, gradient, shares, rates[label])


@kernel
def _score_sentences(
    weights: Weights, text: Sentences, members: Offsets, labels: Ids, scores: Floats
) -> None:
    """Fill `scores` with a row for each sentence and a column for each label, which are sorted."""
    count = len(labels)
    # If no label is skipped, then a feature's weights are adjacent and are added as one vector.
    adjacent = count >= SIMD_LABELS and labels[count - 1] == count - 1
    for place in range(len(members)):
        sentence, row = members[place], scores[place]
        start, stop = text.starts[sentence], text.starts[sentence + 1]
        slots, kinds, values = text.slots[start:stop], text.kinds[start:stop], text.values[sentence]
        for column in range(count):
            row[column] = text.offsets[sentence]
        if adjacent:
            for cell in range(len(slots)):
                own, value = weights.features[slots[cell] :], values[kinds[cell]]
                for column in range(count):
                    row[column] += value * own[column]
        else:
            for column in range(count):
                own, total = weights.features[labels[column] :], np.float32(0)
                for cell in range(len(slots)):
                    total += values[kinds[cell]] * own[slots[cell]]
                row[column] += total


@kernel
def _score_vectors(weights: Weights, text: Sentences, sentence: int, label: int) -> Any:
    total = np.float32(0)
    for side in range(2):
        row, vector = weights.ends[label, side], text.vectors[text.ends[sentence, side]]
        for column in range(len(row)):
            total += row[column] * vector[column]
    return total


@kernel
def _pool(scores: Floats, size: int, column: int, shares: Floats) -> Any:
    """Return a bag's log-odds, and leave each sentence's share of the gradient in `shares`."""
    best, summed = scores[0, column], np.float32(0)
    if size == 1:
        shares[0] = 1
        return best
    for place in range(size):
        best = max(best, scores[place, column])
    for place in range(size):
        shares[place] = math.exp(POWER * (scores[place, column] - best))
        summed += shares[place]
    for place in range(size):
        shares[place] /= summed
    return best + np.float32(math.log(summed) / POWER)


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
