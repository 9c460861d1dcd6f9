"""`audio.footsteps`: count strides, and notice jumps and landings."""

import math
from dataclasses import dataclass, field

from pyglm import glm

from audio_ecs.components.base import checked
from audio_ecs.components.footsteps import Footsteps
from audio_ecs.components.kinds import ENTITY, Number, is_finite
from audio_ecs.components.source import AudioSource
from audio_ecs.components.spaces import Space2D, TopDown
from audio_ecs.components.spatial import AudioListener
from audio_ecs.errors import AudioError, AudioValueError, suggestion
from audio_ecs.systems.engine import Engine, Tick
from audio_ecs.systems.sounds.events import Foot, Footfall, Footstep
from audio_ecs.systems.world.membership import Member

_FIRST_STEP = 0.5
"""The part of a stride that counts as done on setting off."""
_SLACK = 0.25
"""Of a stride. Shaking within this, as against a wall, covers no ground."""
_SHORTEST_TICK = 1e-6
"""No speed can be told from a shorter one."""
_REST_SECONDS = 0.4
_SMOOTHING_SECONDS = 0.08
_TELEPORT_STRIDES = 3
_SOFTEST_LANDING = 1 / 8
_OWN_PAN = 0.1
_PITCHES = {Footfall.STEP: 1.0, Footfall.LANDING: 0.85, Footfall.JUMP: 1.15}
_FOOT_DETUNE = 0.02


@dataclass
class Gait:
    """Where an entity is in its stride."""

    position: glm.vec3
    marker: glm.vec3  # up to which the ground covered is in `stride`
    grounded: bool
    velocity: glm.vec3 = field(default_factory=glm.vec3)
    stride: float = _FIRST_STEP
    idle_seconds: float = 0.0
    resting: bool = False
    fall_speed: float = 0.0
    may_jump: bool = False
    foot: Foot = Foot.RIGHT


