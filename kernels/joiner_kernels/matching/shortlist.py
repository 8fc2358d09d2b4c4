"""Find the entities whose aliases or descriptions resemble a text, and compute their features."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from joiner_kernels.compiling import expanded, kernel, serial_entry
from joiner_kernels.formulas import wide
from joiner_kernels.matching.alignment import (
    ONE,
    Alignment,
    Words,
    align,
    describe_differences,
    share,
    trigram_cosine,
)
from joiner_kernels.matching.features import MOST_WORDS, Feature, Kind, Similarity, Trait
from joiner_kernels.predict.signals import top_k
from joiner_kernels.tables import Floats, Ids, Offsets, Sparse

WIDTH = 32  # rows of a shortlist. The first stands for no entity.
BY_DESCRIPTION = 6
RESCORED = 120  # The aliases that look best by the inverted index are compared word by word.
LEAST_GAIN = 0.02  # A word that accounts for less of the text than this is not looked up.
MOST_SIMILAR = 128  # words of the vocabulary, for each word of a text
SOFT = int(Similarity.SOFT)


class Vocabulary(NamedTuple):
    words: Words
    bags: Sparse  # a row for each alias, and then one for each entity's description
    postings: Sparse  # for each word: a row of aliases, and a row of descriptions
    owners: Ids  # the entity of each bag
    firsts: Offsets  # where each entity's aliases start
    kinds: NDArray[np.uint8]  # of each alias
    keys: Offsets  # for each alias: a hash of its letters alone, and one of all its characters
    parents: Sparse
    counts: Floats  # for each entity: its triples, and its children


class Texts(NamedTuple):
    words: Words
    bags: Sparse
    keys: Offsets
    similar: Sparse  # for each of `words`: words of the vocabulary; the values are not used
    similarities: Floats  # for each cell of `similar`, with the columns of `Similarity`
    named: Sparse  # for each text: the aliases with the same letters
    hidden: Sparse  # for each text: the bags that it must not be compared with


class Scratch(NamedTuple):
    """One thread's working memory. The kernel leaves it as it found it."""

    alignment: Alignment
    words: Ids  # for each slot
    sums: Floats  # for each bag: about its recall and its precision
    is_hidden: NDArray[np.bool_]
    reached: Ids
    scores: Floats
    best: Ids
    covered: Floats  # for each word of the text


def make_scratch(vocabulary: Vocabulary, trigrams: int) -> Scratch:
    slots, bags, kinds = MOST_WORDS * MOST_SIMILAR + 1, len(vocabulary.owners), len(Similarity)
    alignment = Alignment(
        np.zeros(len(vocabulary.words.traits), np.int32),
        np.zeros((slots, kinds, MOST_WORDS), np.float32),
        np.zeros(trigrams, np.float32),
        *np.zeros((2, kinds, MOST_WORDS), np.float32),
    )
    return Scratch(
        alignment=alignment,
        words=np.zeros(slots, np.int32),
        sums=np.zeros((bags, 2), np.float32),
        is_hidden=np.zeros(bags, bool),
        reached=np.zeros(bags + 1, np.int32),
        scores=np.zeros(bags + RESCORED, np.float32),
        best=np.zeros((2, RESCORED), np.int32),
        covered=np.zeros(MOST_WORDS, np.float32),
    )


@serial_entry
def shortlist(
    vocabulary: Vocabulary, vectors: Floats, allowed: NDArray[np.bool_], texts: Texts,
    scratch: Scratch, aliases: Ids, features: Floats,
) -> None:  # fmt: skip
    """Fill in each text's candidates, as the closest alias of each, and their features.

    `aliases` must come filled with -1, and `features` with 0. `allowed` has a flag for each bag.
    """
    for text in range(len(aliases)):
        chosen, out = aliases[text], features[text]
        hidden, own = _row(texts.hidden, text), _row(texts.bags, text)
        for bag in hidden:
            scratch.is_hidden[bag] = True
        slots = _load(texts, own, scratch)
        count = wide(1)
        for alias in _row(texts.named, text):
            if allowed[alias] and not scratch.is_hidden[alias]:
                count = _append(vocabulary.owners[alias], chosen, count)
        for is_description in range(1, -1, -1):
            stop = min(count + BY_DESCRIPTION, WIDTH) if is_description else WIDTH
            for bag in scratch.best[
                0, : _search(vocabulary, allowed, texts, text, slots, is_description, scratch)
            ]:
                count = _append(vocabulary.owners[bag], chosen[:stop], count)
        for place in range(1, count):
            closest = _describe(
                vocabulary, vectors, texts, text, wide(chosen[place]), scratch, out[place]
            )
            scratch.best[1, place] = closest
        _add_relatives(vocabulary.parents, chosen[:count], out)
        for place in range(count):
            chosen[place] = scratch.best[1, place] if place else -1
            out[place, Feature.TEXT_WORDS] = len(own)
        out[0, Feature.IS_NONE] = 1

        for slot in range(1, slots):
            scratch.alignment.slots[scratch.words[slot]] = 0
        scratch.alignment.table[:slots, :, : len(own)] = 0
        for word in own:
            for trigram in _row(texts.words.trigrams, word):
                scratch.alignment.trigrams[trigram] = 0
        for bag in hidden:
            scratch.is_hidden[bag] = False


