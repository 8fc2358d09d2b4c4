"""Penalties that are separate terms of the loss: the alignment of anchors, and the prior.

Each is quadratic, so gradient descent on it shrinks a distance exponentially. A whole round of that
is applied at once in closed form, which cannot overshoot however large the weight is.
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
    # For each anchor: the penalty's weight times the initial learning rate, summed over one round.
    word_pulls: Floats
    entity_pulls: Floats
    word_fade: float  # the pull on words decays as the learning rate does, raised to this power
    scale: Real  # words are trained at this multiple of the entities' scale


class PriorPenalty(NamedTuple):
    """The prior: a penalty on each entity's distance from its prior mean."""

    entities: int  # the row of the first entity
    means: int  # the row of the first prior mean
    pulls: Floats  # for each entity: the weight times the initial rate, summed over one round


@kernel
def apply_alignment(
    alignment: AlignmentPenalty, vectors: Table, first: int, last: int, decay: Real
) -> None:
    """Move each anchor's entity, and the mean of its word and context vectors, closer together."""
    word_decay = decay**alignment.word_fade
    for i in range(first, last):
        if i + 1 < last:
            prefetch(vectors, alignment.words[i + 1])
            prefetch(vectors, alignment.contexts[i + 1])
            prefetch(vectors, alignment.entities[i + 1])
        w, v = load(vectors, alignment.words[i]), load(vectors, alignment.contexts[i])
        e = load(vectors, alignment.entities[i])
        on_word, on_entity = alignment.word_pulls[i] * word_decay, alignment.entity_pulls[i] * decay
        shift = _share_closed(on_word + on_entity) * (alignment.scale * e - HALF * (w + v))
        move = on_word / (on_word + on_entity + TINY) * shift
        store(vectors, alignment.words[i], w + move)
        store(vectors, alignment.contexts[i], v + move)
        store(vectors, alignment.entities[i], e - (shift - move) / alignment.scale)


@kernel
def apply_prior(prior: PriorPenalty, vectors: Table, first: int, last: int, decay: Real) -> None:
    for i in range(first, last):
        e, mean = load(vectors, prior.entities + i), load(vectors, prior.means + i)
        shift = _share_closed(prior.pulls[i] * decay) * (mean - e)
        store(vectors, prior.entities + i, e + shift)


@inlined
def _share_closed(pull: float) -> Real:
    """Return the share of a distance that a pull of this strength removes."""
    return np.float32(-np.expm1(-pull))
