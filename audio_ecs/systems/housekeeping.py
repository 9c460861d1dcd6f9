"""What must go on while a live game isn't ticking."""

import threading
import time
from collections.abc import Callable

import esper

from audio_ecs.output.device import DeviceOutput
from audio_ecs.systems.engine import Engine

_PERIOD_SECONDS = 0.02
_IDLE_SECONDS = 0.06
_MOST_EVENTS = 65_536


class Housekeeper(threading.Thread):
    """Watches the device, and stands in for the parts of a tick that don't read entities."""

    def __init__(self, engine: Engine, output: DeviceOutput, idle_work: Callable[[], None]) -> None:
        super().__init__(name="audio_ecs housekeeping", daemon=True)
        self._engine, self._output, self._idle_work = engine, output, idle_work
        self._closing = threading.Event()
        self.last_tick = time.perf_counter()
        self.dropped_events = 0

    def run(self) -> None:
        while not self._closing.wait(_PERIOD_SECONDS):
            with self._engine.lock:
                if self._closing.is_set():
                    return
                try:
                    self._output.supervise()
                    if time.perf_counter() - self.last_tick > _IDLE_SECONDS:
                        self._stand_in()
                except Exception as error:  # without this thread, a lost device would stay lost
                    self._engine.warnings.once(f"work between ticks failed: {error!r}")

    def stop(self) -> None:
        """The caller holds the engine's lock, so this thread does nothing more."""
        self._closing.set()

    def _stand_in(self) -> None:
        engine, sounds = self._engine, self._engine.sounds
        if sounds.active_world is None or sounds.active_world.name != esper.current_world:
            engine.activate(engine.current_world())
        if sounds.waiting:
            sounds.start_waiting(positioned=False)
        self._idle_work()
        engine.mixer.advance_blends()
        engine.mixer.tree.sync_effects()
        sounds.flush(everything=True)
        engine.renderer.free_retired()
        # A game that only calls `audio.play` never ticks, and so never collects its events.
        if (excess := len(sounds.events) - _MOST_EVENTS) > 0:
            del sounds.events[:excess]
            self.dropped_events += excess
