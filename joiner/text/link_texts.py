"""The texts of several words that link to entities, as patterns to find wherever they occur."""

from collections import Counter
from collections.abc import Set

import numpy as np

from joiner.text.corpus import Corpus
from joiner.text.counting import BoundedCounter
from joiner.text.entity_links import NO_ENTITY, EntityLinks
from joiner.text.names import Name, spell
from joiner.text.patterns import Pattern, pattern_for
from joiner.text.tokenise import CAPITAL, PAUSE, START, fold

LONGEST_TEXT = 8  # words; a longer text is a clause
MOST_TEXTS = 500_000
_MARKS = (CAPITAL | PAUSE | START) + 1  # a token is packed as id * _MARKS + marks
_TEXT = np.dtype((np.void, LONGEST_TEXT * 4))


def link_patterns(
    corpus: Corpus, links: EntityLinks, common: Set[str], min_count: int
) -> Counter[Pattern]:
    """Return how many links each pattern is the text of."""
    texts, counts = _count_texts(corpus, links, min_count).totals()
    words = list(corpus.words)
    patterns: Counter[Pattern] = Counter()
    for text, count in zip(texts.view(">u4").reshape(-1, LONGEST_TEXT), counts, strict=True):
        tokens = [token for token in text.tolist() if token]
        written = [words[token // _MARKS] for token in tokens]
        marks = tuple(token % _MARKS for token in tokens)
        name = Name(NO_ENTITY, True, spell(written), tuple(map(fold, written)), marks)
        if pattern := pattern_for(name, corpus.cased, common):
            patterns[pattern] += int(count)
    return patterns


def _count_texts(corpus: Corpus, links: EntityLinks, min_count: int) -> BoundedCounter:
    counter = BoundedCounter(MOST_TEXTS, _TEXT)
    steps = np.arange(LONGEST_TEXT)
    for path, rows in zip(corpus.batches, links.to_entities(), strict=True):
        lengths = rows[:, 1] - rows[:, 0]
        rows = rows[(lengths > 1) & (lengths <= LONGEST_TEXT)]
        if not len(rows):
            continue
        ids, marks = corpus.load(path)
        inside = rows[:, :1] + steps < rows[:, 1:2]
        places = (rows[:, :1] + steps) * inside
        ids, marks = ids[places], marks[places]
        marks[:, 0] &= CAPITAL  # what precedes a link is not part of it
        possible = ((corpus.counts[ids] >= min_count) | ~inside).all(axis=1)
        texts = (ids.astype(np.int64) * _MARKS + marks) * inside
        counter.add_each(texts[possible].astype(">u4").view(_TEXT).ravel())
    return counter
