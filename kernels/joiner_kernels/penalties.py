"""Penalties that are terms of the loss by themselves.

Each is followed for a whole round in closed form, so that no weight can make it overshoot.
"""

from typing import NamedTuple

import numpy as np

from joiner_kernels.compiling import inlined, kernel
from joiner_kernels.formulas import HALF, TINY, Real
from joiner_kernels.row import load, prefetch, store
from joiner_kernels.tables import Floats, Ids, Table


class AlignmentPenalty(NamedTuple):
    """`term` coupling: the penalty β |w - e|² / 2 for each anchor."""

    words: Ids
    contexts: Ids
    entities: Ids
    word_pulls: Floats  # rate × weight of the penalty on each side, over a round at the first rate
    entity_pulls: Floats
    word_fade: float  # a word's rate falls as the others do, to this power
    scale: Real  # of words to entities, whose length a graph model may hold at 1


class PriorPenalty(NamedTuple):
    """The prior: a penalty on each entity's distance from its prior mean."""

    entities: int  # the row of the first entity
    means: int
    pulls: Floats  # for each entity


@kernel
def draw_together(
    alignment: AlignmentPenalty, vectors: Table, first: int, last: int, decay: Real
) -> None:
    word_decay = decay**alignment.word_fade
    for i in range(first, last):
        if i + 1 < last:
            prefetch(vectors, alignment.words[i + 1])
            prefetch(vectors, alignment.contexts[i + 1])
            prefetch(vectors, alignment.entities[i + 1])
        w, v = load(vectors, alignment.words[i]), load(vectors, alignment.contexts[i])
        e = load(vectors, alignment.entities[i])
        on_word, on_entity = alignment.word_pulls[i] * word_decay, alignment.entity_pulls[i] * decay
        way = _closed(on_word + on_entity) * (alignment.scale * e - HALF * (w + v))
        move = on_word / (on_word + on_entity + TINY) * way
        store(vectors, alignment.words[i], w + move)
        store(vectors, alignment.contexts[i], v + move)
        store(vectors, alignment.entities[i], e - (way - move) / alignment.scale)


@kernel
def draw_to_means(prior: PriorPenalty, vectors: Table, first: int, last: int, decay: Real) -> None:
    for i in range(first, last):
        e, mean = load(vectors, prior.entities + i), load(vectors, prior.means + i)
        way = _closed(prior.pulls[i] * decay) * (mean - e)
        store(vectors, prior.entities + i, e + way)


@inlined
def _closed(pull: float) -> Real:
    """Return the share of a gap that closes."""
    return np.float32(-np.expm1(-pull))
