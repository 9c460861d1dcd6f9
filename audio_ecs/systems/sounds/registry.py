"""The life of sounds: starting, seeking, stopping and ending."""

import itertools
import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from threading import RLock
from typing import Any

import numpy as np

from audio_ecs.assets.clip import Clip
from audio_ecs.assets.library import ClipKey, ClipLibrary, names_in
from audio_ecs.components.base import write_quietly
from audio_ecs.components.source import AudioSource
from audio_ecs.dsp.interpolate import ONE
from audio_ecs.errors import AudioError
from audio_ecs.logs import Warnings
from audio_ecs.mixer.buses.tree import BusTree
from audio_ecs.spatial.pool import SoundPool
from audio_ecs.spatial.rows import FADE, RESTORE, SEEK, START, STOP, Row
from audio_ecs.systems.sounds.anchors import POLLED_FIELDS, Anchors
from audio_ecs.systems.sounds.cues import Cues
from audio_ecs.systems.sounds.events import AudioEvent, EndReason, SoundEnded
from audio_ecs.systems.sounds.fields import write_fields
from audio_ecs.systems.sounds.sound import Instance, Sound
from audio_ecs.systems.sounds.writes import Writes
from audio_ecs.systems.world.positions import Poses
from audio_ecs.systems.world.worlds import World


def clip_key(source: AudioSource) -> ClipKey:
    clip = source.clip
    if isinstance(clip, str):
        return clip
    names: list[str] = AudioSource.check_field("clip", clip)  # it may have been edited in place
    return tuple(names) if len(names) > 1 else names[0]


