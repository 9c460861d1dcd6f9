"""The same scene in two esper worlds: one for audio_ecs, and one for a careful processor over OpenAL Soft."""

import itertools
from dataclasses import dataclass
from typing import Any

import esper
import numpy as np
from harness import timed
from openal import OpenAL
from pyglm import glm

from audio_ecs import AudioListener, AudioSource, AudioSystem, OfflineOutput, ReverbZone, Transform

RATE, TICK_FRAMES, CLIPS = 48_000, 800, 32
_names = (f"benchmark {number}" for number in itertools.count())


@dataclass
class Scene:
    emitters: int
    voices: int = 0  # 0 for one each
    moving: float = 1.0
    pitched: bool = True
    clip_rate: int = 48_000
    channels: int = 1
    spawns: int = 0  # entities replaced each tick
    radius: float = 10.0
    hrtf: bool | str = False
    filtered: bool = False
    reverb: bool = False


class Side:
    """Moving and spawning are the game's work, and are not timed."""

    def __init__(self, scene: Scene) -> None:
        self.scene, self.world = scene, next(_names)
        self.random = np.random.default_rng(0)
        esper.switch_world(self.world)
        # Lengths that are no whole number of frames at 48 kHz, so that loops slip off the sample grid.
        shape = (2 * scene.clip_rate - 1001, scene.channels)
        self.clips = [self.add_clip(index, self.random.normal(0, 0.01, shape)) for index in range(CLIPS)]
        self.entities = [self.spawn() for _ in range(scene.emitters)]
        movers = self.entities[: round(scene.moving * scene.emitters)]
        self.positions = [esper.component_for_entity(entity, Transform).position for entity in movers]
        self.steps = [glm.vec3(*self.random.uniform(-0.03, 0.03, 3)) for _ in movers]

    def spawn(self) -> int:
        random, scene = self.random, self.scene
        position = Transform(random.uniform(-scene.radius, scene.radius, 3) * (1, 10 / scene.radius, 1))
        pitch = random.uniform(0.8, 1.25) if scene.pitched else 1.0
        return esper.create_entity(position, self.emitter(self.clips[random.integers(CLIPS)], pitch, random.random()))

    def step(self) -> float:
        esper.switch_world(self.world)
        for position, step in zip(self.positions, self.steps, strict=True):
            position += step
        for _ in range(self.scene.spawns):
            self.despawn(self.entities.pop(len(self.positions)))
            self.entities.append(self.spawn())
        return timed(self.tick)

    def despawn(self, entity: int) -> None:
        esper.delete_entity(entity)

    def close(self) -> None:
        esper.switch_world("default")
        esper.delete_world(self.world)


class Ours(Side):
    def __init__(self, scene: Scene, **options: Any) -> None:
        self.audio = AudioSystem(OfflineOutput(), max_voices=scene.voices or scene.emitters, hrtf=scene.hrtf, **options)
        self.audio.settings.doppler_scale = float(scene.pitched)
        super().__init__(scene)
        esper.create_entity(Transform(), AudioListener())
        if scene.reverb:
            esper.create_entity(Transform(), ReverbZone("hall", inner_radius=50, outer_radius=60))
        esper.add_processor(self.audio)

    def add_clip(self, index: int, samples: Any) -> Any:
        return self.audio.clips.add(f"clip {index}", samples, self.scene.clip_rate)

    def emitter(self, clip: Any, pitch: float, offset: float) -> Any:
        filtered = {"low_pass_hz": 2000} if self.scene.filtered else {}
        return AudioSource(clip, loop=True, pitch=pitch, start_offset=offset, **filtered)

    def tick(self) -> None:
        esper.process(1 / 60)

    def step(self) -> float:
        seconds = super().step()
        self.frames = self.audio.output.take()
        return seconds

    def close(self) -> None:
        assert self.frames.any() and self.audio.stats.real_voices >= (self.scene.voices or self.scene.emitters)
        self.audio.close()
        super().close()


@dataclass
class Emitter:
    source: Any
    volume: float
    pitch: float


class UpdateSources(esper.Processor):
    def __init__(self, context: Any) -> None:
        self.context = context

    def process(self) -> None:
        with self.context.batch():
            for _, (transform, emitter) in esper.get_components(Transform, Emitter):
                source = emitter.source
                source.position = transform.position
                source.gain = emitter.volume
                source.pitch = emitter.pitch


class Peer(Side):
    """With fewer voices than emitters only the processor is timed, as OpenAL has no virtual voices."""

    def __init__(self, scene: Scene) -> None:
        self.openal = OpenAL(scene.emitters + 1024, hrtf=bool(scene.hrtf))
        self.filter = self.openal.low_pass(0.1) if scene.filtered else None
        self.reverb = self.openal.reverb(decay_time=3.92) if scene.reverb else None
        self.spare: list[Any] = []
        super().__init__(scene)
        esper.add_processor(UpdateSources(self.openal.context))

    def add_clip(self, _: int, samples: Any) -> Any:
        return self.openal.buffer(samples, self.scene.clip_rate)

    def emitter(self, clip: Any, pitch: float, offset: float) -> Any:
        if self.scene.voices:
            return Emitter(self.spare.pop() if self.spare else self.openal.context.gen_source(), 1.0, pitch)
        source = self.openal.play(clip, start_frame=int(offset * self.scene.clip_rate), looping=True, pitch=pitch)
        if self.filter:
            source.direct_filter = self.filter
        if self.reverb:
            self.openal.send(source, self.reverb)
        return Emitter(source, 1.0, pitch)

    def despawn(self, entity: int) -> None:
        self.spare.append(esper.component_for_entity(entity, Emitter).source)
        super().despawn(entity)

    def tick(self) -> None:
        esper.process()
        if not self.scene.voices:
            self.frames = self.openal.render(TICK_FRAMES)

    def close(self) -> None:
        assert self.scene.voices or self.frames.any()
        super().close()
        self.openal.close()
