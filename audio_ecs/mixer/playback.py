"""Where a sound is in time. Real and virtual sounds move by these same rules, so they stay in step."""

import math

from audio_ecs.dsp.interpolate import ONE
from audio_ecs.dsp.ramp import Ramp, aim, move
from audio_ecs.mixer.samples import Samples
from audio_ecs.native.kernels import entry, inlined, kernel
from audio_ecs.native.memory import view
from audio_ecs.native.structs import F64, I64, Flag, Struct

LONGEST_SPAN = 1 << 22
"""In frames. Times the highest pitch, it still fits fixed point."""


class Playback(Struct):
    samples: I64  # an address, or 0 while the clip isn't ready
    clock: I64  # for a virtual sound, the frame at which this state was true; negative before it starts
    position: I64  # in fixed point
    wait: I64  # frames until it starts
    stop_wait: I64  # frames until a scheduled fade-out, or 0
    stop_fade: I64
    pitch: Ramp
    volume: Ramp
    envelope: Ramp  # the fade in and the fade out
    turning_power: F64  # for an equal-power fade: the power from which it set out
    equal_power: Flag
    looping: Flag
    wrapped: Flag
    paused: Flag
    begun: Flag
    stopping: Flag
    ended: Flag


@kernel
def fade_power(playback: Playback) -> float:
    """Fades that set out together keep their total, from wherever each had got to."""
    part, start = math.sin(playback.envelope.value * math.pi / 2) ** 2, playback.turning_power
    return start * part if playback.stopping else start + (1 - start) * part


@entry
def fade_gain(playback: Playback) -> float:
    return math.sqrt(fade_power(playback)) if playback.equal_power else playback.envelope.value


@inlined
def level(playback: Playback) -> float:
    return playback.volume.value * fade_gain(playback)


@inlined
def turn(playback: Playback, stopping: bool) -> None:
    """Get ready to fade out, or back in."""
    if playback.equal_power:
        playback.turning_power, playback.envelope.value = fade_power(playback), 1.0 if stopping else 0.0
    playback.stopping, playback.stop_wait = stopping, 0


@inlined
def _sooner(limit: int, countdown: int) -> int:
    return countdown if 0 < countdown < limit else limit


@inlined
def steady_frames(playback: Playback, limit: int) -> int:
    """Frames, up to `limit`, before a wait or a ramp runs out."""
    limit = _sooner(_sooner(limit, playback.pitch.frames), playback.volume.frames)
    limit = _sooner(_sooner(limit, playback.wait), playback.stop_wait)
    return _sooner(limit, playback.envelope.frames) if playback.samples and playback.wait == 0 else limit


@inlined
def mean_step(playback: Playback, frames: int) -> int:
    pitch = playback.pitch
    mean = pitch.value + (pitch.target - pitch.value) * frames / (2 * pitch.frames) if pitch.frames else pitch.value
    return int(mean * ONE + 0.5)


@inlined
def frames_until(playback: Playback, position: int, step: int, limit: int) -> int:
    """Frames, from 1 up to `limit`, that take the playhead to a position or past it."""
    distance = position - playback.position
    return limit if limit * step <= distance else max(1, (distance + step - 1) // max(step, 1))


@inlined
def wrap_or_end(playback: Playback) -> None:
    samples = view(Samples, playback.samples)
    if not playback.looping:
        playback.ended |= playback.position >= samples.length
    elif playback.position >= samples.loop_end:
        excess = playback.position - samples.loop_end
        playback.position = samples.loop_start + excess % (samples.loop_end - samples.loop_start)
        playback.wrapped = True


@kernel
def fade_out(playback: Playback, frames: int) -> None:
    if playback.begun and not playback.paused and frames > 0:
        turn(playback, True)
        aim(playback.envelope, 0.0, frames)
    else:
        playback.ended = True


@inlined
def pass_frames(playback: Playback, frames: int, step: int) -> None:
    """Move on by no more than `steady_frames`."""
    move(playback.pitch, frames)
    move(playback.volume, frames)
    if playback.wait > 0:
        playback.wait -= frames
    elif playback.samples:
        playback.begun = True
        playback.position += frames * step
        move(playback.envelope, frames)
        wrap_or_end(playback)
    if playback.stop_wait > 0:
        playback.stop_wait -= frames
        if playback.stop_wait == 0:
            fade_out(playback, playback.stop_fade)
    playback.ended |= playback.stopping and playback.envelope.frames == 0


@kernel
def catch_up(playback: Playback, clock: int) -> None:
    """Bring a virtual sound to the present."""
    while playback.clock < clock and not (playback.paused or playback.ended):
        frames = steady_frames(playback, min(clock - playback.clock, LONGEST_SPAN))
        pass_frames(playback, frames, mean_step(playback, frames))
        playback.clock += frames
    playback.clock = clock


@kernel
def next_change(playback: Playback) -> int:
    """The clock frame by which a virtual sound must be looked at again."""
    frames = LONGEST_SPAN if playback.paused else steady_frames(playback, LONGEST_SPAN)
    if playback.samples and not (playback.looping or playback.paused or playback.wait):
        frames = frames_until(playback, view(Samples, playback.samples).length, mean_step(playback, frames), frames)
    return playback.clock + frames
