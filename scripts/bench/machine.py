"""What one core can do at best: multiply-adds, a load from memory, and rows moved."""

import time
from collections.abc import Callable

import numba
import numpy as np

from joiner_kernels.row import load, prefetch, store, total
from joiner_kernels.scalars import HALF
from joiner_kernels.tables import LANES, Ids, Table, table

CHAINS = 12  # blocks; enough independent sums to hide a multiply-add's latency on any pipe
AHEAD = 12  # rows


def best_seconds(work: Callable[[], object], tries: int = 5) -> float:
    seconds = []
    for _ in range(1 + tries):  # the first compiles
        started = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - started)
    return min(seconds[1:])


def multiply_adds_per_second() -> float:
    rows, steps = table(2, CHAINS * LANES), 20_000_000
    return CHAINS * LANES * steps / best_seconds(lambda: _multiply_add(rows, steps))


def latency_seconds(size: int) -> float:
    """Follow a random cycle through `size` bytes, one cache line at a time."""
    order = np.random.default_rng(0).permutation(size // 64).astype(np.int32) * LANES
    following, steps = np.zeros(size // 4, np.int32), 1_000_000
    following[order] = np.roll(order, 1)
    place = [0]

    def walk() -> None:
        place[0] = _follow(following, place[0], steps)

    return best_seconds(walk) / steps


def rows_per_second(count: int, dim: int) -> float:
    """Read and write random rows of a table, prefetched, with no other work."""
    rows, order = (
        table(count, dim),
        np.random.default_rng(0).integers(0, count, 2_000_000, np.int32),
    )
    return len(order) / best_seconds(lambda: _touch(rows, order))


@numba.njit  # type: ignore[untyped-decorator]
def _multiply_add(rows: Table, steps: int) -> None:
    x, factor = load(rows, 0), total(load(rows, 1))  # with a constant, steps would be merged
    for _ in range(steps):
        x = factor * x + HALF
    store(rows, 0, x)


@numba.njit  # type: ignore[untyped-decorator]
def _follow(following: Ids, place: int, steps: int) -> int:
    for _ in range(steps):
        place = following[place]
    return place


@numba.njit  # type: ignore[untyped-decorator]
def _touch(rows: Table, order: Ids) -> None:
    for i in range(len(order)):
        prefetch(rows, order[min(i + AHEAD, len(order) - 1)])
        store(rows, order[i], load(rows, order[i]) + HALF)
