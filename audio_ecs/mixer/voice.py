"""Render one voice into its bus."""

from audio_ecs.dsp.buffers import accumulate, silence, spread
from audio_ecs.dsp.interpolate import (
    FRACTION_BITS,
    HISTORY,
    ONE,
    OVERREAD,
    SHIFT_ROUNDING,
    mix_pitched,
    on_grid,
    read_pitched,
    read_shifted,
)
from audio_ecs.dsp.low_pass import apply_low_pass
from audio_ecs.dsp.ramp import aim, move
from audio_ecs.mixer.playback import frames_until, level, mean_step, pass_frames, steady_frames
from audio_ecs.mixer.samples import SECOND_CHANNEL, WINDOW, Samples, frame_address, frames_in_place, gather, is_decoded
from audio_ecs.mixer.state import NOBODY, MixerState, Voice
from audio_ecs.native.kernels import inlined, kernel
from audio_ecs.native.memory import address_of, call, floats_at, view
from audio_ecs.native.structs import Floats

RING_OUT = 256
"""Frames that a voice runs on after its sound, for filters and the delay between the ears to empty."""

_PITCH_STEP = 0.02
_USABLE_WINDOW = (WINDOW - HISTORY - OVERREAD - 2) * ONE


@inlined
def _span_length(voice: Voice, limit: int) -> int:
    """Frames, up to `limit`, over which every gain moves in a straight line."""
    for countdown in (voice.glide, voice.declick.frames, voice.linger):
        if 0 < countdown < limit:
            limit = countdown
    pitch = voice.playback.pitch
    if pitch.frames:  # the pitch is constant within a span
        frames_per_step = _PITCH_STEP * pitch.value * pitch.frames / abs(pitch.target - pitch.value)
        limit = min(limit, max(16, int(min(frames_per_step, 1e6)) & ~3))
    return steady_frames(voice.playback, limit)


@inlined
def _glide(voice: Voice, frames: int) -> None:
    if frames >= voice.glide:
        voice.mix = voice.goal
        voice.glide = 0
        return
    mix, goal, part = voice.mix, voice.goal, frames / voice.glide
    mix.left += (goal.left - mix.left) * part
    mix.right += (goal.right - mix.right) * part
    mix.second_left += (goal.second_left - mix.second_left) * part
    mix.second_right += (goal.second_right - mix.second_right) * part
    mix.send += (goal.send - mix.send) * part
    mix.low_pass += (goal.low_pass - mix.low_pass) * part
    voice.glide -= frames


@kernel
def _watch_stream(mixer: MixerState, voice: Voice, frames: int) -> None:
    """Fade out before the decoded frames run out, and in again when they are back."""
    playback = voice.playback
    samples = view(Samples, playback.samples)
    reach = playback.position + int((frames + mixer.declick_frames) * playback.pitch.value * ONE)
    if playback.looping:
        reach = min(reach, samples.loop_end)
    starved = not is_decoded(samples, playback.position >> FRACTION_BITS, reach >> FRACTION_BITS)
    if starved != voice.starved and voice.row != NOBODY:
        voice.starved = starved
        mixer.starved_streams += starved and voice.heard
        aim(voice.declick, 0.0 if starved else 1.0, mixer.declick_frames if voice.heard else 0)


@kernel
def _to_head(mixer: MixerState, voice: Voice, slot: int, signal: Floats, offset: int, frames: int) -> None:
    arrival = mixer.arrival
    arrival.samples = signal
    arrival.frames, arrival.offset, arrival.slot, arrival.bus = frames, offset, slot, voice.bus
    arrival.fresh = not voice.heard
    arrival.right, arrival.up, arrival.forward = voice.direction.x, voice.direction.y, voice.direction.z
    call(voice.binaural.function, (voice.binaural.state, arrival))


@inlined
def _next_voices_frames(mixer: MixerState, slot: int) -> int:
    """An address for this voice's loops to fetch while they compute."""
    following = mixer.voices.slots[min(slot + 1, mixer.voices.used - 1)]
    if not following.active:
        return address_of(mixer.window)
    samples, frame = view(Samples, following.playback.samples), following.playback.position >> FRACTION_BITS
    return frame_address(samples, min(max(frame, samples.first), samples.end - 1))


