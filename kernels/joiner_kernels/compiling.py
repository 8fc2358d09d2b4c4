"""How kernels are compiled, cached and chosen by type."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, cast

import numba
from numba.core import event
from numba.extending import overload

from joiner_kernels.cache import KernelCache
from joiner_kernels.formulas import VERSIONS, Function
from joiner_kernels.pipelines import EntryCompiler, InnerCompiler

FASTMATH = ("reassoc", "contract", "nsz", "arcp")  # not "nnan": it would compile isnan() away
_OPTIONS: dict[str, Any] = {
    "error_model": "numpy",
    "fastmath": set(FASTMATH),
    "no_cfunc_wrapper": True,
}
# Without the runtime a kernel cannot allocate, and slices cost no atomic reference count.
_INNER = {**_OPTIONS, "_nrt": False, "no_cpython_wrapper": True, "pipeline_class": InnerCompiler}
_ENTRY = {**_OPTIONS, "pipeline_class": EntryCompiler}
INLINED = {**_INNER, "forceinline": True}
_THREAD_POOL = threading.Lock()


def kernel(function: Function) -> Function:
    """Compile a function that only other kernels call."""
    return cast(Function, numba.njit(**_INNER)(function))


def inlined(function: Function) -> Function:
    """Compile a kernel into its callers, so that its rows stay in registers."""
    return cast(Function, numba.njit(**INLINED)(function))


def entry(function: Function) -> Function:
    """Compile a threaded kernel that Python calls, from any thread."""
    compiled = _cached(numba.njit(parallel=True, nogil=True, **_ENTRY)(function))
    return cast(Function, _Exclusive(compiled))


class _Exclusive:
    """Threaded kernels run one at a time: Numba's workqueue layer aborts if two overlap."""

    def __init__(self, compiled: Any) -> None:
        self._compiled = compiled

    def __call__(self, *arguments: Any) -> Any:
        with _THREAD_POOL:
            return self._compiled(*arguments)


def serial_entry(function: Function) -> Function:
    """Compile a kernel that Python calls, and that runs on the caller's thread."""
    return cast(Function, _cached(numba.njit(nogil=True, **_ENTRY)(function)))


def _cached(compiled: Any) -> Any:
    compiled._cache = KernelCache(compiled.py_func)  # as enable_caching() does with Numba's own
    return compiled


@contextmanager
def noticing_compilation(notice: Callable[[], None]) -> Iterator[None]:
    """Call `notice` once, if a kernel turns out not to be in the cache."""
    pending = [notice]

    class Listener(event.Listener):  # type: ignore[misc]
        def on_start(self, _: object) -> None:
            while pending:
                pending.pop()()

        def on_end(self, _: object) -> None:
            pass

    with event.install_listener("numba:compile", Listener()):
        yield


def in_kernels(function: Function) -> Function:
    """Let kernels call a `by_type` function. Its version is compiled into each caller."""
    versions = VERSIONS[function]

    def choose(*arguments: Any) -> Callable[..., Any]:
        return versions.get(getattr(arguments[0], "instance_class", None), versions[None])

    overload(function, jit_options=INLINED, strict=False)(choose)
    return function
