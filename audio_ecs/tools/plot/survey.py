"""Flatten a world's listeners, sources, zones and walls onto the plane of a map."""

import math
from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

import esper
from pyglm import glm

from audio_ecs.components.kinds import is_finite
from audio_ecs.components.music import MusicState
from audio_ecs.components.occluder import AudioOccluder
from audio_ecs.components.reverb import ReverbZone
from audio_ecs.components.scene import SceneTag
from audio_ecs.components.source import AudioSource
from audio_ecs.components.spaces import SideView, Space, Space2D
from audio_ecs.spatial.placing import find_range
from audio_ecs.spatial.rows import Range, Row
from audio_ecs.spatial.shapes import ENDLESS
from audio_ecs.systems.audio_system import AudioSystem
from audio_ecs.systems.sounds.sound import Sound
from audio_ecs.systems.world.membership import record_of

Point = tuple[float, float]

_STEEP = 0.5  # the sine of the tilt from which a cone is said to aim up or down


class Plane:
    """The map's axes are the game's own where they line up, so that its ticks read as the game's coordinates."""

    def __init__(self, space: Space) -> None:
        self.space, self.flat = space, isinstance(space, Space2D)
        up_screen = 1 if isinstance(space, Space2D) and space.y_up else -1
        right, self.up, forward = (
            (glm.vec3(1, 0, 0), glm.vec3(), glm.vec3(0, up_screen, 0)) if self.flat else space.axes()
        )
        self.unit = "px" if self.flat else "m" if space.units_per_metre == 1 else "units"
        self.names, self.reversed, self._axes = ["right", "forward"], [False, False], [right, forward]
        for index, axis in enumerate((right, forward)):
            for name, part in zip("xyz", axis.to_list(), strict=True):
                if abs(part) > 1 - 1e-6:
                    self.names[index], self.reversed[index], self._axes[index] = name, part < 0, glm.abs(axis)

    def project(self, vector: glm.vec3) -> Point:
        return glm.dot(vector, self._axes[0]), glm.dot(vector, self._axes[1])

    def height(self, vector: glm.vec3) -> float:
        return glm.dot(vector, self.up)


class Ears(NamedTuple):
    name: str
    at: Point
    heading: Point
    right: Point
    height: float


class Cone(NamedTuple):
    """Its cut at the source's own height, in radians."""

    bearing: float
    inner_half: float
    outer_half: float
    tilt: str


class Emitter(NamedTuple):
    name: str
    at: Point
    height: float
    bus: str
    playing: bool
    near: float
    far: float
    cone: Cone | None


class Box(NamedTuple):
    """Its outline is the sum of its three half edges, each either way. A sphere's have no length."""

    name: str
    at: Point
    edges: list[Point]
    bottom: float
    top: float


@dataclass
class Layout:
    plane: Plane
    listeners: list[Ears] = field(default_factory=list)
    emitters: list[Emitter] = field(default_factory=list)
    zones: list[tuple[Box, ReverbZone]] = field(default_factory=list)
    walls: list[tuple[Box, AudioOccluder]] = field(default_factory=list)
    notes: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    """What has no place on the map, under headings."""


def survey(audio: AudioSystem) -> Layout:
    audio.update(0.0)  # the engine takes in the world, and no time passes
    layout = Layout(Plane(audio.space))
    _add_listeners(layout, audio)
    for _, music in esper.get_component(MusicState):
        if music.track is not None:
            layout.notes["Music"].append(music.track + (f" ({music.level})" if music.level else ""))
    _add_sounds(layout, audio)
    for entity, zone in esper.get_component(ReverbZone):
        if box := _box(layout, audio, entity, zone.half_extents):
            layout.zones.append((box, zone))
    for entity, wall in esper.get_component(AudioOccluder):
        if box := _box(layout, audio, entity, wall.half_extents):
            layout.walls.append((box, wall))
    if layout.emitters and not layout.listeners:
        layout.notes["No listener"].append("positioned sounds are silent")
    layout.notes["Switched off"] = [n for n in ("spatial", "reverb", "occlusion") if not getattr(audio.settings, n)]
    return layout


def _name(entity: int | None) -> str:
    tag = esper.try_component(entity, SceneTag) if entity is not None and esper.entity_exists(entity) else None
    return (tag.name or "") if tag else ""


def _unit(rotation: glm.quat) -> glm.quat:
    return glm.normalize(rotation) if 1e-15 < glm.length(rotation) < 1e15 else glm.quat()


