"""Third processor: estimate each sound's audibility once, and choose the real voices."""

from audio_ecs.mixer.choosing import choose
from audio_ecs.systems.engine import Engine, Tick


class StealVoices:
    def __init__(self, engine: Engine) -> None:
        self._pool, self._mixer = engine.pool.state, engine.renderer.state

    def process(self, _: Tick) -> None:
        choose.run(self._pool, self._mixer, True)
