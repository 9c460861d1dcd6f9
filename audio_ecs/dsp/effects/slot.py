"""What is done for every effect: gliding settings, wet and dry, fading in and out, and going to sleep."""

import math

import numpy as np

from audio_ecs.dsp.block import MAX_FRAMES, Block
from audio_ecs.dsp.effects.parts import GLIDE_SECONDS, Control, Signal, ramp_at
from audio_ecs.dsp.ramp import Ramp, aim, move
from audio_ecs.native.kernels import entry, inlined, kernel
from audio_ecs.native.memory import call, view
from audio_ecs.native.structs import I64, Flag, Floats, Ints, Struct

INAUDIBLE = np.float32(1e-6)
LOUDEST = np.float32(1e6)


class Slot(Struct):
    """One running effect."""

    kernel: I64
    state: I64  # the address of the kernel's first argument
    controls: Ints  # the addresses of the state's controls
    keeps_time: Flag
    memory_frames: I64
    awake_frames: I64  # left until it sleeps, unless it hears or makes a sound
    signal: Signal
    mix: Control
    presence: Ramp  # 0 outside the chain, 1 inside
    wanted: Flag  # as the game last stored it


class Lineup(Struct):
    slots: Ints  # their addresses
    at_once: Flag  # the next block jumps to every setting


class ChainState(Struct):
    lineup: Lineup
    after_silence: Flag  # the last block was silent, so changes needn't glide and can meet a sound's first sample


@kernel
def _follow(control: Control, sample_rate: float, at_once: bool) -> None:
    target = math.log(control.wanted) if control.geometric else control.wanted
    if at_once or target != control.ramp.target:
        aim(control.ramp, target, 0 if at_once else int(max(control.glide_seconds, GLIDE_SECONDS) * sample_rate))


@kernel
def _tame(samples: Floats, frames: int) -> bool:
    """Keep NaN and overflow from spreading, and tell whether there is anything to hear."""
    audible = False
    for frame in range(frames):
        sample = samples[frame]
        size = abs(sample)
        audible |= size > INAUDIBLE
        capped = LOUDEST if sample > 0 else -LOUDEST
        samples[frame] = sample if size <= LOUDEST else capped if size < np.float32(np.inf) else np.float32(0)
    return audible


@kernel
def _feed(slot: Slot, source: Floats, dry: Floats, wet: Floats, frames: int) -> None:
    """The input fades as well as the output, or a delay line would record the edge and play it later."""
    _tame(source, frames)
    for frame in range(frames):
        dry[frame] = wet[frame] = source[frame]
    for frame in range(frames if slot.presence.target == 0 else min(frames, slot.presence.frames)):
        dry[frame] = wet[frame] = source[frame] * ramp_at(slot.presence, frame)


@kernel
def _blend(slot: Slot, out: Floats, dry: Floats, wet: Floats, frames: int) -> None:
    if slot.presence.value == 1 and slot.presence.frames == 0 and slot.mix.ramp.frames == 0:
        dry_gain, wet_gain = np.float32(1 - slot.mix.ramp.value), np.float32(slot.mix.ramp.value)
        for frame in range(frames):
            out[frame] = dry[frame] * dry_gain + wet[frame] * wet_gain
        return
    for frame in range(frames):
        presence, mix = ramp_at(slot.presence, frame), ramp_at(slot.mix.ramp, frame)
        # The effect's path has been faded twice, so the way around it makes up the square.
        out[frame] = out[frame] * (1 - presence * presence) + (dry[frame] * (1 - mix) + wet[frame] * mix) * presence


@inlined
def _run_awake(slot: Slot, block: Block, at_once: bool, after_silence: bool) -> None:
    signal, dry, wet, frames = slot.signal, slot.signal.dry, slot.signal.wet, block.frames
    signal.at_once = at_once or slot.awake_frames == 0
    dry.sounding = wet.sounding = True
    _follow(slot.mix, block.sample_rate, signal.at_once or after_silence)
    for index in range(len(slot.controls)):
        control = view(Control, slot.controls[index])
        _follow(control, block.sample_rate, signal.at_once or (after_silence and not control.reads_back))

    _feed(slot, block.left, dry.left, wet.left, frames)
    _feed(slot, block.right, dry.right, wet.right, frames)
    call(slot.kernel, (slot.state, signal))
    if _tame(wet.left, frames) | _tame(wet.right, frames) or block.sounding:
        _blend(slot, block.left, dry.left, wet.left, frames)
        _blend(slot, block.right, dry.right, wet.right, frames)
        block.sounding = True
        slot.awake_frames = slot.memory_frames
    else:
        slot.awake_frames = max(int(signal.ringing), slot.awake_frames - frames)

    move(slot.mix.ramp, frames)
    for index in range(len(slot.controls)):
        move(view(Control, slot.controls[index]).ramp, frames)
    if slot.awake_frames == 0:
        for frame in range(MAX_FRAMES):
            wet.left[frame] = wet.right[frame] = 0.0


@inlined
def _run_slot(slot: Slot, block: Block, at_once: bool, after_silence: bool) -> None:
    signal, target = slot.signal, 1.0 if slot.wanted else 0.0
    if at_once or after_silence:
        aim(slot.presence, target, 0)
    elif slot.presence.target != target:
        aim(slot.presence, target, int(GLIDE_SECONDS * block.sample_rate))
    signal.dry.frames = signal.wet.frames = block.frames
    if block.sounding or slot.awake_frames > 0:
        _run_awake(slot, block, at_once, after_silence)
    elif slot.keeps_time:
        signal.dry.sounding = signal.wet.sounding = False
        call(slot.kernel, (slot.state, signal))
    move(slot.presence, block.frames)


@entry
def run_chain(chain: ChainState, block: Block) -> None:
    """Called for every block of a bus that has had effects, even a silent one."""
    lineup = chain.lineup
    for address in lineup.slots:
        _run_slot(view(Slot, address), block, lineup.at_once, chain.after_silence)
    lineup.at_once, chain.after_silence = False, not block.sounding
