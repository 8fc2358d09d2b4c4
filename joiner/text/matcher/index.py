"""Index a vocabulary's aliases, descriptions and hierarchy, as bags of stems."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from joiner.base.arrays import Ids, Integers, Keys, Reals, Rows, Vectors, distinct, find, pair_keys
from joiner.base.sparse import heaviest, sparse
from joiner.store.dataset import ENTITIES, RELATIONS, NumberedFolder
from joiner.store.graph import SPLITS
from joiner.store.hierarchies import leads_up
from joiner.text.entity_tokens import EntityTokens
from joiner.text.matcher.aliases import Aliases, Stemmed, whole_keys
from joiner.text.matcher.word_pairs import NameDifferences, WordPairs
from joiner.text.name_index import NameIndex
from joiner.text.remainders import Remainders
from joiner.text.tokeniser import keys_of
from joiner.text.trigrams import Trigrams
from joiner_kernels.matching.alignment import Words
from joiner_kernels.matching.features import Trait
from joiner_kernels.matching.shortlist import Vocabulary
from joiner_kernels.tables import Sparse

# A word lists only the bags in which it weighs most, so that a common word is quick to look up.
MOST_POSTINGS = 3_000
MOST_PARENTS = 8
DESCRIPTION_WEIGHT = 0.3  # of a name, in a word's document frequency
# These say little, though a small vocabulary may use them seldom. Most function words, such as "no"
# and "under", do matter in a name.
STOP_WORDS, STOP_WEIGHT = ("of", "the", "in", "to", "and", "an", "for", "at", "on", "by", "s"), 0.25
INITIALS = 4  # Two words with this many first letters in common may be forms of one word.


class Index(NamedTuple):
    vocabulary: Vocabulary
    stems: Keys  # the hash of each word, sorted
    trigrams: Trigrams
    names: NameIndex  # from the hash of an alias's letters to the alias
    pairs: WordPairs

    def with_pairs(self, pairs: WordPairs) -> "Index":
        words = self.vocabulary.words
        traits = words.traits.copy()
        traits[:, Trait.NEEDED] = np.minimum(pairs.needed, _importance(self.stems))
        traits[:, Trait.DECISIVE] = pairs.decisive
        vocabulary = self.vocabulary._replace(words=words._replace(traits=traits))
        return self._replace(vocabulary=vocabulary, pairs=pairs)


def make_index(
    folder: NumberedFolder, word_rows: dict[str, int]
) -> tuple[Index, list[str], NameDifferences]:
    """Return the index, the text of each bag, and what `Index.pairs` was learnt from.

    `word_rows` gives the rows of the words that have a vector.
    """
    count = folder.count(ENTITIES)
    listed = [*map(Aliases(folder).of, range(count))]
    texts = [text for own in listed for text in own]
    kinds = np.fromiter((kind for own in listed for kind in own.values()), np.uint8, len(texts))
    firsts = np.cumsum([0, *map(len, listed)])
    entities = np.arange(count, dtype=np.int32)
    owners = np.append(np.repeat(entities, np.diff(firsts)), entities)

    every = texts + folder.descriptions
    whole = whole_keys(texts)
    if folder.has_many_serial_numbers:  # Each of them is matched only as a whole.
        for alias in firsts[:-1][[not name for name in folder.worded_names]].tolist():
            every[alias] = ""
    stemmed = Stemmed.of(every, folder.tokeniser)
    keys = keys_of(stemmed.stems)
    order = np.argsort(keys)
    stems, numbers = [stemmed.stems[row] for row in order.tolist()], np.argsort(order)
    rows, ids = stemmed.texts, numbers[stemmed.ids]
    in_names, anywhere = (
        np.bincount(distinct(pair_keys(ids[some], owners[rows[some]])) >> 32, minlength=len(stems))
        for some in (rows < len(texts), slice(None))
    )
    rarities = rarity(keys[order], in_names + DESCRIPTION_WEIGHT * (anywhere - in_names), count)
    bags = weighted_bags(rows, ids, rarities, len(owners))
    postings = heaviest(2 * ids + (rows >= len(texts)), rows, bags.values, MOST_POSTINGS)

    trigrams, vector_rows = Trigrams.of(stems), np.full(len(stems), -1, np.int32)
    spelt = np.array([word_rows.get(word, -1) for word in stemmed.tokens.spellings], np.int64)
    commonest_last = np.argsort(-spelt)[: np.count_nonzero(spelt >= 0)]
    vector_rows[numbers[stemmed.of_spelling[commonest_last]]] = spelt[commonest_last]
    vocabulary = Vocabulary(
        describe_words(stems, trigrams, rarities, vector_rows),
        bags,
        sparse(*postings, 2 * len(stems)),
        owners,
        firsts,
        kinds,
        whole,
        *_hierarchy(folder),
    )
    # Only an entity's first line counts as its name, so the descriptions go to the last entity.
    lines = np.append(owners[: len(texts)], entities[-1:].repeat(count))
    tokens = stemmed.tokens._replace(stems=keys[stemmed.of_spelling][stemmed.tokens.ids])
    remainders = Remainders.of(EntityTokens(count, tokens, lines, tokens))
    left_out = find(keys[order], remainders.left_out)
    differences = NameDifferences(bags, firsts, remainders, left_out, len(stems))
    pairs = differences.word_pairs(np.ones(count, bool))
    names = NameIndex.of(whole[:, 0], np.arange(len(texts)), whole[:0, 0])
    index = Index(vocabulary, keys[order], trigrams, names, pairs)
    return index.with_pairs(pairs), every, differences


def rarity(stems: Keys, frequencies: NDArray[Any], entities: int) -> Vectors:
    """Return the inverse document frequency, which is above 0 even for a word that all have."""
    rarities = 1 + np.log((entities + 1) / (frequencies + 1))
    return np.asarray(rarities * _importance(stems), np.float32)


def _importance(stems: Keys) -> Reals:
    return np.where(np.isin(stems, keys_of(STOP_WORDS)), STOP_WEIGHT, 1.0)


def weighted_bags(rows: Rows, ids: Integers, rarities: Vectors, count: int) -> Sparse:
    """Give each word its share of its bag's summed rarities."""
    weights = rarities[ids]
    return sparse(rows, ids, weights / np.bincount(rows, weights)[rows], count)


