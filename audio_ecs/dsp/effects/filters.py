"""Low-pass, high-pass, band-pass and the equalizer.

All are trapezoidal state-variable filters. These have the Audio EQ Cookbook's responses, and unlike its
direct forms they stay stable however fast their settings move.
"""

import math

from audio_ecs.dsp.block import Block
from audio_ecs.dsp.effects.parts import Control, Signal, flushed, from_db, read
from audio_ecs.dsp.ramp import aim
from audio_ecs.native.kernels import entry, inlined
from audio_ecs.native.structs import F64, I64, Flag, Struct, Table

HIGHEST_FREQUENCY = 0.499
"""As a share of the sample rate."""


class Integrators(Struct):
    band: F64
    low: F64


class Core(Struct):
    """A stereo filter whose output is a weighted sum of its high, band and low outputs."""

    left: Integrators
    right: Integrators
    tuning: F64  # tan(pi * frequency / sample rate)
    damping: F64  # 1 / q
    high_gain: F64
    band_gain: F64  # at the centre
    low_gain: F64


@inlined
def _tune(core: Core, frequency: float, q: float, sample_rate: float) -> None:
    core.tuning = math.tan(math.pi * min(frequency / sample_rate, HIGHEST_FREQUENCY))
    core.damping = 1.0 / q


@inlined
def _step(core: Core, memory: Integrators, sample: float, scale: float) -> float:
    band = (memory.band + core.tuning * (sample - memory.low)) * scale
    low = memory.low + core.tuning * band
    memory.band, memory.low = 2 * band - memory.band, 2 * low - memory.low
    band *= core.damping
    return core.high_gain * (sample - band - low) + core.band_gain * band + core.low_gain * low


@inlined
def _filter(core: Core, block: Block, start: int, end: int) -> None:
    left, right = block.left, block.right
    scale = 1.0 / (1.0 + core.tuning * (core.tuning + core.damping))
    for frame in range(start, end):
        left[frame] = _step(core, core.left, left[frame], scale)
        right[frame] = _step(core, core.right, right[frame], scale)
    for memory in (core.left, core.right):
        memory.band, memory.low = flushed(memory.band), flushed(memory.low)


class PassFilter(Struct):
    frequency_hz: Control
    q: Control
    core: Core


def new_pass_filter(*, high: float = 0.0, band: float = 0.0, low: float = 0.0) -> PassFilter:
    core = Core(high_gain=high, band_gain=band, low_gain=low)
    return PassFilter(frequency_hz=Control(geometric=True), q=Control(geometric=True), core=core)


@entry
def pass_filter(state: PassFilter, signal: Signal) -> None:
    block, frame = signal.wet, 0
    gliding = max(state.frequency_hz.ramp.frames, state.q.ramp.frames)
    while frame < block.frames:
        end = frame + 1 if frame < gliding else block.frames
        _tune(state.core, read(state.frequency_hz, frame), read(state.q, frame), block.sample_rate)
        _filter(state.core, block, frame, end)
        frame = end


class Section(Struct):
    """A band of the equalizer. It has a gain for each shape, so that it can glide from one shape to another."""

    frequency_hz: Control
    q: Control
    peak_db: Control
    low_shelf_db: Control
    high_shelf_db: Control
    core: Core
    running: Flag


class EqualizerState(Struct):
    sections: Table[Section]
    bands: I64  # the sections beyond these are flat, or on their way there


def new_equalizer(bands: int) -> EqualizerState:
    sections = Table(Section, bands)
    for section in sections:
        section.frequency_hz = section.q = Control(wanted=1.0, geometric=True)
    return EqualizerState(sections=sections)


@inlined
def _shape(section: Section, frame: int, sample_rate: float) -> None:
    core = section.core
    peak = from_db(read(section.peak_db, frame) / 2)
    low = from_db(read(section.low_shelf_db, frame) / 2)
    high = from_db(read(section.high_shelf_db, frame) / 2)
    _tune(core, read(section.frequency_hz, frame), read(section.q, frame) * peak, sample_rate)
    core.tuning *= math.sqrt(high / low)
    core.high_gain, core.band_gain, core.low_gain = high * high, peak * peak * low * high, low * low


@inlined
def _run_section(section: Section, block: Block) -> None:
    gliding, flat = 0, True
    for gain in (section.peak_db, section.low_shelf_db, section.high_shelf_db):
        gliding = max(gliding, gain.ramp.frames)
        flat &= gain.ramp.value == 0 and gain.ramp.target == 0
    if flat:
        section.running = False
        return
    if not section.running:  # a new band rises where it belongs, rather than sweeping over from the last one
        section.running = True
        for control in (section.frequency_hz, section.q):
            aim(control.ramp, control.ramp.target, 0)
        for memory in (section.core.left, section.core.right):
            memory.band = memory.low = 0.0
    gliding = max(gliding, section.frequency_hz.ramp.frames, section.q.ramp.frames)
    frame = 0
    while frame < block.frames:
        end = frame + 1 if frame < gliding else block.frames
        _shape(section, frame, block.sample_rate)
        _filter(section.core, block, frame, end)
        frame = end


@entry
def equalize(state: EqualizerState, signal: Signal) -> None:
    for index in range(len(state.sections)):
        _run_section(state.sections[index], signal.wet)
