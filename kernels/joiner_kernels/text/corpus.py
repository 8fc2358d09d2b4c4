"""One step of text training: subsample a span of the corpus and learn from each of its windows."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from joiner_kernels.compiling import inlined, kernel
from joiner_kernels.formulas import Real, version_of
from joiner_kernels.replicas import moved, own
from joiner_kernels.round import learn
from joiner_kernels.row import prefetch
from joiner_kernels.sampling import CHANCES, Key, below, derive, draw
from joiner_kernels.space import Space
from joiner_kernels.tables import Ids, Offsets
from joiner_kernels.text.window import Score, WindowScratch, learn_window, scratch_of, window_loss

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
    window: int
    negatives: int
    score: Score
    rate: Real
    scratch: WindowScratch
    line: Ids  # for each worker: the subsampled span, one window of it, and its targets
    rows: Ids  # where the worker has the word vectors of `line`, and its context vectors
    centres: Ids
    pair: Ids
    words: Ids
    targets: Ids
    tally: NDArray[np.float64]  # for each worker: a sample of the loss, and the pairs in it


@version_of(learn, Windows)
def _learn_span(
    text: Windows, space: Space, worker: int, step: int, run_key: Key, decay: Real
) -> None:
    key, rate = derive(run_key, step), text.rate * decay
    line, pair = text.line[worker], text.pair[worker]
    spans = (len(text.tokens) + text.span - 1) // text.span
    start = step % spans * text.stride % spans * text.span
    stop, margin = start + text.span, MARGIN * text.window

    line[0] = -1
    first = _subsample(text, start - margin, start, key, line, 1)
    last = _subsample(text, start, stop, key, line, first)
    end = _subsample(text, stop, stop + margin, key, line, last)
    line[end] = -1
    _learn_line(text, space, worker, line[: end + 1], first, last, derive(key, -2), rate)

    for link in range(_first_link(text.hyperlinks, start), _first_link(text.hyperlinks, stop)):
        # The entity stands in for the link's text, in a pair with each word around it.
        start, stop, link_key = (
            text.hyperlinks[link, 0],
            text.hyperlinks[link, 1],
            derive(key, -3 - link),
        )
        centre = _subsample(text, start - margin, start, key, line, 1)
        line[centre] = pair[1] = text.entities + text.hyperlinks[link, 2]
        line[_subsample(text, stop, stop + margin, key, line, centre + 1)] = -1
        pair[0] = pair[3] = -1
        for i in range(_gather(line, centre, 1 + below(link_key, -1, text.window), pair[4:])):
            pair[2] = pair[4 + i]
            two: Any = np.int64(2)  # a literal would compile the kernel a second time
            _learn_line(text, space, worker, pair[:4], two, two + 1, derive(link_key, i), rate)


@kernel
def _learn_line(
    text: Windows, space: Space, worker: int, line: Ids, first: int, last: int, key: Key, rate: Real
) -> None:
    """Learn from the window around each of `line[first:last]`. A line's end lies on each side."""
    vectors, replicas, negatives = space.vectors, space.replicas, text.negatives
    rows, centres, words = text.rows[worker], text.centres[worker], text.words[worker]
    for i in range(len(line)):
        rows[i] = own(replicas, worker, line[i]) if line[i] >= 0 else -1
    for i in range(first, last):
        centres[i] = own(replicas, worker, text.contexts + max(line[i], 0))

    scratch, targets = scratch_of(text.scratch, worker), text.targets[worker, : negatives + 1]
    noise = text.noise[draw(text.noise, key, -1, (last - first + 1) * negatives) :]
    measured = last - first == 1
    for centre in range(first, last):
        drawn = noise[(centre - first) * negatives :]
        for j in range(negatives):
            targets[1 + j] = moved(replicas, worker, drawn[j])
            prefetch(vectors, moved(replicas, worker, drawn[negatives + j]))
        targets[0] = centres[centre]
        prefetch(vectors, centres[centre + 1])
        prefetch(vectors, max(rows[min(centre + text.window + 1, len(line) - 1)], 0))

        size = _gather(rows, centre, 1 + below(key, centre, text.window), words)
        if size == 0:
            continue
        learn_window(space, text.score, words[:size], targets, rate, scratch)
        if not measured:
            text.tally[worker, 0] += window_loss(scratch, size)
            text.tally[worker, 1] += size
            measured = True


@kernel
def _first_link(links: Offsets, position: int) -> int:
    """Return the number of links that start before `position`."""
    low, high = 0, len(links)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if links[middle, 0] < position else (low, middle)
    return low


@kernel
def _subsample(text: Windows, start: int, stop: int, key: Key, line: Ids, length: int) -> int:
    """Append the tokens that survive to `line[:length]`, and return its new length."""
    for position in range(max(start, 0), min(stop, len(text.tokens))):
        token = text.tokens[position]
        line[length] = token
        length += below(key, position, CHANCES) < text.chances[token + 1]
    return length


@inlined
def _gather(line: Ids, centre: int, reach: int, words: Ids) -> int:
    """Put the words within `reach` of the centre, on its line, into `words`; return how many."""
    size = 0
    if line[centre] >= 0:
        for side in (-1, 1):
            for distance in range(1, reach + 1):
                word = line[centre + side * distance]
                if word < 0:
                    break
                words[size] = word
                size += 1
    return size
