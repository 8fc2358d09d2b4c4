"""Find where the corpus spells each name, however rarely, and take the words around it."""

from collections.abc import Callable, Sequence

import numpy as np

from joiner.base.arrays import Counts, Ids, firsts_of
from joiner.base.threads import by_block, thread_map
from joiner.preprocess.corpus.matching import Matcher
from joiner.preprocess.corpus.names import Pattern
from joiner.store.dataset import BREAK

Spelling = tuple[int, ...]  # a run of tokens

REACH = 10  # tokens on each side
MOST_EACH, MOST_IN_ALL = 50, 1_000_000  # mentions
BLOCK, MOST_BLOCKS = 1_000_000, 100  # a longer corpus is sampled


def words_around(
    tokens: Ids, word_count: int, spellings: Sequence[Spelling], threads: int = 1
) -> tuple[Counts, Ids]:
    """Return words, and for each spelling the start and the stop of those that lie around it."""
    numbers = {spelling: n for n, spelling in enumerate(dict.fromkeys([(), *spellings]))}
    starts, found = _sample(tokens, word_count, list(numbers), threads)
    lengths = np.array([len(spelling) for spelling in numbers])

    def gather(some: slice) -> tuple[Counts, Ids]:
        before, after = starts[some, None] - REACH, (starts[some] + lengths[found[some]])[:, None]
        places = np.hstack([before + np.arange(REACH), after + np.arange(REACH)])
        around = tokens.take(places, mode="clip")
        real = (around != BREAK) & (places >= 0) & (places < len(tokens))
        return real.sum(axis=1), around[real]

    each, words = zip(gather(slice(0)), *by_block(gather, len(found), threads), strict=True)
    sizes = np.bincount(found, np.concatenate(each), len(numbers)).astype(np.int64)
    spans = np.column_stack([np.cumsum(sizes) - sizes, np.cumsum(sizes)])
    return spans[[numbers[spelling] for spelling in spellings]], np.concatenate(words)


def _sample(tokens: Ids, word_count: int, spellings: list[Spelling], threads: int) -> Counts:
    """Return starts and spellings as two rows, by spelling. Common ones are thinned evenly."""
    find, most = (
        _finder(tokens, word_count, spellings),
        np.clip(MOST_IN_ALL // len(spellings), 1, MOST_EACH),
    )
    firsts = range(0, len(tokens), BLOCK * -(-len(tokens) // (BLOCK * MOST_BLOCKS)))

    def count(first: int) -> Counts:
        return np.bincount(find(first)[1], minlength=len(spellings))

    def thin(block: tuple[int, Ids]) -> Counts:
        first, seen = block  # how often each of its spellings came before it
        starts, found = find(first)
        found, starts = np.divmod(np.sort(found * BLOCK + (starts - first)), BLOCK)
        runs = firsts_of(found)
        nth = np.arange(len(found)) + np.repeat(seen - runs, np.diff(runs, append=len(found)))
        kept = nth * most % counts[found] < most
        return np.stack([first + starts[kept], found[kept]])

    # All mentions might not fit in memory, so they are found twice.
    before, counts = [], np.zeros(len(spellings), np.int64)
    for sizes in thread_map(count, firsts, threads):
        before.append(counts[sizes > 0].astype(np.int32))
        counts += sizes
    kept = np.hstack(list(thread_map(thin, zip(firsts, before, strict=True), threads)))
    return kept[:, np.argsort(kept[1], kind="stable")]


def _finder(tokens: Ids, word_count: int, spellings: list[Spelling]) -> Callable[[int], Counts]:
    """Return what finds the starts and spellings in the block that begins at a token."""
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

    def find(first: int) -> Counts:
        block = tokens[first : first + BLOCK]
        words = single.take(block)
        alone = np.flatnonzero(words > 0)
        starts, matched = matcher.find(form_of.take(block), np.zeros(len(block), np.uint8))
        return np.hstack([[first + alone, words[alone]], [first + starts, number_of[matched]]])

    return find
