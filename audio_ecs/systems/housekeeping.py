"""What must go on while a live game isn't ticking."""

import threading
import time
from collections.abc import Callable

from audio_ecs.output.base import DeviceState
from audio_ecs.output.device import DeviceOutput
from audio_ecs.systems.engine import Engine

_PERIOD_SECONDS = 0.02
_IDLE_SECONDS = 0.06
_MOST_EVENTS = 65_536


class Housekeeper(threading.Thread):
    """Watches the device, and calls `idle_work` while no ticks come. It ends when the output is closed."""

    def __init__(self, engine: Engine, output: DeviceOutput, idle_work: Callable[[], None]) -> None:
        super().__init__(name="audio_ecs housekeeping", daemon=True)
        self._engine, self._output, self._idle_work = engine, output, idle_work
        self.last_tick = time.perf_counter()

    def run(self) -> None:
        engine = self._engine
        while True:
            time.sleep(_PERIOD_SECONDS)
            with engine.lock:
                if self._output.status.state is DeviceState.CLOSED:
                    return
                try:
                    self._output.supervise()
                    if time.perf_counter() - self.last_tick > _IDLE_SECONDS:
                        self._idle_work()
                except Exception as error:  # without this thread, a lost device would stay lost
                    engine.warnings.once(f"work between ticks failed: {error!r}")
                # A game that only calls `audio.play` never ticks, and so never collects its events.
                if (excess := len(engine.sounds.events) - _MOST_EVENTS) > 0:
                    del engine.sounds.events[:excess]
                    engine.dropped_events += excess
