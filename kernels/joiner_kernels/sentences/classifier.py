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
RATE, VECTOR_RATE, DAMPING = 0.1, 2.0, 0.3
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
) -> None:
    """Take an AdaGrad step on each question of these bags."""
    shares = np.empty(LARGEST_BAG, np.float32)
    for bag in bags:
        members = asked.members[asked.bags[bag] : asked.bags[bag + 1]]
        for cell in range(asked.starts[bag], asked.starts[bag + 1]):
            label = asked.labels[cell]
            chance = 1 / (1 + math.exp(-_odds(weights, text, members, label, shares)))
            gradient = importance[cell] * (truths[cell] - np.float32(chance))
            if abs(gradient) < NEGLIGIBLE:
                continue
            squares.ends[label, 0, 0] += gradient**2
            step = np.float32(
                VECTOR_RATE * gradient / math.sqrt(DAMPING + squares.ends[label, 0, 0])
            )
            for side in range(2):
                row, vector = weights.ends[label, side], text.vectors[text.ends[members[0], side]]
                for column in range(len(row)):
                    row[column] += step * vector[column]
            for place in range(len(members)):
                own = gradient * shares[place]
                if abs(own) >= NEGLIGIBLE:
                    _update(weights.features, squares.features, text, members[place], label, own)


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
    weights: Floats, squares: Floats, text: Sentences, sentence: int, label: int, gradient: Any
) -> None:
    for cell in range(text.starts[sentence], text.starts[sentence + 1]):
        slot, own = text.slots[cell] + label, gradient * text.values[text.kinds[cell]]
        squares[slot] += own * own
        weights[slot] += RATE * own / math.sqrt(DAMPING + squares[slot])
