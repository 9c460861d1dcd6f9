"""One playing of a track: its stems' sounds, and where it is at any time on the clock."""

import itertools
import math
from collections.abc import Iterator

from audio_ecs.assets.clip import Clip, ClipKey, Looped
from audio_ecs.components.base import write_quietly
from audio_ecs.components.music import MusicState, Piece, Stem, Track
from audio_ecs.dsp.interpolate import ONE
from audio_ecs.errors import ClipError
from audio_ecs.mixer.playback import Playback
from audio_ecs.systems.music.library import Entry
from audio_ecs.systems.music.tempo import tempo_of
from audio_ecs.systems.sounds.control import Sounds
from audio_ecs.systems.sounds.sound import EndReason, Instance, Sound

_SAME_BEAT_SECONDS = 0.005
"""A beat this near to a loop's end is the one at its start."""
_SHIFT_FRAMES = 16
ON_THE_BEAT = 0.001
"""Seconds by which something scheduled may be off before it is moved."""


def fetch_stems(sounds: Sounds, track: Track, names: list[str], wait: bool) -> list[tuple[ClipKey, Clip]] | None:
    """The clips of these names, one for each stem, all with one loop. None while any is loading."""

    def fetch(start: float | None, end: float | None) -> list[tuple[ClipKey, Clip]]:
        keys = [name if start is end is None else Looped(name, start, end) for name in names]
        found = [(key, sounds.clips.fetch(key, wait)) for key in keys]
        return [(key, clip) for key, clip in found if clip]

    def loop_alike(stems: list[tuple[ClipKey, Clip]]) -> bool:
        return len({(clip.data.samples.loop_start, clip.data.samples.loop_end) for _, clip in stems}) == 1

    stems = fetch(track.loop_start, track.loop_end)
    if len(stems) == len(names) and not loop_alike(stems):
        stems = fetch(stems[0][1].loop_start, min(clip.loop_end for _, clip in stems))
        if len(stems) == len(names) and not loop_alike(stems):
            raise ClipError(f"the stems {', '.join(names)} would drift apart: give them one length or one sample rate")
    return stems if len(stems) == len(names) else None


def _recording(track: Track) -> object:
    return [stem.file for stem in track.layers()], track.loop_start, track.loop_end


def _stem_gain(stem: Stem, intensity: float) -> float:
    if stem.full_at == stem.silent_at:
        return stem.volume * (intensity >= stem.full_at)
    return stem.volume * min(max((intensity - stem.silent_at) / (stem.full_at - stem.silent_at), 0.0), 1.0)


