"""Names and descriptions as weighted bags of words, for taking the mean of their word vectors."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from joiner.base.arrays import Integers, Numbers, Rows, Vectors, firsts_of
from joiner.base.sparse import rows_of, sparse
from joiner.base.words import Tokeniser
from joiner.text.entity_tokens import EntityTokens
from joiner.text.tokeniser import Tokens
from joiner_kernels.tables import Sparse

# The start of a description says what the thing is, so later words are left out of its mean.
MOST_WORDS = 100
# Up to this many neighbouring words of a name are also looked up as one phrase.
LONGEST_PHRASE = 4
# A word that makes up this share of the corpus weighs half as much as a rare word.
HALF_WEIGHT_FREQUENCY = 1e-3
# A description's mean includes a zero vector of this weight, so that a description with only a few
# common words gets a short vector, and has little effect.
DESCRIPTION_SMOOTHING = 1.0


def frequency_weights(frequencies: Numbers, half: float = HALF_WEIGHT_FREQUENCY) -> Vectors:
    """Return smooth inverse frequency weights (Arora et al. 2017), which are 1 for a rare word."""
    return np.asarray(half / (half + frequencies), np.float32)


def folded_index(words: Sequence[str], tokeniser: Tokeniser) -> dict[str, int]:
    """Map each word in lower case to the row of its first form, which is its commonest."""
    return {tokeniser.fold(words[row]): row for row in reversed(range(len(words)))}


class WordBags(NamedTuple):
    """Two matrices with a row for each entity, and a column for each of `spellings`."""

    spellings: list[str]  # in lower case
    rows: Rows  # each spelling's row in the vocabulary, or -1
    names: Sparse  # a word counts once, however many of the entity's aliases have it
    descriptions: Sparse  # a cell for each token, in the order of the text

    @classmethod
    def of(
        cls, text: EntityTokens, tokeniser: Tokeniser, find_rows: Callable[[list[str]], Rows],
        most_words: int = MOST_WORDS,
    ) -> "WordBags":  # fmt: skip
        """The name "New York" has the words `new`, `york` and, if it is known, `new_york`."""
        names, descriptions = text.names, text.descriptions
        lines, phrases = _phrases(names, tokeniser)
        known = np.flatnonzero(find_rows(phrases) >= 0)
        lines, phrases = lines[known], [phrases[place] for place in known.tolist()]
        spellings = list(dict.fromkeys(names.spellings + phrases + descriptions.spellings))
        column_of = {spelling: column for column, spelling in enumerate(spellings)}

        def columns(some: list[str]) -> Rows:
            return np.array([column_of[spelling] for spelling in some], np.int64)

        owners = text.owners[np.append(names.lines, lines)].astype(np.int64)
        words = np.append(columns(names.spellings)[names.ids], columns(phrases))
        cells = np.sort(owners << 32 | words)
        owners, words = np.divmod(cells[firsts_of(cells)], 1 << 32)
        early = descriptions.places < most_words
        tokens = columns(descriptions.spellings)[descriptions.ids[early]]
        return cls(
            spellings,
            find_rows(spellings),
            sparse(owners, words, np.ones(len(words)), text.count),
            sparse(descriptions.lines[early], tokens, np.ones(len(tokens)), text.count),
        )

    def weighted(self, weights: Vectors, columns: Integers) -> tuple[Sparse, Sparse]:
        """Give each spelling a weight and a new column. One whose weight is 0 is left out."""

        def weigh(bags: Sparse) -> Sparse:
            kept = weights[bags.columns] > 0
            starts, old = np.append(0, np.cumsum(kept))[bags.starts], bags.columns[kept]
            return Sparse(starts, columns[old].astype(np.int32), weights[old])

        return weigh(self.names), weigh(self.descriptions)


def mean_weights(names: Sparse, descriptions: Sparse) -> tuple[Sparse, Sparse]:
    """Return the matrices whose products with the word vectors go into `word_features`."""
    return averaging(names), averaging(descriptions, DESCRIPTION_SMOOTHING)


def averaging(bags: Sparse, smoothing: float = 0.0) -> Sparse:
    """Scale each row, so that its product with the word vectors is their weighted mean."""
    rows = rows_of(bags)
    totals = (np.bincount(rows, bags.values) + smoothing).astype(np.float32)
    return bags._replace(values=bags.values / totals[rows])


def _phrases(names: Tokens, tokeniser: Tokeniser) -> tuple[Rows, list[str]]:
    """Return the line and the spelling of each run of neighbouring words."""
    words = [names.spellings[number] for number in names.ids.tolist()]
    sizes = range(2, LONGEST_PHRASE + 1)
    ends = [np.flatnonzero(names.places >= size - 1) for size in sizes]
    phrases = [
        tokeniser.spell(words[end + 1 - size : end + 1])
        for size, some in zip(sizes, ends, strict=True)
        for end in some.tolist()
    ]
    return names.lines[np.concatenate(ends)].astype(np.int64), phrases