class Sounds:
    """Methods that a game reaches take the lock and publish; the others are for callers that do both."""

    def __init__(
        self, pool: SoundPool, clips: ClipLibrary, buses: BusTree, poses: Poses, lock: RLock, warnings: Warnings
    ) -> None:
        self.pool, self.clips, self.buses, self.poses = pool, clips, buses, poses
        self.lock, self.warnings = lock, warnings
        self.anchors = Anchors(pool, poses)
        self.random = np.random.default_rng(0)
        self.cues = Cues(clips, self.random, warnings)
        self.runs: dict[int, Instance] = {}
        self.events: list[AudioEvent] = []
        self.finished: list[Sound] = []
        """Entities' sounds that have played to the end, for the tick to clear away."""
        self.active_world: World | None = None
        self.in_tick = self.closed = self._batching = False
        self.writes = Writes(self)
        self.waiting: dict[int, Instance] = {}
        """Runs that have yet to be given their clips: those are loading, or the runs need a tick's positions."""
        self.ids, self._serials = itertools.count(1), itertools.count(1)

    def new(self, source: AudioSource) -> Sound:
        return Sound(self, source)

    def begin(self, sound: Sound, key: ClipKey) -> tuple[Instance, Row]:
        """Give a sound a row, which has its place but not yet its fields."""
        index = self.pool.take_row()
        run = sound.run = self.runs[index] = Instance(sound, index, key)
        row: Row = self.pool.rows[index]
        row.serial = next(self._serials)
        if sound.is_music:
            row.protected = row.equal_power = True
        if sound.world is not None:
            row.held = self._is_held(sound)
            self.place(sound, index, row)
        return run, row

    def start(self, sound: Sound, wait_for_clip: bool = False, at_next_tick: bool = False) -> None:
        """Play from the start. A sound that can't be played raises if `wait_for_clip`, and else fails with an event."""
        source = sound.source
        if sound.run:
            self.stop(sound, EndReason.STOPPED)
        if self.closed or sound.retired:
            write_quietly(source, "playing", False)
            return
        if not source.playing:
            write_quietly(source, "playing", True)
        sound.group_paused, sound.awaits_music, sound.refused, sound.last_error = False, False, False, None
        run, plain = None, type(source.clip) is str and source.clip not in self.cues.by_name
        try:
            if sound.cue_defaults or not plain:
                self.cues.apply_defaults(sound)
                self.writes.watch_list(sound)
            run, row = self.begin(sound, clip_key(source))
            if not (plain or self._pick_variants(run, row)):
                self.stop(sound, EndReason.REFUSED, 0.0)
                return
            write_fields(run, row, vars(source), self.buses)
            self.pool.request(run.row, row, START)
            run.clip = self.clips.fetch(run.key, wait_for_clip or not self.clips.live)
        except AudioError as error:
            run = run or self.begin(sound, "")[0]
            if not wait_for_clip:
                self.fail(run, str(error))
                return
            run.announced = False
            self.stop_all([sound], 0.0)
            raise
        if run.clip is None or ((at_next_tick or row.positioned) and not self.in_tick):
            self.waiting[run.row] = run
        else:
            self.give_clip(run, row)

    def swap_clips(self, names: set[str]) -> None:
        """Have sounds carry on from where they are, in the clips that now have these names."""
        for run in [run for run in self.runs.values() if run.clip and not names.isdisjoint(names_in(run.key))]:
            self.pool.renderer.retire(run.clip)
            try:
                run.clip = self.clips.fetch(run.key, wait=True)
            except AudioError as error:
                self.fail(run, str(error))
            if (row := self.pool.table[run.row]).attached:
                position = self.pool.playback_of(run.row).position
                run.seek_to, run.exact = position / ONE / self.pool.renderer.sample_rate, True
                self.give_clip(run, row)

    def start_with(self, sound: Sound, key: ClipKey, clip: Clip, seconds: float, exact: bool) -> Instance:
        """Start an unpositioned sound whose clip is at hand, from a time in it."""
        run, row = self.begin(sound, key)
        run.clip, run.seek_to, run.exact = clip, seconds, exact
        write_fields(run, row, vars(sound.source), self.buses)
        self.pool.request(run.row, row, START)
        self.give_clip(run, row)
        return run

    def start_waiting(self, positioned: bool) -> None:
        for run in list(self.waiting.values()):
            row = self.pool.table[run.row]
            if (row.positioned or run.restored) and not positioned:
                continue
            try:
                run.clip = run.clip or self.clips.fetch(run.key, wait=not self.clips.live)
            except AudioError as error:
                self.fail(run, str(error))
            if run.clip:
                del self.waiting[run.row]
                self.give_clip(run, row)
        self.clips.forget_failures()

    def give_clip(self, run: Instance, row: Row) -> None:
        source, clip = run.sound.source, run.clip
        assert clip
        if source.loop:
            clip.data.prepare_loop()
        seconds = source.start_offset if run.seek_to is None else run.seek_to
        if source.random_start and run.seek_to is None:
            seconds += self.random.random() * (clip.loop_end if source.loop else clip.duration - seconds)
        if seconds > 0 and not run.exact:  # a whole frame needs no interpolation
            seconds = round(seconds * self.pool.renderer.sample_rate) / self.pool.renderer.sample_rate
        row.samples, row.seek_to, row.attached = clip.data.address, seconds, True
        self.pool.request(run.row, row, SEEK | RESTORE * run.restored | START * row.travels)
        run.restored = False

    def place(self, sound: Sound, index: int, row: Row) -> None:
        position = sound.fixed_position
        row.positioned = sound.anchor is not None or position is not None
        if sound.anchor is None and position is not None:
            row.pose.position = position.x, position.y, position.z  # type: ignore[assignment]
        if sound.anchor is not None or not POLLED_FIELDS.isdisjoint(vars(sound.source)):
            self.anchors.attach(index, row, sound.anchor, sound.source)

    def reanchor(self, sound: Sound, anchor: Any) -> None:
        """With no anchor, a sound from `audio.play` or a removed one stays where it last was."""
        if anchor is None and sound.anchor is not None and (sound.entity is None or sound.retired):
            sound.fixed_position = sound.at
        sound.anchor = anchor
        if sound.run:
            row = self.pool.table[sound.run.row]
            self.anchors.detach(sound.run.row)
            row.motion = type(row.motion)() if anchor is None else row.motion
            self.place(sound, sound.run.row, row)

    def stop(self, sound: Sound, reason: EndReason, fade_out: float | None = None) -> None:
        write_quietly(sound.source, "playing", False)
        if sound.run:
            self.stop_run(sound.run, reason, sound.source.fade_out if fade_out is None else fade_out)

    def stop_run(self, run: Instance, reason: EndReason, fade_out: float) -> None:
        row, run.makes_way_at = self.pool.table[run.row], None
        if run.reason is EndReason.FINISHED:
            run.reason = reason
        elif row.requests & STOP and math.isnan(row.stop_at):
            fade_out = min(fade_out, row.stop_seconds)
        elif row.playback.stopping and fade_out >= row.stop_seconds > 0:
            return
        self.request_stop(run, fade_out)

    def request_stop(self, run: Instance, fade_out: float, at: float = math.nan) -> None:
        row = self.pool.table[run.row]
        row.stop_seconds, row.stop_at = fade_out, at
        self.pool.request(run.row, row, STOP)
        if fade_out == 0 and math.isnan(at):
            self.waiting.pop(run.row, None)

    def fail(self, run: Instance, error: str) -> None:
        run.error = run.sound.last_error = error
        self.stop_run(run, EndReason.FAILED, 0.0)
        run.reason = EndReason.FAILED
        self.warnings.once(f"a sound failed: {error}")

    def update_holds(self, sounds: Iterable[Sound] | None = None) -> None:
        for run in self.runs.values() if sounds is None else filter(None, (sound.run for sound in sounds)):
            row, held = self.pool.table[run.row], self._is_held(run.sound)
            if row.held != held:
                row.held = held
                self.pool.request(run.row, row)

    def flush(self, everything: bool = False) -> None:
        """Publish now, unless a tick is about to."""
        if not (self.in_tick or self.closed or self._batching):
            self.buses.sync_effects()
            self.pool.prepare(everything)
            self.publish()

    @contextmanager
    def batch(self) -> Iterator[None]:
        """Take the lock, and publish all that is done within from one sample on."""
        with self.lock:
            outer, self._batching = self._batching, True
            try:
                yield
            finally:
                self._batching = outer
                self.flush()

    def publish(self) -> None:
        ended = [self._end(index) for index in self.pool.publish()]
        if ended:
            self.pool.renderer.retire(ended)

    def move(self, sound: Sound, anchor: Any) -> None:
        with self.lock:
            if sound.world is not None:
                sound.world.followers.pop(sound, None)
            sound.world = sound.world or self.active_world
            self.reanchor(sound, anchor)

    def stop_all(self, sounds: Iterable[Sound], fade_out: float | None) -> None:
        with self.lock:
            for sound in list(sounds):
                self.writes.drop(sound, "playing")
                self.stop(sound, EndReason.STOPPED, fade_out)
            self.flush()

    def set_group_pause(self, sounds: list[Sound], paused: bool) -> None:
        with self.lock:
            for sound in sounds:
                sound.group_paused = paused
            self.update_holds(sounds)
            self.flush(everything=len(sounds) > 1)

    def seek(self, sound: Sound, seconds: float) -> None:
        with self.lock:
            self.writes.apply_to(sound)
            if run := sound.run:
                run.seek_to, run.exact = seconds, False
                if run.row not in self.waiting and run.clip:
                    self.give_clip(run, self.pool.table[run.row])
                    self.flush()

    def fade(self, sound: Sound, start: float, seconds: float) -> None:
        with self.lock:
            self.writes.apply_to(sound)
            if run := sound.run:
                row = self.pool.table[run.row]
                row.fields.volume = sound.source.volume * run.volume_scale
                row.fade_from, row.fade_seconds = start * run.volume_scale, seconds
                row.level = max(row.level, row.fade_from) if row.requests & START else row.level
                self.pool.request(run.row, row, FADE)
                self.flush()

    def playhead(self, sound: Sound) -> float:
        with self.lock:
            run = sound.run
            if run is None:
                return 0.0
            row = self.pool.table[run.row]
            if run.clip is None or not row.attached:
                return sound.source.start_offset if run.seek_to is None else run.seek_to
            if row.requests & SEEK:
                return row.seek_to
            position = self.pool.playback_of(run.row).position
            return min(max(position / ONE / self.pool.renderer.sample_rate, 0.0), run.clip.duration)

    def unload(self, name: str) -> None:
        with self.lock:
            for run in list(self.runs.values()):
                if name in names_in(run.key):
                    self.stop_run(run, EndReason.UNLOADED, 0.0)
            self.flush()

    def _pick_variants(self, run: Instance, row: Row) -> bool:
        """Put clips in place of cues. False if a cue refuses the start."""
        cues, key, switch = self.cues, run.key, run.sound.source.switch
        if isinstance(key, tuple):
            run.key = tuple(cues.pick(name, switch) for name in key)
        elif isinstance(key, str) and key in cues.by_name:
            excess = cues.admit(key, run, now := self.pool.renderer.time)
            if excess is None:
                run.sound.refused = True
                return False
            for old, time in excess.items():
                if time > max(now, old.due):
                    self.request_stop(old, old.sound.source.fade_out, at=time)
                    old.reason, old.makes_way_at = EndReason.STOPPED, time
                else:
                    self.stop(old.sound, EndReason.STOPPED)
            run.key, row.travels = cues.pick(key, switch, run), cues.by_name[key].travel_time
        return True

    def _is_held(self, sound: Sound) -> bool:
        elsewhere = sound.world is not None and sound.world is not self.active_world
        return elsewhere or sound.group_paused or sound.awaits_music

    def _end(self, index: int) -> object:
        """Returns the memory that the voice's tail may still read."""
        run = self.runs.pop(index)
        sound = run.sound
        self.anchors.detach(index)
        self.waiting.pop(index, None)
        if self.pool.table[index].invalid:
            whose = "a sound" if sound.entity is None else f"entity {sound.entity}"
            run.reason, run.error = EndReason.FAILED, f"the position of {whose} is not finite"
            sound.last_error = run.error
            self.warnings.once(f"a sound failed: {run.error}")
        if sound.run is run:
            sound.run = None
            self.writes.forget_list(sound)
            if not self.writes.is_pending(sound, "playing"):
                write_quietly(sound.source, "playing", False)
            if sound.entity is not None and run.reason in (EndReason.FINISHED, EndReason.FAILED):
                self.finished.append(sound)
        if run.announced:
            self.events.append(SoundEnded(sound, sound.entity, run.reason, run.error))
        return run.clip
