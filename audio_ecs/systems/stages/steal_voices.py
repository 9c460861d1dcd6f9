"""Third processor: estimate each sound's audibility once, cast rays to the likely ones, and choose the real voices."""

from audio_ecs.systems.acoustics.queries import Acoustics
from audio_ecs.systems.engine import Engine, Tick


class StealVoices:
    def __init__(self, engine: Engine, acoustics: Acoustics) -> None:
        self._acoustics = acoustics
        self._allocate = engine.pool.allocate

    def process(self, tick: Tick) -> None:
        self._acoustics.survey(tick)
        self._allocate(True, True)  # every sound, with the writes to it
        self._acoustics.measure_walls()
