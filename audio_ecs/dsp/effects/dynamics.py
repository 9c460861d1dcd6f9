"""The compressor, and the limiter as an effect."""

import math

from audio_ecs.dsp.block import MAX_FRAMES, Block, new_buffer
from audio_ecs.dsp.effects.parts import NEPERS_PER_DB, Control, Level, Signal, flushed, from_db, read
from audio_ecs.dsp.limiter import LimiterState, limit, new_limiter
from audio_ecs.native.kernels import entry, inlined
from audio_ecs.native.structs import F64, Floats, Struct

DEEPEST_REDUCTION_DB = 200.0
_ROUNDING_MARGIN = 1 - 2.0**-23
"""Keeps a ceiling from being rounded up to a float32."""


class CompressorState(Struct):
    threshold_db: Control
    ratio: Control
    knee_db: Control
    makeup_db: Control
    attack: F64
    release: F64
    held_db: Level  # the reduction that the peaks ask for, falling at the release's rate
    reduction_db: Level  # follows that at the attack's rate


def new_compressor() -> CompressorState:
    level = Level(highest=DEEPEST_REDUCTION_DB)
    return CompressorState(ratio=Control(geometric=True), held_db=level, reduction_db=level)


@inlined
def _softened(over_db: float, knee_db: float) -> float:
    """How far a level counts as over the threshold, given that it is past the start of the knee."""
    if 2 * over_db >= knee_db or knee_db == 0:
        return over_db
    return (over_db + knee_db / 2) ** 2 / (2 * knee_db)


@inlined
def _recover(state: CompressorState, seconds: float) -> None:
    """What `compress` would do to the levels over a silence."""
    held, attack, release = state.held_db.value, seconds / state.attack, seconds / state.release
    apart = attack - release
    carried = math.exp(-attack) if abs(apart) < 1e-9 else (math.exp(-release) - math.exp(-attack)) / apart
    state.reduction_db.value = flushed(state.reduction_db.value * math.exp(-attack) + held * attack * carried)
    state.held_db.value = flushed(held * math.exp(-release))


@entry
def compress(state: CompressorState, signal: Signal) -> None:
    block = signal.wet
    left, right, held, reduction = block.left, block.right, state.held_db.value, state.reduction_db.value
    if not block.sounding:
        if held > 0 or reduction > 0:
            _recover(state, block.frames / block.sample_rate)
        return
    attack = math.exp(-1.0 / (state.attack * block.sample_rate))
    release = math.exp(-1.0 / (state.release * block.sample_rate))
    gliding = max(
        state.threshold_db.ramp.frames, state.ratio.ramp.frames, state.knee_db.ramp.frames, state.makeup_db.ramp.frames
    )
    threshold = slope = knee = knee_start = makeup = 0.0
    for frame in range(block.frames):
        if frame <= gliding:
            threshold, knee = read(state.threshold_db, frame), read(state.knee_db, frame)
            slope, makeup = 1.0 - 1.0 / read(state.ratio, frame), read(state.makeup_db, frame)
            knee_start = from_db(threshold - knee / 2)
        peak = max(abs(left[frame]), abs(right[frame]))
        asked = slope * _softened(math.log(peak) / NEPERS_PER_DB - threshold, knee) if peak > knee_start else 0.0
        held = max(asked, asked + (held - asked) * release)
        reduction = held + (reduction - held) * attack
        gain = from_db(makeup - reduction)
        left[frame] *= gain
        right[frame] *= gain
    state.held_db.value, state.reduction_db.value = flushed(held), flushed(reduction)


class LimiterEffectState(Struct):
    """Each frame is divided by its ceiling, limited to 1 and multiplied back, so that the ceiling can glide."""

    ceiling_db: Control
    release: F64
    gain: Level
    limiter: LimiterState
    dry_delay: LimiterState  # never limits: it keeps the dry sound in step, or a partial mix would be a comb filter
    ceilings: Floats  # of the look-ahead's frames, then the block's


def new_limiter_effect(sample_rate: float) -> LimiterEffectState:
    limiter = new_limiter(sample_rate, ceiling=1.0)
    return LimiterEffectState(
        gain=Level(value=1.0, highest=1.0),
        limiter=limiter,
        dry_delay=new_limiter(sample_rate, ceiling=1e30),
        ceilings=new_buffer(limiter.delay_frames + MAX_FRAMES),
    )


@inlined
def _limit_to_ceiling(state: LimiterEffectState, block: Block) -> None:
    left, right, ceilings, delay = block.left, block.right, state.ceilings, state.limiter.delay_frames
    ceiling = 0.0
    for frame in range(block.frames):
        if frame <= state.ceiling_db.ramp.frames:
            ceiling = from_db(read(state.ceiling_db, frame)) * _ROUNDING_MARGIN
        ceilings[delay + frame] = ceiling
        left[frame] /= ceilings[delay + frame]
        right[frame] /= ceilings[delay + frame]
    limit(state.limiter, block)
    for frame in range(block.frames):
        left[frame] *= ceilings[frame]
        right[frame] *= ceilings[frame]
    for frame in range(delay):
        ceilings[frame] = ceilings[block.frames + frame]


@entry
def limit_effect(state: LimiterEffectState, signal: Signal) -> None:
    limiter = state.limiter
    limiter.gain, limiter.release_seconds = state.gain.value, state.release
    if signal.wet.sounding:
        limit(state.dry_delay, signal.dry)
        _limit_to_ceiling(state, signal.wet)
    else:
        limit(limiter, signal.wet)
    state.gain.value = limiter.gain
