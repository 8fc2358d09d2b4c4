"""Reduce a word to its root and its ending, so that "directed" and "director" share features."""

import re
from functools import lru_cache
from itertools import chain

import numpy as np

from joiner.base.arrays import Keys
from joiner.base.words import FUNCTION_WORDS
from joiner.text.tokeniser import CAPITAL, DIGIT, SMALL, Types, keys_of

ROOT_LETTERS = 6
CACHED_WORDS = 200_000
_ENDING = re.compile(r"(?<=...)(?:ation|ion|ment|ship|ing|ied|ed|ers?|ors?|ies|es|(?<!s)s|e|y)+$")
_AT = re.compile(r"(?<=....)at$")  # "Educated" and "education" would otherwise differ.
# Common verbs whose past participles and nouns share no root with them by any rule.
_IRREGULAR = {
    "born": "birthed",
    "died": "deathed",
    "buried": "burialed",
    "wrote": "writed",
    "written": "writed",
    "won": "winned",
    "made": "maked",
    "led": "leaded",
    "built": "builded",
    "held": "holded",
    "spoke": "speaked",
    "spoken": "speaked",
    "sang": "singed",
    "sung": "singed",
}


def root_and_ending(word: str) -> tuple[str, str]:
    """The ending is "ed", "s" or none. Function words, numbers and marks have no root."""
    word = _IRREGULAR.get(word := word.lower(), word)
    if word in FUNCTION_WORDS or not word.isalpha():
        return "", ""
    ending = "ed" if word.endswith("ed") else "s" if word[-1] == "s" != word[-2:-1] else ""
    return _AT.sub("", _ENDING.sub("", word))[:ROOT_LETTERS], ending


@lru_cache(CACHED_WORDS)
def cue_of(word: str) -> tuple[int, int]:
    """Return the hash of a word's root, and of that with its ending, or else zeros."""
    root, ending = root_and_ending(word)
    first, second = keys_of([root, f"{root} {ending}"]).tolist() if root else (0, 0)
    return first, second


def cues_of(types: Types) -> Keys:
    """Only a word in lower case is a cue, since others are mostly parts of names."""
    rows = np.flatnonzero(types.marks & (SMALL | CAPITAL | DIGIT) == SMALL)
    hashes = chain.from_iterable([cue_of(types.spellings[row]) for row in rows.tolist()])
    cues = np.zeros((len(types.spellings), 2), np.int64)
    cues[rows] = np.fromiter(hashes, np.int64).reshape(-1, 2)
    return cues
