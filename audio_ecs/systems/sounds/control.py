"""What a game does to sounds: play them, write to their sources, and seek, fade, pause or stop them."""

import itertools
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from pyglm import glm

from audio_ecs.assets.clip import Clip, ClipKey, names_in
from audio_ecs.components.base import observe, stop_observing
from audio_ecs.components.source import AudioSource
from audio_ecs.components.spatial import Transform
from audio_ecs.dsp.interpolate import ONE
from audio_ecs.errors import AudioError, AudioValueError
from audio_ecs.spatial.motion import Motion
from audio_ecs.spatial.rows import FADE, SEEK, START
from audio_ecs.systems.sounds.anchors import POLLED_FIELDS
from audio_ecs.systems.sounds.batch import batched
from audio_ecs.systems.sounds.fields import TIMING_FIELDS, copy_fields
from audio_ecs.systems.sounds.lifecycle import Lifecycle
from audio_ecs.systems.sounds.sound import PLAYING, EndReason, Instance, Sound
from audio_ecs.systems.world.membership import record_of

T = TypeVar("T")

PROMPT_WRITES = 8
"""How many writes through handles, to fields such as `volume`, are published at once between two ticks. A game that
makes more is steering many sounds in every frame, and the rest go with its next tick."""

_OFFSET_FIELDS = {"start_offset", "random_start"}


