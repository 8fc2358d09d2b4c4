"""Names and descriptions as arrays of tokens and of their stems."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from joiner.base.arrays import Ids
from joiner.base.words import Tokeniser
from joiner.text.tokeniser import Tokens

# Characters of a description that are read: all take a share of the total, within these bounds.
ALL_DESCRIPTIONS, REACH = 60_000_000, (300, 2_500)
MOST_ALIASES = 12
QUALIFIER = re.compile(r"(?<=\S) \([^()]*\)$")


class EntityTokens(NamedTuple):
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
    ) -> "EntityTokens":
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
