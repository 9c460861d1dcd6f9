"""What the reverb is made of: delay rings, taps that move without a change of pitch, shelves and all-passes.

Each works on one chunk, four frames at a time. Delays are whole frames, so a trip around a loop loses no treble.
"""

import math

import numpy as np

from audio_ecs.native.kernels import inlined, kernel
from audio_ecs.native.structs import F32, F64, I64, Flag, Floats, Struct
from audio_ecs.native.vectors import Quad, lane, load4, quad, splat, store4

TREBLE_HZ = 5000
"""Where a shelf's high gain is met."""

ALMOST_ZERO = 1e-18
"""What an empty row holds. It keeps every recursion clear of denormal numbers, which can be very slow."""


class Clock(Struct):
    """Where the current chunk lies in time, and in the glide from one tuning to the next."""

    frame: I64
    chunk: I64  # frames; a power of two
    progress: F32  # from 0 to 1, at the chunk's start
    progress_per_frame: F32


class Ring(Struct):
    """A delay line. Its first two chunks are repeated after its end, so that no read has to wrap."""

    samples: Floats
    mask: I64


class Zeros(Struct):
    """The feed-forward half of a shelf: weights for a frame and the two before it."""

    now: F32
    previous: F32
    earlier: F32


class Poles(Struct):
    """The feedback half of a second-order shelf, as its effect on the next four frames.

    It never changes. A glide between two sets of zeros then can't be louder than either, which keeps loops stable.
    """

    effects: Floats  # four frames for each of two remembered outputs, then for each of four inputs
    warped_corner: F64
    treble_steepness: F64  # (TREBLE_HZ / corner) ** 4, both warped


class Row(Struct):
    """One chunk of a signal, and what its poles remember of the chunk before."""

    samples: Floats
    previous: F32
    earlier: F32


class Tap(Struct):
    """A filtered read from a ring, gliding from one delay and filter to the next."""

    ring: Ring
    delay: I64
    next_delay: I64
    zeros: Zeros
    next_zeros: Zeros
    gliding: Flag


class AllPass(Struct):
    ring: Ring
    delay: I64


def new_ring(longest_delay: float, chunk: int) -> Ring:
    length = 1 << math.ceil(math.log2(longest_delay + 2 * chunk))
    return Ring(samples=np.zeros(length + 2 * chunk, np.float32), mask=length - 1)


def new_poles(corner_hz: float, sample_rate: float) -> Poles:
    """Butterworth poles. At low rates the corner and the treble both move below the Nyquist frequency."""
    corner = math.tan(math.pi * min(corner_hz / sample_rate, 0.35))
    treble = math.tan(math.pi * min(TREBLE_HZ / sample_rate, 0.45))
    scale = 1 + math.sqrt(2) * corner + corner**2
    from_previous, from_earlier = 2 * (1 - corner**2) / scale, 2 * math.sqrt(2) * corner / scale - 1
    causes = np.eye(6)  # two remembered outputs, then four inputs
    for frame in range(2, 6):
        causes[:, frame] += from_previous * causes[:, frame - 1] + from_earlier * causes[:, frame - 2]
    effects = np.ascontiguousarray(causes[:, 2:], np.float32).ravel()
    return Poles(effects=effects, warped_corner=corner, treble_steepness=(treble / corner) ** 4)


@kernel
def move_tap(tap: Tap, frames: float, its_turn: bool) -> None:
    """End the move that a tap was making, and start another if it may."""
    tap.delay = tap.next_delay
    if its_turn:
        tap.next_delay = int(frames + 0.5)


@kernel
def shape_tap(tap: Tap, poles: Poles, gain: float, treble: float) -> None:
    """Head for `gain` at low frequencies and `gain * treble` at TREBLE_HZ, or as little as a low-pass leaves there."""
    steepness, corner = poles.treble_steepness, poles.warped_corner
    top = math.sqrt(max(0.0, (treble * treble * (1 + steepness) - 1) / steepness))
    middle, bottom = math.sqrt(2 * top) * corner, corner * corner
    scale = gain / (1 + math.sqrt(2.0) * corner + bottom)
    tap.zeros = tap.next_zeros
    old, new = tap.zeros, tap.next_zeros
    new.now = (top + middle + bottom) * scale
    new.previous = 2 * (bottom - top) * scale
    new.earlier = (top - middle + bottom) * scale
    tap.gliding = (tap.delay != tap.next_delay) | (old.now != new.now) | (old.previous != new.previous)


@inlined
def glide(clock: Clock, start: float, end: float) -> tuple[Quad, Quad]:
    """A gliding value at the chunk's first four frames, and what to add for the next four."""
    slope = splat((end - start) * clock.progress_per_frame)
    return splat(start + (end - start) * clock.progress) + slope * quad(1, 2, 3, 4), slope * splat(4)


