"""Random numbers as a hash of where they are used.

There is no state to share between threads or to save: a seed and a step give the same draws on
any worker, at any time.
"""

from typing import Any

import numpy as np

from joiner_kernels.compiling import inlined
from joiner_kernels.tables import Ids

Key = Any  # a uint64 inside a kernel

CHANCES = 1 << 24


@inlined
def derive(key: Key, number: int) -> Key:
    """Return a new key for each number, by SplitMix64's mixing function."""
    x: Key = np.uint64(key) + np.uint64(number + 1) * np.uint64(0x9E3779B97F4A7C15)
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return x ^ (x >> np.uint64(31))


@inlined
def below(key: Key, number: int, limit: int) -> Any:
    """Return draw `number` of a key, from 0 to `limit - 1`."""
    high = derive(key, number) >> np.uint64(32)
    return np.int64((high * np.uint64(limit)) >> np.uint64(32))


@inlined
def chance_at(key: Key, position: int) -> Any:
    """Return a draw below `CHANCES`. Every token needs one, so it hashes less than `below` does."""
    x: Key = (np.uint64(key) + np.uint64(position)) * np.uint64(0x9E3779B97F4A7C15)
    return np.int64((x ^ (x >> np.uint64(29))) * np.uint64(0xBF58476D1CE4E5B9) >> np.uint64(40))


@inlined
def uniform(key: Key, number: int) -> Any:
    return np.float32(below(key, number, CHANCES) / CHANCES)


@inlined
def draw(pool: Ids, key: Key, number: int, count: int) -> Any:
    """Return where `count` negatives start, in a pool that was drawn and shuffled beforehand."""
    return below(key, number, len(pool) - count + 1)
