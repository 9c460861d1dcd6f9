"""A stereo-linked look-ahead limiter.

The gain that each frame needs is held for the length of the look-ahead, then averaged over the same length, so
the gain falls in a straight line and arrives with the peak. Only the release remembers more than 2 ms.
"""

import math

import numpy as np

from audio_ecs.dsp.block import MAX_FRAMES, Block, new_buffer
from audio_ecs.native.kernels import entry, inlined
from audio_ecs.native.structs import F64, I64, Floats, Struct
from audio_ecs.native.vectors import lane, load4, louder, splat, store4

LOOK_AHEAD_SECONDS = 0.001
RELEASE_OVERSHOOT = 1e-4
"""The release aims this far past its goal, so that it arrives."""

UNITY = 1 << 40
"""Gains are summed as whole numbers, so that rounding can't depend on where a block starts."""


class LimiterState(Struct):
    ceiling: F64
    release_seconds: F64  # a time constant
    gain: F64
    delay_frames: I64
    sounding_frames: I64  # until the delay lines are empty
    excess_frames: I64  # until `excess` is all zero
    # The look-ahead's frames, then the block's.
    left: Floats
    right: Floats
    excess: Floats  # peak / ceiling - 1, or 0, for two look-aheads and then the block
    held: Floats  # scratch


def new_limiter(sample_rate: float, ceiling: float = 0.966, release_seconds: float = 0.1) -> LimiterState:
    delay = max(1, round(LOOK_AHEAD_SECONDS * sample_rate))
    buffers = {name: new_buffer(2 * delay + MAX_FRAMES) for name in ("left", "right", "excess", "held")}
    return LimiterState(ceiling=ceiling, release_seconds=release_seconds, gain=1.0, delay_frames=delay, **buffers)


@inlined
def _copy_down(target: Floats, source: Floats, start: int, frames: int) -> None:
    """`target[:frames] = source[start : start + frames]`. They may be the same array."""
    for group in range(frames >> 2):
        store4(target, 4 * group, load4(source, start + 4 * group))
    for index in range(frames & ~3, frames):
        target[index] = source[start + index]


@inlined
def _take_in(state: LimiterState, block: Block, ceiling: float) -> bool:
    """Add the block to the delay lines, and tell whether it is all finite and within the ceiling."""
    left, right, new_left, new_right, delay = state.left, state.right, block.left, block.right, state.delay_frames
    left_peak = right_peak = not_finite = zero = splat(0.0)
    for group in range(block.frames >> 2):
        from_left, from_right = load4(new_left, 4 * group), load4(new_right, 4 * group)
        store4(left, delay + 4 * group, from_left)
        store4(right, delay + 4 * group, from_right)
        left_peak, right_peak = louder(left_peak, from_left), louder(right_peak, from_right)
        not_finite += (from_left + from_right) * zero
    peaks = louder(left_peak, right_peak) + not_finite
    within = True
    for index in range(4):
        within &= lane(peaks, index) <= ceiling
    for index in range(block.frames & ~3, block.frames):
        left[delay + index], right[delay + index] = new_left[index], new_right[index]
        within &= abs(new_left[index]) <= ceiling and abs(new_right[index]) <= ceiling
    return within


@inlined
def _measure_excess(state: LimiterState, frames: int, ceiling: float) -> None:
    left, right, excess, delay = state.left, state.right, state.excess, state.delay_frames
    state.excess_frames = max(0, state.excess_frames - frames)
    for index in range(delay, delay + frames):
        if not math.isfinite(left[index]):
            left[index] = 0.0
        if not math.isfinite(right[index]):
            right[index] = 0.0
        peak = max(abs(left[index]), abs(right[index]))
        excess[delay + index] = 0.0
        if peak > ceiling:
            excess[delay + index] = min(peak / ceiling - 1.0, 1e30)
            state.excess_frames = max(0, 2 * delay - (delay + frames - 1 - index))


@inlined
def _hold_excess(state: LimiterState, frames: int) -> None:
    """Make `held[i]` the greatest of `excess[i : i + delay + 1]`, by doubling the width of the window."""
    held, source, delay = state.held, state.excess, state.delay_frames
    width = 1
    while width <= delay:
        step = min(width, delay + 1 - width)
        width += step
        for index in range(0, 2 * delay + frames - width + 1, 4):
            store4(held, index, louder(load4(source, index), load4(source, index + step)))
        source = held


@inlined
def _needed_gain(excess: float) -> int:
    return int(UNITY / (1.0 + excess)) if excess > 0 else UNITY


@inlined
def _apply_gain(state: LimiterState, block: Block, ceiling: float) -> None:
    held, delay, gain = state.held, state.delay_frames, state.gain
    release = 1.0 - math.exp(-1.0 / (state.release_seconds * block.sample_rate))
    full = UNITY * (delay + 1)
    total = 0
    for index in range(delay):
        total += _needed_gain(held[index])
    for index in range(block.frames):
        total += _needed_gain(held[delay + index])
        allowed = 1.0 if total == full else total / full
        total -= _needed_gain(held[index])
        released = gain + (allowed + RELEASE_OVERSHOOT - gain) * release
        gain = released if released < allowed else allowed
        # The clamp catches rounding, and the millisecond after the ceiling is lowered.
        block.left[index] = min(max(state.left[index] * gain, -ceiling), ceiling)
        block.right[index] = min(max(state.right[index] * gain, -ceiling), ceiling)
    state.gain = gain


@entry
def limit(state: LimiterState, block: Block) -> None:
    """Delay the block by `delay_frames`, and keep it within the ceiling."""
    frames, delay = block.frames, state.delay_frames
    idle = state.gain == 1.0 and state.excess_frames == 0
    if block.sounding:
        state.sounding_frames = delay
    elif state.sounding_frames > 0:
        state.sounding_frames = max(0, state.sounding_frames - frames)
        block.sounding = True
    elif idle:
        return

    ceiling = np.float64(np.float32(state.ceiling))
    if ceiling > state.ceiling:
        ceiling = np.float64(np.float32(ceiling * (1.0 - 2.0**-24)))

    if _take_in(state, block, ceiling) and idle:
        _copy_down(block.left, state.left, 0, frames)
        _copy_down(block.right, state.right, 0, frames)
    else:
        _measure_excess(state, frames, ceiling)
        _hold_excess(state, frames)
        _apply_gain(state, block, ceiling)
        _copy_down(state.excess, state.excess, frames, 2 * delay)
    _copy_down(state.left, state.left, frames, delay)
    _copy_down(state.right, state.right, frames, delay)
