# mypy: disable-error-code="empty-body"
"""Four float32 lanes as one value inside kernels. They compile to NEON on Arm, and to SSE on x86."""

from audio_ecs.native.kernels import intrinsic
from audio_ecs.native.structs import Floats


class Quad:
    """It adds, subtracts and multiplies lane by lane, with the usual operators."""

    def __add__(self, other: "Quad") -> "Quad": ...
    def __sub__(self, other: "Quad") -> "Quad": ...
    def __mul__(self, other: "Quad") -> "Quad": ...


@intrinsic
def quad(a: float, b: float, c: float, d: float) -> Quad:
    """These four lanes."""


@intrinsic
def splat(value: float) -> Quad:
    """The same value in every lane."""


@intrinsic
def lane(values: Quad, index: int) -> float:
    """One lane, counted from 0."""


@intrinsic
def load4(array: Floats, index: int) -> Quad:
    """`array[index : index + 4]`, at any alignment."""


@intrinsic
def store4(array: Floats, index: int, values: Quad) -> None:
    """Write to `array[index : index + 4]`."""


@intrinsic
def evens(a: Quad, b: Quad) -> Quad:
    """Lanes 0 and 2 of `a`, then of `b`."""


@intrinsic
def odds(a: Quad, b: Quad) -> Quad:
    """Lanes 1 and 3 of `a`, then of `b`."""


@intrinsic
def louder(a: Quad, b: Quad) -> Quad:
    """The greater of `a` and the magnitude of `b`, lane by lane."""
