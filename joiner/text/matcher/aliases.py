"""The texts that name each entity, and how any text becomes a bag of stems."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from joiner.base.arrays import Keys, Rows, firsts_of, pair_keys
from joiner.base.words import Tokeniser
from joiner.store.dataset import ENTITIES, SYNONYMS, NumberedFolder
from joiner.text.name_index import Source, variants_of
from joiner.text.tokeniser import Tokens, keys_of, numbering, stem
from joiner_kernels.matching.features import MOST_WORDS, Kind

LONGEST_TEXT = 500  # characters that are read of each
_ACCENTS = re.compile("[\u0300-\u036f](?<=[A-Za-z].)[\u0300-\u036f]*")
_NUMBER_IN_WORD = re.compile(r"[0-9](?:(?=[^\W\d_])|(?<=[^\W\d_].))")
_INNER_HYPHEN = re.compile(r"-(?=\w)(?<=\w-)")
_INNER_DOT = re.compile(r"\.(?<=\b[^\W\d_]\.)(?=[^\W\d_]\b)")
_NOT_LETTERS = re.compile(r"[^\w\n]+|_")
_KINDS = {int(Source.ALIAS): int(Kind.ALIAS), int(Source.BARE): int(Kind.BARE)}


class Aliases:
    """Lists each entity's aliases. A stored matcher knows them only by their places in the list."""

    def __init__(self, folder: NumberedFolder) -> None:
        self._names, self._ids = folder.names, folder.keys(ENTITIES)
        self._inexact = [lines for lines in map(folder.synonyms, SYNONYMS) if lines]
        self._reviewed: dict[int, list[str]] = defaultdict(list)
        for text, entity, is_yes in folder.reviewed_matches:
            self._reviewed[entity] += [text] * is_yes

    def of(self, entity: int) -> dict[str, int]:
        """Return the `Kind` of each, with the main name first. An id stands in for no name."""
        names = [name for name in self._names[entity].split("\t") if name] or [self._ids[entity]]
        kinds = {name: _KINDS.get(source, _ALIAS) for name, source in variants_of(names).items()}
        kinds[names[0]] = _MAIN
        for lines in self._inexact:
            for synonym in lines[entity].split("\t") if lines[entity] else ():
                kinds.setdefault(synonym, _INEXACT)
        return kinds | dict.fromkeys(self._reviewed.get(entity, ()), _REVIEWED)


# Reading an attribute of an enumeration is slow, and a graph may have millions of names.
_MAIN, _ALIAS, _INEXACT, _REVIEWED = map(int, (Kind.MAIN, Kind.ALIAS, Kind.INEXACT, Kind.REVIEWED))


def strict_stem(word: str) -> str:
    """Keep a final y, which alone tells "colony" from "colon"."""
    cut = stem(word)
    return cut + "y" * (word[len(cut) :] in ("y", "ies"))


class Stemmed(NamedTuple):
    """The distinct stems of each of some texts, in their order there."""

    tokens: Tokens
    stems: list[str]
    of_spelling: Rows  # the stem of each of the tokens' spellings
    texts: Rows
    ids: Rows

    @classmethod
    def of(cls, texts: Sequence[str], tokeniser: Tokeniser) -> "Stemmed":
        """Accents are dropped, "IL6" and "IL-6" are read as "IL 6", and "C.E.O." as "CEO"."""
        spaced = _NUMBER_IN_WORD.sub(_set_apart, _without_accents(texts))
        spaced = _INNER_HYPHEN.sub(" ", _INNER_DOT.sub("", spaced))
        tokens, stems = Tokens.of(spaced.split("\n")[:-1], tokeniser), numbering()
        of_spelling = np.array([stems[strict_stem(word)] for word in tokens.spellings], np.int64)
        ids = of_spelling[tokens.ids]
        kept = np.sort(np.unique(pair_keys(tokens.lines, ids), return_index=True)[1])
        firsts = firsts_of(lines := tokens.lines[kept].astype(np.int64))
        places = np.arange(len(kept)) - np.repeat(firsts, np.diff(firsts, append=len(kept)))
        kept = kept[places < MOST_WORDS]
        return cls(tokens, list(stems), of_spelling, lines[places < MOST_WORDS], ids[kept])


def _set_apart(digit: re.Match[str]) -> str:
    before, after = digit.string[max(digit.start() - 1, 0)], digit.string[digit.end()]
    return " " * before.isalpha() + digit[0] + " " * after.isalpha()


def _without_accents(texts: Sequence[str]) -> str:
    """Return the texts as lines."""
    lines = "".join([text[:LONGEST_TEXT].replace("\n", " ") + "\n" for text in texts])
    return _ACCENTS.sub("", unicodedata.normalize("NFKD", lines))


def whole_keys(texts: Sequence[str]) -> Keys:
    """Hash each text twice: its letters and digits alone, and then all but its case and spacing."""
    tidy = [" ".join(text.casefold().split()) for text in texts]
    letters = _NOT_LETTERS.sub("", _without_accents(tidy)).split("\n")[:-1]
    return np.column_stack(
        [keys_of(x or y for x, y in zip(letters, tidy, strict=True)), keys_of(tidy)]
    )
