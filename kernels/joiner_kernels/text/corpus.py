"""One step of text training: subsample a span of the corpus, and learn from its tokens."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from joiner_kernels.closures import learn
from joiner_kernels.compiling import inlined, kernel
from joiner_kernels.formulas import Real, version_of
from joiner_kernels.replicas import worker_replica, worker_row
from joiner_kernels.sampling import Key, chance_at, derive, draw, uniform
from joiner_kernels.space import Space
from joiner_kernels.tables import LANES, Floats, Ids, Offsets
from joiner_kernels.text.stretch import Line, Score, StretchScratch, learn_stretch, scratch_of

# This many windows of tokens are read on each side of a span, so that its first and last words
# still have neighbours after subsampling.
MARGIN = 3


class Windows(NamedTuple):
    """The objective of the window-based text models.

    Word `i` is row `i` of the table, and its context vector is row `contexts + i`.
    """

    steps: int
    tokens: Ids  # a negative token ends a line
    span: int  # the number of tokens in a step
    # The distance in spans from one step to the next. It is coprime to the number of spans, so an
    # epoch visits each span once.
    stride: int
    # The chance, out of `CHANCES`, that subsampling keeps word `i` is at `i + 1`. Place 0 is for
    # the end of a line.
    chances: Ids
    noise: Ids  # the pool of negatives, as rows of the first worker's replicas
    hyperlinks: Offsets  # JointAS's hyperlinks, in order: start, stop, entity
    entities: int  # the row of the first entity
    contexts: int
    score: Score
    rate_factors: Floats  # for each context vector's row: a factor on its learning rate
    rate: Real
    scratch: StretchScratch
    lines: Line  # for each worker
    loss_sums: NDArray[np.float64]  # for each worker: the sampled loss, and its number of pairs


@version_of(learn, Windows)
def _learn_span(
    text: Windows, space: Space, worker: int, step: int, run_key: Key, decay: Real
) -> None:
    key, window, spans = derive(run_key, step), text.score.window, -(-len(text.tokens) // text.span)
    lines = text.lines
    line = Line(
        lines.words[worker],
        lines.contexts[worker],
        lines.rate_factors[worker],
        lines.numbers[worker],
    )
    span_start = step % spans * text.stride % spans * text.span
    first_link = _first_link(text.hyperlinks, span_start)
    # The first pass learns from the span itself. Each later pass is for one hyperlink, and puts the
    # linked entity in the place of the link's text.
    for link in range(first_link - 1, _first_link(text.hyperlinks, span_start + text.span)):
        start, stop, entity = span_start, span_start + text.span, -1
        if link >= first_link:
            start, stop = text.hyperlinks[link, 0], text.hyperlinks[link, 1]
            entity = text.entities + text.hyperlinks[link, 2]
        first = last = end = window
        number = 0
        # The three parts are the left margin, the tokens to learn from, and the right margin.
        for part in range(3):
            first, last = last, end
            if part == 1 and entity >= 0:
                line.words[end], line.numbers[end] = entity, number
                end += 1
                continue
            low = (start - MARGIN * window, start, stop)[part]
            high = (start, stop, stop + MARGIN * window)[part]
            end, number = _subsample(text.tokens, text.chances, low, high, key, line, end, number)
        line.numbers[:window] = -1
        for i in range(end, end + window + 2 * LANES):
            line.words[i], line.numbers[i] = 0, -1
        for i in range(end + window + 2 * LANES):
            word = line.words[i] if i >= window else 0
            # An entity has no context vector, so its row is clamped.
            context = text.contexts + min(word, text.contexts - 1)
            line.words[i] = worker_row(space.replicas, worker, word)
            line.contexts[i] = worker_row(space.replicas, worker, context)
            line.rate_factors[i] = text.rate_factors[np.uint32(context)]
        own_key = derive(key, link - first_link - 1 - len(text.tokens))
        _learn_line(text, space, worker, line, first, last, own_key, text.rate * decay)


@inlined
def _learn_line(
    text: Windows,
    space: Space,
    worker: int,
    line: Line,
    first: int,
    last: int,
    key: Key,
    rate: Real,
) -> None:
    score, scratch = text.score, scratch_of(text.scratch, worker)
    stretches, negatives = -(-(last - first) // LANES), score.negatives
    noise = text.noise[draw(text.noise, key, -1, (stretches + 1) * negatives) :]
    drawn, neighbours = last + score.window + 2 * LANES, LANES + 2 * score.overhang
    # The negatives of all stretches are stored after the line's tokens.
    for j in range((stretches + 1) * negatives):
        line.contexts[np.uint64(drawn + j)] = worker_replica(space.replicas, worker, noise[j])
        line.rate_factors[np.uint64(drawn + j)] = text.rate_factors[np.uint32(noise[j])]
    for stretch in range(stretches):
        start, block = first + LANES * stretch, drawn + stretch * negatives
        for place, source in (0, start - score.overhang), (neighbours, block):
            size = negatives if place else neighbours
            _copy(line.contexts[source:], scratch.targets[place:], size)
            _copy(line.rate_factors[source:], scratch.rate_factors[place:], size)
        _copy(line.words[start + LANES :], scratch.upcoming, LANES)
        _copy(line.contexts[start + LANES + score.overhang :], scratch.upcoming[LANES:], LANES)
        _copy(line.contexts[block + negatives :], scratch.upcoming[2 * LANES :], negatives)
        count, dither, report = min(LANES, last - start), uniform(key, stretch), stretch == 0
        loss, pairs = learn_stretch(space, score, line, start, count, rate, dither, report, scratch)
        text.loss_sums[worker, 0] += loss
        text.loss_sums[worker, 1] += pairs * report


@inlined
def _copy(source: NDArray[Any], target: NDArray[Any], size: int) -> None:
    for i in range(size):
        target[i] = source[i]


@kernel
def _first_link(links: Offsets, position: int) -> int:
    """Return the number of links that start before `position`."""
    low, high = 0, len(links)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if links[middle, 0] < position else (low, middle)
    return low


@inlined
def _subsample(
    tokens: Ids, chances: Ids, start: int, stop: int, key: Key, line: Line, end: int, number: int
) -> tuple[int, int]:
    """Append the tokens that survive. Return the new end, and the number of the last line."""
    for position in range(max(start, 0), min(stop, len(tokens))):
        token = tokens[np.uint64(position)]
        line.words[np.uint64(end)], line.numbers[np.uint64(end)] = token, number
        end += chance_at(key, position) < chances[np.uint32(token + 1)]
        number += token < 0
    return end, number
