"""Split text into hashed tokens. Punctuation stays: the comma of "Lyon, France" is evidence."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from joiner_kernels.compiling import inlined, serial_entry
from joiner_kernels.hashing import BASE
from joiner_kernels.tables import Ids, Offsets

# What a character is, and so what a token holds.
WORD, CAPITAL, SMALL, DIGIT = 1, 2, 4, 8
# What comes before a token.
SPACE, LINE, BLANK_LINE = 16, 32, 64
ALONE = 128  # a character that is a token by itself


class Tokens(NamedTuple):
    keys: Offsets  # hashes of the lower case
    starts: Ids  # in characters
    stops: Ids
    shapes: NDArray[np.uint8]


@inlined
def extend(key: Any, token: Any) -> Any:
    return key * BASE + token


@serial_entry
def split(codes: Ids, kinds: NDArray[np.uint8], folded: Ids, found: Tokens) -> int:
    """`kinds` and `folded` are by code point. Return the number of tokens."""
    count, gap, is_open = 0, SPACE | LINE | BLANK_LINE, False
    for place in range(len(codes)):
        kind = kinds[codes[place]]
        if kind & SPACE:
            gap |= kind | (BLANK_LINE if kind & gap & LINE else 0)
            is_open = False
            continue
        if kind & ALONE or not is_open:
            found.keys[count], found.starts[count], found.shapes[count] = 0, place, gap
            count, gap = count + 1, 0
        key = (found.keys[count - 1] ^ folded[codes[place]]) * 0x5851F42D4C957F2D
        found.keys[count - 1], found.stops[count - 1] = key ^ (key >> 29), place + 1
        found.shapes[count - 1] |= kind & ~ALONE
        is_open = not kind & ALONE
    return count


@serial_entry
def accumulate(keys: Offsets, lines: Offsets) -> None:
    """Make each key that of its line up to it."""
    for place in range(1, len(keys)):
        if lines[place] == lines[place - 1]:
            keys[place] = extend(keys[place - 1], keys[place])
