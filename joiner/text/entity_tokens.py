"""The names and descriptions of some entities, as tokens."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from joiner.base.arrays import Ids
from joiner.base.words import QUALIFIER, Tokeniser
from joiner.store.dataset import NumberedFolder
from joiner.store.graph import SplitLines
from joiner.text.name_index import variants_of
from joiner.text.tokeniser import Tokens

ALL_DESCRIPTIONS = 60_000_000  # The characters that are read in all, which bounds the memory.
REACH = 300, 2_500  # The fewest and the most characters that are read of each description.
MOST_ALIASES = 12  # Later aliases are mostly rare spellings, and would drown the main name.


class EntityTokens(NamedTuple):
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
        """Names are taken without their qualifiers. A number, as many ids are, is no name."""
        lines, owners = [], []
        for entity, given in enumerate(names):
            if not any(given):
                continue
            for name in variants_of(given[:MOST_ALIASES]):
                if any(map(str.isalpha, name)) and not (")" in name and QUALIFIER.search(name)):
                    lines.append(name[: REACH[0]])
                    owners.append(entity)
        described = Tokens.of([text[:reach] for text in descriptions], tokeniser)
        return cls(len(names), Tokens.of(lines, tokeniser), np.array(owners, np.int32), described)

    @classmethod
    def of_folder(cls, folder: NumberedFolder) -> "EntityTokens":
        reach = reach_of(folder.sizes.descriptions)
        worded = folder.worded_names
        names = folder.graph.names if worded is folder.names else SplitLines(worded)
        return cls.of(names, folder.descriptions, reach, folder.tokeniser)


def reach_of(described: int) -> int:
    """Return how many characters are read of each of this many descriptions."""
    return int(np.clip(ALL_DESCRIPTIONS // max(described, 1), *REACH))
