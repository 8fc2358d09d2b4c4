"""Arrays laid out for the kernels: padded, and aligned so that threads never share a cache line."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

LANES = 16  # floats in a cache line
PAGE = 4096  # bytes

Table = NDArray[Any]  # its dtype carries the row width, so kernels compile once for each width
Floats = NDArray[np.float32]
Ids = NDArray[np.int32]
Offsets = NDArray[np.int64]


class Sparse(NamedTuple):
    """A matrix in CSR form."""

    starts: Offsets
    columns: Ids
    values: Floats


def padded(count: int) -> int:
    return -(-count // LANES) * LANES


def aligned(*shape: int, dtype: DTypeLike = np.float32) -> NDArray[Any]:
    """Return zeros whose last axis is padded to whole cache lines."""
    shape = (*shape[:-1], padded(shape[-1]))
    line, size = 4 * LANES, math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.zeros(size + line, np.uint8)
    start = -raw.ctypes.data % line
    return raw[start : start + size].view(dtype).reshape(shape)


def table(*shape: int) -> Table:
    """Return zeroed rows. The last number of `shape` is their dimension."""
    row = np.dtype([("row", np.float32, (padded(shape[-1]),))])
    return aligned(*shape).view(row).reshape(shape[:-1])


def for_workers(workers: int, like: NDArray[Any]) -> NDArray[Any]:
    """Return a zeroed array of this shape for each worker, with a page of padding after each.

    A core prefetches beyond what it reads. Without the padding, it would keep taking cache lines
    from the next worker.
    """
    length = len(like) + -(-PAGE // like[:1].nbytes)
    raw = aligned(workers, length * like[:1].nbytes, dtype=np.uint8)
    return raw.view(like.dtype).reshape(workers, length, *like.shape[1:])


def matrix(rows: Table, dim: int) -> Floats:
    """Return a plain view of a table, without the padding."""
    return rows["row"][..., :dim]