class Sounds(Lifecycle):
    def __init__(self, *parts: Any) -> None:
        super().__init__(*parts)
        self.next_id = itertools.count(1).__next__
        self.prompt_writes = PROMPT_WRITES

    def new(self, source: AudioSource) -> Sound:
        return Sound(self, source, self.next_id())

    @batched
    def in_batch(self, work: Callable[..., T], *arguments: Any) -> T:
        """Call `work`, and publish all that it does from one sample on."""
        self.batch.needs_flush = True
        return work(*arguments)

    @batched
    def play(self, source: AudioSource, position: glm.vec3 | None, follow: int | None) -> Sound:
        sound = Sound(self, source, self.next_id())
        if follow is not None:
            self.follow(sound, follow)
        elif position is not None:
            sound.fixed_position, sound.world = position, self.worlds.current()
        if source.playing:
            self.start(sound, True)
            self.batch.needs_flush |= sound.world is None  # one with a position starts with the next tick
        return sound

    def start_stem(self, sound: Sound, key: ClipKey, clip: Clip, seconds: float, exact: bool) -> Instance:
        """Start an unpositioned sound whose clip is at hand, from a time in it."""
        self.commands.pop(sound, None)
        instance, row = self.add_instance(sound, key)
        instance.clip, instance.seek_to, instance.exact = clip, seconds, exact
        copy_fields(vars(sound.source), row.written, self.buses)
        self.give_clip(instance, row)
        return instance

    # Positions

    def follow(self, sound: Sound, entity: int) -> None:
        record = record_of(entity)
        anchor = None if record is None else self.poses.anchor_in(record)
        if record is None or anchor is None:
            problem = "doesn't exist" if record is None else "has no position"
            raise AudioValueError(f"entity {entity} can't be followed: it {problem}")
        sound.anchor, sound.world = anchor, self.worlds.current()
        sound.world.followers[sound] = entity, record

    @batched
    def move(self, sound: Sound, position: glm.vec3) -> None:
        if sound.world is not None:
            sound.world.followers.pop(sound, None)
        sound.world = sound.world or self.worlds.active
        self.reanchor(sound, Transform(position))

    def reanchor(self, sound: Sound, anchor: Any) -> None:
        """With no anchor, an entity's sound is no longer positioned, and any other stays where it last was."""
        if anchor is None and sound.anchor is not None and not sound.is_component:
            sound.fixed_position = sound.at
        sound.anchor = anchor
        if instance := sound.instance:
            row = self.pool.rows[instance.row]
            if anchor is None:
                row.motion = Motion()
            self.place(sound, instance.row, row)

    # Writes

    @batched
    def write(self, sound: Sound, name: str, value: Any) -> None:
        """Write a field, and act on it without waiting for a tick."""
        if name == "bus":
            self.buses.node(value)
        observe(sound.source, sound)  # one that has ended wasn't listening
        setattr(sound.source, name, value)
        self._catch_up(sound)
        if self.closed or not (sound.instance or sound.is_component):
            stop_observing(sound.source, sound)

    @batched
    def publish_writes(self, sound: Sound) -> None:
        self.prompt_writes = max(self.prompt_writes - 1, 0)
        self._catch_up(sound)

    def apply_commands(self) -> None:
        for sound, names in self.clip_lists.items():
            if sound.source.clip != names:
                self.commands.setdefault(sound, set()).add("clip")
        for sound in list(self.commands):
            self._apply(sound, self.commands.pop(sound, set()))

    def _catch_up(self, sound: Sound) -> Instance | None:
        """Have all that was written to the source published with this batch."""
        if sound in self.commands:
            self._apply(sound, self.commands.pop(sound))
        if instance := sound.instance:
            self.pool.request(instance.row, self.pool.rows[instance.row])
            self.batch.needs_flush = True
        return instance

    def _apply(self, sound: Sound, names: set[str]) -> None:
        source, instance = sound.source, sound.instance
        if source.playing and ("playing" in names or "clip" in names):
            self.start(sound)
            return
        if instance is None:
            return
        row = self.pool.rows[instance.row]
        try:
            copy_fields({name: getattr(source, name) for name in names}, row.written, self.buses)
        except AudioValueError as error:
            self.fail(instance, str(error))
        self.pool.request(instance.row, row, 0 if names.isdisjoint(TIMING_FIELDS) else START)
        if instance.cue:
            self.cues.note_length(instance, instance.cue)
        if source.loop and instance.clip:
            instance.clip.data.prepare_loop()
        if not names.isdisjoint(POLLED_FIELDS):
            self.anchors.attach(instance.row, row, sound.anchor, source)
        is_delayed = instance.state is PLAYING and row.starts_at > self.pool.mixer.clock
        if is_delayed and not names.isdisjoint(_OFFSET_FIELDS):
            self.give_clip(instance, row)
        if "playing" in names:
            self.stop(sound, EndReason.STOPPED)

    # A handle's methods

    @batched
    def seek(self, sound: Sound, seconds: float) -> None:
        if instance := self._catch_up(sound):
            instance.seek_to, instance.exact = seconds, False
            if instance.state is PLAYING:
                self.give_clip(instance, self.pool.rows[instance.row])

    @batched
    def fade(self, sound: Sound, volume: float, seconds: float) -> None:
        start, sound.source.volume = sound.source.volume, volume
        if instance := self._catch_up(sound):
            row = self.pool.rows[instance.row]
            row.fade_from, row.fade_seconds = start * row.written.volume_scale, seconds
            row.level = max(row.level, row.fade_from) if row.requests & START else row.level
            self.pool.request(instance.row, row, FADE)

    @batched
    def playhead(self, sound: Sound) -> float:
        instance = sound.instance
        if instance is None:
            return 0.0
        if instance.clip is None or instance.state is not PLAYING:
            return sound.source.start_offset if instance.seek_to is None else instance.seek_to
        if (row := self.pool.rows[instance.row]).requests & SEEK:
            return float(row.seek_to)
        return min(max(self._mixed_seconds(instance), 0.0), instance.clip.duration)

    def _mixed_seconds(self, instance: Instance) -> float:
        return self.pool.playback_of(instance.row).position / ONE / self.pool.renderer.sample_rate

    # Many sounds at once

    def on_bus(self, bus: str | None, loops_only: bool) -> list[Instance]:
        """The instances on a bus and its descendants, or on all."""
        if bus is None and not loops_only:
            return list(self.instances.values())
        family = None if bus is None else self.buses.family(bus)
        sources = ((instance, instance.sound.source) for instance in self.instances.values())
        return [one for one, s in sources if (family is None or s.bus in family) and (s.loop or not loops_only)]

    @batched
    def stop_all(self, sounds: Iterable[Sound], fade_out: float | None) -> None:
        for sound in list(sounds):
            self.commands.get(sound, set()).discard("playing")
            self.stop(sound, EndReason.STOPPED, fade_out)
        self.batch.needs_flush = True

    @batched
    def set_group_pause(self, sounds: list[Sound], paused: bool) -> None:
        for sound in sounds:
            sound.group_paused = paused
        self.update_holds(sounds)
        self.request_flush(len(sounds) > 1)

    @batched
    def unload(self, name: str) -> None:
        pending = [instance for instance in self.pending.values() if name in names_in(instance.key)]
        for instance in [*self.by_clip.get(name, ()), *pending]:
            self.stop_instance(instance, EndReason.UNLOADED, 0.0)
        self.batch.needs_flush = True

    def swap_clips(self, names: set[str]) -> None:
        """Have sounds carry on from where they are, in the clips that now have these names."""
        for instance in [one for one in self.instances.values() if one.clip and names & {*names_in(one.key)}]:
            self.pool.renderer.retire(instance.clip)
            try:
                instance.clip = self.clips.fetch(instance.key, wait=True)
            except AudioError as error:
                self.fail(instance, str(error))
            if instance.state is PLAYING:
                instance.seek_to, instance.exact = self._mixed_seconds(instance), True
                self.give_clip(instance, self.pool.rows[instance.row])

    def free_unused(self) -> None:
        """Let go of the memory that voices have finished with, and of clips beyond the budget."""
        self.pool.renderer.free_retired()
        if self.clips.budget.needs_check:
            pending = (name for instance in self.pending.values() for name in names_in(instance.key))
            in_cues = (name for cue in self.cues.by_name.values() for name in cue.names())
            self.clips.evict(lambda: {*self.by_clip, *pending, *in_cues})
