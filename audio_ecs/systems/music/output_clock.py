"""The time on the audio clock that is reaching the player's ears now."""

import time

from audio_ecs.systems.engine import Engine

_SETTLE_SECONDS = 1.0
_SNAP_SECONDS = 0.15


class OutputClock:
    """A device takes sound a period at a time, so live, the system's clock is steered to fill in between."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._heard, self._read_at, self._age = 0.0, -float("inf"), 0.0

    def now(self) -> float:
        engine = self._engine
        heard = engine.renderer.time - engine.latency
        if engine.output.live:
            moment = time.perf_counter()
            passed, self._read_at = moment - self._read_at, moment
            error = heard - (self._heard + passed)
            if abs(error) < _SNAP_SECONDS:
                self._age += passed
                steered = passed + error * min(1.0, passed / min(self._age + 0.05, _SETTLE_SECONDS))
                heard = self._heard + max(steered, 0.0)
            else:
                self._age = 0.0
            self._heard = heard
        return heard - engine.settings.latency_offset
