"""`audio.acoustics`: what rooms, walls and the head do to sounds."""

from audio_ecs.systems.engine import Engine, Tick
from audio_ecs.systems.headphones import Headphones


class Acoustics:
    def __init__(self, engine: Engine, headphones: Headphones) -> None:
        self._engine, self._headphones = engine, headphones

    def process(self, tick: Tick) -> None:
        """For the engine: measure the listener's room and the chosen sounds' walls."""