@inlined
def mirror(ring: Ring, clock: Clock) -> None:
    """Finish writing a chunk to a ring."""
    start, samples, length = clock.frame & ring.mask, ring.samples, ring.mask + 1
    if start < 2 * clock.chunk:
        for frame in range(start, start + clock.chunk, 4):
            store4(samples, length + frame, load4(samples, frame))


@inlined
def _weigh(samples: Floats, at: int, total: Quad, earlier: Quad, previous: Quad, now: Quad) -> Quad:
    return total + earlier * load4(samples, at) + previous * load4(samples, at + 1) + now * load4(samples, at + 2)


@inlined
def _add_gliding_tap(row: Row, tap: Tap, clock: Clock) -> None:
    """A tap that moves is read twice: it fades out at the old delay while it fades in at the new."""
    samples, total, old, new = tap.ring.samples, row.samples, tap.zeros, tap.next_zeros
    reads = 1 if tap.delay == tap.next_delay else 2
    for read in range(reads):
        of_old, of_new = read == 0, read == reads - 1
        at = (clock.frame - (tap.next_delay if read else tap.delay) - 2) & tap.ring.mask
        earlier, earlier_step = glide(clock, old.earlier * of_old, new.earlier * of_new)
        previous, previous_step = glide(clock, old.previous * of_old, new.previous * of_new)
        now, now_step = glide(clock, old.now * of_old, new.now * of_new)
        for frame in range(0, clock.chunk, 4):
            store4(total, frame, _weigh(samples, at + frame, load4(total, frame), earlier, previous, now))
            earlier, previous, now = earlier + earlier_step, previous + previous_step, now + now_step


@kernel
def add_tap(row: Row, tap: Tap, clock: Clock) -> None:
    """Add to a row what a tap reads, before its poles."""
    if tap.gliding:
        _add_gliding_tap(row, tap, clock)
        return
    samples, total, at = tap.ring.samples, row.samples, (clock.frame - tap.delay - 2) & tap.ring.mask
    earlier, previous, now = splat(tap.zeros.earlier), splat(tap.zeros.previous), splat(tap.zeros.now)
    for frame in range(0, clock.chunk, 4):
        store4(total, frame, _weigh(samples, at + frame, load4(total, frame), earlier, previous, now))


@inlined
def _through_poles(effects: tuple[Quad, Quad, Quad, Quad, Quad, Quad], before: Quad, inputs: Quad) -> Quad:
    earlier, previous, first, second, third, fourth = effects
    outputs = first * splat(lane(inputs, 0)) + second * splat(lane(inputs, 1))
    outputs = outputs + third * splat(lane(inputs, 2)) + fourth * splat(lane(inputs, 3))
    return outputs + earlier * splat(lane(before, 2)) + previous * splat(lane(before, 3))


@kernel
def apply_poles(one: Row, other: Row, poles: Poles, chunk: int) -> None:
    """Filter two rows in place. Either alone would leave the processor waiting for its last result."""
    table, ones, others = poles.effects, one.samples, other.samples
    effects = load4(table, 0), load4(table, 4), load4(table, 8), load4(table, 12), load4(table, 16), load4(table, 20)
    a, b = quad(0, 0, one.earlier, one.previous), quad(0, 0, other.earlier, other.previous)
    for frame in range(0, chunk, 4):
        a = _through_poles(effects, a, load4(ones, frame))
        b = _through_poles(effects, b, load4(others, frame))
        store4(ones, frame, a)
        store4(others, frame, b)
    one.earlier, one.previous = lane(a, 2), lane(a, 3)
    other.earlier, other.previous = lane(b, 2), lane(b, 3)


@kernel
def diffuse(row: Row, all_pass: AllPass, clock: Clock, start: float, end: float) -> None:
    """Smear a row in time without colouring it, by a feedback that glides from `start` to `end`."""
    signal, ring = row.samples, all_pass.ring
    samples, written, read = ring.samples, clock.frame & ring.mask, (clock.frame - all_pass.delay) & ring.mask
    feedback, step = glide(clock, start, end)
    for frame in range(0, clock.chunk, 4):
        delayed = load4(samples, read + frame)
        fed = load4(signal, frame) + feedback * delayed
        store4(samples, written + frame, fed)
        store4(signal, frame, delayed - feedback * fed)
        feedback += step
    mirror(ring, clock)


@kernel
def fill(samples: Floats, chunk: int, value: float) -> None:
    for frame in range(0, chunk, 4):
        store4(samples, frame, splat(value))


@kernel
def power(left: Floats, right: Floats, chunk: int) -> float:
    """The mean over a chunk of both channels' squares."""
    total = splat(0)
    for frame in range(0, chunk, 4):
        a, b = load4(left, frame), load4(right, frame)
        total += a * a + b * b
    return (lane(total, 0) + lane(total, 1) + lane(total, 2) + lane(total, 3)) / (2 * chunk)
