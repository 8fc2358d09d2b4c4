"""The senses of each name: the entities that it may mean, and what is known of each pairing.

This is only the table of candidates. `linker.py` chooses among them for each mention in a text.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from joiner.base.arrays import Counts, Ids, Integers, Keys, Mask, Rows, find
from joiner.text.name_index import Bits, NameIndex, NGrams, Source, Variants
from joiner.text.sentences import COMMON
from joiner.text.tokeniser import CAPITAL, DIGIT, PAUSE, SMALL, Types

NO_ANCHOR = -1  # The vocabulary has the name as a word, but no anchor ties that to an entity.
NO_WORD = -2  # The vocabulary lacks the name.


@dataclass(frozen=True)
class Senses:
    """A row for each distinct pair of a name and an entity."""

    names: NameIndex  # Its "entities" are rows of this table.
    keys: Keys
    entities: Rows
    sources: Counts  # the bits of `Source`
    capitalised: Mask  # The name has a capital, in each of its variants.
    sentence_case: Mask  # Its capitals are only those of a heading, as in "Science fiction".
    is_phrase: Mask  # It has several words, and not only common ones.
    pauses: Bits  # the words that punctuation may precede
    anchored: Ids  # the entity that the name is anchored to, or NO_ANCHOR, or NO_WORD

    @classmethod
    def of(cls, variants: Variants, vocabulary: Types, anchored: Ids) -> "Senses":
        """`anchored` has the entity of each word of the vocabulary, or -1."""
        names = variants.ngrams
        capitals, keys = names.marked(CAPITAL), names.keys
        usable, sentence_case, is_phrase = _shapes(names)
        # The capitals of "Acoustic Neuroma" are only a style if it is a "Vestibular schwannoma".
        is_noun = is_phrase & (capitals <= 1) & (variants.sources & Source.MAIN > 0)
        of_noun = np.isin(variants.entities, variants.entities[is_noun])
        sentence_case |= is_phrase & (capitals > 1) & of_noun
        order = np.flatnonzero(usable)[np.lexsort((variants.entities[usable], keys[usable]))]
        keys, entities = keys[order], variants.entities[order]
        is_first = np.ones(len(order), bool)
        is_first[1:] = (np.diff(keys) != 0) | (np.diff(entities) != 0)
        firsts = np.flatnonzero(is_first)
        keys, prefixes = keys[firsts], names.prefixes[np.repeat(usable, names.lengths)]
        words = np.lexsort((-anchored, vocabulary.keys))  # An anchored spelling comes first.
        return cls(
            NameIndex.of(keys, np.arange(len(keys)), prefixes),
            keys,
            entities[firsts],
            np.bitwise_or.reduceat(variants.sources[order], firsts),
            np.logical_and.reduceat(capitals[order] > 0, firsts),
            np.logical_or.reduceat(sentence_case[order], firsts),
            is_phrase[order][firsts],
            np.bitwise_or.reduceat(names.marked(PAUSE)[order] | 1, firsts),
            np.append(anchored[words], np.int32(NO_WORD))[find(vocabulary.keys[words], keys)],
        )

    @cached_property
    def title_case(self) -> Mask:
        """The phrases that have capitals inside, as "Breast Cancer" and "New York" do."""
        return self.is_phrase & self.capitalised & ~self.sentence_case

    def may_be_ordinary(self, rows: Integers, as_name: Mask) -> Mask:
        """Say which of these senses of one word may be just an ordinary use of that word.

        Exempt are a main name that is a common noun or has its anchor, and a page's whole title
        where the text writes it `as_name`.
        """
        sources = self.sources[rows]
        agreed = ~self.capitalised[rows] | (self.anchored[rows] == self.entities[rows])
        main, title = sources & (Source.MAIN | Source.PLURAL) > 0, sources & Source.TITLE > 0
        return np.asarray(~(main & agreed | title & as_name))

    def unanchored_words(self) -> Keys:
        """Return a linker's `ordinary` when there is no corpus to learn it from.

        If "heat" is a word with no anchor, it is not the film unless it has its capital.
        """
        return np.unique(~self.keys[self.capitalised & (self.anchored == NO_ANCHOR)])


def _shapes(names: NGrams) -> tuple[Mask, Mask, Mask]:
    """Say which names can be told from ordinary text, are in sentence case, and are phrases."""
    words, capitals = names.words, names.marked(CAPITAL)
    is_long = words.types.lengths.take(words.ids) > 1
    is_number = words.marks & (CAPITAL | SMALL | DIGIT) == DIGIT
    is_letter = ~is_long & words.has(CAPITAL | SMALL)
    distinctive = names.bits(~is_number & ~is_letter & ~words.among(COMMON)) > 0
    all_capitals = names.bits(words.marks & (CAPITAL | SMALL) == CAPITAL) > 0
    # "The Who" and "WHO" have only common words, but their capitals show them.
    titled = (names.bits(~is_number) > 0) & (names.lengths > 1) & (capitals > 0)
    usable = distinctive | titled | all_capitals & (names.bits(is_long) > 0)
    return usable, (capitals == 1) & ~all_capitals & distinctive, distinctive & (names.lengths > 1)
