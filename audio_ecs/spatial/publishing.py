"""Hand a batch of changes to the mixer, so that all of them are heard from the same sample on."""

import math

from audio_ecs.dsp.block import MAX_FRAMES
from audio_ecs.dsp.interpolate import ONE
from audio_ecs.dsp.ramp import aim
from audio_ecs.mixer.lock import enter, leave
from audio_ecs.mixer.playback import Playback, catch_up, fade_out, next_change, turn, wrap_or_end
from audio_ecs.mixer.render import mix_block
from audio_ecs.mixer.samples import Samples
from audio_ecs.mixer.state import NOBODY, MixerState, Voice
from audio_ecs.mixer.voice import RING_OUT
from audio_ecs.native.kernels import entry, inlined, kernel
from audio_ecs.native.memory import view
from audio_ecs.spatial.rows import (
    FADE,
    FADE_BACK_IN,
    HIGHEST_PITCH,
    RESTORE,
    SEEK,
    START,
    STOP,
    Pool,
    Row,
    mark_changed,
    take_writes,
)
from audio_ecs.spatial.voice_allocation import deallocate, first_wait


@inlined
def _frames(mixer: MixerState, seconds: float) -> int:
    """The length of a fade, which is either none or long enough not to click."""
    return max(int(seconds * mixer.sample_rate + 0.5), mixer.declick_frames) if seconds > 0 else 0


@inlined
def _playback_of(row: Row, mixer: MixerState) -> Playback:
    return row.playback if row.slot == NOBODY else mixer.voices.slots[row.slot].playback


@kernel
def _release(row: Row, mixer: MixerState) -> None:
    """Make a sound virtual. Its voice fades out by itself, from its own copy of the playback."""
    if row.slot == NOBODY:
        return
    voice = mixer.voices.slots[row.slot]
    row.playback = voice.playback
    row.playback.clock = mixer.clock
    voice.row = NOBODY
    if not voice.heard or voice.linger == 0:
        voice.active = False
        mixer.voices.first_free = min(mixer.voices.first_free, row.slot)
    elif voice.linger < 0:
        aim(voice.declick, 0.0, mixer.declick_frames)
        voice.linger = mixer.declick_frames + RING_OUT
    row.slot = NOBODY


@inlined
def _grant(row: Row, index: int, mixer: MixerState) -> None:
    voices = mixer.voices
    slot = voices.first_free
    while slot < len(voices.slots) and voices.slots[slot].active:
        slot += 1
    voices.first_free = slot
    if slot == len(voices.slots):
        return
    voices.used = max(voices.used, slot + 1)
    voices.slots[slot] = mixer.blank_voice
    voice = voices.slots[slot]
    voice.active, voice.row, voice.linger, voice.bus = True, index, -1, row.fields.bus
    voice.playback = row.playback
    voice.streamed = view(Samples, row.samples).streamed
    voice.mix = row.former_mix
    spliced_in = row.seamless and mixer.outgoing_played == 0 and mixer.outgoing.frames > 0
    in_mid_sound = row.playback.position > 0 or row.playback.wrapped
    aim(voice.declick, 1.0, mixer.declick_frames if in_mid_sound and not spliced_in else 0)
    row.slot = slot


@inlined
def _start(pool: Pool, row: Row, mixer: MixerState) -> None:
    _release(row, mixer)
    playback = row.playback
    playback.envelope.value = 0.0
    playback.clock, playback.wait = mixer.clock, first_wait(pool, row, mixer, mixer.clock)
    playback.equal_power = row.equal_power
    aim(playback.envelope, 1.0, _frames(mixer, row.fields.fade_in))


@inlined
def _seek(row: Row, mixer: MixerState) -> None:
    _release(row, mixer)
    playback = row.playback
    playback.samples = row.samples
    playback.position = math.floor(min(row.seek_to * mixer.sample_rate, 2e9) * ONE + 0.5)
    row.travels = False
    playback.wrapped &= row.requests & RESTORE != 0
    playback.looping = row.fields.loop
    wrap_or_end(playback)


@inlined
def _stop(row: Row, playback: Playback, mixer: MixerState) -> None:
    wait = 0 if math.isnan(row.stop_at) else int(row.stop_at * mixer.sample_rate + 0.5) - mixer.clock
    if wait > 0:
        playback.stop_wait, playback.stop_fade = wait, max(_frames(mixer, row.stop_seconds), mixer.declick_frames)
    else:
        fade_out(playback, _frames(mixer, row.stop_seconds))


@inlined
def _carry_out_requests(pool: Pool, row: Row, mixer: MixerState) -> None:
    requests, fields = row.requests, row.fields
    if requests & RESTORE:
        row.playback.clock = mixer.clock
    elif row.slot == NOBODY and row.playback.clock >= 0:
        catch_up(row.playback, mixer.clock)
    if requests & START and not _playback_of(row, mixer).begun:
        _start(pool, row, mixer)
    if requests & SEEK:
        _seek(row, mixer)
    playback = _playback_of(row, mixer)
    starts_looping = fields.loop and not playback.looping and playback.samples != 0 and not playback.ended
    if starts_looping and playback.position >= view(Samples, playback.samples).loop_end:
        _release(row, mixer)
        playback = row.playback
        playback.position = view(Samples, playback.samples).loop_start
    playback.looping = fields.loop

    if requests & FADE:
        if not playback.begun:
            playback.volume.value = row.fade_from
        aim(playback.volume, fields.volume, max(_frames(mixer, row.fade_seconds), mixer.declick_frames))
    elif playback.volume.target != fields.volume:
        aim(playback.volume, fields.volume, mixer.glide if row.slot != NOBODY and playback.begun else 0)
    if requests & FADE_BACK_IN:
        playback.stop_wait = 0
        if playback.stopping:
            turn(playback, False)
            aim(playback.envelope, 1.0, max(_frames(mixer, fields.fade_in), mixer.declick_frames))
    if requests & STOP:
        _stop(row, playback, mixer)
    row.requests = 0


