"""Align the words of one text with those of an alias or a description."""

from typing import NamedTuple

import numpy as np

from joiner_kernels.compiling import inlined, kernel
from joiner_kernels.matching.features import Feature, Similarity, Trait
from joiner_kernels.predict.similarity import cosine
from joiner_kernels.tables import Floats, Ids, Sparse

ONE = np.float32(1)


class Words(NamedTuple):
    """The distinct words of a vocabulary, or of a batch of texts."""

    traits: Floats  # with the columns of `Trait`
    trigrams: Sparse
    initials: Ids  # a hash of each one's first letters
    vector_rows: Ids  # in the run's word vectors, or -1


class Alignment(NamedTuple):
    """One thread's working memory for comparing the current text with bags of words."""

    slots: Ids  # for each word of the vocabulary; 0 if no word of the text resembles it
    table: Floats  # for each slot, `Similarity` and word of the text
    trigrams: Floats  # the text's TF-IDF vector, of length 1
    of_text: Floats  # for each `Similarity` and word of the text: its best value in the bag
    of_bag: Floats  # the same for each word of the bag


@kernel
def align(bags: Sparse, row: int, size: int, alignment: Alignment) -> None:
    """Fill `of_text` and `of_bag` for a text of `size` words."""
    of_text, of_bag, first = alignment.of_text, alignment.of_bag, bags.starts[row]
    of_text[:, :size] = 0
    for place in range(bags.starts[row + 1] - first):
        slot = alignment.slots[bags.columns[first + place]]
        for kind in range(Similarity.CONTRAST):
            best = np.float32(0)
            for word in range(size if slot else 0):
                value = alignment.table[slot, kind, word]
                best = max(best, value)
                if kind == Similarity.SOFT:  # "short" and "finger" together make "brachydactyly"
                    of_text[kind, word] = min(of_text[kind, word] + value, ONE)
                else:
                    of_text[kind, word] = max(of_text[kind, word], value)
            of_bag[kind, place] = best


@inlined
def share(bags: Sparse, row: int, matched: Floats) -> float:
    """Return the share of a bag's weight that is matched."""
    total, first = np.float32(0), bags.starts[row]
    for place in range(bags.starts[row + 1] - first):
        total += bags.values[first + place] * matched[place]
    return float(total)


@kernel
def trigram_cosine(words: Words, bag: Ids, alignment: Alignment) -> float:
    """A bag's length is taken as if its words shared no trigram."""
    product = square = np.float32(0)
    for word in bag:
        square += words.traits[word][Trait.SPELLING_NORM]
        for cell in range(words.trigrams.starts[word], words.trigrams.starts[word + 1]):
            product += (
                words.trigrams.values[cell] * alignment.trigrams[words.trigrams.columns[cell]]
            )
    return float(min(product / np.sqrt(square + np.float32(1e-9)), ONE))


@kernel
def describe_differences(
    asked: Words, text: Ids, known: Words, alias: Ids, vectors: Floats, alignment: Alignment,
    out: Floats,
) -> None:  # fmt: skip
    """Fill in the features of the words that differ. `align` must have been given this alias."""
    of_text, of_bag = alignment.of_text, alignment.of_bag
    _unmatched(asked, text, of_text, known, alias, of_bag, vectors, out[Feature.MISSING :])
    _unmatched(known, alias, of_bag, asked, text, of_text, vectors, out[Feature.EXTRA :])
    previous, in_place, moved_far = -1, 0, 0
    for place, word in enumerate(alias):
        table = alignment.table[alignment.slots[word]]
        for number, own in enumerate(text):
            if table[Similarity.EXACT, number]:
                out[Feature.INVERSIONS] += number < previous
                previous = number
                in_place += number == place
                moved_far += abs(number - place) > 1
            elif not (of_text[Similarity.EXACT, number] or of_bag[Similarity.EXACT, place]):
                out[Feature.CONTRAST] = max(
                    out[Feature.CONTRAST], table[Similarity.CONTRAST, number]
                )
                out[Feature.DERIVED] += table[Similarity.DERIVED, number]
                if asked.initials[own] != known.initials[word]:
                    out[Feature.OTHER_PREFIX] += table[Similarity.SPELT, number]
    out[Feature.IS_SWAPPED] = moved_far == 2 and in_place + 2 == len(alias) == len(text)


@kernel
def _unmatched(
    words: Words, bag: Ids, matched: Floats, other_words: Words, other_bag: Ids,
    other_matched: Floats, vectors: Floats, out: Floats,
) -> None:  # fmt: skip
    """Fill in five features of one side, in the order of those from `Feature.MISSING` on."""
    for place, word in enumerate(bag):
        lacking, traits = ONE - matched[Similarity.SOFT, place], words.traits[word]
        if lacking == 0:
            continue
        nearest, row = np.float32(0), words.vector_rows[word]
        for number, other in enumerate(other_bag):
            other_row = other_words.vector_rows[other]
            if min(row, other_row) >= 0 and not other_matched[Similarity.EXACT, number]:
                nearest = max(nearest, cosine(vectors[row], vectors[other_row]))
        needed = lacking * traits[Trait.NEEDED]
        out[0] += needed
        out[1] = max(out[1], needed)
        out[2] += lacking * traits[Trait.DECISIVE]
        out[3] += lacking * traits[Trait.IS_CODE]
        out[4] += needed * max(ONE - nearest, 0)
