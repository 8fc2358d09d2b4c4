"""What the text says of each entity, as bags of words: its names, its mentions, its description."""

from collections.abc import Iterator, Mapping
from itertools import chain

import numpy as np

from joiner.base.arrays import Counts
from joiner.base.words import Tokeniser, parts_of
from joiner.store.anchors import Anchors
from joiner.store.dataset import Dataset, NumberedFolder
from joiner.text.mentions import REACH, mentions_of, words_around
from joiner.text.name_index import named_entities, variants_of
from joiner.text.tokeniser import Tokens
from joiner_kernels.bags import Bags
from joiner_kernels.formulas import ONE, TINY, Real
from joiner_kernels.tables import Floats

MOST_WORDS = 100  # of a description
LONGEST_PHRASE = 4  # parts of a name that are looked up as one word
# A word that makes up this share of the corpus counts half.
COMMON_IN_NAMES, COMMON_AROUND = 1e-3, 1e-4
DOUBT = np.float32(3)  # in rare words: one mention is weak evidence


def describe_entities(
    dataset: Dataset, anchors: Anchors, described: Tokens, threads: int
) -> list[Bags]:
    in_names, counts = name_words(dataset, anchors), dataset.vocabulary.counts
    stops = np.cumsum([len(words) for words in in_names])
    spans = np.column_stack([np.append(0, stops[:-1]), stops])
    named = np.fromiter(chain.from_iterable(in_names), np.int32)
    around = words_around(dataset.tokens, mentions_of(dataset, anchors), len(spans), threads)
    bags = [
        Bags(spans, named, rarity(counts, COMMON_IN_NAMES), TINY),
        Bags(*around, rarity(counts, COMMON_AROUND), DOUBT),
    ]
    if len(described.ids):
        bags.append(
            bags_of(described, len(spans), folded_index(dataset), bags[0].weights, ONE, MOST_WORDS)
        )
    return bags


def folded_index(folder: NumberedFolder) -> dict[str, int]:
    """Where case is kept, a word's commonest form stands for it."""
    fold = folder.tokeniser.fold
    return {fold(word): row for word, row in reversed(folder.vocabulary.index.items())}


def bags_of(
    text: Tokens, lines: int, index: Mapping[str, int], weights: Floats, doubt: Real, most: int
) -> Bags:
    words = np.array([index.get(word, -1) for word in text.spellings], np.int32)[text.ids]
    kept = (words >= 0) & (text.places < most)
    starts = np.searchsorted(text.lines[kept], np.arange(lines + 1))
    return Bags(np.column_stack([starts[:-1], starts[1:]]), words[kept], weights, doubt)


def bags_of_text(
    names: Tokens,
    described: Tokens,
    lines: int,
    index: Mapping[str, int],
    counts: Counts,
    total: int,
) -> list[Bags]:
    """Return the same three bags for new things. A description stands for the words around one."""
    in_names, around = (
        rarity(counts, common, total) for common in (COMMON_IN_NAMES, COMMON_AROUND)
    )
    return [
        bags_of(names, lines, index, in_names, TINY, MOST_WORDS),
        bags_of(described, lines, index, around, DOUBT, 2 * REACH),
        bags_of(described, lines, index, in_names, ONE, MOST_WORDS),
    ]


def name_words(dataset: Dataset, anchors: Anchors) -> list[list[int]]:
    """Return the words that are anchored to each entity, or are in its names."""
    index, tokeniser = folded_index(dataset), dataset.tokeniser
    words: list[set[int]] = [set() for _ in dataset.graph.entities]
    for word, entity in zip(anchors.words.tolist(), anchors.entities.tolist(), strict=True):
        words[entity].add(word)
    for entity, names, _ in named_entities(dataset.graph):
        for name in variants_of(names):
            parts = [part for word in tokeniser.tokenise(name) for part in parts_of(word)]
            if any(map(str.isalpha, name)):
                words[entity].update(_words_in(parts, index, tokeniser))
    return list(map(sorted, words))


def rarity(counts: Counts, common: float, total: int = 0) -> Floats:
    weights: Floats = (common / (common + counts / (total or counts.sum()))).astype(np.float32)
    return weights


def _words_in(parts: list[str], index: Mapping[str, int], tokeniser: Tokeniser) -> Iterator[int]:
    """ "New York University" holds `new`, `york`, `university` and `new_york`."""
    for start in range(len(parts)):
        for stop in range(start + 1, min(start + LONGEST_PHRASE, len(parts)) + 1):
            if (word := index.get(tokeniser.spell(parts[start:stop]))) is not None:
                yield word
