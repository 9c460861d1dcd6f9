"""`audio.acoustics`: what rooms, walls and the head do to sounds."""

import math
from dataclasses import dataclass

from pyglm import glm

from audio_ecs.components.base import checked, finite_position
from audio_ecs.components.kinds import ENTITY, VectorLike, Whole
from audio_ecs.components.occluder import AudioOccluder
from audio_ecs.components.reverb import ReverbParameters, ReverbZone
from audio_ecs.components.source import AudioSource
from audio_ecs.errors import AudioValueError
from audio_ecs.mixer.state import NOBODY
from audio_ecs.spatial.gains import cutoff_behind_walls
from audio_ecs.spatial.rows import Row
from audio_ecs.systems.acoustics.hrtf import HrtfSwitch
from audio_ecs.systems.acoustics.occlusion import Raycast, Walls
from audio_ecs.systems.acoustics.shapes import Shapes, shapes_of
from audio_ecs.systems.acoustics.zones import Zones
from audio_ecs.systems.engine import Engine, Tick
from audio_ecs.systems.sounds.batch import batched
from audio_ecs.systems.sounds.sound import Sound
from audio_ecs.systems.world.membership import is_alive


@dataclass(frozen=True)
class Occlusion:
    """What walls do to one sound. All but `walls` are as now heard, and follow a change within about 0.2 s.

    Attributes:
        factor: From 0 (clear) to 1 (blocked).
        cutoff_hz: Of the walls' low-pass. It is half the sample rate when the sound is clear.
        volume_scale: The linear gain, which settles at the product of the walls' transmissions.
        walls: How many the latest ray crossed.
    """

    factor: float
    cutoff_hz: float
    volume_scale: float
    walls: int


@dataclass(frozen=True)
class BinauralCues:
    """What the head does to one sound.

    Attributes:
        azimuth: Degrees from ahead, positive to the right, from -180 to 180.
        elevation: Degrees above the level of the ears, from -90 to 90.
        time_difference: Seconds by which the left ear lags, below 1.5 kHz.
        left_gain: Linear, for pink noise from 100 Hz to 12 kHz. Distance, cone and walls come on top.
        right_gain: Likewise.
    """

    azimuth: float
    elevation: float
    time_difference: float
    left_gain: float
    right_gain: float


class Acoustics:
    """Reads back what reverb zones, walls and HRTF do, and takes the game's own raycast."""

    def __init__(self, engine: Engine, hrtf: HrtfSwitch) -> None:
        self._engine, self._hrtf, self.batch = engine, hrtf, engine.batch
        self._zones, self._walls = Zones(engine), Walls(engine)
        engine.worlds.tracker_makers[ReverbZone] = lambda _: Shapes(ReverbZone, engine.poses, engine.warnings)
        engine.worlds.tracker_makers[AudioOccluder] = lambda _: Shapes(AudioOccluder, engine.poses, engine.warnings)

    @property
    def raycast(self) -> Raycast | None:
        """The game's own test for walls, which replaces the occluders. A tick calls it as `raycast(start, end)`.

        `start` is the listener's position and `end` the sound's, in the game's units, with z at 0 in 2D. It gives a
        transmission from 0 to 1, or one for each wall; None or an empty list is clear. A fault is logged once.
        """
        return self._walls.raycast

    @raycast.setter
    def raycast(self, raycast: Raycast | None) -> None:
        if raycast is not None and not callable(raycast):
            raise AudioValueError(f"raycast must be a function of a start and an end, or None (got {raycast!r})")
        self._walls.raycast = raycast

    @property
    def ray_budget(self) -> int:
        """The most calls to `raycast` in a tick; 32 at first. New sounds go first, and the others take turns."""
        return self._walls.ray_budget

    @ray_budget.setter
    def ray_budget(self, rays: int) -> None:
        self._walls.ray_budget = checked("ray_budget", Whole(0), rays)

    def reverb_at(self, position: VectorLike) -> ReverbParameters:
        """The current world's zones, blended for a position in the game's units. Outside them all, `wet` is 0.

        It needs no tick, and takes no notice of `settings.reverb`.
        """
        return self._room_at(finite_position("position", position))

    def occlusion(self, sound: int | Sound) -> Occlusion | None:
        """What walls do to an entity's sound, or to a `Sound`.

        None means not measured: it has no voice or no position, it awaits its first ray, or occlusion is off.
        """
        with self._engine.lock:
            row = self._voiced_row(sound)
            if row is None or not (row.obstruction.measured and self._engine.settings.occlusion):
                return None
            passed = row.obstruction.passed
            cutoff_hz = cutoff_behind_walls(passed, self._engine.renderer.sample_rate)
            return Occlusion(1 - passed, cutoff_hz, passed, row.obstruction.walls)

    def binaural(self, sound: int | Sound) -> BinauralCues | None:
        """How an entity's sound, or a `Sound`, reaches the ears.

        None means that HRTF isn't rendering it: it is off, or the sound has no voice or no position, or is beyond
        `settings.hrtf_distance`.
        """
        with self._engine.lock:
            row, head = self._voiced_row(sound), self._hrtf.head
            if row is None or head is None or not row.binaural:
                return None
            right, up, forward = row.bearing.x, row.bearing.y, row.bearing.z
        azimuth = math.atan2(right, forward) if right or forward else 0.0
        elevation = math.atan2(up, math.hypot(right, forward))
        return BinauralCues(math.degrees(azimuth), math.degrees(elevation), *head.cues(right, up, forward))

    def survey(self, tick: Tick) -> None:
        """For the engine, before voices are allocated: take in the zones and walls, and find the listener's room."""
        zones, self._occluders = shapes_of(tick.world, ReverbZone), shapes_of(tick.world, AudioOccluder)
        if self._engine.poses.adapter:
            zones.poll()
            self._occluders.poll()
        self._zones.process(zones)
        self._walls.look_for(self._occluders)

    def measure_walls(self) -> None:
        """For the engine, to finish the allocation."""
        self._walls.measure(self._occluders)

    @batched
    def _room_at(self, point: glm.vec3) -> ReverbParameters:
        (world := self._engine.worlds.current()).poll()
        (zones := shapes_of(world, ReverbZone)).poll()
        return self._zones.room_at(zones, point)

    def _voiced_row(self, sound: int | Sound) -> Row | None:
        if isinstance(sound, Sound):
            instance = sound.instance
        else:
            entity = checked("an entity", ENTITY, sound)
            member = self._engine.worlds.current().having(AudioSource).members.get(entity)
            if member is None or not is_alive(entity, member.record):
                return None
            instance = member.state.instance
        if instance is None or self._engine.sounds.instances.get(instance.row) is not instance:
            return None
        row = self._engine.pool.table[instance.row]
        return None if row.place == NOBODY else row
