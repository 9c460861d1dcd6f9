"""A waveshaper. Each output is the curve's mean between two inputs, which aliases less than its value at one."""

import math

from audio_ecs.dsp.effects.parts import Control, Signal, from_db, read
from audio_ecs.native.kernels import entry, inlined
from audio_ecs.native.structs import F64, Struct


class DistortionState(Struct):
    drive_db: Control
    hardness: Control
    output_db: Control
    last_left: F64  # after the drive
    last_right: F64


@inlined
def _clipped(value: float) -> float:
    return min(max(value, -1.0), 1.0)


@inlined
def _area_under_clip(end: float) -> float:
    return _clipped(end) * (end - _clipped(end) / 2)


@inlined
def _mean_of_curve(start: float, end: float, hardness: float) -> float:
    soft = (start + end) / (math.sqrt(1 + start * start) + math.sqrt(1 + end * end))
    if hardness == 0:
        return soft
    if abs(end - start) < 1e-5:
        hard = _clipped((start + end) / 2)
    else:
        hard = (_area_under_clip(end) - _area_under_clip(start)) / (end - start)
    return soft + (hard - soft) * hardness


@entry
def distort(state: DistortionState, signal: Signal) -> None:
    left, right, last_left, last_right = signal.wet.left, signal.wet.right, state.last_left, state.last_right
    gliding = max(state.drive_db.ramp.frames, state.hardness.ramp.frames, state.output_db.ramp.frames)
    drive = hardness = output = 0.0
    for frame in range(signal.wet.frames):
        if frame <= gliding:
            drive, output = from_db(read(state.drive_db, frame)), from_db(read(state.output_db, frame))
            hardness = read(state.hardness, frame)
        driven_left, driven_right = left[frame] * drive, right[frame] * drive
        left[frame] = _mean_of_curve(last_left, driven_left, hardness) * output
        right[frame] = _mean_of_curve(last_right, driven_right, hardness) * output
        last_left, last_right = driven_left, driven_right
    state.last_left, state.last_right = last_left, last_right
