"""An embedding row as one SIMD value, so that a kernel reads like its formula.

Rows take `+ - * /`, `abs`, and the NumPy-like functions at the end, lane by lane and always in
float32. `Lanes` is a row of one block, which holds the scores of 16 pairs.
"""

import functools
import math
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils, config
from numba.core.codegen import get_host_cpu_features
from numba.extending import overload

from joiner_kernels import simd
from joiner_kernels.compiling import FASTMATH, INLINED, in_kernels, inlined
from joiner_kernels.formulas import Lanes, Row, copysign, dot, imaginary, real, sqrt, times_i
from joiner_kernels.formulas import maximum as maximum
from joiner_kernels.graph import metrics, transe
from joiner_kernels.simd import BLOCK, F32, I32, INTEGERS, Builder, RowType, Value, primitive
from joiner_kernels.tables import LANES

CPU_FEATURES = config.CPU_FEATURES or get_host_cpu_features()
HAS_AVX512 = "+avx512f" in CPU_FEATURES
# Rows that are scored together. Their sums must stay in registers, with room to spare.
GROUP = 8 if HAS_AVX512 else 4

_add = simd.arithmetic("fadd")


def _span(array: Any) -> RowType:
    """Return the type that one index loads: a table's row, or 16 floats of a plain array."""
    return simd.row_of(array) if isinstance(array.dtype, types.Record) else RowType(1)


def _addresses(context: Any, builder: Builder, array: Any, values: list[Value]) -> list[Value]:
    return simd.addresses(context, builder, array, values[0], values[1], _span(array).blocks)


def _flags(builder: Builder, truths: Value) -> Value:
    return builder.select(truths, simd.constant(1.0), simd.constant(0.0))


def _folded(builder: Builder, row: Value) -> Value:
    return functools.reduce(functools.partial(_add, builder), simd.split(builder, row))


@primitive
def load(typing: Any, array: Any, index: Any) -> Any:
    """Return a row of a table, or the 16 floats that start at `index` in a plain array."""

    def emit(context: Any, builder: Builder, signature: Any, values: list[Value]) -> Value:
        addresses = _addresses(context, builder, array, values)
        return simd.join(builder, [builder.load(address, align=4) for address in addresses])

    return _span(array)(array, types.intp), emit


@primitive
def store(typing: Any, array: Any, index: Any, row: Any) -> Any:
    """Write a row at `index`. A plain array accepts a row of any width."""
    stored = _span(array) if isinstance(array.dtype, types.Record) else row

    def emit(context: Any, builder: Builder, signature: Any, values: list[Value]) -> None:
        addresses = simd.addresses(context, builder, array, values[0], values[1], stored.blocks)
        for block, address in zip(simd.split(builder, values[2]), addresses, strict=True):
            builder.store(block, address, align=4)

    return types.void(array, types.intp, stored), emit


@primitive
def zero(typing: Any, array: Any) -> Any:
    """Return zeros in the shape of `load(array, ...)`."""

    def emit(context: Any, builder: Builder, signature: Any, values: list[Value]) -> Value:
        return simd.join(builder, [simd.constant(0.0)] * _span(array).blocks)

    return _span(array)(array), emit


def _fetching(for_write: bool) -> Callable[..., Any]:
    def fetch(typing: Any, array: Any, index: Any) -> Any:
        def emit(context: Any, builder: Builder, signature: Any, values: list[Value]) -> None:
            purpose, keep, data = I32(int(for_write)), I32(3), I32(1)
            for address in _addresses(context, builder, array, values):
                line = builder.bitcast(address, cgutils.voidptr_t)
                simd.call(builder, "llvm.prefetch.p0", ir.VoidType(), line, purpose, keep, data)

        return types.void(array, types.intp), emit

    return primitive(fetch)


prefetch = _fetching(for_write=True)
# Prefetch for reading only, which leaves the row in the caches of other cores.
preview = _fetching(for_write=False)


@primitive
def keep_rolled(typing: Any) -> Any:
    """Stop LLVM from unrolling a loop, whose sums would then no longer fit in the registers.

    It belongs last in the loop's body, since no load that follows it is moved out of the loop.
    """

    def emit(context: Any, builder: Builder, signature: Any, values: list[Value]) -> None:
        # LLVM does not unroll a loop that holds a convergent call, even of empty assembly.
        nothing = builder.asm(ir.FunctionType(ir.VoidType(), []), "", "", [], side_effect=True)
        nothing.attributes.add("convergent")
        nothing.attributes.add("readnone")

    return types.void(), emit


@primitive
def total(typing: Any, row: Any) -> Any:
    """Return the sum of a row's lanes."""

    def emit(context: Any, builder: Builder, signature: Any, values: list[Value]) -> Value:
        name, block = f"llvm.vector.reduce.fadd.v{LANES}f32", _folded(builder, values[0])
        return simd.call(builder, name, F32, F32(-0.0), block, fastmath=FASTMATH)

    return types.float32(row), emit


