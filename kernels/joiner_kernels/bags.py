"""The weighted mean of the vectors in a bag of words."""

from typing import Any, NamedTuple

from joiner_kernels.compiling import kernel, serial_entry
from joiner_kernels.formulas import HALF, Real, Row
from joiner_kernels.row import load, prefetch, store, zero
from joiner_kernels.tables import Floats, Ids, Offsets, Table

AHEAD = 4  # words


class Bags(NamedTuple):
    """Bag `i` is `words[spans[i, 0]:spans[i, 1]]`. Bags may share their words."""

    spans: Offsets
    words: Ids
    weights: Floats  # for each word of the vocabulary
    doubt: Real  # the weight of a zero vector in each bag, so that a light bag says little


@serial_entry
def average(bags: Bags, words: Table, contexts: Table, means: Table) -> None:
    """A word counts as the mean of its two vectors."""
    for i in range(len(means)):
        store(means, i, _mean(bags, i, words, contexts))


@kernel
def _mean(bags: Bags, i: Any, words: Table, contexts: Table) -> Row:
    summed, mass, stop = zero(words), bags.doubt, bags.spans[i, 1]
    for place in range(bags.spans[i, 0], stop):
        word, later = bags.words[place], bags.words[min(place + AHEAD, stop - 1)]
        prefetch(words, later)
        prefetch(contexts, later)
        summed += bags.weights[word] * (load(words, word) + load(contexts, word))
        mass += bags.weights[word]
    return HALF / mass * summed
