"""Several inputs, each through its own FIR filter, summed into one output with no latency."""

import numpy as np

from audio_ecs.dsp.block import MAX_FRAMES
from audio_ecs.native.kernels import inlined, kernel
from audio_ecs.native.structs import I64, FloatRows, Floats, Struct
from audio_ecs.native.vectors import Quad, load4, splat, store4

TILE = 32
"""Frames convolved at once: enough independent sums to keep the multipliers busy."""

Sixteen = tuple[Quad, Quad, Quad, Quad]


class FilterBank(Struct):
    filters: FloatRows
    taps: I64  # a multiple of four
    inputs: FloatRows  # `taps` past frames, then the present block, which callers add into


def new_filter_bank(filters: FloatRows) -> FilterBank:
    count, taps = filters.shape
    return FilterBank(filters=filters, taps=taps, inputs=np.zeros((count, taps + MAX_FRAMES + TILE), np.float32))


@kernel
def copy_frames(source: Floats, start: int, target: Floats, at: int, frames: int) -> None:
    """Copy whole vectors, first to last, so it can also move frames towards the start of one array."""
    for frame in range(0, frames, 4):
        store4(target, at + frame, load4(source, start + frame))


@inlined
def _add_tap(sums: Sixteen, line: Floats, at: int, tap: Quad) -> Sixteen:
    a, b, c, d = sums
    return (
        a + load4(line, at) * tap,
        b + load4(line, at + 4) * tap,
        c + load4(line, at + 8) * tap,
        d + load4(line, at + 12) * tap,
    )


@inlined
def _store(out: Floats, at: int, sums: Sixteen) -> None:
    a, b, c, d = sums
    store4(out, at, a)
    store4(out, at + 4, b)
    store4(out, at + 8, c)
    store4(out, at + 12, d)


@kernel
def run_bank(bank: FilterBank, frames: int, scratch: Floats, out: Floats, at: int) -> None:
    """Add the block's output to `out[at:]`, and clear the inputs for the next. `scratch` has a tile to spare."""
    zero, taps = splat(0), bank.taps
    for frame in range(0, frames, TILE):
        early = late = (zero, zero, zero, zero)
        for row in range(len(bank.filters)):
            line, response = bank.inputs[row], bank.filters[row]
            for age in range(taps):
                tap, first = splat(response[age]), taps + frame - age
                early, late = _add_tap(early, line, first, tap), _add_tap(late, line, first + 16, tap)
        _store(scratch, frame, early)
        _store(scratch, frame + 16, late)
    for frame in range(frames):
        out[at + frame] += scratch[frame]
    for row in range(len(bank.inputs)):
        line = bank.inputs[row]
        copy_frames(line, frames, line, 0, taps)
        for frame in range(0, frames, 4):
            store4(line, taps + frame, zero)
