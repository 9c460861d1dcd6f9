"""The fractional, gliding delay with which a sound reaches one ear."""

import math

import numpy as np

from audio_ecs.dsp.buffers import sloped
from audio_ecs.dsp.hrtf.filter_bank import copy_frames
from audio_ecs.native.kernels import inlined, kernel
from audio_ecs.native.structs import Floats
from audio_ecs.native.vectors import Quad, lane, load4, splat, store4

TAPS = 6
LATENCY_FRAMES = TAPS // 2 - 1
"""Added to every delay, so that interpolation needs no future samples."""

PHASES = 1024
GLIDE_STEP = 1 / 8
"""A glide is a chain of crossfades between delays this many frames apart: too near to comb."""


def history_frames(longest_delay: float) -> int:
    """How many past samples `read_delayed` may need, in whole vectors."""
    return 4 * math.ceil((longest_delay + TAPS) / 4)


def interpolation_table() -> Floats:
    """`TAPS` taps, oldest sample first, for each of `PHASES` fractions of a frame."""
    radians = np.linspace(0.01, 0.65 * np.pi, 64)[:, None]
    emphasis = 1 / radians  # errors that vary with the fraction are easiest to hear on low tones
    taps = emphasis * np.exp(-1j * radians * np.arange(TAPS)[::-1])
    wanted = emphasis * np.exp(-1j * radians * (LATENCY_FRAMES + np.arange(PHASES) / PHASES))
    table = np.linalg.lstsq(np.vstack([taps.real, taps.imag]), np.vstack([wanted.real, wanted.imag]))[0]
    return table.T.astype(np.float32).ravel()


@inlined
def _tap(table: Floats, now: int, delay: float) -> tuple[int, Quad, Quad]:
    """The first sample to read for a delay, and taps 0 to 3 and 2 to 5. A negative delay counts as none."""
    phases = int(max(delay, 0.0) * PHASES + 0.5)
    row = phases % PHASES * TAPS
    return now - phases // PHASES - (TAPS - 1), load4(table, row), load4(table, row + 2)


@inlined
def _read(line: Floats, tap: tuple[int, Quad, Quad], frame: int) -> Quad:
    first, older, newer = tap
    at = first + frame
    total = load4(line, at) * splat(lane(older, 0)) + load4(line, at + 1) * splat(lane(older, 1))
    total = total + load4(line, at + 2) * splat(lane(older, 2)) + load4(line, at + 3) * splat(lane(older, 3))
    return total + load4(line, at + 4) * splat(lane(newer, 2)) + load4(line, at + 5) * splat(lane(newer, 3))


@kernel
def read_delayed(line: Floats, now: int, frames: int, start: float, end: float, table: Floats, out: Floats) -> None:
    """Read `frames` from `line[now]` on, while the delay glides from `start` to `end`. Writes whole vectors."""
    if start <= 0 and end <= 0:
        copy_frames(line, now - LATENCY_FRAMES, out, 0, frames)
        return
    slope = (end - start) / frames
    stride = 4 * max(1, int(min(GLIDE_STEP / max(abs(slope), 1e-9), frames + 3) / 4))
    leaving = _tap(table, now, start)
    first = 0
    while first < frames:
        last = min(first + stride, frames)
        coming = _tap(table, now, start + slope * last)
        share, step = sloped(0.0, 1 / (last - first))
        for frame in range(first, last, 4):
            old = _read(line, leaving, frame)
            store4(out, frame, old + share * (_read(line, coming, frame) - old))
            share += step
        leaving, first = coming, last
