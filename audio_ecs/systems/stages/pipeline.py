"""A tick: the processors, in order."""

import itertools
import time
from contextlib import suppress
from typing import Protocol

import esper

from audio_ecs.assets.clip import names_in
from audio_ecs.components.base import stop_observing
from audio_ecs.components.music import MusicState
from audio_ecs.components.source import AudioSource
from audio_ecs.errors import AudioError
from audio_ecs.spatial.rows import take_all_writes
from audio_ecs.systems.acoustics.queries import Acoustics
from audio_ecs.systems.acoustics.settings import SettingsSync
from audio_ecs.systems.engine import Engine, Tick
from audio_ecs.systems.music.director import Director
from audio_ecs.systems.sounds.batch import batched
from audio_ecs.systems.sounds.control import PROMPT_WRITES
from audio_ecs.systems.sounds.events import AudioEvent
from audio_ecs.systems.sounds.lifecycle import clip_key
from audio_ecs.systems.sounds.sound import EndReason
from audio_ecs.systems.stages.push import Push
from audio_ecs.systems.stages.spatial_gains import SpatialGains
from audio_ecs.systems.stages.steal_voices import StealVoices
from audio_ecs.systems.stages.sync_transforms import SyncTransforms


class Stage(Protocol):
    def process(self, tick: Tick, /) -> None: ...


class Pipeline:
    def __init__(self, engine: Engine) -> None:
        self._engine, self._sounds, self.batch = engine, engine.sounds, engine.batch
        self.settings_sync = SettingsSync(engine)
        self.sync, self.director = SyncTransforms(engine), Director(engine)
        self.acoustics = Acoustics(engine, self.settings_sync.hrtf)
        self.processors: list[Stage] = [
            self.sync,
            self.director,
            StealVoices(engine, self.acoustics),
            SpatialGains(engine),
            Push(engine),
        ]
        self._moments: list[float] = []
        engine.activate(engine.worlds.current())

    @batched
    def tick(self, seconds: float) -> list[AudioEvent]:
        """Returns the events since the last tick. Once closed, those of `close` are all that is left."""
        engine, sounds, moments = self._engine, self._sounds, [time.perf_counter()]
        if sounds.in_tick:  # a function of the game's, which the tick called, is ticking again
            return []
        if not sounds.closed:
            tick = Tick(engine.worlds.current(), seconds)
            try:
                sounds.in_tick, sounds.prompt_writes = True, PROMPT_WRITES
                engine.activate(tick.world)
                self.settings_sync.poll()
                for processor in self.processors:
                    processor.process(tick)
                    moments.append(time.perf_counter())
                if self.director.players:
                    self.director.announce()
            finally:
                sounds.in_tick = False
            self._moments = moments
        events, sounds.events = sounds.events, []
        return events

    @batched
    def between_ticks(self) -> None:
        """For a live game that isn't ticking: all that a tick does without reading entities or mixing."""
        engine, sounds = self._engine, self._sounds
        engine.activate(engine.worlds.current())
        if not sounds.prompt_writes:  # writes through handles are waiting for a tick that hasn't come
            take_all_writes.run(engine.pool.state)
        sounds.prompt_writes = PROMPT_WRITES
        sounds.start_pending(positioned=False)
        self.settings_sync.poll()
        self.director.carry_on()
        engine.mixer.advance_blends()
        sounds.free_unused()
        sounds.request_flush(True)

    @batched
    def load_named_clips(self) -> None:
        """Load the clips of this world's sources and music, but start none. One that fails is told when it plays."""
        sounds, keys = self._sounds, []
        if sounds.closed or sounds.in_tick:
            return
        for _, source in esper.get_component(AudioSource):
            with suppress(AudioError):
                keys.append(clip_key(source))
        # A cue loaded its clips when it was added.
        sounds.clips.preload(key for key in keys if sounds.cues.by_name.keys().isdisjoint(names_in(key)))
        for _, state in esper.get_component(MusicState):
            self.director.preload(state)

    @batched
    def close(self) -> None:
        engine, sounds = self._engine, self._sounds
        if not sounds.closed:
            for instance in sounds.instances.values():
                sounds.stop_instance(instance, EndReason.STOPPED, 0.0)
            sounds.flush()
            sounds.closed = True
            engine.output.close()
            engine.clips.close()
            engine.mixer.tree.close()
            self.settings_sync.close()
            for world in engine.worlds.by_name.values():  # or a source that the game keeps would keep all the clips
                for member in world.having(AudioSource):
                    stop_observing(member.component, member.state)

    def seconds_by_processor(self) -> dict[str, float]:
        spent = (end - start for start, end in itertools.pairwise(self._moments))
        return dict(zip((type(processor).__name__ for processor in self.processors), spent, strict=False))
