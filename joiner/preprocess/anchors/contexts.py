"""What stands near a name: the names of its entity's neighbours in the graph, or a noun."""

from collections.abc import Set
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from joiner.base.arrays import Counts, Ids, Mask, pair_keys
from joiner.preprocess.anchors.evidence import WordUsage
from joiner.preprocess.corpus.merging import MergedBatch, MergedCorpus
from joiner.preprocess.corpus.words import END
from joiner.store.graph import Graph
from joiner.text.tokeniser import CAPITAL, PAUSE, START

WINDOW = 20  # Two names are near if they are this many words apart at most, in one line.
AFTER_ARTICLE = 0.03  # A word that follows the article this often is a noun or an adjective.


class Contexts(NamedTuple):
    """For each row of a word and an entity."""

    excess: NDArray[np.number]  # neighbours' names near the word, beyond what chance explains
    chance: NDArray[np.number]  # the number that chance explains
    neighbours: NDArray[np.number]  # mentions of those names anywhere


def compare_contexts(
    rows: WordUsage, wanted: Mask, graph: Graph, merged: MergedCorpus, counts: Counts
) -> Contexts:
    """Count the neighbours near each `wanted` row's word. The graph's size bounds the memory."""
    row, neighbour = _neighbours_names(rows, wanted, graph, len(counts))
    keys, key_of = np.unique(pair_keys(rows["word"][row], neighbour), return_inverse=True)
    together, around = np.zeros(len(keys), np.int64), np.zeros(len(counts), np.int64)
    is_wanted, named = np.zeros((2, len(counts)), bool)
    is_wanted[rows["word"][row]] = named[rows["word"]] = True

    def count(_: Path, batch: MergedBatch) -> tuple[Ids, Counts, Counts]:
        words, others = _nearby(batch.ids, named)
        pairs, times = np.unique(pair_keys(words, others)[is_wanted[words]], return_counts=True)
        places = np.searchsorted(keys, pairs).clip(max=len(keys) - 1)
        related = keys[places] == pairs
        return words, places[related], times[related]

    for words, places, times in merged.map(count) if len(keys) else ():
        np.add.at(around, words, 1)
        together[places] += times

    # Names come in clusters, so chance is a share of the names around the word.
    chance = around[rows["word"][row]] * (counts[neighbour] / max(counts[named].sum(), 1))
    excess = np.maximum(together[key_of] - chance, 0)
    columns = excess, chance, counts[neighbour]
    return Contexts(*(np.bincount(row, column, len(rows)) for column in columns))


def count_before_nouns(merged: MergedCorpus, counts: Counts, common: Set[str]) -> Counts:
    """Return how often each word stands right before a noun, as in "Russian army".

    A noun is a word that often follows the commonest one, which in many languages is an article.
    """
    article = counts.argmax()
    after_article, before_noun = np.zeros((2, len(counts)), np.int64)
    for words in merged.map(lambda _, batch: batch.ids[1:].compress(batch.ids[:-1] == article)):
        np.add.at(after_article, words, 1)
    noun = after_article > AFTER_ARTICLE * counts
    forms = [merged.tokeniser.fold(merged.words[word]) for word in np.flatnonzero(noun).tolist()]
    noun[noun.copy()] = [form[0].isalpha() and form not in common for form in forms]

    def modifiers(_: Path, batch: MergedBatch) -> Ids:
        modified = noun.take(batch.ids[1:]) & (batch.marks[1:] & (CAPITAL | PAUSE | START) == 0)
        return batch.ids[:-1].compress(modified)

    for words in merged.map(modifiers):
        np.add.at(before_noun, words, 1)
    counted: Counts = before_noun
    return counted


def _neighbours_names(
    rows: WordUsage, wanted: Mask, graph: Graph, word_count: int
) -> tuple[Ids, Ids]:
    """Return pairs of a row and another word that names a neighbour of its entity."""
    from scipy.sparse import csr_array

    def matrix(starts: Ids, ends: Ids, width: int) -> csr_array:
        return csr_array((np.ones(len(starts), bool), (starts, ends)), (len(graph.entities), width))

    named = np.zeros(len(graph.entities), bool)
    named[rows["entity"]] = True
    heads, _, tails = graph.train[named[graph.train[:, 0]] & named[graph.train[:, 2]]].T
    joined = matrix(heads, tails, len(graph.entities))
    words = matrix(rows["entity"], rows["word"], word_count)
    row, word = ((joined + joined.T)[rows["entity"][wanted]] @ words).nonzero()
    row = np.flatnonzero(wanted)[row]
    other = word != rows["word"][row]
    return row[other], word[other]


def _nearby(ids: Ids, named: Mask) -> tuple[Ids, Ids]:
    """Return each two different names that share a window, in both orders."""
    places = np.flatnonzero(named.take(ids))
    words = ids[places]
    places += WINDOW * np.searchsorted(np.flatnonzero(ids == END), places)  # Lines move apart.
    left, right = [], []
    for step in range(1, WINDOW + 1):
        close = (places[step:] - places[:-step] <= WINDOW) & (words[step:] != words[:-step])
        left.append(words[:-step][close])
        right.append(words[step:][close])
    return np.concatenate(left + right), np.concatenate(right + left)
