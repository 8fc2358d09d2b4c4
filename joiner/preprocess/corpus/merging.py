"""Make one token of each name, and each hyperlink's text, of several words."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence, Set
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np

from joiner.base.arrays import Counts, Ids, Mask, spans
from joiner.base.workers import Workers
from joiner.preprocess.anchors.evidence import often_linked
from joiner.preprocess.corpus.names import Name
from joiner.preprocess.corpus.patterns import Matcher, Pattern
from joiner.preprocess.corpus.words import Corpus
from joiner.store.storage import write_array
from joiner.text.name_index import Matches
from joiner.text.tokeniser import CAPITAL, PAUSE, START, Marks, Types

Result = TypeVar("Result")


class MergedBatch(NamedTuple):
    ids: Ids
    marks: Marks  # A merged name is marked CAPITAL if its pattern needed capitals.
    plain: Mask  # which words were not merged
    heads: Mask  # which tokens of the unmerged batch start a word

    def covering(self, extents: Counts) -> Counts:
        """Turn rows of start and stop in the unmerged batch into the words that they touch."""
        shift = np.array([1, 0])
        places = extents + shift
        touched: Counts = places - np.searchsorted(np.flatnonzero(~self.heads), places) - shift
        return touched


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
        named = {name.pattern for name in names if name.pattern}
        # Strings sort much faster than tuples, and leave the second sort little to do.
        patterns = sorted(sorted(named | hyperlink_texts.keys(), key=attrgetter("word")))
        # Those that need the most capitals come first, and so win a tie.
        patterns.sort(key=lambda pattern: -pattern.capitals.bit_count())
        is_name = np.array([pattern in named for pattern in patterns], bool)
        # The text may have a name as one token already, such as `new_york`: that is the same word.
        self.words, self._word_of = add_words(patterns, corpus, corpus.words)

        self._capital = np.array([CAPITAL * (p.capitals > 0) for p in patterns], np.uint8)

        matcher = Matcher(patterns)

        def find(path: Path) -> Matches:
            words = corpus.load(path)
            matches = matcher.find(words)
            if hyperlink_texts:
                matches = matches.where(_spares_names(matches, is_name, len(words.ids)))
            write_array(_matches_file(path), np.stack(matches))
            return matches

        mentions = np.zeros(len(patterns), np.int64)
        for matches in workers.map_in_threads(find, corpus.batches):
            np.add.at(mentions, matches.names, 1)
        links = np.array([hyperlink_texts.get(pattern, 0) for pattern in patterns], np.int64)
        firsts = np.array([pattern.prefixes[0] for pattern in patterns], np.int64)
        as_name = (self._capital > 0) & ~np.isin(firsts, Types([*common], corpus.tokeniser).keys)
        self._merged: Mask = is_name | often_linked(links, mentions, as_name)
        self._give_up_rare_names(min_count)

    def map(self, work: Callable[[Path, MergedBatch], Result]) -> Iterator[Result]:
        """Do `work` on each batch in the thread that loads it, and yield the results in order."""
        return self._workers.map_in_threads(lambda p: work(p, self.load(p)), self._corpus.batches)

    def load(self, path: Path) -> MergedBatch:
        _, ids, marks = self._corpus.load(path)
        starts, stops, patterns = np.load(_chosen_file(path))
        ids[starts] = self._word_of[patterns]
        marks[starts] = marks[starts] & (PAUSE | START) | self._capital[patterns]
        keep, plain = np.ones((2, len(ids)), bool)
        keep[spans(starts + 1, stops - starts - 1)] = False
        plain[starts] = False
        return MergedBatch(ids[keep], marks[keep], plain[keep], keep)

    def _matches(self, path: Path) -> Matches:
        matches = Matches(*np.load(_matches_file(path)))
        return matches.where(self._merged[matches.names])

    def _choose(self, path: Path) -> Matches:
        """Settle overlaps, and save the result for `load`."""
        matches = self._matches(path)
        chosen = matches.where(matches.is_preferred())
        write_array(_chosen_file(path), np.stack(chosen))
        return chosen

    def _give_up_rare_names(self, min_count: int) -> None:
        """Leave a rare name as its words, which a shorter name may then claim."""
        unmerged = np.pad(self._corpus.counts, (0, len(self.words) - len(self._corpus.counts)))

        def rare(batches: Iterable[Matches]) -> Mask:
            counts = unmerged.copy()
            for _, _, patterns in batches:
                np.add.at(counts, self._word_of[patterns], 1)
            few: Mask = counts[self._word_of] < min_count
            return self._merged & few

        self._merged &= ~rare(map(self._matches, self._corpus.batches))
        while (lost := rare(map(self._choose, self._corpus.batches))).any():
            self._merged &= ~lost


def _spares_names(matches: Matches, is_name: Mask, size: int) -> Mask:
    """A hyperlink's text may hold a whole name, but may not start or stop inside one."""
    starts, stops, named = matches.starts, matches.stops, is_name[matches.names]
    inside = np.zeros(size + 1, bool)
    inside[spans(starts[named] + 1, (stops - starts)[named] - 1)] = True
    spares: Mask = named | ~(inside[starts] | inside[stops])
    return spares


def _chosen_file(batch: Path) -> Path:
    return batch.with_suffix(".chosen.npy")


def _matches_file(batch: Path) -> Path:
    return batch.with_suffix(".matches.npy")
