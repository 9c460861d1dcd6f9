"""From an `AudioSystem` that exists to one that sounds. On a first launch the compiler comes between."""

import time

from audio_ecs.dsp.background import available, wait_for_compiler
from audio_ecs.mixer.warm_up import core_kernels
from audio_ecs.output.base import DeviceState, DeviceStatus
from audio_ecs.systems.engine import Engine
from audio_ecs.systems.events import EndReason
from audio_ecs.systems.sound import Run


class Startup:
    """Until it is done, the clock stands at 0 and sounds wait."""

    def __init__(self, engine: Engine) -> None:
        self._engine, self._kernels = engine, core_kernels(engine.output.live)
        self._asked_at: dict[Run, float] = {}
        self.has_ticked = False
        if not self.try_to_finish():
            engine.output.status = DeviceStatus(DeviceState.SILENT, reason="compiling, as this is the first launch")

    def try_to_finish(self) -> bool:
        """The caller holds the engine's lock."""
        engine, now = self._engine, time.monotonic()
        if engine.renderer.running or engine.sounds.closed:
            return True
        for run in engine.sounds.runs.values():
            self._asked_at.setdefault(run, now)
        if not available(self._kernels, engine.output.live):
            return False
        for run in engine.sounds.runs.values():
            source = run.sound.source
            lasts = source.delay + (run.clip.duration if run.clip else 0.0) + 0.5
            if now - self._asked_at[run] > lasts and not (source.loop or source.paused or source.start_at):
                engine.sounds.stop_run(run, EndReason.FINISHED, 0.0)  # or a fight's worth of shots would come at once
        self._asked_at.clear()
        engine.renderer.start()
        engine.sounds.flush(everything=True)
        engine.output.start(engine.renderer)
        return True

    def finish(self) -> None:
        if not self._engine.renderer.running:
            wait_for_compiler()
        with self._engine.lock:
            self.try_to_finish()
