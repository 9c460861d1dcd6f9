"""The effects made of a delay line: echo and chorus."""

import math

import numpy as np

from audio_ecs.dsp.effects.parts import GLIDE_SECONDS, Control, Level, Signal, flushed, read
from audio_ecs.native.kernels import entry, inlined
from audio_ecs.native.structs import F64, I64, Floats, Struct

DAMPING_HZ = 2000.0
SWEEP_GLIDE_SECONDS = 0.25
"""Moving a chorus's delay bends the pitch, so it moves more slowly than other settings."""


def _new_line(frames: float) -> Floats:
    """A ring whose length is a power of two, with room to interpolate."""
    return np.zeros(1 << (math.ceil(frames) + 4).bit_length(), np.float32)


@inlined
def _wrapped(line: Floats, position: int) -> int:
    return position & (len(line) - 1)


class EchoChannel(Struct):
    line: Floats
    bass: F64


class EchoState(Struct):
    time: F64
    feedback: Control
    damping: Control
    left: EchoChannel
    right: EchoChannel
    position: I64
    tap: I64  # in frames
    old_tap: I64
    crossfade_frames: I64  # still to go


def new_echo(sample_rate: float, longest: float) -> EchoState:
    left, right = (EchoChannel(line=_new_line(longest * sample_rate)) for _ in range(2))
    return EchoState(left=left, right=right)


@entry
def echo(state: EchoState, signal: Signal) -> None:
    block = signal.wet
    wanted, crossfade = round(state.time * block.sample_rate), int(GLIDE_SECONDS * block.sample_rate)
    smoothing = 1.0 - math.exp(-2 * math.pi * DAMPING_HZ / block.sample_rate)
    if signal.at_once:
        state.tap, state.crossfade_frames = wanted, 0
    position, tap, old_tap, fading = state.position, state.tap, state.old_tap, state.crossfade_frames
    for channel, samples in ((state.left, block.left), (state.right, block.right)):
        position, tap, old_tap, fading = state.position, state.tap, state.old_tap, state.crossfade_frames
        line, bass = channel.line, channel.bass
        for frame in range(block.frames):
            if fading == 0 and tap != wanted:
                old_tap, tap, fading = tap, wanted, crossfade
            heard = np.float64(line[_wrapped(line, position - tap)])
            if fading > 0:
                heard += (line[_wrapped(line, position - old_tap)] - heard) * fading / crossfade
                fading -= 1
            bass += (heard - bass) * smoothing
            returned = (heard + (bass - heard) * read(state.damping, frame)) * read(state.feedback, frame)
            line[_wrapped(line, position)] = flushed(samples[frame] + returned)
            samples[frame] = heard
            position += 1
        channel.bass = flushed(bass)
    state.position, state.tap, state.old_tap, state.crossfade_frames = position, tap, old_tap, fading


class ChorusState(Struct):
    rate_hz: F64
    depth: Control
    delay: Control
    feedback: Control
    spread: Control
    phase: Level  # in cycles
    left: Floats
    right: Floats
    position: I64


def new_chorus(sample_rate: float, longest: float) -> ChorusState:
    slow = Control(glide_seconds=SWEEP_GLIDE_SECONDS, reads_back=True)
    left, right = (_new_line(2 * longest * sample_rate) for _ in range(2))
    return ChorusState(depth=slow, delay=slow, spread=slow, phase=Level(highest=1.0), left=left, right=right)


@inlined
def _sweep(line: Floats, position: int, delay: float, sample: float, feedback: float) -> float:
    """Read `delay` frames back on a Catmull-Rom spline, and record the sample."""
    delay = max(delay, 2.0)
    whole = int(delay)
    part, at = delay - whole, position - whole
    newer, near = line[_wrapped(line, at + 1)], line[_wrapped(line, at)]
    far, older = line[_wrapped(line, at - 1)], line[_wrapped(line, at - 2)]
    cubic = 3.0 * (near - far) + older - newer
    square = 2.0 * newer - 5.0 * near + 4.0 * far - older
    heard: float = near + 0.5 * part * (far - newer + part * (square + part * cubic))
    line[_wrapped(line, position)] = flushed(sample + feedback * heard)
    return heard


@entry
def chorus(state: ChorusState, signal: Signal) -> None:
    block = signal.wet
    cycles, angle = state.rate_hz / block.sample_rate, math.tau * state.phase.value
    state.phase.value = (state.phase.value + cycles * block.frames) % 1.0
    if not block.sounding:
        return
    # Points on the unit circle, which turn by multiplication and so spare a sine for every frame.
    sweep = complex(math.cos(angle), math.sin(angle))
    turn = complex(math.cos(math.tau * cycles), math.sin(math.tau * cycles))
    lead, left, right = 0j, block.left, block.right
    for frame in range(block.frames):
        if frame <= state.spread.ramp.frames:
            spread = math.pi * read(state.spread, frame)
            lead = complex(math.cos(spread), math.sin(spread))
        delay, feedback = read(state.delay, frame) * block.sample_rate, read(state.feedback, frame)
        reach, position = delay * read(state.depth, frame), state.position + frame
        left[frame] = _sweep(state.left, position, delay + reach * sweep.imag, left[frame], feedback)
        right[frame] = _sweep(state.right, position, delay + reach * (sweep * lead).imag, right[frame], feedback)
        sweep *= turn
    state.position += block.frames
