"""Convert the mixer's output for a device at another rate.

The mixer keeps its rate for life, so a change of device needn't rebuild clips, effects or playheads.
"""

import math

import numpy as np

from audio_ecs.dsp.interpolate import FRACTION_BITS, ONE
from audio_ecs.mixer.output_ring import OutputRing, pull
from audio_ecs.native.kernels import entry, inlined
from audio_ecs.native.memory import address_of, floats_at
from audio_ecs.native.structs import I64, FloatRows, Floats, Struct
from audio_ecs.native.vectors import evens, lane, load4, odds, splat

_PHASES = 256
_TAPS = 48  # at the lower of the two rates
_CAPACITY = 1 << 14
_KAISER_BETA = 8.0


class RateBridge(Struct):
    filters: FloatRows  # for each phase, and one more to interpolate towards
    frames: Floats  # interleaved, at the mixer's rate
    held: I64
    position: I64
    step: I64


def new_bridge(mixer_rate: int, device_rate: int) -> RateBridge:
    band = min(1.0, device_rate / mixer_rate)
    half = 2 * math.ceil(_TAPS / band / 4)  # so that the taps come in fours
    times = np.arange(2 * half) - (half - 1) - np.linspace(0, 1, _PHASES + 1)[:, None]
    filters = np.sinc(times * band * 0.93) * np.i0(_KAISER_BETA * np.sqrt(1 - (times / half) ** 2))
    filters /= filters.sum(axis=1, keepdims=True)
    frames = np.zeros(2 * _CAPACITY, np.float32)
    step = round(mixer_rate / device_rate * ONE)
    return RateBridge(filters=filters.astype(np.float32), frames=frames, held=2 * half, step=step)


@inlined
def _frame_at(bridge: RateBridge, position: int) -> tuple[float, float]:
    """Left and right, through a filter that lies between those of the two nearest phases."""
    start, exact_phase = position >> FRACTION_BITS, (position & (ONE - 1)) * _PHASES / ONE
    phase = int(exact_phase)
    before, after, between = bridge.filters[phase], bridge.filters[phase + 1], splat(exact_phase - phase)
    left = right = splat(0.0)
    for tap in range(0, len(before), 4):
        weights = load4(before, tap) + (load4(after, tap) - load4(before, tap)) * between
        early, late = load4(bridge.frames, 2 * (start + tap)), load4(bridge.frames, 2 * (start + tap) + 4)
        left, right = left + weights * evens(early, late), right + weights * odds(early, late)
    pairs = evens(left, right) + odds(left, right)
    return lane(pairs, 0) + lane(pairs, 1), lane(pairs, 2) + lane(pairs, 3)


@entry
def convert(bridge: RateBridge, ring: OutputRing, output: int, frames: int) -> None:
    target, source, taps = floats_at(output, 2 * frames), bridge.frames, bridge.filters.shape[1]
    most = (_CAPACITY - 2 * taps) * ONE // bridge.step
    for first in range(0, frames, most):
        count = min(most, frames - first)
        needed = ((bridge.position + count * bridge.step) >> FRACTION_BITS) + taps
        source[2 * bridge.held : 2 * needed] = 0
        missing = needed - bridge.held
        pull(ring, floats_at(address_of(source) + 8 * bridge.held, 2 * missing), missing)
        for frame in range(first, first + count):
            left, right = _frame_at(bridge, bridge.position)
            target[2 * frame], target[2 * frame + 1] = min(max(left, -1.0), 1.0), min(max(right, -1.0), 1.0)
            bridge.position += bridge.step
        for index in range(2 * taps):
            source[index] = source[2 * (needed - taps) + index]
        bridge.held = taps
        bridge.position &= ONE - 1
