"""Third processor: estimate each sound's audibility once, cast rays to the likely ones, and choose the real voices."""

from audio_ecs.spatial.voice_allocation import allocate_voices
from audio_ecs.systems.acoustics.queries import Acoustics
from audio_ecs.systems.engine import Engine, Tick


class StealVoices:
    def __init__(self, engine: Engine, acoustics: Acoustics) -> None:
        self._acoustics = acoustics
        self._pool, self._mixer = engine.pool.state, engine.renderer.state

    def process(self, tick: Tick) -> None:
        self._acoustics.survey(tick)
        allocate_voices.run(self._pool, self._mixer, True, True)
        self._acoustics.measure_walls()
