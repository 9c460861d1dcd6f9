"""The reverb's memory, and the proportions of its delays."""

import math

import numpy as np

from audio_ecs.dsp.reverb.parts import AllPass, Clock, Poles, Ring, Row, Tap, new_poles, new_ring
from audio_ecs.native.structs import F32, F64, I64, Flag, Floats, S, Struct, Table

LINES = 16
GLIDE_SECONDS = 0.02

SMALLEST_ROOM_SECONDS = 0.03
LARGEST_ROOM_SECONDS = 0.14
"""The longest line, at either end of `room_size`."""
SHORTEST_LINE = 0.28
"""As a share of the longest."""
REFLECTIONS_SPAN = 0.5
"""Likewise."""
LONGEST_ONSET_SECONDS = 0.4
HISTORY_SECONDS = LONGEST_ONSET_SECONDS + REFLECTIONS_SPAN * LARGEST_ROOM_SECONDS

# The lengths below are uneven, so that echoes seldom coincide.
_LINE_JITTER = (0, 0.21, -0.17, 0.08, -0.26, 0.19, -0.05, 0.27, -0.22, 0.03, 0.24, -0.13, 0.11, -0.24, 0.16, 0)
_REFLECTION_TIMES = ((0.0, 0.19, 0.37, 0.61, 0.83), (0.07, 0.27, 0.49, 0.71, 1.0))
_REFLECTION_GAINS = ((1.0, -0.81, 0.7, 0.55, -0.46), (1.0, 0.83, -0.68, 0.56, -0.44))
_EARLY_DIFFUSER_MS = ((2.03, 3.31), (2.39, 2.93))
_LATE_DIFFUSER_MS = ((2.17, 3.59, 5.87, 9.11), (2.53, 4.07, 5.23, 8.29))
_SPIN_HZ = (0.61, -0.37, 0.89, -0.53, 0.47, -0.73, 0.31, -0.97)

_TONE_CORNER_HZ = 1500
_DAMPING_CORNER_HZ = 3000
_CHUNK_SECONDS = 0.0013


class Room(Struct):
    """The fields of `ReverbParameters`."""

    decay_time: F64
    damping: F64
    brightness: F64
    early_level: F64
    early_delay: F64
    late_level: F64
    late_delay: F64
    diffusion: F64
    density: F64
    room_size: F64
    wet: F64


class Reflection(Struct):
    tap: Tap
    time: F64  # as a share of the reflections' span
    gain: F64


class Side(Struct):
    """The way from one channel's input to its reflections and into the network."""

    frames: Floats  # a chunk of input, which is replaced by a chunk of output
    history: Ring
    reflections: Table[Reflection]
    early: Row
    early_diffusers: Table[AllPass]
    late_tap: Tap
    late: Row
    late_diffusers: Table[AllPass]


class Line(Struct):
    """One loop of the network."""

    tap: Tap
    row: Row
    length: F64  # as a share of the longest


class Spin(Struct):
    """An angle that turns steadily, by which two lines are rotated into each other."""

    cosine: F64
    sine: F64
    chunk_cosine: F64
    chunk_sine: F64


class ReverbState(Struct):
    wanted: Room  # the only field that the game thread writes
    room: Room  # what the current glide leads to
    sample_rate: F64
    clock: Clock
    filled: I64  # frames of the next chunk that have arrived

    glide_chunks: I64
    chunks_glided: I64
    turn: I64  # which taps may move next
    wet: F32
    next_wet: F32
    diffusion: F32
    next_diffusion: F32

    awake: Flag
    input_sounding: Flag  # in the last chunk, or in the frames since
    input_ignored: Flag  # the last chunk sounded, and the reverb slept through it
    quiet_frames: I64

    sides: Table[Side]
    lines: Table[Line]
    spins: Table[Spin]
    tone: Poles
    damping: Poles


def _table_of(rows: list[S]) -> Table[S]:
    table = Table(type(rows[0]), len(rows))
    for index, row in enumerate(rows):
        table[index] = row
    return table


def _new_row(chunk: int) -> Row:
    return Row(samples=np.zeros(chunk, np.float32))


def _new_diffusers(milliseconds: tuple[float, ...], sample_rate: float, chunk: int) -> Table[AllPass]:
    delays = [max(chunk, round(length * sample_rate / 1000)) for length in milliseconds]
    return _table_of([AllPass(ring=new_ring(delay, chunk), delay=delay) for delay in delays])


def _new_side(channel: int, sample_rate: float, chunk: int) -> Side:
    history = new_ring(HISTORY_SECONDS * sample_rate, chunk)
    pattern = zip(_REFLECTION_TIMES[channel], _REFLECTION_GAINS[channel], strict=True)
    total = math.hypot(*_REFLECTION_GAINS[channel])
    return Side(
        frames=np.zeros(chunk, np.float32),
        history=history,
        reflections=_table_of([Reflection(Tap(ring=history), time, gain / total) for time, gain in pattern]),
        early=_new_row(chunk),
        early_diffusers=_new_diffusers(_EARLY_DIFFUSER_MS[channel], sample_rate, chunk),
        late_tap=Tap(ring=history),
        late=_new_row(chunk),
        late_diffusers=_new_diffusers(_LATE_DIFFUSER_MS[channel], sample_rate, chunk),
    )


def _new_line(index: int, sample_rate: float, chunk: int) -> Line:
    rank = index * 7 % LINES  # so that both channels feed short lines and long ones
    length = SHORTEST_LINE ** ((rank + _LINE_JITTER[rank]) / (LINES - 1))
    ring = new_ring(length * LARGEST_ROOM_SECONDS * sample_rate, chunk)
    return Line(tap=Tap(ring=ring), row=_new_row(chunk), length=length)


def _new_spin(index: int, chunk_seconds: float) -> Spin:
    angle, step = 2.4 * index + 0.5, math.tau * _SPIN_HZ[index] * chunk_seconds
    return Spin(cosine=math.cos(angle), sine=math.sin(angle), chunk_cosine=math.cos(step), chunk_sine=math.sin(step))


def new_reverb(sample_rate: float) -> ReverbState:
    """A sleeping reverb, which stays silent until `wanted` describes a wet room."""
    chunk = 1 << max(2, round(math.log2(_CHUNK_SECONDS * sample_rate)))
    glide_chunks = round(GLIDE_SECONDS * sample_rate / chunk)
    return ReverbState(
        sample_rate=sample_rate,
        clock=Clock(chunk=chunk, progress_per_frame=1 / (glide_chunks * chunk)),
        glide_chunks=glide_chunks,
        sides=_table_of([_new_side(channel, sample_rate, chunk) for channel in range(2)]),
        lines=_table_of([_new_line(index, sample_rate, chunk) for index in range(LINES)]),
        spins=_table_of([_new_spin(index, chunk / sample_rate) for index in range(LINES // 2)]),
        tone=new_poles(_TONE_CORNER_HZ, sample_rate),
        damping=new_poles(_DAMPING_CORNER_HZ, sample_rate),
    )
