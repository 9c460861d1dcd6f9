"""From an `AudioSystem` that exists to one that sounds. On a first launch the compiler comes between."""

import math
import time
from collections.abc import Sequence

import esper

from audio_ecs.components.occluder import AudioOccluder
from audio_ecs.components.reverb import ReverbZone
from audio_ecs.dsp.background import available, wait_for_compiler
from audio_ecs.dsp.compiler import Compiled
from audio_ecs.mixer.rows import STOP
from audio_ecs.mixer.warm_up import HEAD_KERNELS, WALL_KERNELS, ZONE_KERNELS, core_kernels, effect_kernels
from audio_ecs.output.base import DeviceState, DeviceStatus
from audio_ecs.systems.engine import Engine
from audio_ecs.systems.events import EndReason
from audio_ecs.systems.sound import Run

_UNNOTICED_SECONDS = 0.05


class Startup:
    """Until it is done, the clock stands at 0 and sounds wait."""

    def __init__(self, engine: Engine) -> None:
        self._engine, self._kernels = engine, core_kernels(engine.output.live)
        self._waited: dict[Run, float] = {}
        """For how long each sound would have played by now."""
        self._last_look, self._game_waits = time.monotonic(), False
        self.has_ticked = False
        if not self.try_to_finish():
            engine.output.status = DeviceStatus(DeviceState.SILENT, reason="compiling, as this is the first launch")

    def try_to_finish(self) -> bool:
        """The caller holds the engine's lock."""
        engine = self._engine
        if engine.renderer.running or engine.sounds.closed:
            return True
        self._keep_time()
        if not available(self._kernels, engine.output.live):
            return False
        for run, seconds in self._waited.items():
            self._catch_up(run, seconds)
        self._waited.clear()
        engine.renderer.start()
        engine.mixer.tree.sync_effects(at_once=True)
        engine.sounds.flush(everything=True)
        engine.output.start(engine.renderer)
        return True

    def finish(self, others: Sequence[Compiled] = ()) -> None:
        """Wait until sound can be heard, with the buses' effects. None is heard without them meanwhile."""
        engine = self._engine
        with engine.lock:
            if engine.sounds.closed:
                return
            effects = [effect for bus in engine.mixer.buses for effect in bus.effects]
            self._kernels = [*core_kernels(engine.output.live), *effect_kernels(effects), *others]
        self._game_waits = True
        try:
            while not available(self._kernels, engine.output.live):
                wait_for_compiler()
            with engine.lock:
                self.try_to_finish()
                engine.sounds.flush()
        finally:
            self._game_waits = False

    def finish_for_world(self) -> None:
        """Wait also for what the next tick of the current world will need."""
        settings = self._engine.settings
        self.finish(
            (HEAD_KERNELS if settings.hrtf else [])
            + (ZONE_KERNELS if settings.reverb and esper.get_component(ReverbZone) else [])
            + (WALL_KERNELS if settings.occlusion and esper.get_component(AudioOccluder) else [])
        )

    def _keep_time(self) -> None:
        now, table = time.monotonic(), self._engine.pool.table
        passed, self._last_look = 0.0 if self._game_waits else now - self._last_look, now
        for run in self._engine.sounds.runs.values():
            if run not in self._waited:
                self._waited[run] = 0.0
            elif not (run.sound.source.paused or table[run.row].held):
                self._waited[run] += passed

    def _catch_up(self, run: Run, seconds: float) -> None:
        """Put a one-shot where it would be by now, or a fight's worth of shots would come at once."""
        sounds, source = self._engine.sounds, run.sound.source
        row = sounds.pool.table[run.row]
        if row.requests & STOP and math.isnan(row.stop_at):
            sounds.stop_run(run, run.reason, 0.0)  # there is nothing to fade out
        elif seconds > _UNNOTICED_SECONDS and not (source.loop or source.start_at or run.sound.is_music):
            row.fields.delay = max(source.delay - seconds, 0.0)
            if (played := (seconds - source.delay) * row.fields.pitch) <= 0:
                return
            run.seek_to = (source.start_offset if run.seek_to is None else run.seek_to) + played
            if run.clip and run.seek_to >= run.clip.duration:
                sounds.stop_run(run, EndReason.FINISHED, 0.0)
            elif row.attached:
                sounds.give_clip(run, row)