def _add_listeners(layout: Layout, audio: AudioSystem) -> None:
    plane, seats = layout.plane, audio.engine.pool.state.listeners
    for key, seat in zip(audio.engine.listeners.motions(), seats, strict=False):
        at, forward, right = (glm.vec3(v.x, v.y, v.z) for v in (seat.pose.position, seat.forward, seat.right))
        heading = (0.0, 0.0) if isinstance(plane.space, SideView) else plane.project(forward)  # it faces the screen
        name = _name(getattr(key, "entity", None)) or "listener"
        layout.listeners.append(Ears(name, plane.project(at), heading, plane.project(right), plane.height(at)))


def _add_sounds(layout: Layout, audio: AudioSystem) -> None:
    plane, engine, row = layout.plane, audio.engine, Row()
    sounds: list[Sound] = [member.state for member in engine.worlds.current().having(AudioSource)]
    sounds += [sound for sound in audio.sounds() if sound.entity is None and not sound.is_music]
    scale = audio.settings.distance_scale
    for sound in sounds:
        if not sound.active:
            audio.cues.apply_defaults(sound)  # as starting it would
        source, at = sound.source, sound.at
        name = _name(sound.entity) or (source.clip if isinstance(source.clip, str) else " + ".join(source.clip))
        if sound.last_error:
            layout.notes["Failed"].append(name)
        if at is None or not (source.spatial and audio.settings.spatial):
            layout.notes["Not positioned"].append(name)
            continue
        rotation = glm.quat() if sound.anchor is None else _unit(engine.poses.rotation(sound.anchor))
        if source.offset is not None:
            at += glm.vec3(rotation * source.offset)
        if not is_finite(at):
            continue
        # A source that isn't playing has no row, so the engine's rule is given a spare one.
        row.fields.loop = source.loop
        row.fields.min_distance = math.nan if source.min_distance is None else source.min_distance
        row.fields.max_distance = math.nan if source.max_distance is None else source.max_distance
        find_range.run(engine.pool.state.settings, row, found := Range())
        distances = found.min_distance, found.max_distance
        near, far = (distance / scale if scale else math.inf for distance in distances)
        cone, playing = _cone(plane, source, rotation), sound.active and not source.paused
        layout.emitters.append(Emitter(name, plane.project(at), plane.height(at), source.bus, playing, near, far, cone))


def _cone(plane: Plane, source: AudioSource, rotation: glm.quat) -> Cone | None:
    if source.cone_inner >= 360:
        return None
    facing = glm.vec3(rotation * (plane.space.axes()[2] if source.direction is None else source.direction))
    x, y = plane.project(facing)
    rise = plane.height(facing)
    size = math.hypot(x, y, rise)
    if not 0 < size < math.inf:
        return None
    level = max(math.hypot(x, y) / size, 1e-9)
    inner, outer = (
        math.acos(min(max(math.cos(math.radians(width / 2)) / level, -1), 1))
        for width in (source.cone_inner, max(source.cone_inner, source.cone_outer))
    )
    return Cone(math.atan2(y, x), inner, outer, "" if abs(rise) < _STEEP * size else "up" if rise > 0 else "down")


def _box(layout: Layout, audio: AudioSystem, entity: int, half_extents: glm.vec3 | None) -> Box | None:
    plane, poses = layout.plane, audio.engine.poses
    anchor = poses.anchor_in(record_of(entity) or {})
    half = [min(abs(extent), ENDLESS) for extent in ([0.0] * 3 if half_extents is None else half_extents.to_list())]
    if anchor is None or not is_finite(at := poses.position(anchor)) or math.isnan(sum(half)):
        layout.notes["Ignored, for want of a position or size"].append(_name(entity) or f"entity {entity}")
        return None
    turn = glm.mat3_cast(_unit(poses.rotation(anchor)))
    axes = [glm.vec3(turn[index]) for index in range(3)]
    if plane.flat:  # only the turn within the plane counts: that of x, or of y if x points out of it
        x, y, _ = axes
        along = glm.normalize(glm.vec3(x.x, x.y, 0) if math.hypot(x.x, x.y) >= 1e-3 else glm.vec3(y.y, -y.x, 0))
        axes = [along, glm.vec3(-along.y, along.x, 0), glm.vec3()]
    edges = [axis * extent for axis, extent in zip(axes, half, strict=True)]
    middle, reach = plane.height(at), sum(abs(plane.height(edge)) for edge in edges)
    return Box(_name(entity), plane.project(at), [plane.project(e) for e in edges], middle - reach, middle + reach)
