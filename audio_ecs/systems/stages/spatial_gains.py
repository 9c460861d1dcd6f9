"""Fourth processor, for real voices only: pan or HRTF, Doppler, occlusion and reverb sends."""

from audio_ecs.spatial.gains import compute_gains
from audio_ecs.systems.engine import Engine, Tick


class SpatialGains:
    def __init__(self, engine: Engine) -> None:
        self._pool, self._mixer = engine.pool.state, engine.renderer.state

    def process(self, tick: Tick) -> None:
        compute_gains.run(self._pool, self._mixer, tick.seconds)
