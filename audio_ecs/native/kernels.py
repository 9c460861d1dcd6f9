"""Decorators that mark a function as a kernel.

A kernel is written in Python but never runs as Python: `build_kernels` compiles it into the shared library when
the package is built. It is compiled without numba's runtime, so one that would allocate memory fails to build.
"""

import ctypes
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, Generic, ParamSpec, TypeVar, cast, get_type_hints

from audio_ecs.native.library import exported, function_address
from audio_ecs.native.structs import c_type

P = ParamSpec("P")
R = TypeVar("R")


class Kernel:
    """A function for the compiler. Python can't call it."""

    def __init__(self, function: Callable[..., Any], inline: bool = False) -> None:
        self.function, self.inline = function, inline


class Intrinsic:
    """An operation that numba lacks. `build_kernels/intrinsics.py` defines it, under the same name."""

    def __init__(self, declaration: Callable[..., Any]) -> None:
        self.name = declaration.__name__


def kernel(function: Callable[P, R]) -> Callable[P, R]:
    """A function that only other kernels call."""
    return cast("Callable[P, R]", Kernel(function))


def inlined(function: Callable[P, R]) -> Callable[P, R]:
    """A kernel for inner loops, which is always merged into its caller."""
    return cast("Callable[P, R]", Kernel(function, inline=True))


def intrinsic(declaration: Callable[P, R]) -> Callable[P, R]:
    """Declare an `Intrinsic`, so that kernels can import it and type checkers know its types."""
    return cast("Callable[P, R]", Intrinsic(declaration))


class entry(Kernel, Generic[P, R]):
    """A kernel that the library exports as a C function. It takes only structs and numbers; arrays go in a struct.

    Python calls it as `name.run(...)`, a kernel as `name(...)`, and native code through `name.address`.
    """

    def __init__(self, function: Callable[P, R]) -> None:
        super().__init__(function)
        self.symbol = f"{function.__module__}.{function.__name__}".replace(".", "_")

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        raise TypeError(f"Python calls a kernel as {self.function.__name__}.run(...)")

    @property
    def annotations(self) -> tuple[list[Any], Any]:
        """Those of the parameters, and that of the result."""
        hints = get_type_hints(self.function, include_extras=True)
        result = hints.pop("return")
        return list(hints.values()), result

    @cached_property
    def run(self) -> Callable[P, R]:
        """The compiled function. It keeps the GIL, as releasing it would cost more than most calls do."""
        function, (parameters, result) = exported(self.symbol), self.annotations
        function.argtypes = [
            ctypes.POINTER(p) if issubclass(p, ctypes.Structure) else p for p in map(c_type, parameters)
        ]
        function.restype = None if result is type(None) else c_type(result)
        return cast("Callable[P, R]", function)

    def bound_to(self, *structs: Any) -> Callable[..., R]:
        """A faster `run`, with its first arguments given. ctypes converts the rest by their Python types alone: an
        int or a bool to 32 bits, bytes to their address, and None to 0.
        """
        function = exported(self.symbol)
        function.restype = cast(Any, self.run).restype
        return partial(function, *map(ctypes.byref, structs))

    @cached_property
    def address(self) -> int:
        return function_address(exported(self.symbol))
