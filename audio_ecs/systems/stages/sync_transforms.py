"""First processor: bring sounds, commands and positions in from the world."""

from audio_ecs.components.source import AudioSource
from audio_ecs.components.spatial import AudioListener
from audio_ecs.spatial.rows import STOP
from audio_ecs.systems.engine import Engine, Tick
from audio_ecs.systems.sounds.footsteps import Walkers
from audio_ecs.systems.world.worlds import World

_STALL_SECONDS = 0.25
"""After a live tick this late, nobody knows how much game time has passed."""


class SyncTransforms:
    def __init__(self, engine: Engine) -> None:
        self._engine, self._sounds = engine, engine.sounds
        self.walkers = Walkers(engine.sounds)
        self._positions_checked = self._warned_of_no_listener = False
        self._sources_checked = 0

    def process(self, tick: Tick) -> None:
        engine, sounds, world = self._engine, self._sounds, tick.world
        if len(engine.worlds.by_name) > 1:
            engine.forget_deleted_worlds()
        engine.sync(world)
        self.walkers.process(world, tick.seconds)
        if sounds.pending:
            sounds.start_pending(positioned=True)
        # A negative step tells the kernels not to derive a velocity from this tick's movement.
        seconds = -tick.seconds if engine.output.live and tick.seconds > _STALL_SECONDS else tick.seconds
        sounds.anchors.gather(seconds)
        engine.listeners.gather(world.having(AudioListener), seconds)
        if not (engine.listeners.poses or self._warned_of_no_listener):
            self._warn_of_no_listener()
        if not self._positions_checked:
            self._warn_of_no_positions(world)

    def _warn_of_no_listener(self) -> None:
        pool = self._engine.pool
        rows = pool.table.memory[: pool.state.used]
        placed = rows["live"] & rows["positioned"] & rows["written"]["spatial"] & ~rows["held"]
        playing = (rows["requests"] & STOP == 0) & ~rows["playback"]["stopping"]
        if self._engine.settings.spatial and (placed & playing).any():
            self._warned_of_no_listener = True
            self._engine.warnings.once("positioned sounds are silent, because no entity has an active AudioListener")

    def _warn_of_no_positions(self, world: World) -> None:
        sources = world.having(AudioSource)
        if len(sources.members) == self._sources_checked:
            return
        spatial = [member for member in sources if member.component.spatial]
        self._positions_checked, self._sources_checked = bool(spatial), len(sources.members)
        if spatial and all(member.anchor is None for member in spatial):
            self._engine.warnings.once(
                "no AudioSource has a position, so none is placed in space: give its entity a Transform, "
                "pass AudioSystem(position=PositionFrom(...)) for your own component, or set spatial=False"
            )
