"""Make one token of each phrase, among the words that names and hyperlinks have left alone."""

from collections.abc import Set
from pathlib import Path

import numpy as np

from joiner.base.arrays import Counts, Ids, Mask, spans
from joiner.base.words import FUNCTION_WORDS, fold
from joiner.base.workers import Workers
from joiner.preprocess.corpus.batches import delete_batch, load_batch, save_batch
from joiner.preprocess.corpus.collocations import MOST_RANKS, Collocations, collocations, count_runs
from joiner.preprocess.corpus.counting import BoundedCounter
from joiner.preprocess.corpus.hyperlinks import EntityHyperlinks
from joiner.preprocess.corpus.merging import MergedBatch, MergedCorpus, add_words
from joiner.preprocess.corpus.patterns import Matcher, Pattern, prefixes_of
from joiner.preprocess.corpus.words import END, Corpus
from joiner.store.storage import write_array
from joiner.text.name_index import Matches, NGrams
from joiner.text.tokeniser import CAPITAL, PAUSE, START, Marks, Types, Words

MOST_RUNS = 4_000_000  # in the table of counts
FEWEST_CONTEXTS = 4  # A phrase needs varied neighbours, so a repeated sentence makes none.


class PhrasedCorpus:
    """A merged corpus in which phrases are words too. Its earlier words keep their numbers."""

    def __init__(
        self,
        corpus: Corpus,
        merged: MergedCorpus,
        links: EntityHyperlinks,
        counts: Counts,
        anchored: Mask,
        names: Set[str],
        min_count: int,
        workers: Workers,
    ) -> None:
        """`counts` and `anchored` are for each merged word. No phrase is spelled as in `names`."""
        self._merged, self._batches, self._workers = merged, corpus.batches, workers
        ranked = _rank_words(merged.words, counts[: len(corpus.words)], names, min_count)
        capitals = self._save_ranks(ranked, links, anchored, corpus.cased)
        counter = BoundedCounter(MOST_RUNS, np.uint64)
        for runs in workers.map(count_runs, map(_ranks_file, corpus.batches)):
            counter.add(*runs)
        word_counts = np.stack([counts[ranked], capitals])
        found = collocations(*counter.totals(), word_counts, corpus, min_count)

        self._parts = ranked[found.ranks]  # The third part of a phrase of two words is END.
        spellings = [merged.words[word] for word in ranked]
        # A name matches any spelling of its words. A phrase must not, so it is matched by rank.
        ranks = Types([*map(str, range(len(ranked)))], corpus.tokeniser)
        patterns = _patterns(found, spellings, ranks)
        varied = self._find(patterns, ranks)
        self._used = varied & np.array([pattern.word not in names for pattern in patterns], bool)
        self._used &= found.capitalised | ~anchored[self._parts].any(axis=1)

        # A phrase may be found with capitals and without, or be a token already: it is one word.
        self.words, self._word_of = add_words(patterns, corpus, merged.words)
        self.counts = self._settle(
            np.pad(counts, (0, len(self.words) - len(merged.words))), found, anchored, min_count
        )

    def load(self, path: Path) -> MergedBatch:
        ids, marks, plain, heads = self._merged.load(path)
        starts, stops, phrases = np.load(_chosen_file(path))
        ids[starts], plain[starts] = self._word_of[phrases], False
        keep = np.ones(len(ids), bool)
        keep[spans(starts + 1, stops - starts - 1)] = False
        heads[heads.copy()] = keep
        return MergedBatch(ids[keep], marks[keep], plain[keep], heads)

    def _save_ranks(
        self, ranked: Counts, links: EntityHyperlinks, anchored: Mask, cased: bool
    ) -> Counts:
        """Write each batch as ranks, with 0 for the tokens that no phrase may take.

        Return how often each rank has a capital.
        """
        capitals = np.zeros(len(ranked), np.int64)
        rank_of = np.zeros(len(anchored), np.int32)
        rank_of[ranked] = np.arange(len(ranked))
        letters = np.array([len(self._merged.words[word]) == 1 for word in ranked])

        def save(path: Path, batch: MergedBatch) -> Ids:
            ranks = rank_of.take(batch.ids)
            marks = batch.marks if cased else batch.marks & np.uint8(PAUSE | START)
            capitalised = ranks.compress(marks & CAPITAL > 0)
            ranks *= batch.plain & (~anchored.take(batch.ids) | _in_longer_name(marks))
            # The dot of an initial would cut "George W. Bush" down to `george_w`.
            stops = np.flatnonzero(marks[1:] & START)
            ranks[stops[letters[ranks[stops]] & (marks[stops] & CAPITAL > 0)]] = 0
            if len(rows := links.to_entities(path)):
                starts, stops = batch.covering(rows[:, :2]).T
                ranks[spans(starts, stops - starts)] = 0
            contexts = batch.ids.astype(np.uint8)  # One byte tells most neighbours apart.
            write_array(_contexts_file(path), contexts)
            save_batch(_ranks_file(path), ranks, marks)
            return capitalised

        for capitalised in self._merged.map(save):
            np.add.at(capitals, capitalised, 1)
        return capitals

    def _find(self, patterns: list[Pattern], ranks: Types) -> Mask:
        """Save the matches in each batch. Return which phrases have varied words around them."""
        matcher = Matcher(patterns)

        def find(path: Path) -> tuple[Counts, Counts]:
            matches = matcher.find(Words(ranks, *load_batch(_ranks_file(path))))
            write_array(_matches_file(path), np.stack(matches))
            around = np.pad(np.load(_contexts_file(path)), 2)
            delete_batch(_ranks_file(path))
            _contexts_file(path).unlink()
            starts, stops, phrases = matches.starts, matches.stops + 2, matches.names
            context = around[starts] + 3 * around[starts + 1] + 5 * around[stops]
            return phrases, (context + 7 * around[stops + 1]) % 64

        seen = np.zeros((len(patterns), 64), bool)
        for phrases, contexts in self._workers.map_in_threads(find, self._batches):
            seen[phrases, contexts] = True
        varied: Mask = seen.sum(axis=1) >= FEWEST_CONTEXTS
        return varied

    def _choose(self, path: Path) -> Matches:
        """Settle overlaps, and save the result for `load`."""
        matches = Matches(*np.load(_matches_file(path)))
        matches = matches.where(self._used[matches.names])
        # Of two phrases with the same words, the stronger one has the lower number.
        chosen = matches.where(matches.is_preferred())
        write_array(_chosen_file(path), np.stack(chosen))
        return chosen

    def _settle(
        self, before: Counts, found: Collocations, anchored: Mask, min_count: int
    ) -> Counts:
        """Return the count of each word, once the phrases are settled.

        A phrase is given up if overlapping ones leave it too rare, or if it would take so many
        occurrences from an anchored word that this falls under the minimum count.
        """
        while True:
            uses = np.zeros(len(self._used), np.int64)
            for _, _, phrases in map(self._choose, self._batches):
                np.add.at(uses, phrases, 1)
            gained, taken = np.zeros((2, len(before)), np.int64)
            np.add.at(gained, self._word_of, uses)
            np.add.at(taken, self._parts, uses[:, None] * (found.ranks > 0))
            counts: Counts = before + gained - taken
            endangered = anchored[self._parts] & (counts[self._parts] < min_count)
            lost = self._used & ((gained[self._word_of] < found.least) | endangered.any(axis=1))
            if not lost.any():
                return counts
            self._used &= ~lost


