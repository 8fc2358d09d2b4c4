"""What an update reads: new text and triples often, and enough of the rest to keep it learnt."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from joiner.base.arrays import Counts, Ids, Mask, Vectors, spans
from joiner.store.dataset import BREAK
from joiner.training.objective import Objective, noise_pool
from joiner.training.text import scattering_stride
from joiner_kernels.text.corpus import Windows

LEAST_EFFORT = 0.25  # of a full run's work
EFFORT_PER_NEWS = 2.5  # so data that is two fifths new gets a full run
PASSAGE = 64  # tokens
BLOCK = 1 << 16  # passages
NEWS_SHARE = 0.5  # of the work at most


def effort_for(news: float) -> float:
    """Return the share of a full run's work that is due, when this share of the data is new."""
    return float(np.clip(EFFORT_PER_NEWS * news, LEAST_EFFORT, 1))


def passes_over(novelty: Vectors, effort: float) -> Vectors:
    """Share out the work, as parts of a full run's passes. What is wholly new may get them all."""
    mean = float(novelty.mean())
    extra = min((1 - effort) / max(1 - mean, 1e-6), NEWS_SHARE * effort / max(mean, 1e-6))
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
    """Cut an objective down. A passage is as new as its newest word, since runs keep no text."""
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
    else:  # GloVe's counts are of the whole corpus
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
) -> Counts:
    by_token, step = np.append(novelty, np.float32(0)), BLOCK * PASSAGE  # a break reads the last
    blocks = (by_token[tokens[first : first + step]] for first in range(0, len(tokens), step))
    newest = np.concatenate(
        [np.maximum.reduceat(block, np.arange(0, len(block), PASSAGE)) for block in blocks]
    )
    numbers, count = np.arange(len(newest), dtype=np.int32), effort * epochs * len(newest)
    weights = passes_over(newest, effort).astype(np.float64)
    return noise_pool(numbers, weights, max(round(count), 1), random).astype(np.int64) * PASSAGE


def _copy_passages(tokens: Ids, starts: Counts, path: Path) -> Ids:
    with path.open("wb") as file:
        for some in np.array_split(starts, len(starts) // BLOCK + 1):
            passages = tokens.take(some[:, None] + np.arange(PASSAGE + 1), mode="clip")
            passages[:, -1] = BREAK
            file.write(passages.tobytes())
    return np.asarray(np.memmap(path, np.int32, "r"))


def _hyperlinks_in(hyperlinks: Counts, starts: Counts) -> Counts:
    if not len(hyperlinks):
        return hyperlinks
    firsts, lasts = np.searchsorted(hyperlinks[:, 0], [starts, starts + PASSAGE])
    found = hyperlinks[spans(firsts, lasts - firsts)]
    passages = np.repeat(np.arange(len(starts)), lasts - firsts)[:, None]
    found[:, :2] = np.minimum(found[:, :2] - starts[passages], PASSAGE) + passages * (PASSAGE + 1)
    found.flags.writeable = hyperlinks.flags.writeable  # or the kernels would compile again
    return found
