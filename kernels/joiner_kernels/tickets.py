"""A counter that workers draw from, so that a slow core takes fewer turns and delays nobody."""

from typing import Any

from numba import types

from joiner_kernels.simd import Builder, Value, primitive


@primitive
def take_ticket(typing: Any, counter: Any) -> Any:
    """Add 1 to `counter[0]` atomically, and return what it held."""

    def emit(context: Any, builder: Builder, signature: Any, values: list[Value]) -> Value:
        address = context.make_array(counter)(context, builder, values[0]).data
        return builder.atomic_rmw("add", address, context.get_constant(types.int64, 1), "monotonic")

    return types.int64(counter), emit