@expanded
def _row(matrix: Sparse, row: int) -> Ids:
    return matrix.columns[matrix.starts[row] : matrix.starts[row + 1]]


@kernel
def _append(entity: int, chosen: Ids, count: int) -> int:
    for other in chosen[1:count]:
        if other == entity:
            return count
    if count >= len(chosen):
        return count
    chosen[count] = entity
    return count + 1


@kernel
def _load(texts: Texts, own: Ids, scratch: Scratch) -> int:
    """Put a text's similar words and its trigrams into the scratch, and return the slots in use."""
    alignment, trigrams = scratch.alignment, texts.words.trigrams
    count, square = wide(1), np.float32(1e-9)
    for word in own:
        square += texts.words.traits[word][Trait.SPELLING_NORM]
    for number, word in enumerate(own):
        for cell in range(trigrams.starts[word], trigrams.starts[word + 1]):
            alignment.trigrams[trigrams.columns[cell]] += trigrams.values[cell] / np.sqrt(square)
        for cell in range(texts.similar.starts[word], texts.similar.starts[word + 1]):
            other = texts.similar.columns[cell]
            if not alignment.slots[other]:
                alignment.slots[other], scratch.words[count] = count, other
                count += 1
            for kind in range(texts.similarities.shape[1]):
                alignment.table[alignment.slots[other], kind, number] = texts.similarities[
                    cell, kind
                ]
    return int(count)


