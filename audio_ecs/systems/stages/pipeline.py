"""A tick: the processors, in order."""

import itertools
import time
from contextlib import suppress
from typing import Protocol

import esper

from audio_ecs.assets.library import names_in
from audio_ecs.components.music import MusicState
from audio_ecs.components.source import AudioSource
from audio_ecs.errors import AudioError
from audio_ecs.systems.acoustics.queries import Acoustics
from audio_ecs.systems.acoustics.settings import SpatialSettings
from audio_ecs.systems.engine import Engine, Tick
from audio_ecs.systems.music.director import Director
from audio_ecs.systems.sounds.registry import clip_key
from audio_ecs.systems.stages.push import Push
from audio_ecs.systems.stages.spatial_gains import SpatialGains
from audio_ecs.systems.stages.steal_voices import StealVoices
from audio_ecs.systems.stages.sync_transforms import SyncTransforms
from audio_ecs.systems.world.membership import structure_token
from audio_ecs.systems.world.worlds import World


class Stage(Protocol):
    def process(self, tick: Tick, /) -> None: ...


class Pipeline:
    """Callers hold the engine's lock."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self.spatial = SpatialSettings(engine)
        self.sync, self.director = SyncTransforms(engine), Director(engine)
        self.acoustics = Acoustics(engine, self.spatial.hrtf)
        self.processors: list[Stage] = [
            self.sync,
            self.director,
            StealVoices(engine, self.acoustics),
            SpatialGains(engine),
            Push(engine),
        ]
        self._moments: list[float] = []

    def tick(self, seconds: float) -> None:
        engine, sounds, moments = self._engine, self._engine.sounds, [time.perf_counter()]
        world = engine.current_world()
        engine.activate(world)
        token = structure_token()
        tick = Tick(world, seconds, token is not world.token)
        sounds.in_tick = True
        try:
            self.spatial.poll()
            for processor in self.processors:
                processor.process(tick)
                moments.append(time.perf_counter())
            if self.director.players:
                self.director.announce()
            world.token = token
        finally:
            sounds.in_tick = False
        self._moments = moments

    def between_ticks(self) -> None:
        self.spatial.poll()
        self.director.carry_on()

    def settle(self) -> World:
        """Take in the sources and writes that no tick has seen yet."""
        world = self._engine.current_world()
        if structure_token() is not world.token:
            self.sync.bind(world, *world.having(AudioSource).refresh())
        self._engine.sounds.writes.apply_all()
        return world

    def load_named_clips(self) -> None:
        """Load the clips of this world's sources and music, but start none. One that fails is told when it plays."""
        sounds, keys = self._engine.sounds, []
        for _, source in esper.get_component(AudioSource):
            with suppress(AudioError):
                keys.append(clip_key(source))
        # A cue loaded its clips when it was added.
        sounds.clips.preload(key for key in keys if sounds.cues.by_name.keys().isdisjoint(names_in(key)))
        for _, state in esper.get_component(MusicState):
            self.director.preload(state)

    def seconds_by_processor(self) -> dict[str, float]:
        spent = (end - start for start, end in itertools.pairwise(self._moments))
        return dict(zip((type(processor).__name__ for processor in self.processors), spent, strict=False))
