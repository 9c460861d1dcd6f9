"""Reading audio between its samples. Positions and steps are frames in 32.32 fixed point.

Pitched audio takes a 4-point Lagrange filter. Audio at pitch 1 that has slipped off the sample grid, as a loop of
fractional length does, takes a 16-point one: its coefficients don't change, so it costs about the same.
While they compute, the loops have the memory at `ahead` brought into the cache for the next voice.
"""

from functools import cache

import numpy as np

from audio_ecs.dsp.block import Block
from audio_ecs.dsp.buffers import add_last_frames, sweep
from audio_ecs.native.kernels import inlined, kernel
from audio_ecs.native.memory import prefetch
from audio_ecs.native.structs import Floats
from audio_ecs.native.vectors import Quad, evens, lane, load4, odds, splat, store4

FRACTION_BITS = 32
ONE = 1 << FRACTION_BITS
HISTORY = 8
"""Frames that must be readable before the position."""
OVERREAD = 32
"""Frames that must be readable after the position that follows the last whole quad."""

_CUBIC_BITS = 10
_SHIFT_BITS = 12
_SHIFT_TAPS = 16
_SHIFT_BAND = 0.335  # of the sample rate: 16 kHz at 48 kHz
SHIFT_ROUNDING = ONE >> (_SHIFT_BITS + 1)
"""Add this to a position for `on_grid` and `read_shifted` to take the nearest fraction."""


@cache
def cubic_table() -> Floats:
    t = (np.arange(1 << _CUBIC_BITS) + 0.5) / (1 << _CUBIC_BITS)
    before, here, after, beyond = t + 1, t, t - 1, t - 2
    taps = [-here * after * beyond / 6, before * after * beyond / 2, -before * here * beyond / 2]
    return np.stack([*taps, before * here * after / 6], axis=1).astype(np.float32).ravel()


@cache
def shift_table() -> Floats:
    """For each fraction of a frame, the least-squares delay filter over the band."""
    frequencies = 2 * np.pi * _SHIFT_BAND * np.sin(np.linspace(0, np.pi / 2, 32))[:, None]

    def responses(delays: np.ndarray) -> np.ndarray:
        return np.vstack([np.cos(frequencies * delays), np.sin(frequencies * delays)])

    fit = np.linalg.pinv(responses(np.arange(_SHIFT_TAPS) - (HISTORY - 1)))
    wanted = responses(np.arange(1 << _SHIFT_BITS) / (1 << _SHIFT_BITS))
    return np.asarray(np.einsum("tf,fp->pt", fit, wanted), np.float32).ravel()


@inlined
def on_grid(position: int) -> bool:
    return (position & (ONE - 1)) >> (FRACTION_BITS - _SHIFT_BITS) == 0


@inlined
def _weighted_neighbours(source: Floats, table: Floats, position: int) -> Quad:
    phase = (position >> (FRACTION_BITS - _CUBIC_BITS)) & ((1 << _CUBIC_BITS) - 1)
    return load4(source, (position >> FRACTION_BITS) - 1) * load4(table, 4 * phase)


@inlined
def _add_pairs(a: Quad, b: Quad) -> Quad:
    return evens(a, b) + odds(a, b)


@inlined
def _four_pitched(source: Floats, table: Floats, position: int, step: int) -> Quad:
    first = _weighted_neighbours(source, table, position)
    second = _weighted_neighbours(source, table, position + step)
    third = _weighted_neighbours(source, table, position + 2 * step)
    fourth = _weighted_neighbours(source, table, position + 3 * step)
    return _add_pairs(_add_pairs(first, second), _add_pairs(third, fourth))


@kernel
def read_pitched(
    source: Floats, table: Floats, position: int, step: int, frames: int, target: Floats, ahead: int
) -> None:
    for index in range(0, frames, 4):
        prefetch(ahead + 4 * index)
        store4(target, index, _four_pitched(source, table, position, step))
        position += 4 * step


@kernel
def mix_pitched(
    source: Floats,
    table: Floats,
    position: int,
    step: int,
    frames: int,
    block: Block,
    offset: int,
    left_gains: tuple[float, float],
    right_gains: tuple[float, float],
    ahead: int,
) -> None:
    """`read_pitched` and `accumulate` in one pass, a fifth faster: the mixer's hottest loop."""
    left, right = block.left, block.right
    left_gain, left_rise = sweep(left_gains[0], left_gains[1], frames)
    right_gain, right_rise = sweep(right_gains[0], right_gains[1], frames)
    end = offset + (frames & ~3)
    for index in range(offset, end, 4):
        prefetch(ahead + 4 * (index - offset))
        values = _four_pitched(source, table, position, step)
        store4(left, index, load4(left, index) + values * left_gain)
        store4(right, index, load4(right, index) + values * right_gain)
        position += 4 * step
        left_gain += left_rise
        right_gain += right_rise
    if frames & 3:
        values = _four_pitched(source, table, position, step)
        add_last_frames(left, end, values * left_gain, frames & 3)
        add_last_frames(right, end, values * right_gain, frames & 3)


@inlined
def _half_shifted(source: Floats, table: Floats, taps: int, first: int) -> tuple[Quad, Quad, Quad, Quad]:
    """Half the taps, for sixteen frames. Two such sums run side by side."""
    a = b = c = d = splat(0.0)
    for tap in range(_SHIFT_TAPS // 2):
        weight, at = splat(lane(load4(table, taps + (tap & ~3)), tap & 3)), first + tap
        a += load4(source, at) * weight
        b += load4(source, at + 4) * weight
        c += load4(source, at + 8) * weight
        d += load4(source, at + 12) * weight
    return a, b, c, d


@kernel
def read_shifted(source: Floats, table: Floats, position: int, frames: int, target: Floats, ahead: int) -> None:
    """Sixteen frames at a time, as they share most of their loads. This may write fifteen frames more."""
    taps = _SHIFT_TAPS * ((position & (ONE - 1)) >> (FRACTION_BITS - _SHIFT_BITS))
    first = (position >> FRACTION_BITS) - (HISTORY - 1)
    for index in range(0, frames, 16):
        prefetch(ahead + 4 * index)
        a, b, c, d = _half_shifted(source, table, taps, first + index)
        e, f, g, h = _half_shifted(source, table, taps + _SHIFT_TAPS // 2, first + index + _SHIFT_TAPS // 2)
        store4(target, index, a + e)
        store4(target, index + 4, b + f)
        store4(target, index + 8, c + g)
        store4(target, index + 12, d + h)
