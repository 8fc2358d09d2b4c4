"""One step of text training: subsample a span of the corpus and learn from each stretch of it."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from joiner_kernels.closures import learn
from joiner_kernels.compiling import inlined, kernel
from joiner_kernels.formulas import Real, version_of
from joiner_kernels.replicas import moved, own
from joiner_kernels.sampling import Key, chance_at, derive, draw, uniform
from joiner_kernels.space import Space
from joiner_kernels.tables import LANES, Floats, Ids, Offsets
from joiner_kernels.text.stretch import Line, Score, StretchScratch, learn_stretch, scratch_of

MARGIN = 3  # windows' worth of tokens read on each side of a span, before subsampling


class Windows(NamedTuple):
    """Word `i` is row `i` of the space, and its context vector is row `contexts + i`."""

    steps: int
    tokens: Ids  # a negative token ends a line
    span: int  # tokens in a step
    stride: int  # spans from one step to the next; coprime to their number, so each comes once
    chances: Ids  # out of CHANCES, that subsampling keeps the word; a line's end comes first
    noise: Ids  # as rows of the first replica, for `moved`
    hyperlinks: Offsets  # JointAS's hyperlinks, in order: start, stop, entity
    entities: int  # the row of the first entity
    contexts: int
    score: Score
    paces: Floats  # for each row of a context vector: what its rate is multiplied by
    rate: Real
    scratch: StretchScratch
    lines: Line  # for each worker
    tally: NDArray[np.float64]  # for each worker: a sample of the loss, and the pairs in it


@version_of(learn, Windows)
def _learn_span(
    text: Windows, space: Space, worker: int, step: int, run_key: Key, decay: Real
) -> None:
    key, window, spans = derive(run_key, step), text.score.window, -(-len(text.tokens) // text.span)
    lines = text.lines
    line = Line(
        lines.words[worker], lines.contexts[worker], lines.paces[worker], lines.numbers[worker]
    )
    span_start = step % spans * text.stride % spans * text.span
    first_link = _first_link(text.hyperlinks, span_start)
    # The span comes first. Then each link's entity stands in for its text, among the same words.
    for link in range(first_link - 1, _first_link(text.hyperlinks, span_start + text.span)):
        start, stop, entity = span_start, span_start + text.span, -1
        if link >= first_link:
            start, stop = text.hyperlinks[link, 0], text.hyperlinks[link, 1]
            entity = text.entities + text.hyperlinks[link, 2]
        first = last = end = window
        number = 0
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
            context = text.contexts + min(word, text.contexts - 1)  # an entity has none
            line.words[i] = own(space.replicas, worker, word)
            line.contexts[i] = own(space.replicas, worker, context)
            line.paces[i] = text.paces[np.uint32(context)]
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
    drawn, neighbours = last + score.window + 2 * LANES, LANES + 2 * score.beyond
    for j in range((stretches + 1) * negatives):  # they follow the tokens
        line.contexts[np.uint64(drawn + j)] = moved(space.replicas, worker, noise[j])
        line.paces[np.uint64(drawn + j)] = text.paces[np.uint32(noise[j])]
    for stretch in range(stretches):
        start, block = first + LANES * stretch, drawn + stretch * negatives
        for place, source in (0, start - score.beyond), (neighbours, block):
            size = negatives if place else neighbours
            _copy(line.contexts[source:], scratch.targets[place:], size)
            _copy(line.paces[source:], scratch.paces[place:], size)
        _copy(line.words[start + LANES :], scratch.upcoming, LANES)
        _copy(line.contexts[start + LANES + score.beyond :], scratch.upcoming[LANES:], LANES)
        _copy(line.contexts[block + negatives :], scratch.upcoming[2 * LANES :], negatives)
        count, chance, report = min(LANES, last - start), uniform(key, stretch), stretch == 0
        loss, pairs = learn_stretch(space, score, line, start, count, rate, chance, report, scratch)
        text.tally[worker, 0] += loss
        text.tally[worker, 1] += pairs * report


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
