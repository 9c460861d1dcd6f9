"""First processor: bring sounds, positions and changed fields in from the world."""

import copy

import esper

from audio_ecs.components.source import AudioSource
from audio_ecs.components.spatial import AudioListener
from audio_ecs.spatial.rows import STOP
from audio_ecs.systems.engine import Engine, Tick
from audio_ecs.systems.footsteps import Walkers
from audio_ecs.systems.sounds.cues import remove_defaults
from audio_ecs.systems.sounds.events import EndReason
from audio_ecs.systems.sounds.sound import Sound
from audio_ecs.systems.world.membership import Member, is_alive
from audio_ecs.systems.world.worlds import World

Members = list[Member[AudioSource]]

_STALL_SECONDS = 0.25
"""After a live tick this late, nobody knows how much game time has passed."""


class SyncTransforms:
    def __init__(self, engine: Engine) -> None:
        self._engine, self._sounds = engine, engine.sounds
        self.walkers = Walkers(engine)
        self._positions_checked = self._warned_of_no_listener = False

    def process(self, tick: Tick) -> None:
        engine, sounds, world = self._engine, self._sounds, tick.world
        if len(engine.worlds) > 1:
            self._forget_deleted_worlds()
        listeners = world.having(AudioListener)
        if tick.restructured:
            self.bind(world, *world.having(AudioSource).refresh())
            self._check_followers(world)
            listeners.refresh()
        sounds.writes.apply_all()
        self.walkers.process(tick)
        if sounds.waiting:
            sounds.start_waiting(positioned=True)
        seconds = -tick.seconds if engine.output.live and tick.seconds > _STALL_SECONDS else tick.seconds
        sounds.anchors.gather(seconds)
        engine.listeners.gather(listeners, seconds)
        if not (engine.listeners.poses or self._warned_of_no_listener):
            self._warn_of_no_listener()

    def sound_of(self, world: World, entity: int) -> Sound | None:
        """Also for a source that no tick has seen yet."""
        sources = world.having(AudioSource)
        self.bind(world, *sources.refresh_one(entity))
        return sources.members[entity].state if entity in sources.members else None

    def bind(self, world: World, gone: Members, moved: Members, come: Members, start: bool = True) -> None:
        sounds = self._sounds
        for member in gone:
            self._unbind(member.state)
        for member in moved:
            sounds.reanchor(member.state, member.anchor)
        for member in come:
            source = member.component
            sound = member.state = sounds.new(source)
            sound.entity, sound.world, sound.anchor = member.entity, world, member.anchor
            sound.playing_when_added = source.playing
            sounds.writes.watcher.targets.setdefault(id(source), []).append(sound)
            if source.playing and start:
                sounds.start(sound, at_next_tick=True)
        if come and not self._positions_checked and sounds.in_tick:
            self._warn_of_no_positions(world)

    def _unbind(self, sound: Sound) -> None:
        sounds, source = self._sounds, sound.source
        sharing = sounds.writes.watcher.targets[id(source)]
        sharing.remove(sound)
        if not sharing:
            del sounds.writes.watcher.targets[id(source)]
        # The component is the game's again, and may be put on another entity as it is.
        sound.source, sound.retired = copy.copy(source), True
        remove_defaults(source, sound.cue_defaults)
        sounds.reanchor(sound, None)
        sounds.stop(sound, EndReason.REMOVED)

    def _check_followers(self, world: World) -> None:
        for sound, (entity, record) in list(world.followers.items()):
            anchor = self._engine.poses.anchor_in(record) if is_alive(entity, record) else None
            if anchor is not sound.anchor:
                self._sounds.reanchor(sound, anchor)
            if anchor is None and sound.source.loop:
                sound.retired = True
                self._sounds.stop(sound, EndReason.REMOVED)
            if anchor is None:
                del world.followers[sound]

    def _forget_deleted_worlds(self) -> None:
        for name in self._engine.worlds.keys() - esper.list_worlds():
            world = self._engine.worlds.pop(name)
            for member in world.having(AudioSource):
                self._unbind(member.state)
            for run in list(self._sounds.runs.values()):
                if run.sound.world is world:
                    run.sound.retired = True
                    self._sounds.stop_run(run, EndReason.REMOVED, 0.0)

    def _warn_of_no_listener(self) -> None:
        pool = self._engine.pool
        rows = pool.table.memory[: pool.state.used]
        placed = rows["live"] & rows["positioned"] & rows["fields"]["spatial"] & ~rows["held"]
        if (
            self._engine.settings.spatial
            and (placed & (rows["requests"] & STOP == 0) & ~rows["playback"]["stopping"]).any()
        ):
            self._warned_of_no_listener = True
            self._engine.warnings.once("positioned sounds are silent, because no entity has an active AudioListener")

    def _warn_of_no_positions(self, world: World) -> None:
        spatial = [member for member in world.having(AudioSource) if member.component.spatial]
        self._positions_checked = bool(spatial)
        if spatial and all(member.anchor is None for member in spatial):
            self._engine.warnings.once(
                "no AudioSource has a position, so none is placed in space: give its entity a Transform, "
                "pass AudioSystem(position=PositionFrom(...)) for your own component, or set spatial=False"
            )
