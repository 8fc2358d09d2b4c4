"""The hyperlinks of a corpus: the entity of each, and their texts as patterns to merge."""

from collections import Counter
from collections.abc import Mapping, Set
from itertools import pairwise
from pathlib import Path

import numpy as np

from joiner.base.arrays import Counts
from joiner.preprocess.corpus.counting import BoundedCounter
from joiner.preprocess.corpus.hyperlink_spans import load_hyperlinks
from joiner.preprocess.corpus.patterns import Pattern, name_patterns
from joiner.preprocess.corpus.words import Corpus
from joiner.store.storage import write_array
from joiner.text.name_index import NGrams
from joiner.text.tokeniser import CAPITAL, PAUSE, START, Types, Words

NO_ENTITY = -1
LONGEST_TEXT = 8  # A hyperlink of more words is a clause, and not a name.
MOST_TEXTS = 500_000  # This bounds the memory for counting distinct texts.
_MARKS = (CAPITAL | PAUSE | START) + 1  # a token is packed as id * _MARKS + marks
_TEXT = np.dtype((np.void, LONGEST_TEXT * 4))

Pages = Mapping[str, int]  # the entity of each canonical title


class EntityHyperlinks:
    """For each batch, rows of start, stop and entity.

    Hyperlinks to pages with no entity stay in, as they show what else a word can mean.
    """

    def __init__(self, corpus: Corpus, pages: Pages | None) -> None:
        self.dropped: Counter[str] = Counter()
        for path in corpus.batches:
            links, titles = load_hyperlinks(path)
            if pages is None:
                self.dropped["links, which need --titles"] += len(links)
                links = links[:0]
            else:
                entities = np.array([pages.get(title, NO_ENTITY) for title in titles], np.int64)
                links[:, 2] = entities[links[:, 2]]
            known, has_words = links[:, 2] != NO_ENTITY, links[:, 0] < links[:, 1]
            self.dropped["links to pages with no entity"] += int((~known).sum())
            self.dropped["links with no words"] += int((known & ~has_words).sum())
            write_array(_entities_file(path), links[has_words])

    def of(self, batch: Path) -> Counts:
        links: Counts = np.load(_entities_file(batch))
        return links

    def to_entities(self, batch: Path) -> Counts:
        links = self.of(batch)
        known: Counts = links[links[:, 2] != NO_ENTITY]
        return known


def hyperlink_patterns(
    corpus: Corpus, links: EntityHyperlinks, common: Set[str], min_count: int
) -> Counter[Pattern]:
    """Return how many hyperlinks each pattern is the text of."""
    texts, counts = _count_texts(corpus, links, min_count).totals()
    if not len(counts):
        return Counter()
    tokens = texts.view(">u4").reshape(-1, LONGEST_TEXT)
    ids, marks = np.divmod(tokens[tokens > 0], _MARKS)
    bounds = np.append(0, np.cumsum(np.count_nonzero(tokens, axis=1)))
    used, numbers = np.unique(ids, return_inverse=True)
    types = Types([corpus.types.spellings[word] for word in used.tolist()], corpus.tokeniser)
    text = Words(types, numbers.astype(np.int32), marks.astype(np.uint8))
    written = [types.spellings[number] for number in numbers.tolist()]
    words = [corpus.tokeniser.spell(written[a:b]) for a, b in pairwise(bounds.tolist())]
    found = name_patterns(NGrams(text, bounds[:-1], bounds[1:]), words, corpus.cased, common)
    patterns: Counter[Pattern] = Counter()
    for pattern, count in zip(found, counts.tolist(), strict=True):
        if pattern:
            patterns[pattern] += count
    return patterns


def _count_texts(corpus: Corpus, links: EntityHyperlinks, min_count: int) -> BoundedCounter:
    counter = BoundedCounter(MOST_TEXTS, _TEXT)
    steps = np.arange(LONGEST_TEXT)
    for path in corpus.batches:
        rows = links.to_entities(path)
        lengths = rows[:, 1] - rows[:, 0]
        rows = rows[(lengths > 1) & (lengths <= LONGEST_TEXT)]
        if not len(rows):
            continue
        _, ids, marks = corpus.load(path)
        inside = rows[:, :1] + steps < rows[:, 1:2]
        places = (rows[:, :1] + steps) * inside
        ids, marks = ids[places], marks[places] % _MARKS
        marks[:, 0] &= CAPITAL  # what precedes a link is not part of it
        possible = ((corpus.counts[ids] >= min_count) | ~inside).all(axis=1)
        texts = (ids.astype(np.int64) * _MARKS + marks) * inside
        counter.add_each(texts[possible].astype(">u4").view(_TEXT).ravel())
    return counter


def _entities_file(batch: Path) -> Path:
    return batch.with_suffix(".entities.npy")
