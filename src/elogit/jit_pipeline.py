"""A numba compiler pipeline for functions that only ever run inlined into their callers.

By default numba runs LLVM's module passes on every callee and emits machine code for it. This
pipeline leaves both to the outermost kernel.
"""

from types import SimpleNamespace
from typing import Any

from numba.core import codegen, compiler


class InlinedCompiler(compiler.Compiler):  # type: ignore[misc]
    """numba's default passes, which write to an `_InlinedLibrary`."""

    def define_pipelines(self) -> Any:
        """Attach the code library, and return the default pipelines."""
        state = self.state
        state.library = _InlinedLibrary(state.targetctx.codegen(), state.func_id.func_qualname)
        return super().define_pipelines()


class _InlinedLibrary(codegen.JITCodeLibrary):  # type: ignore[misc]
    """LLVM IR that is linked into its callers, and is never added to the execution engine."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True
        # numba next writes to a global variable in the machine code, which does not exist.
        self._codegen = SimpleNamespace(set_env=lambda *_: None)

    def get_pointer_to_function(self, _name: str) -> int:
        self._ensure_finalized()
        return 0
