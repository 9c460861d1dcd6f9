"""Measure the walls before each voice: among the occluders, or by the game's own raycast."""

import math
from collections.abc import Callable, Iterable
from typing import TypeAlias

import numpy as np
from pyglm import glm

from audio_ecs.components.base import checked
from audio_ecs.components.occluder import AudioOccluder
from audio_ecs.logs import log
from audio_ecs.mixer.state import NOBODY
from audio_ecs.spatial.voice_allocation import reallocate_after_rays
from audio_ecs.spatial.walls import Fan, measure_walls, new_fan
from audio_ecs.systems.acoustics.shapes import Shapes
from audio_ecs.systems.engine import Engine

Raycast: TypeAlias = Callable[[glm.vec3, glm.vec3], float | Iterable[float] | None]
"""From a listener's position and a sound's, gives the transmission between them, or that of each wall."""

_TRANSMISSION = AudioOccluder.kinds["transmission"]


class Walls:
    def __init__(self, engine: Engine) -> None:
        self._engine, self._pool, self._settings = engine, engine.pool, engine.pool.state.settings
        self.raycast: Raycast | None = None
        self.ray_budget = 32
        self._faulty: Raycast | None = None  # the last whose fault was logged
        self._fan, self._fan_rays = Fan(), 0

    def look_for(self, occluders: Shapes[AudioOccluder]) -> None:
        """Tell the kernels whether there are walls to heed."""
        self._settings.walls = self.raycast is not None or bool(occluders.placed)

    def measure(self, occluders: Shapes[AudioOccluder]) -> None:
        """Cast the allocated sounds' rays, and leave the voices to those that come through loudest."""
        if self._settings.walls and self._settings.occlusion:
            if self.raycast is None:
                self._cast_among(occluders)
            else:
                self._ask_game(self.raycast)
            reallocate_after_rays.run(self._pool.state)

    def _cast_among(self, occluders: Shapes[AudioOccluder]) -> None:
        if (rays := self._pool.state.allocated_count) > self._fan_rays:
            self._fan_rays = 1 << (rays - 1).bit_length()
            self._fan = new_fan(self._fan_rays)
        measure_walls.run(self._pool.state, occluders.state, self._fan)
        occluders.warn_of_unsound()

    def _ask_game(self, raycast: Raycast) -> None:
        for index in self._take_turns():
            # The game's function may play a sound and so move the table, so no row is held across the call.
            relation = self._pool.table[index].relation
            x, y, z = self._engine.listeners.poses[relation.listener][0].to_list()
            start, offset = glm.vec3(x, y, 0.0 if self._settings.flat else z), relation.offset
            walls = self._cast(raycast, start, start + glm.vec3(offset.x, offset.y, offset.z))
            obstruction = self._pool.table[index].obstruction
            obstruction.age, obstruction.measured = 1, walls is not None
            obstruction.walls, obstruction.transmission = len(walls or ()), math.prod(walls or ())

    def _take_turns(self) -> list[int]:
        """The rows that get this tick's rays: new sounds, by rank, then those that have waited longest."""
        state, rows = self._pool.state, self._pool.table.memory
        allocated = state.allocated[: state.allocated_count if self._settings.spatial else 0]
        placed = rows["positioned"][allocated] & rows["fields"]["spatial"][allocated]
        places = np.flatnonzero(placed & (rows["relation"]["listener"][allocated] != NOBODY))
        allocated, ranks = allocated[places], state.allocated_ranks[places]
        all_ages = rows["obstruction"]["age"]
        ages = all_ages[allocated]
        all_ages[allocated] = ages + (ages > 0)
        order = np.lexsort((-ranks, -ages, ages > 0))
        return allocated[order[: self.ray_budget]].tolist()  # type: ignore[no-any-return]

    def _cast(self, raycast: Raycast, start: glm.vec3, end: glm.vec3) -> list[float] | None:
        """The transmission of each wall, or None if the game's function fails."""
        try:
            answer = raycast(start, end)
            given = () if answer is None else answer if isinstance(answer, Iterable) else (answer,)
            return [part for value in given if (part := checked("a transmission", _TRANSMISSION, value)) < 1]
        except Exception:
            if raycast is not self._faulty:
                self._faulty = raycast
                log.warning("the raycast failed; the sounds that it fails for pass through walls", exc_info=True)
            return None
