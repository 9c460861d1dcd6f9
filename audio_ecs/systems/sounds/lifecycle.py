"""The life of a sound: `start` makes an instance, `give_clip` hands it to the mixer, and `publish` sees it end.

Callers are inside a batch.
"""

import math
from collections import defaultdict
from collections.abc import Iterable
from threading import RLock

from audio_ecs.assets.clip import ClipKey, names_in
from audio_ecs.assets.library import ClipLibrary
from audio_ecs.components.base import observe, stop_observing, write_quietly
from audio_ecs.components.source import AudioSource
from audio_ecs.dsp.geometry import Xyz
from audio_ecs.errors import AudioError
from audio_ecs.logs import Warnings
from audio_ecs.mixer.buses.tree import BusTree
from audio_ecs.spatial.pool import SoundPool
from audio_ecs.spatial.rows import FADE_BACK_IN, RESTORE, SEEK, START, STOP, Row
from audio_ecs.systems.sounds.anchors import POLLED_FIELDS, Anchors
from audio_ecs.systems.sounds.batch import Batch, batched
from audio_ecs.systems.sounds.cues import Cues
from audio_ecs.systems.sounds.events import AudioEvent, SoundEnded
from audio_ecs.systems.sounds.fields import copy_fields
from audio_ecs.systems.sounds.randomness import Randomness
from audio_ecs.systems.sounds.sound import ENDED, PENDING, PLAYING, RESTORED, STARTING, EndReason, Instance, Sound
from audio_ecs.systems.world.worlds import Worlds


def clip_key(source: AudioSource) -> ClipKey:
    clip = source.clip
    if isinstance(clip, str):
        return clip
    names: list[str] = AudioSource.check_field("clip", clip)  # it may have been edited in place
    return tuple(names) if len(names) > 1 else names[0]


