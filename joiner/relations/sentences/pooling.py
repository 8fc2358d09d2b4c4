"""What the sentences of a text say of each fact, summed in bounded memory."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from joiner.base import progress
from joiner.base.arrays import Counts, Ids, Reals, Vectors, stacked, taken
from joiner.learn.logistic import logistic
from joiner.relations.sentences.contexts import (
    Contexts,
    affirmed,
    both_ways,
    contexts_of,
    neighbouring,
)
from joiner.relations.sentences.linking import Linker
from joiner.relations.sentences.reading import Batch, in_order
from joiner.relations.sentences.sentence_model import SentenceModel, with_bias
from joiner.text.sentences import Prose
from joiner_kernels.sentences.classifier import POWER
from joiner_kernels.sentences.features import FIRST, SECOND_STOP, START, STOP

FAINTEST_SENTENCE, FAINTEST_FACT = 0.02, 0.05  # probabilities, under which either is forgotten
TINY = 1e-300
DENIAL = 2  # times its probability, as "does cause" is a rarer wording than "causes"
MOST_FACTS = 500_000  # beyond which the faintest are forgotten
QUOTED = 60  # tokens on each side of a pair
BLOCK_QUESTIONS = 4_000_000  # contexts times labels


class Evidence(NamedTuple):
    """A row for each fact, sorted."""

    facts: Ids  # head, label and tail
    support: Reals  # the sum of its sentences' odds, each to the power `POWER`
    voices: Reals  # the same of their probabilities, with those that deny it
    assent: Reals  # the part of that which means these entities, and denies nothing
    counts: Counts  # of its sentences
    best: Vectors  # the log-odds of the best one
    quotes: NDArray[Any]  # that sentence and its file

    def where(self, rows: Counts) -> "Evidence":
        return taken(self, rows)

    def odds(self, model: SentenceModel) -> Reals:
        """Return the log-odds of each fact by the text alone."""
        slope, intercept = model.calibration
        odds, share = (
            slope * np.log(self.support + TINY) / POWER + intercept,
            self.assent / self.voices,
        )
        return np.asarray(
            np.log(share + TINY) - np.logaddexp(-odds, np.log1p(-share.clip(max=1 - 1e-6)))
        )


def evidence_in(
    model: SentenceModel, prose: Prose, contexts: Contexts, vectors: Vectors
) -> Evidence:
    """In place of a quote, each fact has the row of its best context."""
    step, parts = BLOCK_QUESTIONS // max(len(model.negative), 200), []
    slope, intercept = model.calibration
    tokens, contexts = (prose.keys, contexts) if model.negative.any() else affirmed(prose, contexts)
    for start in range(0, max(len(contexts.ends), 1), step):
        some = contexts.where(slice(start, start + step))
        rows, labels, odds = model.odds(tokens, some, vectors)
        heard = logistic(slope * odds + intercept) >= FAINTEST_SENTENCE
        rows, labels, odds = rows[heard], labels[heard], odds[heard]
        stated = ~some.denied[rows] | model.negative[labels]
        facts = np.column_stack([some.ends[rows, 0], labels, some.ends[rows, 1]])
        voice = (logistic(slope * odds + intercept) * np.where(stated, 1, DENIAL)).clip(
            max=1
        ) ** POWER
        support = np.exp(POWER * odds.astype(float)) * stated
        sums = support, voice, voice * np.exp(some.doubts[rows]) * stated, stated.astype(np.int64)
        parts.append(Evidence(facts, *sums, np.where(stated, odds, -np.inf), start + rows))
    return summed(parts)


def summed(parts: Sequence[Evidence]) -> Evidence:
    every = stacked(parts)
    heads, labels, tails = every.facts.T
    every = every.where(np.lexsort((-every.best, labels, heads.astype(np.int64) << 32 | tails)))
    firsts = np.flatnonzero(np.diff(every.facts, axis=0, prepend=-1).any(axis=1))
    sums = ("support", "voices", "assent", "counts")
    return every.where(firsts)._replace(
        **{x: np.add.reduceat(getattr(every, x), firsts) for x in sums}
    )


def pool(model: SentenceModel, linker: Linker, batches: Iterable[Batch]) -> Evidence:
    vectors = with_bias(linker.inventory.vectors)

    def read(batch: Batch) -> tuple[Evidence, list[int]]:
        prose, mentions, _ = linker.link(batch.texts())
        contexts = contexts_of(prose, mentions, both_ways(neighbouring(prose, mentions)))
        found = evidence_in(model, prose, contexts, vectors)
        rows, places = np.unique(found.quotes, return_inverse=True)
        quotes = _quotes(prose, contexts.places[rows], batch.files)[places]
        sizes = [len(prose.firsts) - 1, len(mentions.starts), len(contexts.ends) // 2]
        return found._replace(quotes=quotes), sizes

    parts: list[Evidence] = []
    counts = np.zeros(3, np.int64)
    for part, sizes in in_order(read, batches):
        parts.append(part)
        counts += sizes
        if sum(len(each.facts) for each in parts) > 2 * MOST_FACTS:
            every = summed(parts)
            loudest = np.argsort(-(every.voices), kind="stable")[:MOST_FACTS]
            parts = [every.where(loudest)]
    progress.note(
        "Sentences: {:,}. Mentions of entities: {:,}. Pairs of them: {:,}.".format(*counts)
    )
    every = summed(parts)
    return every.where(np.flatnonzero(logistic(every.odds(model)) >= FAINTEST_FACT))


def _quotes(prose: Prose, places: Ids, files: Sequence[str]) -> NDArray[np.object_]:
    starts = np.maximum(places[:, START], places[:, FIRST] - QUOTED).astype(np.int64)
    stops = np.minimum(places[:, STOP], places[:, SECOND_STOP] + QUOTED)
    bounds, numbers = np.unique(starts << 32 | stops, return_inverse=True)
    rows = zip(
        *(x.tolist() for x in (bounds >> 32, bounds & 0xFFFFFFFF, prose.pieces(bounds >> 32))),
        strict=True,
    )
    quotes = ((prose.quote(start, stop), files[piece]) for start, stop, piece in rows)
    return np.asarray(np.fromiter(quotes, object, len(bounds))[numbers])
