"""The three ways a function is compiled, and the cache that spares later runs the wait.

Kernels are built without numba's runtime, so one that would allocate fails to compile.
"""

import hashlib
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, Generic, ParamSpec, TypeVar, cast, get_type_hints

import numba

from audio_ecs.dsp.structs import numba_type
from audio_ecs.logs import log

P = ParamSpec("P")
R = TypeVar("R")

# No reassociation and no assumptions about NaN: kernels test for it.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "fastmath": {"contract", "nsz", "arcp"}}
_compiling = threading.RLock()


def kernel(function: Callable[P, R]) -> Callable[P, R]:
    """Compile a function that only other compiled functions call."""
    return cast("Callable[P, R]", numba.njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, **_OPTIONS)(function))


def inlined(function: Callable[P, R]) -> Callable[P, R]:
    """A kernel for inner loops, which is always merged into its caller."""
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "forceinline": True, **_OPTIONS}
    return cast("Callable[P, R]", numba.njit(**options)(function))


@cache
def _kernel_sources_hash() -> str:
    """numba's cache notices edits only to an entry point's own file, so its name carries all the others."""
    digest = hashlib.sha256(str(numba.config.BOUNDSCHECK).encode())
    package = Path(__file__).parent.parent
    for path in sorted([*package.glob("dsp/**/*.py"), *package.glob("mixer/**/*.py")]):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:12]


class Compiled(ABC):
    """A function compiled on first use, for the types in its annotations."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._result: Any = None

    @abstractmethod
    def _build(self, signature: Any, cached: bool) -> Any: ...

    @property
    def is_compiled(self) -> bool:
        return self._result is not None

    def compile(self) -> Any:
        if self._result is not None:  # without waiting for another's compilation
            return self._result
        with _compiling:
            if self._result is None:
                hints = get_type_hints(self._function, include_extras=True)
                signature = numba_type(hints.pop("return"))(*map(numba_type, hints.values()))
                self._function.__qualname__ = f"{self._function.__name__}_{_kernel_sources_hash()}"
                try:
                    self._result = self._build(signature, cached=True)
                except numba.core.errors.NumbaError:
                    raise
                except Exception as error:  # an unwritable or damaged cache fails in many ways
                    log.info("compiling %s without the cache: %r", self._function.__name__, error)
                    self._result = self._build(signature, cached=False)
        return self._result


class entry(Compiled, Generic[P, R]):
    """A kernel that Python calls, as `name.run(...)`. It keeps the GIL, and doesn't check its arguments' types."""

    def __init__(self, function: Callable[P, R]) -> None:
        super().__init__(function)
        self.run: Callable[P, R] = lambda *args, **_: cast(R, self.compile()(*args))

    def _build(self, signature: Any, cached: bool) -> Any:
        self._dispatcher = numba.njit(signature, cache=cached, no_cfunc_wrapper=True, **_OPTIONS)(self._function)
        self.run = self._dispatcher.get_overload(signature)
        return self.run


class callback(Compiled):
    """A kernel reached through its address, so that its callers compile without it."""

    def _build(self, signature: Any, cached: bool) -> Any:
        return numba.cfunc(signature, cache=cached, **_OPTIONS)(self._function)

    @property
    def address(self) -> int:
        return cast(int, self.compile().address)