@inlined
def _steer(mixer: MixerState, row: Row, voice: Voice) -> None:
    """Send a voice towards its new gains and pitch. One that nobody has heard yet goes straight there."""
    mix, goal = voice.mix, row.mix
    voice.goal = goal
    voice.direction = row.bearing
    if row.seamless:
        mix.low_pass = goal.low_pass
    moved = mix.left != goal.left or mix.right != goal.right or mix.second_left != goal.second_left
    moved |= mix.second_right != goal.second_right or mix.send != goal.send or mix.low_pass != goal.low_pass
    voice.glide = mixer.glide if (voice.heard or row.seamless) and (moved or row.binaural) else 0
    if voice.glide == 0:
        voice.mix = goal
    pitch = min(row.fields.pitch * row.doppler, HIGHEST_PITCH)
    if pitch != voice.playback.pitch.target:
        gliding = voice.playback.begun and (voice.heard or row.seamless)
        aim(voice.playback.pitch, pitch, mixer.glide if gliding else 0)


@inlined
def _settle(pool: Pool, index: int, mixer: MixerState) -> None:
    """Carry out a row's requests, and take away a voice that it should no longer have."""
    row = pool.rows[index]
    take_writes(pool, index, False)
    _carry_out_requests(pool, row, mixer)
    if row.slot != NOBODY:
        voice = mixer.voices.slots[row.slot]
        head = pool.settings.binaural.state if row.binaural else 0
        if row.place == NOBODY or voice.playback.ended or voice.bus != row.fields.bus or voice.binaural.state != head:
            _release(row, mixer)
    row.playback.paused = row.fields.paused or row.held
    if row.playback.ended:
        deallocate(pool, index)
        row.live, pool.first_free = False, min(pool.first_free, index)
        pool.ended[pool.ended_count] = index
        pool.ended_count += 1


@inlined
def _voice_or_wait(pool: Pool, index: int, mixer: MixerState) -> None:
    row = pool.rows[index]
    if row.place != NOBODY and row.slot == NOBODY:
        _grant(row, index, mixer)
        if row.slot != NOBODY and row.binaural:
            mixer.voices.slots[row.slot].binaural = pool.settings.binaural
    if row.slot != NOBODY:
        _steer(mixer, row, mixer.voices.slots[row.slot])
    elif not row.seamless or row.attached:
        if row.playback.pitch.target != row.fields.pitch:  # it glides as a real voice would, to keep the same time
            moving = row.playback.begun and not row.playback.paused and row.fields.pitch > 0
            aim(row.playback.pitch, row.fields.pitch, mixer.glide if moving else 0)
        fading = (row.playback.stopping or row.playback.volume.frames > 0) and not row.playback.paused
        row.due = mixer.clock if fading else next_change(row.playback)  # its level counts in every choice
    playback = _playback_of(row, mixer)
    row.playback.stopping = playback.stopping
    row.level = playback.volume.value * (playback.envelope.value if playback.stopping else 1.0)
    row.starts_at = mixer.clock + playback.wait
    row.seamless &= not row.attached
    if row.attached and not playback.paused:
        row.favoured = row.slot != NOBODY or playback.wait > 0


@inlined
def _splice(mixer: MixerState) -> None:
    """Set aside the next moments of what plays now, for the new sound to fade in over."""
    outgoing, frames = mixer.outgoing, min(mixer.declick_frames, MAX_FRAMES)
    mix_block(mixer, frames)
    mixer.clock -= frames
    for index in range(frames):
        outgoing.left[index], outgoing.right[index] = mixer.output.left[index], mixer.output.right[index]
    outgoing.frames, mixer.outgoing_played = frames, 0


@entry
def publish(pool: Pool, mixer: MixerState) -> int:
    """Publish the rows that have changed. Returns how many sounds have ended, which are then first in `pool.ended`."""
    pool.ended_count = 0
    if pool.changed_count == 0 and not (mixer.voices.finished or pool.splice):
        return 0
    enter(mixer.mixer_lock)
    if pool.splice:
        _splice(mixer)
    if mixer.voices.finished:
        mixer.voices.finished = False
        for place in range(pool.allocated_count):
            if _playback_of(pool.rows[pool.allocated[place]], mixer).ended:
                mark_changed(pool, pool.allocated[place])
    for position in range(pool.changed_count):
        _settle(pool, pool.changed[position], mixer)
    if pool.splice:
        pool.splice = False
        for slot in range(mixer.voices.used):
            if mixer.voices.slots[slot].row == NOBODY:  # the splice has its fade-out already
                mixer.voices.slots[slot].linger = 0
    for position in range(pool.changed_count):
        index = pool.changed[position]
        pool.rows[index].is_changed = False
        if pool.rows[index].live:
            _voice_or_wait(pool, index, mixer)
    leave(mixer.mixer_lock)
    pool.changed_count = 0
    while pool.used and not pool.rows[pool.used - 1].live:
        pool.used -= 1
    return pool.ended_count
