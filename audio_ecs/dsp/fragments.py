"""Compile inner kernels only as far as LLVM's IR.

numba optimises each function with all that it calls, and makes machine code of the lot, at every level of the
calls. Only entry points ever run, and leaving that work to them takes a third off a first launch.
"""

from collections.abc import Callable
from typing import Any

from numba import types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.registry import CPUDispatcher


class _Library(JITCodeLibrary):  # type: ignore[misc]
    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _Compiler(Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Callable[..., Any]) -> Any:
        state = self.state
        state.library = _Library(state.targetctx.codegen(), function.__qualname__)
        state.flags.no_compile = True
        result = super().compile_extra(function)
        key = object().__sizeof__  # numba knows a function by its entry point, which must be a built-in of its own
        state.targetctx.insert_user_function(key, result.fndesc, [result.library])
        return result._replace(entry_point=key)


class Fragment(CPUDispatcher):  # type: ignore[misc]
    """A function that only compiled code can call."""

    def __init__(self, function: Callable[..., Any], **options: object) -> None:
        options |= {"nopython": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
        super().__init__(function, locals={}, targetoptions=options, pipeline_class=_Compiler)

    def get_call_template(self, args: tuple[Any, ...], kws: dict[str, Any]) -> Any:
        """Or each constant argument, and each counter that starts at 0, would have a copy compiled for it."""
        return super().get_call_template(tuple(map(types.unliteral, args)), kws)

    def __call__(self, *_: object, **__: object) -> None:
        raise TypeError(f"{self.py_func.__name__} has no machine code of its own; call it from an entry")