@primitive
def fold(typing: Any, row: Any) -> Any:
    """Add a row's blocks together: the cheap part of `total`, which `totals` finishes."""

    def emit(context: Any, builder: Builder, signature: Any, values: list[Value]) -> Value:
        return simd.join(builder, [_folded(builder, values[0])])

    return RowType(1)(row), emit


@primitive
def totals(typing: Any, folded: Any, first: Any) -> Any:
    """Return the totals of 16 folded rows, one in each lane, for the price of about four."""

    def emit(context: Any, builder: Builder, signature: Any, values: list[Value]) -> Value:
        addresses = simd.addresses(context, builder, folded, values[0], values[1], LANES)
        blocks = [builder.load(address, align=4) for address in addresses]
        # Each pass merges blocks that lie `bit` apart, and halves the lanes left to each total.
        for bit in 1, 2, 4, 8:
            own = INTEGERS([lane + LANES * bool(lane & bit) for lane in range(LANES)])
            other = INTEGERS([(lane ^ bit) + LANES * bool(lane & bit) for lane in range(LANES)])
            blocks = [
                _add(builder, *(builder.shuffle_vector(a, b, lanes) for lanes in (own, other)))
                for a, b in zip(blocks[::2], blocks[1::2], strict=True)
            ]
        return simd.join(builder, blocks)

    return RowType(1)(folded, types.intp), emit


@primitive
def matches(typing: Any, ids: Any, first: Any, wanted: Any) -> Any:
    """Return 1 in each lane where `ids[first + lane] == wanted`, and 0 in the others."""

    def emit(context: Any, builder: Builder, signature: Any, values: list[Value]) -> Value:
        (address,) = _addresses(context, builder, ids, values)
        found = builder.bitcast(builder.load(address, align=4), INTEGERS)
        equal = builder.icmp_signed("==", found, simd.repeat(builder, values[2]))
        return simd.join(builder, [_flags(builder, equal)])

    return RowType(1)(ids, types.intp, types.int32), emit


@primitive
def nonzero(typing: Any, lanes: Any) -> Any:
    """Return a bit for each lane that is not 0."""

    def emit(context: Any, builder: Builder, signature: Any, values: list[Value]) -> Value:
        flags = builder.fcmp_unordered("!=", *simd.split(builder, values[0]), simd.constant(0.0))
        return builder.zext(builder.bitcast(flags, ir.IntType(LANES)), cgutils.intp_t)

    return types.intp(RowType(1)), emit


@primitive
def first_lanes(typing: Any, count: Any) -> Any:
    """Return 1 in the first `count` lanes, and 0 in the others."""

    def emit(context: Any, builder: Builder, signature: Any, values: list[Value]) -> Value:
        below = builder.icmp_signed(
            "<", INTEGERS(list(range(LANES))), simd.repeat(builder, values[0])
        )
        return simd.join(builder, [_flags(builder, below)])

    return RowType(1)(types.int32), emit


def broadcasts(count: int) -> tuple[Callable[..., Row], Callable[..., Row]]:
    """Return the two operands of a product with `count` points at a time."""

    @primitive
    def repeated(typing: Any, lanes: Any) -> Any:
        """Return `count` copies of a block, one for each of the points."""

        def emit(context: Any, builder: Builder, signature: Any, values: list[Value]) -> Value:
            return simd.join(builder, simd.split(builder, values[0]) * count)

        return RowType(count)(RowType(1)), emit

    @primitive
    def column_of(typing: Any, points: Any, rows: Any, first: Any, column: Any) -> Any:
        """For each point of `rows[first:first + count]`, fill a block with its value in `column`.

        `points` is a table or a plain matrix. If `rows` is None, they are 0, 1, 2 and so on.
        """

        def emit(context: Any, builder: Builder, signature: Any, values: list[Value]) -> Value:
            table, blocks = context.make_array(points)(context, builder, values[0]), []
            for place in range(count):
                row = builder.add(values[2], values[2].type(place))
                if rows != types.none:
                    ids = context.make_array(rows)(context, builder, values[1]).data
                    row = builder.sext(builder.load(builder.gep(ids, [row])), row.type)
                if points.ndim == 2:
                    row = builder.mul(row, builder.extract_value(table.shape, 1))
                floats = builder.bitcast(builder.gep(table.data, [row]), F32.as_pointer())
                blocks.append(simd.repeat(builder, builder.load(builder.gep(floats, [values[3]]))))
            return simd.join(builder, blocks)

        return RowType(count)(points, rows, types.intp, types.intp), emit

    return repeated, column_of


