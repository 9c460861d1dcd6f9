"""The parts that `AudioSystem` and its processors share."""

import threading
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import esper

from audio_ecs.assets.library import ClipLibrary
from audio_ecs.components.settings import Settings
from audio_ecs.components.spaces import Space
from audio_ecs.logs import Warnings
from audio_ecs.mixer.buses.mixer import Mixer
from audio_ecs.mixer.renderer import Renderer
from audio_ecs.output.base import Output
from audio_ecs.spatial.pool import SoundPool
from audio_ecs.systems.sounds.fields import usual_fields
from audio_ecs.systems.sounds.registry import Sounds
from audio_ecs.systems.world.listeners import Listeners
from audio_ecs.systems.world.positions import Poses, PositionFrom
from audio_ecs.systems.world.worlds import World


@dataclass(slots=True)
class Tick:
    world: World
    seconds: float
    restructured: bool
    """Whether any component may have come or gone since this world's last tick."""


class Engine:
    def __init__(
        self, output: Output, max_voices: int, assets: Path, space: Space, adapter: PositionFrom[Any] | None
    ) -> None:
        self.output = output
        self.lock = threading.RLock()
        """Between the game's threads and the engine's Python ones. The device thread never takes it."""
        self.warnings = Warnings()
        self.settings = Settings(doppler_scale=space.doppler_scale)
        self.poses = Poses(adapter, space, self.warnings)
        self.renderer = Renderer(output.sample_rate, max_voices)
        self.pool = SoundPool(self.renderer, max_voices)
        self.mixer = Mixer(self.pool, self.lock, self.warnings, lambda: self.sounds.flush(everything=True))
        self.pool.blank.fields = usual_fields(self.mixer.tree)
        self.clips = ClipLibrary(assets, self.renderer, output.live, self.lock, lambda name: self.sounds.unload(name))
        self.sounds: Sounds = Sounds(self.pool, self.clips, self.mixer.tree, self.poses, self.lock, self.warnings)
        self.listeners = Listeners(self.pool, self.poses, self.warnings)
        self.worlds: dict[str, World] = {}
        self.sounds.active_world = self.current_world()

    def current_world(self) -> World:
        name = esper.current_world
        if name not in self.worlds:
            self.worlds[name] = World(name, self.poses)
        return self.worlds[name]

    def activate(self, world: World) -> None:
        """Hold the sounds of every other world, and let this one's carry on."""
        if world is not self.sounds.active_world:
            self.sounds.active_world, world.token = world, None
            self.sounds.update_holds()
