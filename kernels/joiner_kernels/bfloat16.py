"""Dot products in bfloat16, which a CPU with AVX-512 BF16 computes two to a lane.

Only the scores of sampled negatives are taken so. Rows and gradients stay in float32.
"""

from typing import Any, NamedTuple

from joiner_kernels import simd
from joiner_kernels.formulas import VERSIONS, version_of
from joiner_kernels.graph.metrics import Dot, finish, gradients, terms
from joiner_kernels.products import lay_out, score_tiles, transpose
from joiner_kernels.row import CPU_FEATURES, GROUP, broadcasts, load, store, zero
from joiner_kernels.simd import BLOCK, INTEGERS, Builder, RowType, Value, primitive
from joiner_kernels.tables import LANES, Floats, Ids, Table


class PackedDot(NamedTuple):
    """q · c, where the products with negatives are taken in bfloat16."""


for _formula in terms, finish, gradients:
    version_of(_formula, PackedDot)(VERSIONS[_formula][Dot])

IS_SUPPORTED = "+avx512bf16" in CPU_FEATURES
repeated, column_of = broadcasts(GROUP)


@primitive
def pack(typing: Any, row: Any) -> Any:
    """Round a row to bfloat16. Each lane then holds the values of two neighbouring blocks."""

    def emit(context: Any, builder: Builder, signature: Any, values: list[Value]) -> Value:
        half, shift, upper = (INTEGERS([number] * LANES) for number in (0x8000, 16, -0x10000))
        blocks = [*simd.split(builder, values[0]), simd.constant(0.0)]
        rounded = [builder.add(builder.bitcast(block, INTEGERS), half) for block in blocks]
        pairs = [
            builder.or_(builder.and_(first, upper), builder.lshr(second, shift))
            for first, second in zip(rounded[::2], rounded[1::2], strict=False)
        ]
        return simd.join(builder, [builder.bitcast(pair, BLOCK) for pair in pairs])

    return RowType((row.blocks + 1) // 2)(row), emit


@primitive
def add_products(typing: Any, sums: Any, a: Any, b: Any) -> Any:
    """Add to each lane of `sums` the two products of the values that are packed there."""

    def emit(context: Any, builder: Builder, signature: Any, values: list[Value]) -> Value:
        def add(total: Value, *packed: Value) -> Value:
            bits = (builder.bitcast(block, INTEGERS) for block in packed)
            return simd.call(builder, "llvm.x86.avx512bf16.dpbf16ps.512", BLOCK, total, *bits)

        return simd.join(builder, [*map(add, *(simd.split(builder, row) for row in values))])

    return sums(sums, a, b), emit


@version_of(lay_out, PackedDot)
def _lay_out(metric: Any, queries: Table, first: int, packed: Table, columns: Floats) -> None:
    for i in range(LANES):
        store(packed, i, pack(load(queries, first + i)))
    transpose(packed, 0, columns[: LANES * packed.itemsize // 4])


@version_of(score_tiles, PackedDot)
def _score_tiles(
    metric: Any, columns: Floats, dim: int, points: Table, rows: Ids, first: int, packed: Table,
    scores: Floats,
) -> None:  # fmt: skip
    for j in range(GROUP):
        store(packed, j, pack(load(points, rows[first + j])))
    for tile in range(len(columns)):
        # The instruction is slow to finish, so two sets of sums take turns.
        own, even = columns[tile], repeated(zero(scores))
        odd = even
        for d in range(0, packed.itemsize // 4, 2):
            a, b = repeated(load(own, LANES * d)), repeated(load(own, LANES * (d + 1)))
            even = add_products(even, a, column_of(packed, None, 0, d))
            odd = add_products(odd, b, column_of(packed, None, 0, d + 1))
        store(scores[tile], LANES * first, even + odd)