@kernel
def _search(
    vocabulary: Vocabulary, allowed: NDArray[np.bool_], texts: Texts, text: int, slots: int,
    is_description: int, scratch: Scratch,
) -> int:  # fmt: skip
    """Put the best aliases, or descriptions, in the first row of `best`, and return how many."""
    postings, alignment, sums, count = vocabulary.postings, scratch.alignment, scratch.sums, 0
    size = len(_row(texts.bags, text))
    for slot in range(1, slots):
        similarities = alignment.table[slot, SOFT]
        gain, strongest = np.float32(share(texts.bags, text, similarities)), np.float32(0)
        for number in range(size):
            strongest = max(strongest, similarities[number])
        row = 2 * scratch.words[slot] + is_description
        for cell in range(postings.starts[row], postings.starts[row + 1] * (gain >= LEAST_GAIN)):
            scratch.reached[count] = bag = postings.columns[cell]
            count += sums[bag, 0] == 0
            sums[bag, 0] += gain
            sums[bag, 1] += strongest * postings.values[cell]
    for place, bag in enumerate(scratch.reached[:count]):
        is_open = allowed[bag] and not scratch.is_hidden[bag]
        scratch.scores[place] = is_open * _closeness(min(sums[bag, 0], 1.0), sums[bag, 1])
        sums[bag, 0] = sums[bag, 1] = 0
    rough = scratch.best[1, : RESCORED // (1 + 4 * is_description)]
    count = top_k(scratch.scores[:count], 0.0, rough)
    for place in range(count):
        rough[place] = bag = scratch.reached[rough[place]]
        align(vocabulary.bags, wide(bag), size, alignment)
        recall = share(texts.bags, text, alignment.of_text[SOFT])
        precision = share(vocabulary.bags, wide(bag), alignment.of_bag[SOFT])
        cosine = trigram_cosine(vocabulary.words, _row(vocabulary.bags, wide(bag)), alignment)
        scratch.scores[place] = _closeness(recall, precision) + cosine / 5
    count = top_k(scratch.scores[:count], 0.0, scratch.best[0])
    for place in range(count):
        scratch.best[0, place] = rough[scratch.best[0, place]]
    return count


@kernel
def _closeness(recall: float, precision: float) -> float:
    """Recall counts for more, since a text is often a part of the name that it means."""
    return recall * (precision + 0.3)


@kernel
def _describe(
    vocabulary: Vocabulary, vectors: Floats, texts: Texts, text: int, entity: int,
    scratch: Scratch, out: Floats,
) -> int:  # fmt: skip
    """Fill in one candidate's features, and return its closest alias."""
    bags, alignment, own = vocabulary.bags, scratch.alignment, _row(texts.bags, text)
    of_text, of_bag, size = alignment.of_text, alignment.of_bag, len(own)
    closest, highest = vocabulary.firsts[entity], -1.0
    scratch.covered[:size] = 0
    for alias in range(vocabulary.firsts[entity], vocabulary.firsts[entity + 1]):
        if scratch.is_hidden[alias]:
            continue
        _cover(bags, alias, texts, text, scratch)
        recall, precision = share(texts.bags, text, of_text[SOFT]), share(bags, alias, of_bag[SOFT])
        exact = share(texts.bags, text, of_text[0]) * share(bags, alias, of_bag[0])
        cosine = trigram_cosine(vocabulary.words, _row(bags, alias), alignment)
        same = vocabulary.keys[alias, 0] == texts.keys[text, 0]
        identical = vocabulary.keys[alias, 1] == texts.keys[text, 1]
        reviewed = identical and vocabulary.kinds[alias] == Kind.REVIEWED
        soft = recall * precision
        values = cosine, exact, soft, recall, precision, ONE * same, ONE * identical, ONE * reviewed
        for number, value in enumerate(values):
            out[Feature.TRIGRAMS + number] = max(out[Feature.TRIGRAMS + number], value)
        out[Feature.MEAN_TRIGRAMS] += cosine
        out[Feature.MEAN_SOFT] += soft
        out[Feature.MAIN_SOFT] += soft * (vocabulary.kinds[alias] == Kind.MAIN)
        out[Feature.ALIASES] += 1
        closeness = soft + (cosine + exact) / 4 + 2 * (same + identical)
        if closeness > highest:
            closest, highest = alias, closeness
    out[Feature.MEAN_TRIGRAMS] /= max(out[Feature.ALIASES], ONE)
    out[Feature.MEAN_SOFT] /= max(out[Feature.ALIASES], ONE)
    out[Feature.RECALL_BY_ALIASES] = share(texts.bags, text, scratch.covered)

    description = len(vocabulary.kinds) + entity
    out[Feature.RECALL_WITH_DESCRIPTION] = _cover(bags, description, texts, text, scratch)
    out[Feature.DESCRIPTION_RECALL] = share(texts.bags, text, of_text[SOFT])
    out[Feature.DESCRIPTION_PRECISION] = share(bags, description, of_bag[SOFT])
    out[Feature.HAS_DESCRIPTION] = len(_row(bags, description)) > 0
    for parent in _row(vocabulary.parents, entity):
        if not scratch.is_hidden[vocabulary.firsts[parent]]:
            _cover(bags, vocabulary.firsts[parent], texts, text, scratch)
    out[Feature.RECALL_WITH_PARENTS] = share(texts.bags, text, scratch.covered)
    out[Feature.DEGREE] = vocabulary.counts[entity, 0]
    out[Feature.CHILDREN] = vocabulary.counts[entity, 1]

    align(bags, closest, size, alignment)
    for kind in range(Similarity.CONTRAST):
        out[Feature.EXACT_RECALL + kind] = share(texts.bags, text, of_text[kind])
        out[Feature.EXACT_PRECISION + kind] = share(bags, closest, of_bag[kind])
    words = _row(bags, closest)
    describe_differences(texts.words, own, vocabulary.words, words, vectors, alignment, out)
    out[Feature.ALIAS_WORDS] = len(words)
    out[Feature.IS_MAIN] = vocabulary.kinds[closest] == Kind.MAIN
    out[Feature.IS_BARE] = vocabulary.kinds[closest] == Kind.BARE
    out[Feature.IS_INEXACT] = vocabulary.kinds[closest] == Kind.INEXACT
    return int(closest)


@kernel
def _cover(bags: Sparse, bag: int, texts: Texts, text: int, scratch: Scratch) -> float:
    """Align a bag, add what it accounts for to `covered`, and return the recall so far."""
    size = len(_row(texts.bags, text))
    align(bags, bag, size, scratch.alignment)
    for word in range(size):
        scratch.covered[word] = max(scratch.covered[word], scratch.alignment.of_text[SOFT, word])
    return share(texts.bags, text, scratch.covered)


@kernel
def _add_relatives(parents: Sparse, entities: Ids, out: Floats) -> None:
    for child in range(1, len(entities)):
        for parent in _row(parents, wide(entities[child])):
            for place in range(1, len(entities)):
                if entities[place] == parent:
                    upper, lower = out[place], out[child]
                    lower[Feature.PARENT_SOFT] = max(
                        lower[Feature.PARENT_SOFT], upper[Feature.BEST_SOFT]
                    )
                    upper[Feature.CHILD_SOFT] = max(
                        upper[Feature.CHILD_SOFT], lower[Feature.BEST_SOFT]
                    )
