"""Convert the mixer's output for a device at another rate than the first one.

The mixer keeps its rate for life, so a change of device needn't rebuild clips, effects or playheads.
"""

import numpy as np

from audio_ecs.dsp.interpolate import FRACTION_BITS, ONE
from audio_ecs.mixer.feed import Feed, pull
from audio_ecs.native.kernels import entry
from audio_ecs.native.memory import address_of, floats_at
from audio_ecs.native.structs import I64, FloatRows, Floats, Struct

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
    half = int(_TAPS / band / 2)
    times = np.arange(2 * half) - (half - 1) - np.linspace(0, 1, _PHASES + 1)[:, None]
    filters = np.sinc(times * band * 0.93) * np.i0(_KAISER_BETA * np.sqrt(1 - (times / half) ** 2))
    filters /= filters.sum(axis=1, keepdims=True)
    frames = np.zeros(2 * _CAPACITY, np.float32)
    step = round(mixer_rate / device_rate * ONE)
    return RateBridge(filters=filters.astype(np.float32), frames=frames, held=2 * half, step=step)


@entry
def convert(bridge: RateBridge, feed: Feed, output: int, frames: int) -> None:
    target, source, filters = floats_at(output, 2 * frames), bridge.frames, bridge.filters
    taps = filters.shape[1]
    most = (_CAPACITY - 2 * taps) * ONE // bridge.step
    for first in range(0, frames, most):
        count = min(most, frames - first)
        needed = ((bridge.position + count * bridge.step) >> FRACTION_BITS) + taps
        source[2 * bridge.held : 2 * needed] = 0
        missing = needed - bridge.held
        pull(feed, floats_at(address_of(source) + 8 * bridge.held, 2 * missing), missing)
        for frame in range(first, first + count):
            start, exact_phase = bridge.position >> FRACTION_BITS, (bridge.position & (ONE - 1)) * _PHASES / ONE
            phase, left, right = int(exact_phase), 0.0, 0.0
            for tap in range(taps):
                weight = filters[phase, tap] + (filters[phase + 1, tap] - filters[phase, tap]) * (exact_phase - phase)
                left += weight * source[2 * (start + tap)]
                right += weight * source[2 * (start + tap) + 1]
            target[2 * frame], target[2 * frame + 1] = min(max(left, -1.0), 1.0), min(max(right, -1.0), 1.0)
            bridge.position += bridge.step
        for index in range(2 * taps):
            source[index] = source[2 * (needed - taps) + index]
        bridge.held = taps
        bridge.position &= ONE - 1
