# mypy: disable-error-code="empty-body"
"""Addresses, calls through them, and atomic words: what kernels need and numba lacks."""

from typing import Any

from audio_ecs.native.kernels import intrinsic
from audio_ecs.native.structs import Floats, Ints, S


@intrinsic
def view(struct: type[S], address: int) -> S:
    """The struct at an address."""


@intrinsic
def floats_at(address: int, length: int) -> Floats:
    """The float32 array at an address."""


@intrinsic
def address_of(array: Floats | Ints) -> int:
    """The address of an array's first element."""


@intrinsic
def call(address: int, arguments: tuple[Any, ...]) -> None:
    """Call an `entry` or a C function. The arguments must have exactly its types."""


@intrinsic
def prefetch(address: int) -> None:
    """Ask for a cache line ahead of time. Any address is harmless."""


@intrinsic
def load(words: Ints, index: int) -> int:
    """Read a word shared between threads, and see all that was written before it."""


@intrinsic
def swap(words: Ints, index: int, value: int) -> int:
    """Replace a word shared between threads, and return what it held."""