def describe_words(
    stems: Sequence[str], trigrams: Trigrams, rarities: Vectors, vector_rows: Ids
) -> Words:
    traits = np.zeros((len(stems), len(Trait)), np.float32)
    vectors, traits[:, Trait.SPELLING_NORM] = trigrams.vectors(stems)
    traits[:, Trait.RARITY], traits[:, Trait.NEEDED] = rarities, _importance(keys_of(stems))
    traits[:, Trait.IS_CODE] = [_is_code(stem) for stem in stems]
    initials = keys_of(stem[:INITIALS] for stem in stems).astype(np.int32)
    return Words(traits, vectors, initials, vector_rows)


def _is_code(stem: str) -> bool:
    """A number, a Roman numeral or a single letter says which one of a kind is meant."""
    return stem[0].isdigit() or not stem.strip("ivx") or (len(stem) == 1 and stem.isascii())


def _hierarchy(folder: NumberedFolder) -> tuple[Sparse, Vectors]:
    """Return each entity's parents, and the numbers of its triples and of its children."""
    facts, count = np.concatenate([*map(folder.triples, SPLITS)]), folder.count(ENTITIES)
    is_upward = np.array([*map(leads_up, folder.keys(RELATIONS))], bool)
    children, _, parents = facts[is_upward[facts[:, 1]]].T
    counts = [np.bincount(ends.ravel(), minlength=count) for ends in (facts[:, ::2], parents)]
    kept = heaviest(children, parents, np.ones(len(children)), MOST_PARENTS)
    return sparse(*kept, count), np.column_stack(counts).astype(np.float32)
