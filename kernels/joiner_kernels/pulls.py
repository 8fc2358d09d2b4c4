"""Penalties that are terms of the loss by themselves.

Each is followed for a whole round in closed form, so that no weight can make it overshoot.
"""

from typing import NamedTuple

import numpy as np

from joiner_kernels.compiling import inlined, kernel
from joiner_kernels.row import load, prefetch, store
from joiner_kernels.scalars import HALF, TINY, Real
from joiner_kernels.tables import Floats, Ids, Table


class Springs(NamedTuple):
    """`term` coupling: the penalty β |w - e|² / 2 for each anchor."""

    words: Ids
    contexts: Ids
    entities: Ids
    word_pulls: Floats  # rate × weight of the penalty on each side, over a round at the first rate
    entity_pulls: Floats
    word_fade: float  # a word's rate falls as the others do, to this power
    scale: Real  # of words to entities, whose length a graph model may hold at 1


class Leashes(NamedTuple):
    """The prior: a penalty on each entity's distance from a guess at it."""

    entities: int  # the row of the first entity
    guesses: int
    pulls: Floats  # for each entity


@kernel
def draw_together(springs: Springs, vectors: Table, first: int, last: int, decay: float) -> None:
    word_decay = decay**springs.word_fade
    for i in range(first, last):
        if i + 1 < last:
            prefetch(vectors, springs.words[i + 1])
            prefetch(vectors, springs.contexts[i + 1])
            prefetch(vectors, springs.entities[i + 1])
        w, v = load(vectors, springs.words[i]), load(vectors, springs.contexts[i])
        e = load(vectors, springs.entities[i])
        on_word, on_entity = springs.word_pulls[i] * word_decay, springs.entity_pulls[i] * decay
        way = _closed(on_word + on_entity) * (springs.scale * e - HALF * (w + v))
        move = on_word / (on_word + on_entity + TINY) * way
        store(vectors, springs.words[i], w + move)
        store(vectors, springs.contexts[i], v + move)
        store(vectors, springs.entities[i], e - (way - move) / springs.scale)


@kernel
def draw_to_guesses(leashes: Leashes, vectors: Table, first: int, last: int, decay: float) -> None:
    for i in range(first, last):
        e, guess = load(vectors, leashes.entities + i), load(vectors, leashes.guesses + i)
        way = _closed(leashes.pulls[i] * decay) * (guess - e)
        store(vectors, leashes.entities + i, e + way)


@inlined
def _closed(pull: float) -> Real:
    """Return the share of a gap that closes."""
    return np.float32(-np.expm1(-pull))
