"""What the text says of each entity, as bags of words: its names, its mentions, its description."""

from collections.abc import Iterator, Mapping
from itertools import chain
from typing import NamedTuple

import numpy as np

from joiner.base.arrays import Counts
from joiner.base.words import Tokeniser
from joiner.preprocess.corpus.names import Name, names_of
from joiner.store.anchors import Anchors
from joiner.store.dataset import Dataset, NumberedFolder
from joiner.text.tokeniser import Tokens
from joiner.training.mentions import REACH, Spelling, words_around
from joiner_kernels.bags import Bags
from joiner_kernels.formulas import ONE, TINY, Real
from joiner_kernels.tables import Floats

MOST_WORDS = 100  # of a description
LONGEST_PHRASE = 4  # parts of a name that are looked up as one word
# A word that makes up this share of the corpus counts half.
COMMON_IN_NAMES, COMMON_AROUND = 1e-3, 1e-4
DOUBT = np.float32(3)  # in rare words: one mention is weak evidence


class NameWords(NamedTuple):
    """For each entity: the words in its names, and how the corpus would mention it."""

    words: list[list[int]]
    spellings: list[Spelling]  # empty where the vocabulary cannot spell any of its names


def describe_entities(
    dataset: Dataset, anchors: Anchors, described: Tokens, threads: int
) -> list[Bags]:
    wording, counts = name_words(dataset, anchors), dataset.vocabulary.counts
    stops = np.cumsum([len(words) for words in wording.words])
    spans = np.column_stack([np.append(0, stops[:-1]), stops])
    named = np.fromiter(chain.from_iterable(wording.words), np.int32)
    around = words_around(dataset.tokens, len(counts), wording.spellings, threads)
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


def name_words(dataset: Dataset, anchors: Anchors) -> NameWords:
    index, tokeniser = folded_index(dataset), dataset.tokeniser
    words: list[list[int]] = [[] for _ in dataset.graph.entities]
    spellings: list[Spelling] = [()] * len(words)
    for word, entity in sorted(zip(anchors.words.tolist(), anchors.entities.tolist(), strict=True)):
        words[entity].append(word)
        spellings[entity] = spellings[entity] or (word,)
    for name in names_of(dataset.graph, tokeniser, lowercase=True):
        words[name.entity] = sorted({*words[name.entity], *_words_in(name, index, tokeniser)})
        spellings[name.entity] = spellings[name.entity] or _spelling(name, index, tokeniser)
    return NameWords(words, spellings)


def rarity(counts: Counts, common: float, total: int = 0) -> Floats:
    weights: Floats = (common / (common + counts / (total or counts.sum()))).astype(np.float32)
    return weights


def _words_in(name: Name, index: Mapping[str, int], tokeniser: Tokeniser) -> Iterator[int]:
    """ "New York University" holds `new`, `york`, `university` and `new_york`."""
    for start in range(len(name.parts)):
        for stop in range(start + 1, min(start + LONGEST_PHRASE, len(name.parts)) + 1):
            if (word := index.get(tokeniser.spell(name.parts[start:stop]))) is not None:
                yield word


def _spelling(name: Name, index: Mapping[str, int], tokeniser: Tokeniser) -> Spelling:
    """Take the longest word at each step, as merging names and phrases does."""
    tokens, rest, spell = [], name.parts, tokeniser.spell
    while rest:
        length = next((n for n in range(len(rest), 0, -1) if spell(rest[:n]) in index), 0)
        if not length:
            return ()
        tokens.append(index[spell(rest[:length])])
        rest = rest[length:]
    return tuple(tokens)
