"""The name and the column of each feature of a match. Importing this does not load Numba.

A stored network lists the names of its inputs, so columns may be added and reordered freely.
Every feature is 0 or more. Recall is the share of the text's words that an alias accounts for, and
precision the share of the alias's words that the text accounts for. Both weigh words by IDF.
"""

from enum import IntEnum, auto

MOST_WORDS = 48  # distinct ones, of a text, an alias or a description


class Similarity(IntEnum):
    """The ways to compare a word of the text with a word of an alias."""

    EXACT = 0  # 1 for the same stem
    SPELT = auto()  # also between 0 and 1 for a similar spelling
    SOFT = auto()  # also for words that stand for one another in the vocabulary's synonyms
    CONTRAST = auto()  # near 1 if the two words alone often tell two entities' names apart
    DERIVED = (
        auto()
    )  # `SPELT`, for a longer or shorter word that no typing error or synonym explains


class Kind(IntEnum):
    """Where an alias comes from."""

    MAIN = 0
    ALIAS = auto()
    BARE = auto()  # a name without its qualifier
    INEXACT = auto()  # a related, broad or narrow synonym
    REVIEWED = auto()  # a text that a person matched to the entity


class Trait(IntEnum):
    """The columns of the table that describes each word."""

    RARITY = 0  # its inverse document frequency
    NEEDED = auto()  # the share of its uses in which a synonym does not simply leave it out
    DECISIVE = auto()  # how often adding it to a name gives another entity's name
    IS_CODE = auto()  # it is a number or a single letter
    SPELLING_NORM = auto()  # the squared length of its TF-IDF vector of trigrams


class Feature(IntEnum):
    # These are of the candidate's closest alias. The first six have the order of `Similarity`.
    EXACT_RECALL = 0
    SPELT_RECALL = auto()
    SOFT_RECALL = auto()
    EXACT_PRECISION = auto()
    SPELT_PRECISION = auto()
    SOFT_PRECISION = auto()
    # The text's words that the alias lacks, and then the alias's words that the text lacks.
    MISSING = auto()
    MOST_MISSING = auto()
    MISSING_DECISIVE = auto()
    MISSING_CODES = auto()
    MISSING_BY_VECTORS = auto()  # weighed by the cosine distance from the nearest extra word
    EXTRA = auto()
    MOST_EXTRA = auto()
    EXTRA_DECISIVE = auto()
    EXTRA_CODES = auto()
    EXTRA_BY_VECTORS = auto()
    CONTRAST = auto()  # the strongest between a word that only the text has and one of the alias
    OTHER_PREFIX = auto()  # a word is spelt like one of the alias, but starts in another way
    DERIVED = auto()  # a word is derived from one of the alias, as "production" is from "product"
    INVERSIONS = auto()  # neighbouring words that the alias has in the other order
    IS_SWAPPED = auto()  # two words have changed places, as in "left to right" and "right to left"
    ALIAS_WORDS = auto()
    IS_MAIN = auto()
    IS_BARE = auto()
    IS_INEXACT = auto()

    # These are the highest values over all its aliases.
    TRIGRAMS = auto()  # the cosine of TF-IDF vectors of character trigrams
    BEST_EXACT = auto()  # the product of recall and precision
    BEST_SOFT = auto()
    BEST_RECALL = auto()
    BEST_PRECISION = auto()
    SAME_LETTERS = auto()  # the same but for spaces, punctuation, accents and letter case
    IDENTICAL = auto()  # the same but for letter case
    REVIEWED = auto()  # identical to a text that a person matched to it

    MEAN_TRIGRAMS = auto()
    MEAN_SOFT = auto()
    MAIN_SOFT = auto()
    # Recall by its description alone, by all its aliases together, and by those with more text.
    DESCRIPTION_RECALL = auto()
    DESCRIPTION_PRECISION = auto()
    RECALL_BY_ALIASES = auto()
    RECALL_WITH_DESCRIPTION = auto()
    RECALL_WITH_PARENTS = auto()
    PARENT_SOFT = auto()  # the best `BEST_SOFT` of a parent on the same shortlist
    CHILD_SOFT = auto()

    ALIASES = auto()
    DEGREE = auto()
    CHILDREN = auto()
    HAS_DESCRIPTION = auto()

    SAME_BUT_NUMBER = auto()  # as `SAME_LETTERS`, but one word may be in the singular or plural
    # Another entity has the same name by a better right: as its main name, or as an exact synonym.
    OUTRANKED = auto()
    EXPANDED = auto()  # the share of the text's words that were taken for abbreviations
    TEXT_WORDS = auto()
    IS_NONE = auto()  # Each list has a row that stands for no entity.


NAMES = [feature.name.lower() for feature in Feature]
COLUMNS = {name: column for column, name in enumerate(NAMES)}
