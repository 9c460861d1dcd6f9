"""The ways a function is compiled.

Kernels are built without numba's runtime, so one that would allocate fails to compile.
"""

import pickle
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, Generic, ParamSpec, TypeVar, cast, get_type_hints

import numba
from numba.core.compiler import CompileResult
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

from audio_ecs.dsp import cache
from audio_ecs.dsp.fragments import Fragment
from audio_ecs.dsp.structs import numba_type
from audio_ecs.logs import log

P = ParamSpec("P")
R = TypeVar("R")

# No reassociation and no assumptions about NaN: kernels test for it.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "fastmath": {"contract", "nsz", "arcp"}}


def kernel(function: Callable[P, R]) -> Callable[P, R]:
    """Compile a function that only other compiled functions call."""
    return cast("Callable[P, R]", Fragment(function, **_OPTIONS))


def inlined(function: Callable[P, R]) -> Callable[P, R]:
    """A kernel for inner loops, which is always merged into its caller."""
    return cast("Callable[P, R]", Fragment(function, forceinline=True, **_OPTIONS))


def hot_kernel(function: Callable[P, R]) -> Callable[P, R]:
    """A kernel that is also compiled in full by itself. That takes longer, and its loops run 7% faster."""
    return cast("Callable[P, R]", numba.njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, **_OPTIONS)(function))


class Compiled(ABC):
    """A function compiled on first use, for the types in its annotations."""

    _wrappers: ClassVar[dict[str, bool]]

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function, self._name = function, f"{function.__module__}.{function.__name__}"
        self._cached = self._name.startswith(tuple(f"audio_ecs.{package}." for package in cache.KERNEL_PACKAGES))
        self._result: Any = None

    @abstractmethod
    def _use(self, result: Any) -> None: ...

    @property
    def is_compiled(self) -> bool:
        return self._result is not None

    def load(self) -> bool:
        """Take it from the cache, if it is there. This waits for any compilation that is under way."""
        with global_compiler_lock:
            if self._result is None and self._cached and (stored := cache.read(self._name)):
                try:
                    if b"NRT_" in stored:  # LLVM aborts on a symbol that it can't find
                        rtsys.initialize(cpu_target.target_context)
                    self._use(CompileResult._rebuild(cpu_target.target_context, *pickle.loads(stored)))
                except Exception as error:  # these names are private to numba, and a later one may change them
                    log.warning("the cached %s can't be loaded: %r", self._name, error)
        return self.is_compiled

    def compile(self) -> None:
        if self.is_compiled:  # without waiting for another's compilation
            return
        with global_compiler_lock:
            if self.load():
                return
            hints = get_type_hints(self._function, include_extras=True)
            signature = numba_type(hints.pop("return"))(*map(numba_type, hints.values()))
            self._dispatcher = numba.njit(signature, **self._wrappers, **_OPTIONS)(self._function)
            result = self._dispatcher.overloads[signature.args]
            if self._cached and not result.library.has_dynamic_globals:  # those are addresses in this process
                try:
                    cache.write(self._name, dumps(result._reduce()))
                except Exception as error:
                    log.warning("%s can't be cached: %r", self._name, error)
            self._use(result)


class entry(Compiled, Generic[P, R]):
    """A kernel that Python calls, as `name.run(...)`. It keeps the GIL, and doesn't check its arguments' types."""

    _wrappers: ClassVar = {"no_cfunc_wrapper": True}

    def __init__(self, function: Callable[P, R]) -> None:
        super().__init__(function)
        self.run: Callable[P, R] = self._first_run

    def _first_run(self, *args: P.args, **kwargs: P.kwargs) -> R:
        self.compile()
        return cast(R, self._result.entry_point(*args, **kwargs))

    def _use(self, result: Any) -> None:
        self._result, self.run = result, result.entry_point


class callback(Compiled):
    """A kernel reached through its address, so that its callers compile without it."""

    _wrappers: ClassVar = {"no_cpython_wrapper": True, "no_cfunc_wrapper": False}

    def _use(self, result: Any) -> None:
        self._address: int = result.library.get_pointer_to_function(result.fndesc.llvm_cfunc_wrapper_name)
        self._result = result

    @property
    def address(self) -> int:
        self.compile()
        return self._address
