"""A full-text index of the entities' names and whole descriptions, for `nearest --text`."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from joiner.base.arrays import (
    Ids,
    Integers,
    Keys,
    Mask,
    Numbers,
    Vectors,
    find,
    firsts_of,
    pair_keys,
    stacked,
    taken,
)
from joiner.base.sparse import cells_of
from joiner.base.threads import thread_map
from joiner.base.words import Tokeniser
from joiner.store.dataset import SYNONYMS, NumberedFolder
from joiner.text.tfidf import Occurrences, character_grams, stem_pairs
from joiner.text.tokeniser import Tokens, keys_of
from joiner_kernels.tables import Sparse

# Pivoted length normalisation (Singhal et al. 1996) divides a text's weights by a mix of its own
# length and the mean length. A plain cosine, whose slope is 1, favours short texts too much.
SLOPE = 0.8
# A word's prefix has this many characters. It joins related words in any language.
PREFIX = 5
# A description of at most this many characters, such as "capital of Australia", is a gloss. It is
# also compared as if it were a name.
LONGEST_GLOSS = 100
# This many characters are tokenised at a time, to bound the memory.
BATCH = 4_000_000
# Pairs take several times the room of words, so more characters than this are indexed without them.
MOST_PAIRED = 100_000_000


class Postings(NamedTuple):
    """An inverted index of one kind of term. Its rows are terms, and its columns are texts."""

    keys: Keys  # sorted
    lists: Sparse  # TF-IDF weights, normalised for the length of each text

    @classmethod
    def of(cls, counted: Occurrences, count: int, slope: float) -> "Postings":
        """`counted` has each term's frequency in each of `count` texts."""
        order = np.argsort(counted.keys, kind="stable")
        keys, texts = counted.keys[order], counted.entities[order]
        firsts = firsts_of(keys)
        sizes = np.diff(firsts, append=len(keys))
        values = (1 + np.log(counted.weights[order])) * np.repeat(_idf(sizes, count), sizes)
        lengths = np.sqrt(np.bincount(texts, values**2, count))
        values /= (slope * lengths + (1 - slope) * lengths.mean()).astype(np.float32)[texts]
        return cls(keys[firsts], Sparse(np.append(firsts, len(keys)), texts, values))

    def compare(self, keys: Keys, count: int) -> tuple[Numbers, Numbers]:
        """Return each text's cosine with a query's terms, and the share of them that it has.

        The share is weighted by IDF, and the length of the text makes no difference to it.
        """
        keys, frequencies = np.unique(keys, return_counts=True)
        rows, starts = find(self.keys, keys), self.lists.starts
        is_known = rows >= 0
        if not is_known.any():
            return np.zeros(count), np.zeros(count)
        weights = _idf((starts[rows + 1] - starts[rows]) * is_known, count) * (
            1 + np.log(frequencies)
        )
        cells, terms = cells_of(starts, rows[is_known])
        texts, met = self.lists.columns[cells], weights[is_known][terms]
        products = np.bincount(texts, met * self.lists.values[cells], count)
        return products / np.linalg.norm(weights), np.bincount(texts, met, count) / weights.sum()


class Similarities(NamedTuple):
    """How well each entity fits a query."""

    cosine: Numbers  # of its names and description: the mean over stems, spellings and prefixes
    word_share: Numbers  # of the query's stems, that it has
    pair_share: Numbers  # of the query's pairs of neighbouring stems, so a phrase counts
    name_cosine: Numbers  # the highest of its gloss, and of each name by character n-grams


