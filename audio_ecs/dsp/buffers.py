"""Whole-buffer arithmetic. Gains move in a straight line from `start` at the first frame to `end` after the last."""

from audio_ecs.dsp.block import Block
from audio_ecs.native.kernels import inlined, kernel
from audio_ecs.native.structs import Floats
from audio_ecs.native.vectors import Quad, evens, lane, load4, louder, odds, quad, splat, store4


@inlined
def sloped(start: float, slope: float) -> tuple[Quad, Quad]:
    """The first four values of a straight line, and what to add for each four after them."""
    return splat(start) + splat(slope) * quad(0.0, 1.0, 2.0, 3.0), splat(slope) * splat(4.0)


@inlined
def sweep(start: float, end: float, frames: int) -> tuple[Quad, Quad]:
    return sloped(start, (end - start) / frames)


@inlined
def add_last_frames(target: Floats, at: int, values: Quad, frames: int) -> None:
    """Add fewer than four frames."""
    for index in range(frames):
        target[at + index] += lane(values, index)


@kernel
def accumulate(source: Floats, target: Floats, offset: int, frames: int, start: float, end: float) -> None:
    """Add `source` into `target` from `offset` on."""
    if start == 0 and end == 0:
        return
    gain, rise = sweep(start, end, frames)
    whole = frames & ~3
    if start == end:
        for index in range(0, whole, 4):
            store4(target, offset + index, load4(target, offset + index) + load4(source, index) * gain)
    else:
        for index in range(0, whole, 4):
            store4(target, offset + index, load4(target, offset + index) + load4(source, index) * gain)
            gain += rise
    add_last_frames(target, offset + whole, load4(source, whole) * gain, frames - whole)


@kernel
def spread(
    source: Floats, block: Block, offset: int, frames: int, lefts: tuple[float, float], rights: tuple[float, float]
) -> None:
    """`accumulate` into both sides of a block, in one pass."""
    left, right, whole = block.left, block.right, frames & ~3
    left_gain, left_rise = sweep(lefts[0], lefts[1], frames)
    right_gain, right_rise = sweep(rights[0], rights[1], frames)
    for index in range(0, whole, 4):
        values = load4(source, index)
        store4(left, offset + index, load4(left, offset + index) + values * left_gain)
        store4(right, offset + index, load4(right, offset + index) + values * right_gain)
        left_gain += left_rise
        right_gain += right_rise
    add_last_frames(left, offset + whole, load4(source, whole) * left_gain, frames - whole)
    add_last_frames(right, offset + whole, load4(source, whole) * right_gain, frames - whole)


@kernel
def silence(buffer: Floats, first: int, frames: int) -> None:
    """This may clear three frames more."""
    for index in range(first, first + frames, 4):
        store4(buffer, index, splat(0.0))


@kernel
def peak_and_energy(buffer: Floats, frames: int) -> tuple[float, float]:
    store4(buffer, frames, splat(0.0))
    peaks = energies = splat(0.0)
    for index in range(0, frames, 4):
        values = load4(buffer, index)
        peaks = louder(peaks, values)
        energies += values * values
    peak = max(max(lane(peaks, 0), lane(peaks, 1)), max(lane(peaks, 2), lane(peaks, 3)))
    return peak, lane(energies, 0) + lane(energies, 1) + lane(energies, 2) + lane(energies, 3)


@kernel
def split_channels(source: Floats, channels: int, frames: int, target: Floats, at: int, second_at: int) -> None:
    """Copy mono or interleaved stereo frames, each channel to its own place in `target`."""
    whole = frames & ~3
    for index in range(0, whole, 4):
        if channels == 1:
            store4(target, at + index, load4(source, index))
        else:
            low, high = load4(source, 2 * index), load4(source, 2 * index + 4)
            store4(target, at + index, evens(low, high))
            store4(target, second_at + index, odds(low, high))
    for index in range(whole, frames):
        target[at + index] = source[channels * index]
        target[second_at + index] = source[channels * index + channels - 1]


@kernel
def interleave(left: Floats, right: Floats, first: int, frames: int, target: Floats, at: int) -> None:
    whole = frames & ~3
    for index in range(0, whole, 4):
        a, b = load4(left, first + index), load4(right, first + index)
        store4(target, 2 * (at + index), quad(lane(a, 0), lane(b, 0), lane(a, 1), lane(b, 1)))
        store4(target, 2 * (at + index) + 4, quad(lane(a, 2), lane(b, 2), lane(a, 3), lane(b, 3)))
    for index in range(whole, frames):
        target[2 * (at + index)] = left[first + index]
        target[2 * (at + index) + 1] = right[first + index]
