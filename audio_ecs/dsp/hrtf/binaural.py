"""Rendering voices for headphones.

A voice is only delayed for each ear and added, with its direction's weights, to the inputs of a few basis
filters. Those are convolved once for the whole bus, so a voice's cost doesn't depend on their length.
"""

from audio_ecs.dsp.block import Block
from audio_ecs.dsp.buffers import sloped
from audio_ecs.dsp.hrtf.arrival import Arrival
from audio_ecs.dsp.hrtf.ear_delay import read_delayed
from audio_ecs.dsp.hrtf.filter_bank import FilterBank, copy_frames, run_bank
from audio_ecs.dsp.hrtf.head_grid import Grid, Placement, place
from audio_ecs.native.kernels import entry, inlined, kernel
from audio_ecs.native.structs import F32, I64, Floats, Ints, Struct, Table
from audio_ecs.native.vectors import Quad, lane, load4, splat, store4

EARS = 2


class PlacedVoice(Struct):
    history: Floats  # its latest samples
    now: Placement
    target: Placement
    # The direction that `target` was looked up for.
    right: F32
    up: F32
    forward: F32


class Ear(Struct):
    """One side of one bus."""

    basis: FilterBank
    common: FilterBank
    first_weight: I64  # where this ear's weights start in a placement
    lag_sign: F32


class BinauralState(Struct):
    grid: Grid
    voices: Table[PlacedVoice]
    ears: Table[Ear]  # left then right, for each bus
    ringing: Ints  # for each bus, the frames until its filters are empty
    ring_frames: I64  # what a voice sets that to
    interpolation: Floats
    line: Floats  # the present voice's history, then its span
    scratch: Floats


@inlined
def _add_to(line: Floats, at: int, sound: Quad, gains: tuple[Quad, Quad]) -> tuple[Quad, Quad]:
    """Add four frames under a `sloped` gain, and return that gain moved on."""
    gain, step = gains
    store4(line, at, load4(line, at) + sound * gain)
    return gain + step, step


@kernel
def _spread(sound: Floats, arrival: Arrival, voice: PlacedVoice, progress: float, ear: Ear) -> None:
    """Add one ear's sound to the basis inputs, while the weights go `progress` of the way to their target.

    The voice's gain rides on the weights. That is free, and a fade to zero ends at once in both ears.
    """
    inputs, frames, start = ear.basis.inputs, arrival.frames, ear.basis.taps + arrival.offset
    store4(sound, frames, splat(0))  # the last vector runs past the span, and must add nothing there
    for row in range(0, len(inputs), 4):
        at = ear.first_weight + row
        before = load4(voice.now.weights, at)
        after = before + (load4(voice.target.weights, at) - before) * splat(progress)
        store4(voice.now.weights, at, after)
        gains = before * splat(arrival.gain_start)
        slopes = (after * splat(arrival.gain_end) - gains) * splat(1 / frames)
        line_a, gain_a = inputs[row], sloped(lane(gains, 0), lane(slopes, 0))
        line_b, gain_b = inputs[row + 1], sloped(lane(gains, 1), lane(slopes, 1))
        line_c, gain_c = inputs[row + 2], sloped(lane(gains, 2), lane(slopes, 2))
        line_d, gain_d = inputs[row + 3], sloped(lane(gains, 3), lane(slopes, 3))
        for frame in range(0, frames, 4):
            samples = load4(sound, frame)
            gain_a = _add_to(line_a, start + frame, samples, gain_a)
            gain_b = _add_to(line_b, start + frame, samples, gain_b)
            gain_c = _add_to(line_c, start + frame, samples, gain_c)
            gain_d = _add_to(line_d, start + frame, samples, gain_d)


@inlined
def _steer(grid: Grid, voice: PlacedVoice, arrival: Arrival) -> None:
    if arrival.fresh or arrival.right != voice.right or arrival.up != voice.up or arrival.forward != voice.forward:
        voice.right, voice.up, voice.forward = arrival.right, arrival.up, arrival.forward
        place(grid, voice.right, voice.up, voice.forward, voice.target)
    if arrival.fresh:
        place(grid, voice.right, voice.up, voice.forward, voice.now)
        for frame in range(0, len(voice.history), 4):
            store4(voice.history, frame, splat(0))


@entry
def add_voice(state: BinauralState, arrival: Arrival) -> None:
    """Add one span of a voice to its bus."""
    voice, frames = state.voices[arrival.slot], arrival.frames
    _steer(state.grid, voice, arrival)
    progress = frames / max(arrival.glide_frames, frames)
    lag_start = voice.now.lag
    voice.now.lag += (voice.target.lag - lag_start) * progress

    past = len(voice.history)
    copy_frames(voice.history, 0, state.line, 0, past)
    copy_frames(arrival.samples, 0, state.line, past, frames)
    copy_frames(state.line, frames, voice.history, 0, past)
    for side in range(EARS):
        ear = state.ears[EARS * arrival.bus + side]
        start, end = ear.lag_sign * lag_start, ear.lag_sign * voice.now.lag
        read_delayed(state.line, past, frames, start, end, state.interpolation, state.scratch)
        _spread(state.scratch, arrival, voice, progress, ear)
    state.ringing[arrival.bus] = max(state.ringing[arrival.bus], arrival.offset + frames + state.ring_frames)


@entry
def finish_bus(state: BinauralState, bus: int, block: Block) -> None:
    """Add the bus's voices, and the ringing of earlier ones, to its block. Call it once a block, after them."""
    if state.ringing[bus] <= 0:
        return
    state.ringing[bus] -= block.frames
    for side in range(EARS):
        ear = state.ears[EARS * bus + side]
        run_bank(ear.basis, block.frames, state.scratch, ear.common.inputs[0], ear.common.taps)
        run_bank(ear.common, block.frames, state.scratch, block.right if side else block.left, 0)
    block.sounding = True
