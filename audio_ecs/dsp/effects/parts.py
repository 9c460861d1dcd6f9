"""What an effect's kernel works with.

A kernel is an `@entry` that takes its own state and a `Signal`. The state has a field for each of the
component's, of the same name: a `Control` if changes must glide, or else a plain number.
"""

import math

from audio_ecs.dsp.block import Block
from audio_ecs.dsp.ramp import Ramp
from audio_ecs.native.kernels import inlined
from audio_ecs.native.structs import F64, Flag, Struct

GLIDE_SECONDS = 0.03
NEGLIGIBLE = 1e-20
NEPERS_PER_DB = math.log(10) / 20


class Signal(Struct):
    """One block on its way through one effect. `wet` starts as a copy of `dry`, and the kernel changes it.

    While an effect sleeps, its kernel is called only if its kind `keeps_time`. `wet.sounding` is then false.
    """

    dry: Block
    wet: Block
    at_once: Flag  # set after a silence or a load: a kernel that smooths a value itself should jump to it
    ringing: Flag  # a kernel sets this to stay awake, however quiet it is


class Control(Struct):
    """A setting that the chain moves smoothly to whatever the game last stored in `wanted`."""

    wanted: F64
    ramp: Ramp
    geometric: Flag  # moves by equal ratios, so the ramp holds a logarithm
    glide_seconds: F64  # if longer than GLIDE_SECONDS
    reads_back: Flag  # it is a position in a delay line, where a jump would click, so it glides even in silence


class Level(Struct):
    """Slow state that a saved game keeps. It lies from 0 to `highest`, and is the same at any sample rate."""

    value: F64
    highest: F64


@inlined
def ramp_at(ramp: Ramp, frame: int) -> float:
    """Where the ramp will be at a frame of this block."""
    if frame >= ramp.frames:
        return ramp.target
    return ramp.value + (ramp.target - ramp.value) * frame / ramp.frames


@inlined
def read(control: Control, frame: int) -> float:
    value = ramp_at(control.ramp, frame)
    return math.exp(value) if control.geometric else value


@inlined
def from_db(decibels: float) -> float:
    return math.exp(decibels * NEPERS_PER_DB)


@inlined
def flushed(value: float) -> float:
    """Zero for a value on its way to the denormals, which are slow and which feedback would hold for ever."""
    return value if abs(value) > NEGLIGIBLE else 0.0
