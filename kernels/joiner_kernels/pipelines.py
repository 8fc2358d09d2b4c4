"""Numba's compiler, less the passes that these kernels do not need, which take half of its time."""

import gc
from typing import Any

from llvmlite import binding as llvm
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _OptimisedOnce(JITCodeLibrary):  # type: ignore[misc]
    """A code library that is optimised as a whole, and not also function by function.

    Vectorised loops are not interleaved. They are short, so that would only take longer to compile.
    """

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        options = llvm.create_pipeline_tuning_options(speed_level=3)
        options.loop_interleaving = False
        passes = llvm.create_pass_builder(self._codegen._tm, options)
        manager = passes.getModulePassManager()
        manager.add_refprune_pass()
        manager.run(self._final_module, passes)


class _ForLinking(_OptimisedOnce):
    """A code library that skips optimisation and code generation, as it is only linked in."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class InnerCompiler(Compiler):  # type: ignore[misc]
    """Compiles a kernel that only other kernels call. It is optimised as a part of its callers."""

    def compile_extra(self, function: Any) -> Any:
        context = self.state.targetctx
        self.state.library = _ForLinking(context.codegen(), function.__qualname__)
        self.state.flags.no_compile = True
        compiled = super().compile_extra(function)
        # Numba identifies a compiled function by a built-in object. Any unique one will do, since
        # it is never called.
        name = object().__sizeof__
        context.insert_user_function(name, compiled.fndesc, [compiled.library])
        return compiled._replace(entry_point=name)


class EntryCompiler(Compiler):  # type: ignore[misc]
    """Compiles with the garbage collector off, as compiling makes millions of lasting objects."""

    def compile_extra(self, function: Any) -> Any:
        self.state.library = _OptimisedOnce(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        was_enabled = gc.isenabled()
        gc.disable()
        try:
            return super().compile_extra(function)
        finally:
            if was_enabled:
                gc.enable()
