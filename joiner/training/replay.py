"""Choose what an update trains on: new data often, and enough old data that it is not forgotten.

An update's effort is the share of a full run's work that it does. The novelty of a word, a passage
or a triple runs from 0, if the earlier run was trained on all of it, to 1 if it is wholly new.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np

from joiner.base.arrays import Ids, Mask, Offsets, Vectors, spans
from joiner.store.dataset import BREAK
from joiner.training.objective import Objective, noise_pool
from joiner.training.text import scattering_stride
from joiner_kernels.text.corpus import Windows

# An update does at least this share of a full run's work, however little is new.
LEAST_EFFORT = 0.25
# Effort grows with the share of new data, and reaches a full run when two fifths are new.
EFFORT_PER_NEW_SHARE = 2.5
# Text is resampled in passages of this many tokens.
PASSAGE = 64
# This many passages are handled at a time, to bound memory.
BLOCK = 1 << 16
# At most this share of the work goes to extra passes over new data.
MOST_EXTRA_WORK = 0.5


def effort_for(new_share: float) -> float:
    """Return the share of a full run's work to do, when this share of the data is new."""
    return float(np.clip(EFFORT_PER_NEW_SHARE * new_share, LEAST_EFFORT, 1))


def passes_over(novelty: Vectors, effort: float) -> Vectors:
    """Return the passes over each item, as a share of a full run's. Newer items get more."""
    mean = float(novelty.mean())
    extra = min((1 - effort) / max(1 - mean, 1e-6), MOST_EXTRA_WORK * effort / max(mean, 1e-6))
    return np.asarray(effort + extra * (novelty - mean), np.float32)


def replay_triples(train: Ids, new: Mask, effort: float, epochs: int) -> tuple[Ids, int]:
    """Return the triples with the new ones repeated, and the epochs to take over them."""
    passes = passes_over(new.astype(np.float32), effort)
    triples = np.repeat(train, np.rint(passes / passes.min()).astype(np.int64), axis=0)
    return triples, max(int(effort * epochs * len(train) / len(triples)), 1)


def replay_text(
    whole: Objective,
    novelty: Vectors,
    effort: float,
    epochs: int,
    scratch: Path,
    random: np.random.Generator,
) -> Objective:
    """Return the text objective on a sample of passages, which favours new ones.

    A run stores no text to compare with, so a passage's novelty is taken from its newest word.
    """
    kernel = whole.kernel
    if effort == 1:
        return whole
    if isinstance(kernel, Windows):
        starts = _draw_passages(kernel.tokens, novelty**2, effort, epochs, random)
        tokens = _copy_passages(kernel.tokens, starts, scratch / "passages")
        steps = -(-len(tokens) // kernel.span)
        kernel = kernel._replace(
            tokens=tokens,
            hyperlinks=_hyperlinks_in(kernel.hyperlinks, starts),
            steps=steps,
            stride=scattering_stride(steps),
        )
    else:  # GloVe's counts cover the whole corpus, so it only takes fewer steps
        kernel = kernel._replace(steps=max(round(effort * kernel.steps), 1))
    return replace(
        whole,
        kernel=kernel,
        items=round(effort * whole.items),
        scores=effort * whole.scores,
        writes=[(rows, effort * counts) for rows, counts in whole.writes],
    )


def _draw_passages(
    tokens: Ids, novelty: Vectors, effort: float, epochs: int, random: np.random.Generator
) -> Offsets:
    # BREAK is -1, so it indexes the appended 0.
    by_token, step = np.append(novelty, np.float32(0)), BLOCK * PASSAGE
    blocks = (by_token[tokens[first : first + step]] for first in range(0, len(tokens), step))
    newest = np.concatenate(
        [np.maximum.reduceat(block, np.arange(0, len(block), PASSAGE)) for block in blocks]
    )
    numbers, count = np.arange(len(newest), dtype=np.int32), effort * epochs * len(newest)
    weights = passes_over(newest, effort).astype(np.float64)
    return noise_pool(numbers, weights, max(round(count), 1), random).astype(np.int64) * PASSAGE


def _copy_passages(tokens: Ids, starts: Offsets, path: Path) -> Ids:
    with path.open("wb") as file:
        for some in np.array_split(starts, len(starts) // BLOCK + 1):
            passages = tokens.take(some[:, None] + np.arange(PASSAGE + 1), mode="clip")
            passages[:, -1] = BREAK
            file.write(passages.tobytes())
    return np.asarray(np.memmap(path, np.int32, "r"))


def _hyperlinks_in(hyperlinks: Offsets, starts: Offsets) -> Offsets:
    if not len(hyperlinks):
        return hyperlinks
    firsts, lasts = np.searchsorted(hyperlinks[:, 0], [starts, starts + PASSAGE])
    found = hyperlinks[spans(firsts, lasts - firsts)]
    passages = np.repeat(np.arange(len(starts)), lasts - firsts)[:, None]
    found[:, :2] = np.minimum(found[:, :2] - starts[passages], PASSAGE) + passages * (PASSAGE + 1)
    found.flags.writeable = hyperlinks.flags.writeable  # or the kernels would compile again
    return found
