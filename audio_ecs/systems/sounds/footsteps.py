"""`audio.footsteps`: play the steps, jumps and landings that `spatial/strides.py` finds."""

import ctypes
from operator import attrgetter
from typing import Any

from audio_ecs.components.base import Observer, checked, observe, stop_observing
from audio_ecs.components.footsteps import Footsteps
from audio_ecs.components.kinds import ENTITY, Number
from audio_ecs.components.source import AudioSource
from audio_ecs.components.spatial import AudioListener
from audio_ecs.errors import AudioError, AudioValueError, suggestion
from audio_ecs.spatial.strides import Feet, Gait, land, step_loudness, walk_all
from audio_ecs.systems.sounds.batch import batched
from audio_ecs.systems.sounds.control import Sounds
from audio_ecs.systems.sounds.events import Foot, Footfall, Footstep
from audio_ecs.systems.world.membership import Member, Tracker
from audio_ecs.systems.world.positions import Poses
from audio_ecs.systems.world.row_index import AnchorIndex
from audio_ecs.systems.world.worlds import World

_SHORTEST_TICK = 1e-6
"""No speed can be told from a shorter one."""
_OWN_PAN = 0.1
_PITCHES = {Footfall.STEP: 1.0, Footfall.LANDING: 0.85, Footfall.JUMP: 1.15}
_FOOT_DETUNE = 0.02


class Walker(Observer, Gait):
    """An entity's gait, which follows the writes to its `Footsteps`."""

    def __init__(self, member: Member[Footsteps]) -> None:
        self.entity, self.component, self.foot = member.entity, member.component, Foot.RIGHT
        for name in Feet.__annotations__:
            self._on_write(name)

    def _on_write(self, name: str) -> None:
        if name in Feet.__annotations__:
            setattr(self.feet, name, getattr(self.component, name) or 0)


class _Gaits(Tracker[Footsteps]):
    """One world's. A member's `state` is its `Walker`, which the kernel finds by its address."""

    def __init__(self, poses: Poses) -> None:
        self.anchors = AnchorIndex(poses)
        self.by_address: dict[int, Member[Footsteps]] = {}

    def add(self, member: Member[Footsteps]) -> None:
        member.state = member.state or Walker(member)
        observe(member.component, member.state)
        self.by_address[address := ctypes.addressof(member.state)] = member
        if member.anchor is not None:
            self.anchors.put(address, member.anchor)

    def remove(self, member: Member[Footsteps]) -> None:
        self.anchors.remove(address := ctypes.addressof(member.state))
        stop_observing(member.component, member.state)
        del self.by_address[address]


class Walkers:
    """For what a game knows better than the entity's movement can tell. The sounds start with the next tick."""

    def __init__(self, sounds: Sounds) -> None:
        self._sounds, self.batch, self._settings = sounds, sounds.batch, sounds.pool.state.settings
        sounds.worlds.tracker_makers[Footsteps] = lambda _: _Gaits(sounds.poses)

    def tread(self, entity: int) -> None:
        """A step now, as on a stair, from which the next stride counts."""
        self._report(entity, Footfall.STEP, 0.0)

    def jump(self, entity: int) -> None:
        """A jump that the entity's height doesn't show, as in a top-down game."""
        self._report(entity, Footfall.JUMP, 0.0)

    def land(self, entity: int, speed: float) -> None:
        """Likewise a landing, at this speed in the game's units a second."""
        self._report(entity, Footfall.LANDING, checked("speed", Number(0), speed))

    def process(self, world: World, seconds: float) -> None:
        """For the engine."""
        gaits: _Gaits = world.trackers[Footsteps]
        if not (gaits.by_address and seconds >= _SHORTEST_TICK):
            return
        sounding = []
        for walkers, positions in gaits.anchors.positions():
            count = walk_all.run(self._settings, walkers, positions, seconds)
            sounding += [gaits.by_address[address] for address in walkers.found[:count].tolist()]
        for member in sorted(sounding, key=attrgetter("entity")):  # an order that a saved game can repeat
            walker = member.state
            if walker.jumped:
                self._play(world, member, Footfall.JUMP, 1.0)
            if walker.landing:
                self._play(world, member, Footfall.LANDING, walker.landing)
            if walker.stepped:
                self._play(world, member, Footfall.STEP, step_loudness.run(walker, self._settings))

    @batched
    def _report(self, entity: int, kind: Footfall, speed: float) -> None:
        world = self._sounds.worlds.current()
        member = world.having(Footsteps).find(checked("entity", ENTITY, entity))
        if member is None:
            raise AudioValueError(f"entity {entity} has no Footsteps")
        walker = member.state
        if kind is Footfall.STEP:
            walker.stride, walker.marker, walker.idle_seconds, walker.resting = 0.0, walker.position, 0.0, False
            self._play(world, member, kind, step_loudness.run(walker, self._settings))
        elif loudness := 1.0 if kind is Footfall.JUMP else land.run(walker, self._settings, speed):
            self._play(world, member, kind, loudness)

    def _clip_for(self, feet: Footsteps, kind: Footfall) -> tuple[str | None, float]:
        """The clip, and its pitch."""
        special = feet.steps if kind is Footfall.STEP else feet.jumps if kind is Footfall.JUMP else feet.landings
        if feet.surface not in feet.steps and feet.surface != feet.default_surface:
            cue = self._sounds.cues.get(feet.steps.get(feet.default_surface, ""))
            if not (cue and cue.switches):  # which reports its own unknown keys
                self._sounds.warnings.once(
                    f"Footsteps has no sound for the surface {feet.surface!r}{suggestion(feet.surface, feet.steps)}"
                )
        if clip := special.get(feet.surface) or special.get(feet.default_surface):
            return clip, 1.0
        clip = feet.steps.get(feet.surface) or feet.steps.get(feet.default_surface)
        return clip or next(iter(feet.steps.values()), None), _PITCHES[kind]

    def _play(self, world: World, member: Member[Footsteps], kind: Footfall, loudness: float) -> None:
        feet, walker, sounds = member.component, member.state, self._sounds
        walker.foot = foot = Foot.RIGHT if walker.foot is Foot.LEFT else Foot.LEFT
        side = 0 if kind is not Footfall.STEP else -1 if foot is Foot.LEFT else 1
        clip, pitch = self._clip_for(feet, kind)
        if clip is None:
            return
        fields: dict[str, Any] = {"clip": clip, "volume": feet.volume * loudness, "pitch": pitch + side * _FOOT_DETUNE}
        fields["switch"] = None if feet.surface == feet.default_surface else feet.surface
        try:
            source = AudioSource.from_fields(fields)
        except AudioError as error:
            sounds.warnings.once(f"a footstep failed: {error}")
            return
        if "bus" in vars(feet):
            source.bus = feet.bus
        sound = sounds.new(source)
        sound.world = world
        if AudioListener in member.record:
            source.pan = side * _OWN_PAN
        elif member.anchor is not None:
            sound.anchor, world.followers[sound] = member.anchor, (member.entity, member.record)
        sounds.start(sound, at_next_tick=True)
        sounds.events.append(Footstep(member.entity, kind, foot, feet.surface, sound))