@primitive
def transpose_block(typing: Any, rows: Any, first: Any, block: Any, columns: Any) -> Any:
    """Transpose block number `block` of 16 rows, and store it as that square of `columns`."""

    def emit(context: Any, builder: Builder, signature: Any, values: list[Value]) -> None:
        width, number = _span(rows).blocks, values[2]
        starts = simd.addresses(context, builder, rows, values[0], values[1], LANES * width)[
            ::width
        ]
        blocks = [builder.load(builder.gep(start, [number]), align=4) for start in starts]
        for _ in range(4):  # four perfect shuffles of 16 × 16 values
            blocks = [
                builder.shuffle_vector(
                    a, b, INTEGERS([half + n // 2 + LANES * (n % 2) for n in range(LANES)])
                )
                for a, b in zip(blocks[: LANES // 2], blocks[LANES // 2 :], strict=True)
                for half in (0, LANES // 2)
            ]
        place = builder.mul(number, number.type(LANES * LANES))
        for turned, address in zip(
            blocks, simd.addresses(context, builder, columns, values[3], place, LANES), strict=True
        ):
            builder.store(turned, address, align=4)

    return types.void(rows, types.intp, types.intp, columns), emit


overload(dot, jit_options=INLINED)(lambda a, b: lambda a, b: total(a * b))


def _function(emit: Callable[..., Value], arity: int) -> Callable[..., Row]:
    def function(*rows: Row) -> Row:
        raise TypeError("Rows exist only inside kernels.")

    simd.lanewise(function, emit, arity)
    return function


def _llvm(name: str) -> Callable[..., Value]:
    return lambda builder, *blocks: simd.call(builder, f"llvm.{name}.v{LANES}f32", BLOCK, *blocks)


def _pick(comparison: str) -> Callable[..., Value]:
    return lambda builder, a, b: builder.select(builder.fcmp_ordered(comparison, a, b), a, b)


def _shuffle(lanes: list[int]) -> Callable[..., Value]:
    """Lanes from 16 up are those of the negated block."""
    return lambda builder, x: builder.shuffle_vector(x, builder.fneg(x), INTEGERS(lanes))


def _above(builder: Builder, a: Value, b: Value) -> Value:
    return _flags(builder, builder.fcmp_ordered(">", a, b))


def _exp(builder: Builder, x: Value) -> Value:
    """Return eˣ to five digits, capped at e³⁰, and exactly 0 below e⁻²⁰.

    Under a Euclidean score, a negative's gradient grows with its distance. If its coefficient never
    reached 0, distant vectors would keep pushing each other away, and training would diverge.
    """
    multiply, number = simd.arithmetic("fmul"), simd.constant
    capped = _pick("<")(builder, number(30.0), x)
    power = _add(builder, multiply(builder, capped, number(math.log2(math.e))), number(127.0))
    exponent = builder.fptosi(power, INTEGERS)
    fraction = builder.fsub(power, builder.sitofp(exponent, BLOCK))
    value = number(0.0134267)
    for coefficient in 0.0522424, 0.2412802, 0.6930448, 1.0:  # 2ˣ on [0, 1)
        value = _add(builder, multiply(builder, value, fraction), number(coefficient))
    scale = builder.bitcast(builder.shl(exponent, INTEGERS([23] * LANES)), BLOCK)
    tiny = builder.fcmp_ordered("<", x, number(-20.0))
    return builder.select(tiny, number(0.0), multiply(builder, value, scale))


for _instruction, _operators in {
    "fadd": (operator.add, operator.iadd),
    "fsub": (operator.sub, operator.isub),
    "fmul": (operator.mul, operator.imul),
    "fdiv": (operator.truediv, operator.itruediv),
}.items():
    for _operator in _operators:
        simd.lanewise(_operator, simd.arithmetic(_instruction), 2)
simd.lanewise(operator.neg, simd.arithmetic("fneg"), 1)
simd.lanewise(abs, _llvm("fabs"), 1)
simd.lanewise(sqrt, _llvm("sqrt"), 1)
simd.lanewise(real, _shuffle([lane & ~1 for lane in range(LANES)]), 1)
simd.lanewise(imaginary, _shuffle([lane | 1 for lane in range(LANES)]), 1)
simd.lanewise(times_i, _shuffle([lane ^ 1 | LANES * (1 - lane % 2) for lane in range(LANES)]), 1)
simd.lanewise(copysign, _llvm("copysign"), 2)
simd.lanewise(maximum, _pick(">"), 2)
for _formula in (
    *(metrics.terms, metrics.finish, metrics.gradients),
    *(transe.project, transe.project_back, transe.query, transe.query_back),
    *(transe.magnitudes, transe.constrain),
):
    in_kernels(_formula)

floor = _function(_llvm("floor"), 1)
log = _function(_llvm("log"), 1)
exp = _function(_exp, 1)
minimum = _function(_pick("<"), 2)
above = _function(_above, 2)  # 1 where a > b, and 0 elsewhere


@inlined
def sigmoid(x: Lanes) -> Lanes:
    power = exp(x)
    return power / (1 + power)


@inlined
def softplus(x: Lanes) -> Lanes:
    """Return -log σ(-x), the logistic loss of a negative that scores x."""
    return maximum(x, 0) + log(1 + exp(-abs(x)))
