"""Names and descriptions as arrays of tokens and of their stems."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import xxhash

from joiner.base.arrays import Ids, Keys, spans
from joiner.base.scanning import LINE_END, Marks, ScannedText, mark_line_ends, numbering
from joiner.base.tokeniser import Tokeniser

# Characters of a description that are read: all take a share of the total, within these bounds.
ALL_DESCRIPTIONS, REACH = 60_000_000, (300, 2_500)
MOST_ALIASES = 12
QUALIFIER = re.compile(r"(?<=\S) \([^()]*\)$")
_ENDING = re.compile(r"(?<=...)(?:ies|ing|ed|es|(?<![su])s|e|y)$")


def keys_of(texts: Iterable[str]) -> Keys:
    hashes = (xxhash.xxh3_64_intdigest(text.encode(errors="replace")) for text in texts)
    return np.fromiter(hashes, np.uint64).view(np.int64)


def stem(word: str) -> str:
    """Cut an English ending. Words of other languages lose little by it."""
    return _ENDING.sub("", word)


class Tokens(NamedTuple):
    """Lines of text, end to end. A token such as `new_york` is split into its parts."""

    spellings: list[str]  # in lower case
    ids: Ids
    stems: Keys
    marks: Marks
    lines: Ids
    places: Ids  # in its line

    @classmethod
    def of(cls, lines: Sequence[str], tokeniser: Tokeniser) -> "Tokens":
        text = "".join(f"{line.replace(chr(10), ' ')}\n" for line in lines).replace(LINE_END, " ")
        scanned, spellings = ScannedText(mark_line_ends(text), tokeniser), numbering()
        folded = map(tokeniser.fold, scanned.spellings)
        parts = [[] if token == LINE_END else tokeniser.words_in(token) for token in folded]
        sizes = np.fromiter(map(len, parts), np.int64, len(parts))
        numbers = np.fromiter((spellings[part] for some in parts for part in some), np.int32)
        placed = sizes[scanned.ids]
        ids = numbers[spans((np.cumsum(sizes) - sizes)[scanned.ids], placed)]
        ends = scanned.ids == scanned.spellings.get(LINE_END, -1)
        line_of = np.repeat(np.cumsum(ends, dtype=np.int32), placed)
        places = np.arange(len(ids)) - np.searchsorted(line_of, np.arange(len(lines)))[line_of]
        stems, marks = keys_of(map(stem, spellings))[ids], np.repeat(scanned.marks, placed)
        return cls(list(spellings), ids, stems, marks, line_of, places.astype(np.int32))


class Wording(NamedTuple):
    """The text of some entities."""

    count: int  # type: ignore[assignment]
    names: Tokens  # a line for each name or alias
    owners: Ids  # the entity of each such line
    descriptions: Tokens  # a line for each entity

    @classmethod
    def of(
        cls,
        names: Sequence[Sequence[str]],
        descriptions: Sequence[str],
        reach: int,
        tokeniser: Tokeniser,
    ) -> "Wording":
        """A number, as many ids are, is no name. "Titanic (1997 film)" is "Titanic" in a text."""
        lines, owners = [], []
        for entity, given in enumerate(names):
            for name in dict.fromkeys(QUALIFIER.sub("", name) for name in given[:MOST_ALIASES]):
                if any(map(str.isalpha, name)):
                    lines.append(name[: REACH[0]])
                    owners.append(entity)
        described = Tokens.of([text[:reach] for text in descriptions], tokeniser)
        return cls(len(names), Tokens.of(lines, tokeniser), np.array(owners, np.int32), described)


def reach_of(described: int) -> int:
    return int(np.clip(ALL_DESCRIPTIONS // max(described, 1), *REACH))
