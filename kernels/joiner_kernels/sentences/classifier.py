"""A logistic regression for each label, on a sentence's features and its two entities' vectors.

A pair of entities is a bag of sentences. Its odds are a power mean of theirs, so one clear
sentence suffices, and training blames the sentences that speak loudest.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from joiner_kernels.compiling import kernel, serial_entry
from joiner_kernels.tables import Floats, Ids, Offsets

POWER = 2
LARGEST_BAG = 24
PARTS = 3  # of a bag, each of which must show the label, or only its likeliest wording is learnt
DAMPING = 0.3
NEGLIGIBLE = 2e-3


class Weights(NamedTuple):
    features: Floats  # a feature's weight for a label lies at its slot plus the label
    ends: Floats  # for each label: a row for the head's vector, and one for the tail's


class Sentences(NamedTuple):
    starts: Offsets  # of each one's features
    slots: Ids
    kinds: NDArray[np.uint8]
    values: Floats  # of a feature of each kind
    offsets: Floats  # added to the log-odds of each
    ends: Ids  # rows of head and tail, in `vectors`
    vectors: Floats  # whose last column is constant, and so gives a bias


class Questions(NamedTuple):
    """For each bag: the labels that it is asked about."""

    bags: Offsets  # where each one's sentences start in `members`
    members: Offsets
    starts: Offsets
    labels: Ids


@serial_entry
def score(weights: Weights, text: Sentences, asked: Questions, bags: Offsets, odds: Floats) -> None:
    """Put the log-odds for these bags' questions in `odds`."""
    shares = np.empty(LARGEST_BAG, np.float32)
    for bag in bags:
        members = asked.members[asked.bags[bag] : asked.bags[bag + 1]]
        for cell in range(asked.starts[bag], asked.starts[bag + 1]):
            odds[cell] = _odds(weights, text, members, asked.labels[cell], shares)


@serial_entry
def learn(
    weights: Weights,
    squares: Weights,
    text: Sentences,
    asked: Questions,
    bags: Offsets,
    truths: Floats,
    importance: Floats,
    rates: Floats,
) -> None:
    """Take AdaGrad steps on these bags. Each label has a rate for features, and for each vector."""
    shares = np.empty(LARGEST_BAG, np.float32)
    for bag in bags:
        start, size = asked.bags[bag], asked.bags[bag + 1] - asked.bags[bag]
        parts = min(size, PARTS)
        for part in range(parts):
            members = asked.members[
                start + size * part // parts : start + size * (part + 1) // parts
            ]
            for cell in range(asked.starts[bag], asked.starts[bag + 1]):
                label = asked.labels[cell]
                chance = 1 / (1 + math.exp(-_odds(weights, text, members, label, shares)))
                gradient = np.float32(importance[cell] * (truths[cell] - chance) / math.sqrt(parts))
                if abs(gradient) >= NEGLIGIBLE:
                    _update(weights, squares, text, members, label, gradient, shares, rates[label])


@kernel
def _odds(weights: Weights, text: Sentences, members: Offsets, label: int, shares: Floats) -> Any:
    """Leave each sentence's share of the gradient in `shares`."""
    typed, best, summed = np.float32(0), np.float32(-np.inf), np.float32(0)
    for side in range(2):
        row, vector = weights.ends[label, side], text.vectors[text.ends[members[0], side]]
        for column in range(len(row)):
            typed += row[column] * vector[column]
    for place in range(len(members)):
        own = text.offsets[members[place]]
        for cell in range(text.starts[members[place]], text.starts[members[place] + 1]):
            own += text.values[text.kinds[cell]] * weights.features[text.slots[cell] + label]
        shares[place], best = own, max(best, own)
    for place in range(len(members)):
        shares[place] = math.exp(POWER * (shares[place] - best))
        summed += shares[place]
    for place in range(len(members)):
        shares[place] /= summed
    return typed + best + math.log(summed) / POWER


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
            own = gradient * shares[place] * text.values[text.kinds[cell]]
            squares.features[slot] += own * own
            weights.features[slot] += rates[0] * own / math.sqrt(DAMPING + squares.features[slot])