class Walkers:
    """For what a game knows better than the entity's movement can tell. The sounds start with the next tick."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def tread(self, entity: int) -> None:
        """A step now, as on a stair, from which the next stride counts."""
        with self._engine.lock:
            member = self._member(entity)
            if gait := member.state:
                gait.stride, gait.marker, gait.idle_seconds, gait.resting = 0.0, gait.position, 0.0, False
            self._sound(member, Footfall.STEP, self._pace(member)[1])

    def jump(self, entity: int) -> None:
        """A jump that the entity's height doesn't show, as in a top-down game."""
        with self._engine.lock:
            self._sound(self._member(entity), Footfall.JUMP, 1.0)

    def land(self, entity: int, speed: float) -> None:
        """Likewise a landing, at this speed in the game's units a second."""
        with self._engine.lock:
            self._land(self._member(entity), checked("speed", Number(0), speed))

    def process(self, tick: Tick) -> None:
        """For the engine."""
        walkers = tick.world.having(Footsteps)
        if tick.restructured:
            walkers.refresh()
        if not (walkers.members and tick.seconds >= _SHORTEST_TICK):
            return
        poses = self._engine.poses
        up, flat = poses.space.axes()[1], isinstance(poses.space, Space2D)
        approach = 1 - math.exp(-tick.seconds / _SMOOTHING_SECONDS)
        for member in walkers:
            if (anchor := member.anchor) is None:
                continue
            position, gait = poses.position(anchor), member.state
            if gait and gait.resting and gait.position == position and member.component.grounded:
                continue
            position = glm.vec3(position.x, position.y, 0) if flat else glm.vec3(position)
            if not is_finite(position):
                member.state = None
            elif gait is None:
                member.state = Gait(position, position, member.component.grounded)
            else:
                self._move(member, position, up, tick.seconds, approach)

    def _move(self, member: Member[Footsteps], position: glm.vec3, up: glm.vec3, dt: float, approach: float) -> None:
        feet, gait = member.component, member.state
        moved, gait.position = position - gait.position, position
        if glm.length(moved) > _TELEPORT_STRIDES * self._length(feet.run_stride, 1.5) * max(1.0, dt * 10):
            member.state = Gait(position, position, feet.grounded, foot=gait.foot)
            return
        rise = glm.dot(moved, up)
        gait.velocity += ((moved - up * rise) / dt - gait.velocity) * approach
        self._notice_flight(member, rise / dt)
        gait.idle_seconds, gait.resting = gait.idle_seconds + dt, False
        if feet.sliding or not feet.grounded:
            gait.marker = position
            return
        (stride, loudness), covered = self._pace(member), position - gait.marker
        part = glm.length(covered - up * glm.dot(covered, up)) / stride
        if part >= _SLACK or (gait.stride + part >= 1 and part > 0):
            gait.stride, gait.marker, gait.idle_seconds = gait.stride + part, position, 0.0
        elif glm.length(gait.velocity) > stride / 4:
            gait.idle_seconds = 0.0
        elif gait.idle_seconds >= _REST_SECONDS and not glm.length(moved):
            gait.stride, gait.marker, gait.velocity, gait.resting = _FIRST_STEP, position, glm.vec3(), True
        if gait.stride >= 1:
            gait.stride = gait.stride % 1 if gait.stride < math.inf else 0.0
            self._sound(member, Footfall.STEP, loudness)

    def _notice_flight(self, member: Member[Footsteps], climb: float) -> None:
        feet, gait, heightless = member.component, member.state, isinstance(self._engine.poses.space, TopDown)
        if not feet.grounded:
            gait.may_jump |= gait.grounded
            if gait.may_jump and (climb > 0 or heightless):
                self._sound(member, Footfall.JUMP, 1.0)
            gait.may_jump &= climb == 0 and not heightless
            gait.fall_speed = -climb if climb else gait.fall_speed
        elif not gait.grounded:
            usual = self._length(feet.hard_landing_speed, 8.0) * 0.75
            self._land(member, usual if heightless else max(gait.fall_speed, -climb))
            gait.fall_speed, gait.may_jump = 0.0, False
        gait.grounded = feet.grounded

    def _land(self, member: Member[Footsteps], speed: float) -> None:
        hardness = speed / self._length(member.component.hard_landing_speed, 8.0)
        if hardness >= _SOFTEST_LANDING:
            self._sound(member, Footfall.LANDING, min(hardness, 1.0))
            if member.state:
                member.state.stride = 0.0

    def _length(self, given: float | None, metres: float) -> float:
        return given or metres * self._engine.poses.space.units_per_metre

    def _pace(self, member: Member[Footsteps]) -> tuple[float, float]:
        """The length of a stride at the present speed, and the loudness of a step."""
        feet, speed = member.component, glm.length(member.state.velocity) if member.state else 0.0
        walk, run = self._length(feet.walk_speed, 1.4), self._length(feet.run_speed, 5.0)
        haste = min(max((speed - walk) / (run - walk), 0.0), 1.0) if run > walk else float(speed > walk)
        short, long = self._length(feet.walk_stride, 0.75), self._length(feet.run_stride, 1.5)
        return short + (long - short) * haste, feet.walk_volume + (1 - feet.walk_volume) * haste

    def _member(self, entity: int) -> Member[Footsteps]:
        walkers = self._engine.current_world().having(Footsteps)
        walkers.refresh_one(checked("entity", ENTITY, entity))
        if entity not in walkers.members:
            raise AudioValueError(f"entity {entity} has no Footsteps")
        return walkers.members[entity]

    def _clip_for(self, feet: Footsteps, kind: Footfall) -> tuple[str | None, float]:
        special = {Footfall.LANDING: feet.landings, Footfall.JUMP: feet.jumps}.get(kind, feet.steps)
        if feet.surface not in feet.steps and feet.surface != feet.default_surface:
            cue = self._engine.sounds.cues.get(feet.steps.get(feet.default_surface, ""))
            if not (cue and cue.switches):  # which reports its own unknown keys
                self._engine.warnings.once(
                    f"Footsteps has no sound for the surface {feet.surface!r}{suggestion(feet.surface, feet.steps)}"
                )
        if clip := special.get(feet.surface) or special.get(feet.default_surface):
            return clip, 1.0
        clip = feet.steps.get(feet.surface) or feet.steps.get(feet.default_surface)
        return clip or next(iter(feet.steps.values()), None), _PITCHES[kind]

    def _sound(self, member: Member[Footsteps], kind: Footfall, loudness: float) -> None:
        feet, gait, sounds = member.component, member.state, self._engine.sounds
        foot = Foot.RIGHT if gait and gait.foot is Foot.LEFT else Foot.LEFT
        if gait:
            gait.foot = foot
        side = 0 if kind is not Footfall.STEP else -1 if foot is Foot.LEFT else 1
        clip, pitch = self._clip_for(feet, kind)
        if clip is None:
            return
        try:
            source = AudioSource(clip, volume=feet.volume * loudness, pitch=pitch + side * _FOOT_DETUNE)
        except AudioError as error:
            self._engine.warnings.once(f"a footstep failed: {error}")
            return
        source.switch = None if feet.surface == feet.default_surface else feet.surface
        if "bus" in vars(feet):
            source.bus = feet.bus
        sound, world = sounds.new(source), self._engine.current_world()
        sound.world = world
        if AudioListener in member.record:
            source.pan = side * _OWN_PAN
        elif member.anchor is not None:
            sound.anchor, world.followers[sound] = member.anchor, (member.entity, member.record)
        sounds.start(sound, at_next_tick=True)
        sounds.events.append(Footstep(member.entity, kind, foot, feet.surface, sound))
