"""Find where the corpus spells each name, however rarely, and take the words around it."""

from collections.abc import Iterator, Sequence

import numpy as np

from joiner.base.arrays import Counts, Ids
from joiner.preprocess.corpus.matching import Matcher
from joiner.preprocess.corpus.names import Pattern
from joiner.store.dataset import BREAK

Spelling = tuple[int, ...]  # a run of tokens

REACH = 10  # tokens on each side
MOST_EACH, MOST_IN_ALL = 50, 1_000_000  # mentions
BLOCK, MOST_BLOCKS = 1_000_000, 100  # a longer corpus is sampled


def words_around(tokens: Ids, word_count: int, spellings: Sequence[Spelling]) -> tuple[Counts, Ids]:
    """Return words, and for each spelling the start and the stop of those that lie around it."""
    numbers = {spelling: n for n, spelling in enumerate(dict.fromkeys([(), *spellings]))}
    starts, found = _sample(tokens, word_count, list(numbers))
    lengths = np.array([len(spelling) for spelling in numbers])
    sizes, words = np.zeros(len(numbers), np.int64), []
    for some in np.array_split(np.arange(len(found)), 1 + len(found) * REACH // BLOCK):
        before, after = starts[some, None] - REACH, (starts[some] + lengths[found[some]])[:, None]
        places = np.hstack([before + np.arange(REACH), after + np.arange(REACH)])
        around = tokens.take(places, mode="clip")
        real = (around != BREAK) & (places >= 0) & (places < len(tokens))
        np.add.at(sizes, found[some], real.sum(axis=1))
        words.append(around[real])
    spans = np.column_stack([np.cumsum(sizes) - sizes, np.cumsum(sizes)])
    return spans[[numbers[spelling] for spelling in spellings]], np.concatenate(words)


def _sample(tokens: Ids, word_count: int, spellings: list[Spelling]) -> Counts:
    """Return starts and spellings as two rows, by spelling. Common ones are thinned evenly."""
    counts, seen = np.zeros((2, len(spellings)), np.int64)
    most, kept = np.clip(MOST_IN_ALL // len(spellings), 1, MOST_EACH), []
    for _, found in _find(tokens, word_count, spellings):  # all mentions might not fit in memory
        counts += np.bincount(found, minlength=len(spellings))
    for mentions in _find(tokens, word_count, spellings):
        _, found = mentions = _by_spelling(mentions)
        nth = seen[found] + np.arange(len(found)) - found.searchsorted(found)
        kept.append(mentions[:, nth * most % counts[found] < most])
        seen += np.bincount(found, minlength=len(spellings))
    return _by_spelling(np.concatenate(kept, axis=1))


def _by_spelling(mentions: Counts) -> Counts:
    return mentions[:, np.argsort(mentions[1], kind="stable")]


def _find(tokens: Ids, word_count: int, spellings: list[Spelling]) -> Iterator[Counts]:
    single = np.zeros(word_count + 1, np.int32)  # the last entry is for BREAK
    form_of, forms, patterns, numbers = np.zeros_like(single), {"": 0}, [], []
    for number, spelling in enumerate(spellings):
        if len(spelling) == 1:
            single[spelling[0]] = number
        elif spelling:
            parts, no_marks = tuple(map(str, spelling)), (0,) * len(spelling)
            form_of[list(spelling)] = [forms.setdefault(part, len(forms)) for part in parts]
            patterns.append(Pattern("", parts, no_marks, no_marks, whole=False))
            numbers.append(number)
    matcher, number_of = Matcher(patterns, forms), np.array(numbers, np.int64)
    for first in range(0, len(tokens), BLOCK * -(-len(tokens) // (BLOCK * MOST_BLOCKS))):
        block = tokens[first : first + BLOCK]
        starts = np.flatnonzero(single.take(block))
        yield np.stack([first + starts, single.take(block[starts])])
        starts, matched = matcher.find(form_of.take(block), np.zeros(len(block), np.uint8))
        yield np.stack([first + starts, number_of[matched]])