@inlined
def _render_span(mixer: MixerState, voice: Voice, slot: int, offset: int, frames: int, step: int) -> None:
    playback, mix, bus = voice.playback, voice.mix, mixer.buses[voice.bus]
    samples = view(Samples, playback.samples)
    position = HISTORY * ONE + (playback.position & (ONE - 1)) + (SHIFT_ROUNDING if step == ONE else 0)
    first = (playback.position >> FRACTION_BITS) - HISTORY
    count = ((position + (frames + 3) * step) >> FRACTION_BITS) + OVERREAD
    address = frames_in_place(samples, first, first + count, playback.looping, playback.wrapped)
    if not address:
        gather(samples, first, first + count, playback.looping, playback.wrapped, mixer.window)
        address = address_of(mixer.window)

    channels = samples.channels
    upcoming = _next_voices_frames(mixer, slot) + 4 * channels * offset
    if channels == 2 and voice.binaural.function:
        silence(mixer.downmix, 0, count)
        for channel in range(2):
            accumulate(floats_at(address + 4 * channel * SECOND_CHANNEL, count + 4), mixer.downmix, 0, count, 0.5, 0.5)
        channels, address = 1, address_of(mixer.downmix)

    start = level(playback) * voice.declick.value
    left, right, second_left, second_right = mix.left, mix.right, mix.second_left, mix.second_right
    send, low_pass = mix.send, mix.low_pass
    mixer.arrival.glide_frames = voice.glide
    pass_frames(playback, frames, step)
    move(voice.declick, frames)
    _glide(voice, frames)
    end = level(playback) * voice.declick.value

    filtered, sending = low_pass > 0 or mix.low_pass > 0, send > 0 or mix.send > 0
    bus.block.sounding = True
    for channel in range(channels):
        source = floats_at(address + 4 * channel * SECOND_CHANNEL, count)
        lefts = (second_left * start, mix.second_left * end) if channel else (left * start, mix.left * end)
        rights = (second_right * start, mix.second_right * end) if channel else (right * start, mix.right * end)
        signal, ahead = mixer.resampled, upcoming + 4 * channel * frames
        if step != ONE and not (filtered or sending or voice.binaural.function):
            mix_pitched(source, mixer.cubic_table, position, step, frames, bus.block, offset, lefts, rights, ahead)
            continue
        if step != ONE:
            read_pitched(source, mixer.cubic_table, position, step, frames, signal, ahead)
        elif on_grid(position):
            signal = floats_at(address_of(source) + 4 * (position >> FRACTION_BITS), count - HISTORY - 1)
        else:
            read_shifted(source, mixer.shift_table, position, frames, signal, ahead)
        if filtered:
            history = voice.second_history if channel else voice.history
            apply_low_pass(history, signal, mixer.filtered, frames, low_pass, mix.low_pass)
            signal = mixer.filtered
        if sending:
            bus.sending, bus.sent_until = True, mixer.clock + offset + frames
            accumulate(signal, bus.send, offset, frames, send * start / channels, mix.send * end / channels)
        if voice.binaural.function:
            mixer.arrival.gain_start, mixer.arrival.gain_end = lefts
            _to_head(mixer, voice, slot, signal, offset, frames)
        elif max(lefts) > 0 and max(rights) > 0:
            spread(signal, bus.block, offset, frames, lefts, rights)
        else:
            accumulate(signal, bus.block.left, offset, frames, lefts[0], lefts[1])
            accumulate(signal, bus.block.right, offset, frames, rights[0], rights[1])
    voice.heard = True


@kernel
def render_voice(mixer: MixerState, slot: int, block_frames: int) -> None:
    voice = mixer.voices.slots[slot]
    playback = voice.playback
    samples = view(Samples, playback.samples)
    offset = 0
    while offset < block_frames and voice.linger != 0:
        if samples.streamed and playback.wait == 0:
            _watch_stream(mixer, voice, block_frames - offset)
        frames = _span_length(voice, block_frames - offset)
        step = mean_step(playback, frames)
        if playback.wait > 0:
            pass_frames(playback, frames, step)
        else:
            if (frames + 3) * step > _USABLE_WINDOW:
                frames = _USABLE_WINDOW // step - 3
            if playback.looping:
                frames = frames_until(playback, samples.loop_end, step, frames)
            _render_span(mixer, voice, slot, offset, frames, step)
        offset += frames
        if voice.linger > 0:
            voice.linger -= frames
        elif playback.ended:
            voice.linger = RING_OUT - samples.first if voice.heard else 0
            mixer.voices.finished = True
