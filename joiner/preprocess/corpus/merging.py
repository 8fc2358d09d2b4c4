"""Make one token of each name, and each hyperlink's text, of several words."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence, Set
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np

from joiner.base.arrays import Counts, Ids, Mask, spans
from joiner.base.words import CAPITAL, PAUSE, START
from joiner.base.workers import Workers
from joiner.preprocess.anchors.evidence import often_linked
from joiner.preprocess.corpus.matching import Matcher, without_overlaps
from joiner.preprocess.corpus.names import Name, Pattern, pattern_for
from joiner.preprocess.corpus.words import Corpus
from joiner.store.storage import write_array
from joiner.text.tokeniser import Marks

Result = TypeVar("Result")


class MergedBatch(NamedTuple):
    ids: Ids
    marks: Marks  # a merged name is marked as capitalised if its capitals were what found it
    plain: Mask  # which words were not merged
    heads: Mask  # which tokens of the unmerged batch start a word

    def covering(self, extents: Counts) -> Counts:
        """Turn rows of start and stop in the unmerged batch into the words that they touch."""
        shift = np.array([1, 0])
        places = extents + shift
        touched: Counts = places - np.searchsorted(np.flatnonzero(~self.heads), places) - shift
        return touched


def count_before(kept: Mask) -> Counts:
    """Return where each position, and the end, falls once only `kept` is left."""
    return np.pad(np.cumsum(kept, dtype=np.int64), (1, 0))


def add_words(
    patterns: Sequence[Pattern], corpus: Corpus, earlier: Collection[str]
) -> tuple[list[str], Ids]:
    """Return `earlier` with the words that the corpus lacks, and each pattern's word in it."""
    added: dict[str, int] = {}
    for pattern in patterns:
        if pattern.word not in corpus.words:
            added.setdefault(pattern.word, len(earlier) + len(added))
    word_of = [added.get(pattern.word) or corpus.words[pattern.word] for pattern in patterns]
    return [*earlier, *added], np.array(word_of, np.int32)


class MergedCorpus:
    """A corpus in which names and hyperlinks' texts are single words, if frequent enough."""

    def __init__(
        self,
        corpus: Corpus,
        names: Iterable[Name],
        hyperlink_texts: Mapping[Pattern, int],
        common: Set[str],
        min_count: int,
        workers: Workers,
    ) -> None:
        self._corpus, self._workers, self.tokeniser = corpus, workers, corpus.tokeniser
        named = _patterns(corpus, names, common)
        # Strings sort much faster than tuples, and leave the second sort little to do.
        patterns = sorted(sorted(named | hyperlink_texts.keys(), key=attrgetter("word")))
        patterns.sort(key=lambda p: -sum(p.needed))  # the most demanding come first, and win a tie
        is_name = np.array([pattern in named for pattern in patterns], bool)
        # The text may have a name as one token already, such as `new_york`: that is the same word.
        self.words, self._word_of = add_words(patterns, corpus, corpus.words)

        self._capital = np.array([CAPITAL * any(p.needed) for p in patterns], np.uint8)

        matcher = Matcher(patterns, corpus.forms)
        self._lengths = matcher.lengths

        def find(path: Path) -> Counts:
            ids, marks = corpus.load(path)
            matches = matcher.find(corpus.form_of.take(ids), marks)
            if hyperlink_texts:
                matches = matches[:, self._sparing_names(matches, is_name, len(ids))]
            write_array(_matches_file(path), matches)
            return matches

        mentions = np.zeros(len(patterns), np.int64)
        for matches in workers.map_in_threads(find, corpus.batches):
            np.add.at(mentions, matches[1], 1)
        links = np.array([hyperlink_texts.get(pattern, 0) for pattern in patterns], np.int64)
        as_name = np.array([any(p.needed) and p.parts[0] not in common for p in patterns], bool)
        self._merged: Mask = is_name | often_linked(links, mentions, as_name)
        self._give_up_rare_names(min_count)

    def __iter__(self) -> Iterator[MergedBatch]:
        return self._workers.map_in_threads(self.load, self._corpus.batches)

    def map(self, work: Callable[[Path, MergedBatch], Result]) -> Iterator[Result]:
        """Do `work` on each batch in the thread that loads it, and yield the results in order."""
        return self._workers.map_in_threads(lambda p: work(p, self.load(p)), self._corpus.batches)

    def load(self, path: Path) -> MergedBatch:
        ids, marks = self._corpus.load(path)
        starts, patterns = np.load(_chosen_file(path))
        ids[starts] = self._word_of[patterns]
        marks[starts] = marks[starts] & (PAUSE | START) | self._capital[patterns]
        keep, plain = np.ones((2, len(ids)), bool)
        keep[spans(starts + 1, self._lengths[patterns] - 1)] = False
        plain[starts] = False
        return MergedBatch(ids[keep], marks[keep], plain[keep], keep)

    def _matches(self, path: Path) -> Counts:
        matches: Counts = np.load(_matches_file(path))
        return matches[:, self._merged[matches[1]]]

    def _choose(self, path: Path) -> Counts:
        """Settle overlaps, and save the result for `load`."""
        chosen = without_overlaps(self._matches(path), self._lengths)
        write_array(_chosen_file(path), chosen)
        return chosen

    def _sparing_names(self, matches: Counts, is_name: Mask, size: int) -> Mask:
        """A hyperlink's text may hold a whole name, but may not start or stop inside one."""
        starts, lengths, named = matches[0], self._lengths[matches[1]], is_name[matches[1]]
        inside = np.zeros(size + 1, bool)
        inside[spans(starts[named] + 1, lengths[named] - 1)] = True
        sparing: Mask = named | ~(inside[starts] | inside[starts + lengths])
        return sparing

    def _give_up_rare_names(self, min_count: int) -> None:
        """Leave a rare name as its words, which a shorter name may then claim."""
        unmerged = np.pad(self._corpus.counts, (0, len(self.words) - len(self._corpus.counts)))

        def rare(batches: Iterable[Counts]) -> Mask:
            counts = unmerged.copy()
            for _, patterns in batches:
                np.add.at(counts, self._word_of[patterns], 1)
            few: Mask = counts[self._word_of] < min_count
            return self._merged & few

        self._merged &= ~rare(map(self._matches, self._corpus.batches))
        while (lost := rare(map(self._choose, self._corpus.batches))).any():
            self._merged &= ~lost


def _patterns(corpus: Corpus, names: Iterable[Name], common: Set[str]) -> set[Pattern]:
    """Return the patterns that could match."""
    return {
        pattern
        for name in names
        if len(name.parts) > 1 and all(map(corpus.forms.__contains__, name.parts))
        if (pattern := pattern_for(name, corpus.cased, common))
    }


def _chosen_file(batch: Path) -> Path:
    return batch.with_suffix(".chosen.npy")


def _matches_file(batch: Path) -> Path:
    return batch.with_suffix(".matches.npy")
