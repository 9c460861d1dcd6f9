"""The parts that `AudioSystem` and its processors share."""

import threading
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import esper

from audio_ecs.assets.library import ClipLibrary
from audio_ecs.components.settings import Settings
from audio_ecs.components.source import AudioSource
from audio_ecs.components.spaces import Space
from audio_ecs.logs import Warnings
from audio_ecs.mixer.buses.mixer import Mixer
from audio_ecs.mixer.renderer import Renderer
from audio_ecs.output.base import Output
from audio_ecs.output.device import DeviceOutput
from audio_ecs.spatial.pool import SoundPool
from audio_ecs.spatial.rows import take_all_writes
from audio_ecs.systems.sounds.control import Sounds
from audio_ecs.systems.sounds.fields import default_fields
from audio_ecs.systems.sounds.sound import EndReason, Sound
from audio_ecs.systems.sounds.sources import Sources, sources_of
from audio_ecs.systems.world.listeners import Listeners
from audio_ecs.systems.world.positions import Poses, PositionFrom
from audio_ecs.systems.world.worlds import World, Worlds


@dataclass(slots=True)
class Tick:
    world: World
    seconds: float


class Engine:
    """Its methods are for callers that are inside a batch."""

    def __init__(
        self, output: Output, max_voices: int, assets: Path, space: Space, adapter: PositionFrom[Any] | None
    ) -> None:
        self.output = output
        self.lock = threading.RLock()
        """Between the game's threads and the engine's Python ones. The device thread never takes it."""
        self.warnings = Warnings()
        self.settings = Settings(doppler_scale=space.doppler_scale)
        self.poses = Poses(adapter, space, self.warnings)
        self.worlds = Worlds(self.poses)
        self.renderer = Renderer(output.sample_rate, max_voices)
        self.pool = SoundPool(self.renderer, max_voices)
        self.mixer = Mixer(self.renderer, self.lock, self.warnings, lambda: self.sounds.request_flush(True))
        self.pool.state.blank_row.written = default_fields(self.mixer.tree)
        self.clips = ClipLibrary(assets, self.renderer, output.live, self.lock, lambda name: self.sounds.unload(name))
        self.sounds: Sounds = Sounds(self.pool, self.clips, self.mixer.tree, self.worlds, self.lock, self.warnings)
        self.listeners = Listeners(self.pool, self.poses, self.warnings)
        self.worlds.tracker_makers[AudioSource] = partial(Sources, self.sounds)
        self.batch, self.dropped_events = self.sounds.batch, 0
        self.batch.repairs += [self.worlds.repair, self.listeners.repair, self.mixer.tree.publish]

    @property
    def latency(self) -> float:
        """About how many seconds pass between mixing a frame and hearing it."""
        return self.mixer.limiter_delay + (self.output.latency if isinstance(self.output, DeviceOutput) else 0.0)

    def activate(self, world: World) -> None:
        """Hold the sounds of every other world, and let this one's carry on."""
        if world is not self.worlds.active:
            self.worlds.active = world
            self.sounds.update_holds()

    def sync(self, world: World) -> None:
        """Start the sources that have come, stop those that have gone, and act on the commands written to any."""
        world.poll()
        sources_of(world).start_arrived()
        if self.sounds.commands or self.sounds.clip_lists:
            self.sounds.apply_commands()

    def settle(self) -> World:
        """Between ticks, take in all that the game has done to the current world."""
        self.sync(world := self.worlds.current())
        take_all_writes.run(self.pool.state)
        return world

    def sound_of(self, world: World, entity: int) -> Sound | None:
        """Also for a source that no tick has seen yet."""
        member = world.having(AudioSource).find(entity)
        sources_of(world).start_arrived()
        return member.state if member else None

    def forget_deleted_worlds(self) -> None:
        for name in self.worlds.by_name.keys() - esper.list_worlds():
            (world := self.worlds.by_name[name]).clear()
            for instance in self.sounds.instances.values():
                if instance.sound.world is world:
                    instance.sound.retired = True
                    self.sounds.stop_instance(instance, EndReason.REMOVED, 0.0)
            del self.worlds.by_name[name]