class TrackInstance:
    """`elapsed` is seconds into the track with its loop unrolled. Times are on the audio clock.

    Attributes:
        begins: The time from which it counts as the current track.
        programme: The piece as it was when the instances after this one were lined up.
        overlap: With the instance before it, if it was lined up to follow that one's end.
        announced: The `elapsed` up to which beats have been told.
    """

    def __init__(self, sounds: Sounds, state: MusicState, entry: Entry, track: Track, loops: bool) -> None:
        self._sounds, self._rate = sounds, sounds.pool.renderer.sample_rate
        self.entry, self.track, self.tempo, self.state = entry, track, tempo_of(track), state
        self.loops = loops
        self.programme: Piece | None = None
        self.clips: list[tuple[ClipKey, Clip]] = []
        self.stems: list[Sound] = []
        self.stem_instances: list[Instance] = []
        self.begun = self.paused = self.sought = False
        self.leaves_at = math.inf
        self.overlap: float | None = None
        self.begins = self.announced = 0.0
        self._moment = self._elapsed = self._lapped = self._earliest = 0.0
        self._speed = 1.0
        self._ended_at: float | None = None
        self._followed = state.volume, state.intensity, state.paused, track

    def start(self, time: float, offset: float, joins: bool) -> None:
        """Have the stems pass `offset` at `time`. One that `joins` another does so between samples if need be."""
        early = max(_SHIFT_FRAMES - clip.data.samples.first for _, clip in self.clips) if joins else 0
        frame = max(round(time * self._rate) - early, self._sounds.pool.mixer.clock)
        for stem, (key, clip) in zip(self.stems, self.clips, strict=True):
            stem.source.start_at = frame / self._rate
            stem_instance = self._sounds.start_stem(
                stem, key, clip, frame / self._rate - time if joins else offset, exact=joins
            )
            self.stem_instances.append(stem_instance)
        self.set_course(time if joins else frame / self._rate, offset)

    def rewind(self) -> None:
        """Get ready to `start` again, with the same handles."""
        self.clips = [(one.key, one.clip) for one in self.stem_instances if one.clip]
        for stem in self.stems:
            self._sounds.stop(stem, EndReason.STOPPED, 0.0)
            write_quietly(stem.source, "playing", True)
            stem.group_paused, stem.last_error = False, None
        self.stem_instances, self.overlap, self._lapped, self._ended_at = [], None, 0.0, None

    def set_course(self, time: float, elapsed: float) -> None:
        self.begins = self._moment = time
        self.announced = self._earliest = self._elapsed = elapsed

    def gains(self) -> list[float]:
        level = self.state.volume * self.track.volume
        return [min(level * _stem_gain(stem, self.state.intensity), 1000.0) for stem in self.track.layers()]

    def follow_state(self) -> None:
        state, sounds = self.state, self._sounds
        _, intensity, paused, _ = followed = self._followed
        self._followed = state.volume, state.intensity, state.paused, self.track
        if followed == self._followed:
            return
        self.paused |= state.paused
        for stem, gain in zip(self.stems, self.gains(), strict=False):
            if paused != state.paused:
                sounds.write(stem, "paused", state.paused)
            if gain != stem.volume and intensity != state.intensity and self.begun:
                stem.fade_to(gain, state.intensity_fade)
            else:
                sounds.write(stem, "volume", gain)

    def is_recording_of(self, track: Track) -> bool:
        return _recording(track) == _recording(self.track)

    def revise(self, track: Track) -> None:
        self.track, self.tempo = track, tempo_of(track)

    def leave(self, time: float, seconds: float, reason: EndReason = EndReason.STOPPED) -> None:
        self.leaves_at = time
        for stem_instance in self.playing_stems():
            self._sounds.schedule_stop(stem_instance, reason, seconds, math.nan if self.paused else time)

    def stop(self, fade_out: float | None) -> None:
        for stem in self.stems:
            Sound.stop(stem, fade_out)

    def lift_pauses(self, state: MusicState) -> None:
        """Undo `audio.pause` and a handle's, which leaves only the state's."""
        self._sounds.set_group_pause(list(self.stems), False)
        for stem in self.stems:
            self._sounds.write(stem, "paused", state.paused)

    def cancel(self) -> None:
        """Withdraw it before it begins, with no event."""
        for stem_instance in self.playing_stems():
            stem_instance.announced = False
            self._sounds.schedule_stop(stem_instance, stem_instance.reason, 0.0)

    def stay(self, seconds: float) -> None:
        """Take back `leave`."""
        self.leaves_at = math.inf
        for stem_instance in self.playing_stems():
            self._sounds.cancel_stop(stem_instance, seconds)

    def playing_stems(self) -> list[Instance]:
        return [one for one in self.stem_instances if one.sound.instance is one and one.sound.playing]

    @property
    def leaving(self) -> bool:
        return self.leaves_at < math.inf

    @property
    def over(self) -> bool:
        return self.stems[0].instance is not self.stem_instances[0]

    @property
    def halted(self) -> bool:
        """Whether it was stopped, so that nothing should follow it."""
        return not self.stems[0].playing and self.stem_instances[0].reason not in (EndReason.FINISHED, EndReason.FAILED)

    @property
    def clip(self) -> Clip:
        assert self.stem_instances[0].clip
        return self.stem_instances[0].clip

    def observe(self, clock: int, playback: Playback | None) -> None:
        """Take the mixer's word for where the first stem is. None says that it has ended."""
        if playback is None:
            if self._ended_at is None:
                self._ended_at, self.begun = min(self.ends, clock / self._rate), self.begins <= clock / self._rate
            return
        moment, position = (clock + playback.wait) / self._rate, playback.position / ONE / self._rate
        loop = self.clip.loop_end - self.clip.loop_start
        laps = round((self.elapsed_at(moment) - position) / loop) if playback.wrapped else 0
        self._lapped = max(laps, 0) * loop
        self._moment, self._elapsed = moment, position + self._lapped
        moving = playback.pitch.target * ONE >= 0.5
        self._speed = playback.pitch.target if moving else self._speed
        self.paused = playback.paused or not moving
        if playback.stop_wait:
            self.leaves_at = (clock + playback.stop_wait) / self._rate
        if self.sought:
            self.sought, self.announced, self._earliest = False, self._elapsed, self._elapsed
        if not self.begun:
            self.begins = self.time_at(self._earliest)
            self.begun = playback.begun or (playback.wait == 0 and position >= 0)
        elif self.paused:
            self._earliest = self._elapsed

    def elapsed_at(self, time: float) -> float:
        return max(self._earliest, self._elapsed + (0 if self.paused else (time - self._moment) * self._speed))

    def time_at(self, elapsed: float) -> float:
        return self._moment + (elapsed - self._elapsed) / self._speed

    def position_of(self, elapsed: float) -> float:
        clip, position = self.clip, elapsed - self._lapped
        if (self._lapped and position < clip.loop_start) or (self.stems[0].loop and position >= clip.loop_end):
            position = clip.loop_start + (position - clip.loop_start) % (clip.loop_end - clip.loop_start)
        return min(max(position, 0.0), clip.duration)

    @property
    def ends(self) -> float:
        if self._ended_at is not None:
            return self._ended_at
        return math.inf if self.stems[0].loop else self.time_at(self._lapped + self.clip.duration)

    def next_end(self, after: float) -> float:
        """Of the track, or of its loop."""
        elapsed = self.elapsed_at(after)
        return (
            self.time_at(elapsed + self.clip.loop_end - self.position_of(elapsed)) if self.stems[0].loop else self.ends
        )

    def beats_from(self, elapsed: float) -> Iterator[tuple[float, int]]:
        """The `elapsed` and the number of each beat from here on."""
        clip, tempo, looping = self.clip, self.tempo, self.stems[0].loop
        if tempo is None or (not looping and elapsed - self._lapped > clip.duration):
            return
        end = (clip.loop_end if looping else clip.duration) - _SAME_BEAT_SECONDS
        position = self.position_of(elapsed)
        lapped = elapsed - position
        for lap in itertools.count():
            first = beat = max(0, math.ceil(tempo.beat_at(position - 1e-9)))
            while (time := tempo.time_of(beat)) < end:
                if lapped + time >= elapsed - 1e-9:
                    yield lapped + time, beat
                beat += 1
            if not looping or (lap and beat == first):
                return
            lapped, position = lapped + clip.loop_end - clip.loop_start, clip.loop_start - _SAME_BEAT_SECONDS
