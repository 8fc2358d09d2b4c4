"""A tokenised corpus on disk: its words, numbered in a bounded table, and which are common."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress, repeat
from pathlib import Path

import numpy as np

from joiner.base.arrays import Counts, Ids
from joiner.base.words import FUNCTION_WORDS, Tokeniser
from joiner.base.workers import Workers
from joiner.config.dataset_settings import DatasetSettings
from joiner.formats.text.documents import ForWorker
from joiner.preprocess.corpus.batches import (
    NO_WORD,
    TokenBatch,
    load_batch,
    reload_batch,
    tokenise_batch,
)
from joiner.store.storage import write_array
from joiner.text.tokeniser import LINE_END, LONGEST_WORD, Types, Words, numbering

END = 0  # the id of a line's end
UNKNOWN = 1  # the id of every word that was pruned or is too long
MOST_WORDS = 3_000_000  # The table is pruned when it has more, which bounds the memory.
KEPT_SHARE = 2 / 3  # of a full table, when it is pruned
RARE_CASE = 0.01  # With a smaller share of spellings in either case, a corpus is caseless.

TOO_LONG = f"tokens of over {LONGEST_WORD} characters"
WIKI_MARKUP = "characters of wiki markup, templates, tables and references"
PRUNED = "tokens of rare words that the table of words had no room for"

COMMON_SHARE = 0.002  # A word that makes up this share of the tokens is like a function word.
# A small or made-up corpus gives every word a large share. So that test needs this many distinct
# words, and a word this many times as frequent as the median one.
FEWEST_FORMS = 1000
TIMES_MEDIAN = 100


@dataclass(frozen=True)
class Corpus:
    """A word is a spelling that the vocabulary may hold, and its form is its lower case."""

    batches: list[Path]
    words: dict[str, int]
    counts: Counts
    forms: dict[str, int]
    form_of: Ids  # for each word
    cased: bool  # whether capitals tell names from other words
    tokeniser: Tokeniser

    @cached_property
    def form_counts(self) -> Counts:
        return np.bincount(self.form_of, self.counts).astype(np.int64)

    @cached_property
    def types(self) -> Types:
        return Types(list(self.words), self.tokeniser)

    def load(self, batch: Path) -> Words:
        ids, marks = load_batch(batch)
        return Words(self.types, np.load(batch.with_suffix(".npy")).take(ids), marks)


def read_corpus(
    texts: Iterable[ForWorker],
    scratch: Path,
    settings: DatasetSettings,
    workers: Workers,
    dropped: Counter[str],
) -> Corpus:
    lowercase, tokeniser = settings.lowercase, settings.tokeniser
    jobs = ((scratch / str(n), text, tokeniser, lowercase) for n, text in enumerate(texts))
    table = _WordTable()
    batches = []
    segmented: Counter[bool | None] = Counter()
    capitalised = lower_case = 0
    for batch in workers.map(tokenise_batch, jobs):
        capitalised += batch.capitalised
        lower_case += batch.lower_case
        dropped[WIKI_MARKUP] += batch.markup
        table.add(batch)
        batches.append(batch.path)
        segmented[batch.segmented] += 1
    dropped[TOO_LONG] = int(table.counts[UNKNOWN])
    words = table.finish()
    if table.pruned:  # ids have changed, and a word that came back has lost its earlier count
        table.counts[:] = 0
        for batch in map(reload_batch, batches):
            table.record(
                batch, np.fromiter(map(words.get, batch.words(), repeat(UNKNOWN)), np.int32)
            )
        dropped[PRUNED] = int(table.counts[UNKNOWN]) - dropped[TOO_LONG]
    counts = table.counts[: len(words)]
    counts[[END, UNKNOWN]] = 0

    if lowercase:
        forms, form_of = words, np.arange(len(words), dtype=np.int32)
    else:
        forms = numbers = numbering()
        # A word that is its own form shares its string with it.
        shared = (word if (form := tokeniser.fold(word)) == word else form for word in words)
        form_of = np.fromiter(map(forms.__getitem__, shared), np.int32)
        numbers.default_factory = None
    cased = min(capitalised, lower_case) > RARE_CASE * (capitalised + lower_case)
    tokeniser = replace(tokeniser, segmented=segmented[True] > segmented[False])
    return Corpus(batches, words, counts, forms, form_of, cased, tokeniser)


def common_words(corpus: Corpus) -> frozenset[str]:
    """Return the function words, and the forms that are as frequent as they are."""
    if len(corpus.forms) < FEWEST_FORMS:
        return FUNCTION_WORDS
    counts = corpus.form_counts
    least = max(COMMON_SHARE * counts.sum(), TIMES_MEDIAN * np.median(counts))
    forms = list(corpus.forms)
    return FUNCTION_WORDS | {forms[number] for number in np.flatnonzero(counts >= least)}


class _WordTable:
    """Numbers and counts words. Batches come in order, so any number of workers prunes alike."""

    def __init__(self) -> None:
        self._number([LINE_END, NO_WORD])
        self.counts: Counts = np.zeros(len(self._words), np.int64)
        self.pruned = False

    def add(self, batch: TokenBatch) -> None:
        ids = np.fromiter(map(self._words.__getitem__, batch.words()), np.int32, len(batch.counts))
        if len(self._words) > len(self.counts):
            self.counts = np.pad(self.counts, (0, len(self._words)))
        self.record(batch, ids)
        if len(self._words) > MOST_WORDS:
            self._prune()

    def record(self, batch: TokenBatch, ids: Ids) -> None:
        write_array(batch.path.with_suffix(".npy"), ids)
        np.add.at(self.counts, ids, batch.counts)

    def finish(self) -> dict[str, int]:
        """Return the number of each word. No more can be added."""
        self._words.default_factory = None
        return self._words

    def _prune(self) -> None:
        """Keep the most frequent. Of equals keep the newest, which have had least time to recur."""
        counts = self.counts[: len(self._words)]
        keep = np.zeros(len(counts), bool)
        keep[np.argsort(counts, kind="stable")[-int(KEPT_SHARE * MOST_WORDS) :]] = True
        keep[[END, UNKNOWN]] = True
        self._number(list(compress(self._words, keep)))
        self.counts = counts[keep]
        self.pruned = True

    def _number(self, words: list[str]) -> None:
        self._words = numbering()
        for word in words:
            self._words[word]  # looking a word up gives it the next number
