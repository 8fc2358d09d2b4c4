"""An objective's step as a function pointer, so that the round is compiled once for all models."""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numpy.typing import NDArray

from joiner_kernels.compiling import in_kernels, serial_entry
from joiner_kernels.formulas import Real, by_type
from joiner_kernels.sampling import Key
from joiner_kernels.simd import Builder, Value, primitive
from joiner_kernels.space import Space
from joiner_kernels.tables import aligned

# A closure holds an objective's scalars and the headers of its arrays, but not their data.
CLOSURE_BYTES = 8192
_STEP = types.intp, types.intp, types.uint64, types.float32  # worker, step, key and decay
_POINTED = types.intp, *_STEP


@in_kernels
@by_type
def learn(objective: Any, space: Space, worker: int, step: int, key: Key, decay: Real) -> None:
    """Take one step of an objective, at `decay` times its initial learning rate."""


class Closure(NamedTuple):
    code: int  # an address
    data: NDArray[np.uint8]  # it points into the arrays, but does not keep them alive

    @classmethod
    def of(cls, objective: Any, space: Space) -> "Closure":
        data = aligned(CLOSURE_BYTES, dtype=np.uint8)
        return cls(_bind(objective, space, data), data)


@serial_entry
def _bind(objective: Any, space: Space, data: NDArray[np.uint8]) -> Any:
    return _enclose((objective, space), data.ctypes.data)


@primitive
def _enclose(typing: Any, captured: Any, address: Any) -> Any:
    """Copy the first arguments of `learn` to `address`. Return a function that reads them there."""
    callee = typing.resolve_value_type(learn)
    called = callee.get_call_type(typing, (*captured, *_STEP), {})

    def emit(context: Any, builder: Builder, signature: Any, values: list[Value]) -> Value:
        convention, pointer = context.call_conv, values[0].type.as_pointer()
        if context.get_abi_sizeof(values[0].type) > CLOSURE_BYTES:
            raise TypeError("The objective has too many arrays.")
        builder.store(values[0], builder.inttoptr(values[1], pointer))

        kind = convention.get_function_type(types.none, _POINTED)
        function = ir.Function(builder.module, kind, f"{builder.function.name}.step")
        function.linkage = "internal"
        body = ir.IRBuilder(function.append_basic_block())
        data, *step = convention.get_arguments(function)
        whole = body.load(body.inttoptr(data, pointer))
        context.get_function(callee, called)(body, [*cgutils.unpack_tuple(body, whole), *step])
        convention.return_native_none(body)
        return builder.ptrtoint(function, cgutils.intp_t)

    return types.intp(captured, types.intp), emit


@primitive
def call(typing: Any, code: Any, data: Any, worker: Any, step: Any, key: Any, decay: Any) -> Any:
    """Call `learn` through a closure, given the addresses of its code and its data."""

    def emit(context: Any, builder: Builder, signature: Any, values: list[Value]) -> None:
        kind = context.call_conv.get_function_type(types.none, _POINTED)
        results = [cgutils.alloca_once(builder, each.pointee) for each in kind.args[:2]]
        builder.call(builder.inttoptr(values[0], kind.as_pointer()), [*results, *values[1:]])

    return types.void(types.intp, *_POINTED), emit