class SearchIndex(NamedTuple):
    words: Postings  # of stems
    spellings: Postings
    prefixes: Postings
    pairs: Postings
    name_grams: Postings  # Its texts are single names.
    glosses: Postings  # the stems of short descriptions, without the entity's own name
    owners: Ids  # the entity of each name

    @classmethod
    def of(cls, folder: NumberedFolder, threads: int = 1) -> "SearchIndex":
        """Inexact synonyms count as names here."""
        lists = filter(None, [folder.worded_names, *map(folder.synonyms, SYNONYMS)])
        names = ["\t".join(filter(None, own)) for own in zip(*lists, strict=True)]
        sizes = [own.count("\t") + 1 for own in names]
        texts = [f"{own}\t{text}" for own, text in zip(names, folder.descriptions, strict=True)]
        find_pairs = stem_pairs if sum(map(len, texts)) <= MOST_PAIRED else _nothing
        kinds = _stems, _spellings, _prefixes, find_pairs
        words, spellings, prefixes, pairs = _index(texts, folder.tokeniser, threads, SLOPE, *kinds)
        (by_gram,) = _index(
            "\t".join(names).split("\t"), folder.tokeniser, threads, 1, character_grams
        )
        short = [*map(_gloss, names, folder.descriptions)]
        (glosses,) = _index(short, folder.tokeniser, threads, 1, _stems)
        owners = np.repeat(np.arange(len(names), dtype=np.int32), sizes)
        return cls(words, spellings, prefixes, pairs, by_gram, glosses, owners)

    def knows(self, stems: Keys) -> Mask:
        return find(self.words.keys, stems) >= 0

    def similarities(self, queries: Tokens, lines: int, count: int) -> Iterator[Similarities]:
        """Compare each of so many `lines` with all `count` entities."""
        kinds = _stems, _spellings, _prefixes, stem_pairs, character_grams
        found = (kind(queries) for kind in kinds)
        by_line = (
            np.split(terms.keys, np.searchsorted(terms.entities, np.arange(1, lines)))
            for terms in found
        )
        for stems, spellings, prefixes, pairs, grams in zip(*by_line, strict=True):
            by_name = self.name_grams.compare(grams, len(self.owners))[0]
            best = self.glosses.compare(stems, count)[0]
            met = np.flatnonzero(by_name)
            np.maximum.at(best, self.owners[met], by_name[met])
            cosine, word_share = self.words.compare(stems, count)
            cosine = cosine + self.spellings.compare(spellings, count)[0]
            cosine = cosine + self.prefixes.compare(prefixes, count)[0]
            yield Similarities(cosine / 3, word_share, self.pairs.compare(pairs, count)[1], best)


def _gloss(names: str, description: str) -> str:
    if len(description) > LONGEST_GLOSS:
        return ""
    name = names.partition("\t")[0]
    return description.removeprefix(f"{name} ")


def _idf(frequencies: Integers, count: int) -> Vectors:
    """Return the inverse document frequency, smoothed as in BM25 so that it is never zero."""
    return np.asarray(np.log((count + 1) / (frequencies + 0.5)), np.float32)


def _stems(tokens: Tokens) -> Occurrences:
    return Occurrences(tokens.lines, tokens.stems, np.ones(len(tokens.ids), np.float32))


def _spellings(tokens: Tokens) -> Occurrences:
    return _stems(tokens)._replace(keys=keys_of(tokens.spellings)[tokens.ids])


def _prefixes(tokens: Tokens) -> Occurrences:
    return _spellings(tokens._replace(spellings=[word[:PREFIX] for word in tokens.spellings]))


def _nothing(tokens: Tokens) -> Occurrences:
    return taken(_stems(tokens), slice(0))


def _index(
    texts: Sequence[str],
    tokeniser: Tokeniser,
    threads: int,
    slope: float,
    *kinds: Callable[[Tokens], Occurrences],
) -> list[Postings]:
    batch_of = np.cumsum([len(text) for text in texts], dtype=np.int64) // BATCH
    batches = []
    for first, last in pairwise([*firsts_of(batch_of).tolist(), len(texts)]):
        count = partial(_counted, Tokens.of(texts[first:last], tokeniser), first)
        batches.append([*thread_map(count, kinds, threads)])
    by_kind = map(stacked, zip(*batches, strict=True))
    return [*thread_map(partial(Postings.of, count=len(texts), slope=slope), by_kind, threads)]


def _counted(tokens: Tokens, first: int, kind: Callable[[Tokens], Occurrences]) -> Occurrences:
    """Return each term once for each text, with its frequency. Texts are numbered from `first`."""
    terms = kind(tokens)
    keys, numbers = np.unique(terms.keys, return_inverse=True)
    cells, frequencies = np.unique(pair_keys(numbers, terms.entities), return_counts=True)
    texts = (cells & 0xFFFFFFFF).astype(np.int32) + np.int32(first)
    return Occurrences(texts, keys[cells >> 32], frequencies.astype(np.float32))
