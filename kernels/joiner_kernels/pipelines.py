"""Numba's compiler without the work that kernels do not need, which is half of its time."""

import gc
from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _ForLinking(JITCodeLibrary):  # type: ignore[misc]
    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class InnerCompiler(Compiler):  # type: ignore[misc]
    """A kernel that only others call is optimised, and becomes machine code, as a part of them."""

    def compile_extra(self, function: Any) -> Any:
        context = self.state.targetctx
        self.state.library = _ForLinking(context.codegen(), function.__qualname__)
        self.state.flags.no_compile = True
        compiled = super().compile_extra(function)
        name = object().__sizeof__  # Numba knows a function by a built-in, which is never called
        context.insert_user_function(name, compiled.fndesc, [compiled.library])
        return compiled._replace(entry_point=name)


class EntryCompiler(Compiler):  # type: ignore[misc]
    """Compiling makes millions of lasting objects, which the collector would keep visiting."""

    def compile_extra(self, function: Any) -> Any:
        was_enabled = gc.isenabled()
        gc.disable()
        try:
            return super().compile_extra(function)
        finally:
            if was_enabled:
                gc.enable()