def _rank_words(words: list[str], counts: Counts, names: Set[str], min_count: int) -> Counts:
    """Return the words that a phrase may hold, commonest first. Rank 0 is END, for no word."""
    frequent = np.flatnonzero(counts >= max(min_count, 2))
    frequent = frequent[np.argsort(-counts[frequent], kind="stable")]
    usable = [
        number
        for number in frequent.tolist()
        if (word := words[number]) not in names
        and fold(word) not in FUNCTION_WORDS
        and (word.isalpha() or not any(map(str.isdigit, word)))
    ]
    return np.array([END, *usable[:MOST_RANKS]], np.int64)


def _in_longer_name(marks: Marks) -> Mask:
    """The "Boston" of "Boston Globe" is no mention of the city."""
    capital = marks & CAPITAL > 0
    joined = capital[:-1] & capital[1:] & (marks[1:] & (PAUSE | START) == 0)
    inside: Mask = np.zeros(len(marks), bool)
    inside[:-1] = joined
    inside[1:] |= joined
    return inside


def _patterns(found: Collocations, spellings: list[str], ranks: Types) -> list[Pattern]:
    ids = found.ranks.ravel().astype(np.int32)
    starts, lengths = np.arange(0, len(ids), 3), np.count_nonzero(found.ranks, axis=1)
    ngrams = NGrams(Words(ranks, ids, np.zeros(len(ids), np.uint8)), starts, starts + lengths)
    spell = ranks.tokeniser.spell
    words = [spell([spellings[rank] for rank in row if rank]) for row in found.ranks.tolist()]
    capitals = (found.capitalised * (2**lengths - 1)).tolist()
    rows = zip(words, prefixes_of(ngrams), capitals, strict=True)
    return [Pattern(*row, pauses=1, starts=1) for row in rows]


def _ranks_file(batch: Path) -> Path:
    return batch.with_suffix(".ranks")


def _contexts_file(batch: Path) -> Path:
    return batch.with_suffix(".contexts.npy")


def _chosen_file(batch: Path) -> Path:
    return batch.with_suffix(".chosen-phrases.npy")


def _matches_file(batch: Path) -> Path:
    return batch.with_suffix(".phrases.npy")
