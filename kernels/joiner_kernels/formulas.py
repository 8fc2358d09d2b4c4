"""Building blocks for formulas that run both inside kernels and on NumPy arrays.

Nothing here imports Numba, because that import would take a third of a query's time.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np

Function = TypeVar("Function", bound=Callable[..., Any])

Real = Any  # a float32
Row = Any  # one SIMD value in a kernel; in Python, an array whose last axis is the row
Lanes = Any  # a row of one block, which holds the scores of 16 pairs

# One float64 literal would promote a whole expression.
ZERO: Real = np.float32(0)
HALF: Real = np.float32(0.5)
ONE: Real = np.float32(1)
TWO: Real = np.float32(2)
TINY: Real = np.float32(1e-10)
NEVER: Real = np.float32(-1e30)  # the score of a pair that must not count, under any loss


# Numba compiles a kernel again for each type of argument, and for each integer literal. Passing
# `wide(value)` makes them all int64.
wide: Any = np.int64
# Numba checks whether an index is negative unless it is unsigned. In a tight loop, that shows.
unsigned: Any = np.uint32


class Lengths(NamedTuple):
    """The range that a row's Euclidean length is kept in."""

    shortest: Real
    longest: Real


ANY_LENGTH = Lengths(ZERO, np.float32(np.inf))
UNIT_BALL = Lengths(ZERO, ONE)
UNIT_SPHERE = Lengths(ONE, ONE)

VERSIONS: dict[Callable[..., Any], dict[type | None, Callable[..., Any]]] = {}


def dot(a: Row, b: Row) -> Any:
    """Return the dot product. On arrays it keeps the last axis, so that it can multiply a row."""
    return (a * b).sum(-1, keepdims=True)


def sqrt(x: Row) -> Row:
    return np.sqrt(x)


def maximum(a: Row, b: Row) -> Row:
    return np.maximum(a, b)


def copysign(size: Row, sign: Row) -> Row:
    return np.copysign(size, sign)


def real(x: Row) -> Row:
    """Treat each pair of lanes as a complex number, and return its real part in both lanes."""
    return np.repeat(x[..., ::2], 2, axis=-1)


def imaginary(x: Row) -> Row:
    return np.repeat(x[..., 1::2], 2, axis=-1)


def times_i(x: Row) -> Row:
    return np.stack([-x[..., 1::2], x[..., ::2]], axis=-1).reshape(x.shape)


def by_type(default: Function) -> Function:
    """Let a function have versions, picked by the type of its first argument.

    Passing a version itself to a kernel would defeat the cache.
    """
    versions: dict[type | None, Callable[..., Any]] = {None: default}

    def dispatch(*arguments: Any) -> Any:
        return versions.get(type(arguments[0]), default)(*arguments)

    VERSIONS[dispatch] = versions
    return cast(Function, dispatch)


def version_of(function: Callable[..., Any], kind: type) -> Callable[[Function], Function]:
    """Register the version of a `by_type` function for the named tuple `kind`."""

    def register(version: Function) -> Function:
        VERSIONS[function][kind] = version
        return version

    return register