class Lifecycle:
    def __init__(
        self, pool: SoundPool, clips: ClipLibrary, buses: BusTree, worlds: Worlds, lock: RLock, warnings: Warnings
    ) -> None:
        self.pool, self.clips, self.buses, self.worlds, self.warnings = pool, clips, buses, worlds, warnings
        self.poses, self.anchors = worlds.poses, Anchors(pool, worlds.poses)
        self.batch = Batch(lock, self.flush)
        self.random = Randomness()
        self.batch.repairs += [self.random.repair, self._repair]
        self.cues = Cues(clips, self.random, warnings)
        self.instances: dict[int, Instance] = {}
        """All that have yet to end, by row."""
        self.pending: dict[int, Instance] = {}
        """Those that are PENDING or RESTORED."""
        self.by_clip: defaultdict[str, dict[Instance, None]] = defaultdict(dict)
        """Those that are PLAYING, under the name of each clip that they play."""
        self.commands: dict[Sound, set[str]] = {}
        """The fields that have been written to, and that the next tick must act on."""
        self.clip_lists: dict[Sound, list[str]] = {}
        """What each list of clips held when it started, to notice an edit in place."""
        self.finished: list[Sound] = []
        """Entities' sounds that have played to the end, for the tick to carry out their `on_finish`."""
        self.events: list[AudioEvent] = []
        self.in_tick = self.closed = self._all_changed = False
        pool.on_growth = self._reconnect

    # Starting

    def start(self, sound: Sound, wait_for_clip: bool = False, at_next_tick: bool = False) -> None:
        """Play from the start. A sound that can't be played raises if `wait_for_clip`, and else fails with an event."""
        source = sound.source
        if sound.instance:
            self.stop(sound, EndReason.STOPPED)
        if self.closed or sound.retired:
            write_quietly(source, "playing", False)
            return
        if not source.playing:
            write_quietly(source, "playing", True)
        sound.group_paused = sound.awaits_music = sound.refused = False
        sound.last_error = None
        instance, key = None, source.clip
        try:
            if sound.cue_defaults or type(key) is not str or key in self.cues.by_name:
                self.prepare_source(sound)
                instance, row = self.add_instance(sound, key if type(key) is str else clip_key(source))
                if not self._pick_variants(instance, row):
                    return
            else:
                instance, row = self.add_instance(sound, key)
            if len(source.__dict__) > 1:  # more than its clip
                copy_fields(vars(source), row.written, self.buses)
            instance.clip = self.clips.fetch(instance.key, wait_for_clip or not self.clips.live)
        except AudioError as error:
            instance = instance or self.add_instance(sound, "")[0]
            if not wait_for_clip:
                self.fail(instance, str(error))
                return
            instance.announced = False
            self.stop(sound, EndReason.STOPPED, 0.0)
            raise
        if instance.cue:
            self.cues.schedule(instance, instance.cue)
        if instance.clip is None or ((at_next_tick or row.positioned) and not self.in_tick):
            instance.state, self.pending[instance.row] = PENDING, instance
        else:
            self.give_clip(instance, row)

    def prepare_source(self, sound: Sound) -> None:
        """Apply the defaults of its cue, or start to watch its list of clips."""
        self.cues.apply_defaults(sound)
        if type(sound.source.clip) is list:
            self.clip_lists[sound] = list(sound.source.clip)

    def add_instance(self, sound: Sound, key: ClipKey, requests: int = START) -> tuple[Instance, Row]:
        """The row has the sound's place, and the default fields. From now on, writes to the source go into it."""
        pool, position = self.pool, sound.fixed_position
        if sound.instance:
            pool.rows[sound.instance.row].superseded = True
        index = pool.add_row(requests, None if position is None else position.to_bytes())
        instance = sound.instance = self.instances[index] = Instance(sound, index, key)
        row: Row = pool.rows[index]
        sound._columns, sound._levels = row.written, None
        if not sound.is_component:
            observe(sound.source, sound)
        if sound.is_music:
            row.protected = row.equal_power = True
        if sound.world is not None:
            if sound.world is not self.worlds.active:
                row.held = True
            if sound.anchor is not None or not POLLED_FIELDS.isdisjoint(sound.source.__dict__):
                self.anchors.attach(index, row, sound.anchor, sound.source)
        return instance, row

    def place(self, sound: Sound, index: int, row: Row) -> None:
        """After a change to its anchor or its fixed position."""
        self.anchors.attach(index, row, sound.anchor, sound.source)
        row.positioned = sound.anchor is not None or sound.fixed_position is not None
        if sound.anchor is None and sound.fixed_position is not None:
            row.pose.position = Xyz(*sound.fixed_position)

    def start_pending(self, positioned: bool) -> None:
        """Give their clips to those whose clips have loaded. Only a tick has the positions for `positioned` ones."""
        for instance in list(self.pending.values()):
            row = self.pool.rows[instance.row]
            if not positioned and (row.positioned or instance.state is RESTORED):
                continue
            try:
                instance.clip = instance.clip or self.clips.fetch(instance.key, not self.clips.live)
            except AudioError as error:
                self.fail(instance, str(error))
            if instance.clip:
                self.give_clip(instance, row)
        self.clips.forget_failures()

    def give_clip(self, instance: Instance, row: Row) -> None:
        """Have the mixer play the instance's clip from `seek_to`, or else from where the source says."""
        source, clip, rate = instance.sound.source, instance.clip, self.pool.renderer.sample_rate
        assert clip
        if source.loop:
            clip.data.prepare_loop()
        seconds = source.start_offset if instance.seek_to is None else instance.seek_to
        if source.random_start and instance.seek_to is None:
            seconds += self.random.fraction() * (clip.loop_end if source.loop else clip.duration - seconds)
        if seconds > 0 and not instance.exact:  # a whole frame needs no interpolation
            seconds = round(seconds * rate) / rate
        row.samples, row.seek_to = clip.data.address, seconds
        self.pool.request(instance.row, row, SEEK | RESTORE * (instance.state is RESTORED) | START * row.travels)
        row.attached = True
        for name in names_in(instance.key):
            self.by_clip[name][instance] = None
        instance.state = PLAYING
        self.pending.pop(instance.row, None)

    def _pick_variants(self, instance: Instance, row: Row) -> bool:
        """Put clips in place of cues. False if a cue refuses the start."""
        cues, key, sound = self.cues, instance.key, instance.sound
        if type(key) is tuple:
            instance.key = tuple(cues.pick(name, sound.source.switch) for name in key)
        elif type(key) is str and key in cues.by_name:
            excess = cues.admit(key, instance, now := self.pool.renderer.time)
            if excess is None:
                sound.refused = True
                self.stop(sound, EndReason.REFUSED, 0.0)
                return False
            for old, time in excess.items() if excess else ():
                if time > max(now, old.due):
                    self.schedule_stop(old, EndReason.STOPPED, old.sound.source.fade_out, time)
                    old.makes_way_at = time
                else:
                    self.stop(old.sound, EndReason.STOPPED)
            instance.key = cues.pick(key, sound.source.switch, sound._columns)
            if cues.by_name[key].travel_time:
                row.travels = True
        return True

    # Holding and stopping

    def update_holds(self, sounds: Iterable[Sound] | None = None) -> None:
        """Hold or release these sounds, or all, for the reasons other than their own `paused`."""
        for instance in self.instances.values() if sounds is None else filter(None, (s.instance for s in sounds)):
            sound, row = instance.sound, self.pool.rows[instance.row]
            held = sound.world not in (None, self.worlds.active) or sound.group_paused or sound.awaits_music
            if row.held != held:
                row.held = held
                self.pool.request(instance.row, row)

    def stop(self, sound: Sound, reason: EndReason, fade_out: float | None = None) -> None:
        write_quietly(sound.source, "playing", False)
        if sound.instance:
            self.stop_instance(sound.instance, reason, sound.source.fade_out if fade_out is None else fade_out)

    def stop_instance(self, instance: Instance, reason: EndReason, fade_out: float) -> None:
        """Fade out from now. One that is stopping already keeps its reason, and can only be hurried."""
        row, instance.makes_way_at = self.pool.rows[instance.row], None
        if instance.reason is not EndReason.FINISHED:
            reason = instance.reason
            if row.requests & STOP and math.isnan(row.stop_at):
                fade_out = min(fade_out, row.stop_seconds)
            elif row.playback.stopping and fade_out >= row.stop_seconds > 0:
                return
        self.schedule_stop(instance, reason, fade_out)

    def schedule_stop(self, instance: Instance, reason: EndReason, fade_out: float, at: float = math.nan) -> None:
        """Every stop comes through here, and replaces any earlier one. `at` is a time on the clock, or NaN for now."""
        row, instance.reason = self.pool.rows[instance.row], reason
        row.stop_seconds, row.stop_at = fade_out, at
        self.pool.request(instance.row, row, STOP)
        if fade_out == 0 and math.isnan(at):
            self.pending.pop(instance.row, None)

    def cancel_stop(self, instance: Instance, fade_in: float) -> None:
        row = self.pool.rows[instance.row]
        instance.reason, row.written.fade_in = EndReason.FINISHED, fade_in
        row.requests &= ~STOP
        self.pool.request(instance.row, row, FADE_BACK_IN)

    def fail(self, instance: Instance, error: str) -> None:
        instance.error = instance.sound.last_error = error
        self.schedule_stop(instance, EndReason.FAILED, 0.0)
        self.warnings.once(f"a sound failed: {error}")

    # Publishing and ending

    @batched
    def request_flush(self, all_changed: bool = False) -> None:
        """Publish at the end of this batch. With `all_changed`, every sound competes for voices again."""
        self.batch.needs_flush = True
        self._all_changed |= all_changed

    def flush(self) -> None:
        """Do between ticks what the last three processors do in one, without mixing or reading the world."""
        if not self.closed:
            self.buses.sync_effects()
            self.pool.prepare(self._all_changed)
            self.publish()

    def publish(self) -> None:
        self.batch.needs_flush = self._all_changed = False
        if ended := self.pool.publish():
            self._end([self.instances[index] for index in ended if index in self.instances])

    def _end(self, instances: list[Instance]) -> None:
        """Every instance ends here, once the pool has let go of its row."""
        self.pool.renderer.retire([instance.clip for instance in instances])  # a voice's tail may still read them
        for instance in instances:
            sound, index = instance.sound, instance.row
            if self.pool.rows[index].invalid:
                whose = "a sound" if sound.entity is None else f"entity {sound.entity}"
                instance.reason, instance.error = EndReason.FAILED, f"the position of {whose} is not finite"
                sound.last_error = instance.error
                self.warnings.once(f"a sound failed: {instance.error}")
            self._forget(instance)
            if sound.instance is instance:
                sound._columns = sound._levels = sound.instance = None
                self.clip_lists.pop(sound, None)
                if not sound.is_component:
                    stop_observing(sound.source, sound)
                if "playing" not in self.commands.get(sound, ()):
                    write_quietly(sound.source, "playing", False)
                if sound.is_component and instance.reason in (EndReason.FINISHED, EndReason.FAILED):
                    self.finished.append(sound)
            if instance.announced:
                self.events.append(SoundEnded(sound, sound.entity, instance.reason, instance.error))
            instance.state = ENDED
            del self.instances[index]

    def _forget(self, instance: Instance) -> None:
        self.anchors.detach(instance.row)
        self.pending.pop(instance.row, None)
        if instance.cue:
            self.cues.forget(instance, instance.cue, self.pool.renderer.time)
        for name in names_in(instance.key):
            playing = self.by_clip[name]
            playing.pop(instance, None)
            if not playing:
                del self.by_clip[name]
                self.clips.note_idle(instance.clip)

    def _reconnect(self) -> None:
        """The rows have moved in memory."""
        for instance in self.instances.values():
            if instance.sound.instance is instance:
                instance.sound._columns, instance.sound._levels = self.pool.rows[instance.row].written, None

    def _repair(self) -> None:
        pool, self.in_tick = self.pool, False
        pool.repair(self.instances)
        self.anchors, self.pending = Anchors(pool, self.poses), {}
        self._end([instance for instance in self.instances.values() if not pool.rows[instance.row].live])
        for instance in self.instances.values():
            sound, row = instance.sound, pool.rows[instance.row]
            self.place(sound, instance.row, row)
            if instance.state in (PENDING, RESTORED) and not instance.error:
                self.pending[instance.row] = instance
            if instance.state is STARTING and instance.reason is EndReason.FINISHED:
                instance.announced = False
                self.schedule_stop(instance, EndReason.STOPPED, 0.0)
                if sound.is_component:
                    self.commands.setdefault(sound, set()).add("playing")
            elif instance.reason is EndReason.FINISHED and (sound.retired or not sound.source.playing):
                self.stop_instance(instance, EndReason.STOPPED, sound.source.fade_out)
            elif sound.instance is instance and sound.source.bus in self.buses.nodes:
                copy_fields(vars(sound.source), row.written, self.buses)
                row.written.is_new = True
        self.update_holds()
