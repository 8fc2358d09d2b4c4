"""How kernels are compiled, cached and chosen by type."""

import os
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from types import FunctionType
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
_FORKED = (
    "joiner trains on one thread here, since this process was forked from one that had "
    'used OpenMP. For more threads, start it with multiprocessing.get_context("spawn").'
)


def kernel(function: Function) -> Function:
    """Compile a function that only other kernels call."""
    return cast(Function, numba.njit(**_INNER)(function))


def inlined(function: Function) -> Function:
    """Compile a kernel into its callers, so that its rows stay in registers."""
    return cast(Function, numba.njit(**INLINED)(function))


def expanded(function: Function) -> Function:
    """Copy a function's source into its callers, which lets it return a slice."""
    return cast(Function, numba.njit(inline="always", **_INNER)(function))


def entry(function: Function) -> Function:
    """Compile a threaded kernel that Python calls, from any thread."""
    compiled = _cached(numba.njit(parallel=True, nogil=True, **_ENTRY)(function))
    return cast(Function, _Threaded(compiled))


class _Threaded:
    """A kernel that uses Numba's thread pool, wherever that is safe."""

    lock = threading.Lock()  # Numba's workqueue layer aborts if two kernels overlap.
    pool_is_lost = False

    def __init__(self, compiled: Any) -> None:
        self._compiled = compiled

    def __call__(self, *arguments: Any) -> Any:
        if self.pool_is_lost:
            return self._serial(*arguments)
        with self.lock:
            return self._compiled(*arguments)

    @cached_property
    def _serial(self) -> Any:
        """The same kernel with `prange` as a plain loop. Its name keeps it apart in the cache."""
        function = self._compiled.py_func
        copy = FunctionType(function.__code__, function.__globals__)
        copy.__name__ = copy.__qualname__ = f"{function.__name__}_serial"
        return allocating_entry(copy)

    @classmethod
    def after_fork(cls) -> None:
        """GNU OpenMP does not survive a fork, and Numba kills a child that tries to use it.

        Choosing the workqueue layer instead would bind the whole program, whose own kernels may
        need to overlap.
        """
        cls.lock = threading.Lock()  # A thread that the child does not have may hold the old one.
        with suppress(ValueError):  # Numba raises this if it has started no threads yet.
            cls.pool_is_lost = sys.platform == "linux" and numba.threading_layer() == "omp"


os.register_at_fork(after_in_child=_Threaded.after_fork)


def set_threads(count: int) -> None:
    """Set Numba's threads for the calling thread. If there are too few, workers take turns."""
    if count > 1 and _Threaded.pool_is_lost:
        warnings.warn(_FORKED, RuntimeWarning, stacklevel=1)
    numba.set_num_threads(min(count, numba.config.NUMBA_NUM_THREADS))


def serial_entry(function: Function) -> Function:
    """Compile a kernel that Python calls, and that runs on the caller's thread."""
    return cast(Function, _cached(numba.njit(nogil=True, _nrt=False, **_ENTRY)(function)))


def allocating_entry(function: Function) -> Function:
    """Compile a `serial_entry` that makes arrays. It takes longer to compile and to call."""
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
    """Let kernels call a `by_type` function. The chosen version is inlined into each caller."""
    versions = VERSIONS[function]

    def choose(*arguments: Any) -> Callable[..., Any]:
        return versions.get(getattr(arguments[0], "instance_class", None), versions[None])

    overload(function, jit_options=INLINED, strict=False)(choose)
    return function
