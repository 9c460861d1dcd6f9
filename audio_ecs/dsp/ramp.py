"""A value that moves to its target in a straight line, on the sample clock."""

from audio_ecs.native.kernels import inlined
from audio_ecs.native.structs import F64, I64, Struct


class Ramp(Struct):
    value: F64
    target: F64
    frames: I64  # still to go


def steady(value: float) -> Ramp:
    return Ramp(value=value, target=value)


@inlined
def aim(ramp: Ramp, target: float, frames: int) -> None:
    """Head for a new target from wherever the ramp is now."""
    ramp.target = target
    if frames <= 0:
        ramp.value = target
    ramp.frames = 0 if ramp.value == target else frames


@inlined
def move(ramp: Ramp, frames: int) -> None:
    if frames >= ramp.frames:
        ramp.value = ramp.target
        ramp.frames = 0
    else:
        ramp.value += (ramp.target - ramp.value) * frames / ramp.frames
        ramp.frames -= frames
