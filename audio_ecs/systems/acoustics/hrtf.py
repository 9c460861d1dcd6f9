"""Switch HRTF on, off, or to another head, while sounds play."""

import math
from collections.abc import Callable
from pathlib import Path

import numpy as np

from audio_ecs.assets.sofa import load_head
from audio_ecs.dsp.hrtf.analytic_head import analytic_head
from audio_ecs.dsp.hrtf.binaural import add_voice, finish_bus
from audio_ecs.dsp.hrtf.head import Head
from audio_ecs.mixer.hrtf import Binaural
from audio_ecs.mixer.renderer import plugin
from audio_ecs.mixer.state import Plugin
from audio_ecs.spatial.far_voices import ear_gains
from audio_ecs.spatial.pool import SoundPool


class HrtfSwitch:
    """Voices on the old head fade out through it while new ones fade in."""

    def __init__(self, pool: SoundPool, path_of: Callable[[str], Path]) -> None:
        self._pool, self._path_of = pool, path_of
        self._choice: bool | str = False
        self._slots = 0
        self._switched_at = -1
        self._playing: Binaural | None = None
        self._fading: Binaural | None = None
        self._tabulated: Head | None = None

    @property
    def head(self) -> Head | None:
        return self._playing.head if self._playing else None

    def use(self, choice: bool | str) -> None:
        """Draft the routing for this head. The caller publishes it."""
        self._route(choice)
        settings = self._pool.state.settings
        head = self.head if settings.binaural_distance < math.inf else None
        if head is not self._tabulated:
            self._tabulated, settings.ear_gains = head, ear_gains(head) if head else np.zeros((0, 0), np.float32)

    def _route(self, choice: bool | str) -> None:
        renderer = self._pool.renderer
        if choice == self._choice and (not choice or self._slots == len(renderer.voices)):
            return
        head = self.head if choice == self._choice else self._head_for(choice)
        playing = Binaural(head, len(renderer.voices)) if head else None
        adder = plugin(add_voice, playing.state) if playing else Plugin()
        finisher = plugin(finish_bus, playing.state) if playing else Plugin()
        if renderer.state.clock == self._switched_at:  # this head was never heard, and the one before still fades
            renderer.retire(self._playing)
        elif self._playing:
            renderer.retire(self._fading)
            self._fading, renderer.routing.fading_binaural = self._playing, renderer.routing.binaural
        self._playing, self._choice, self._slots = playing, choice, len(renderer.voices)
        self._switched_at = renderer.state.clock
        renderer.routing.binaural, self._pool.state.settings.binaural = finisher, adder

    def _head_for(self, choice: bool | str) -> Head | None:
        rate = self._pool.renderer.sample_rate
        if isinstance(choice, str):
            return load_head(self._path_of(choice), rate)
        return analytic_head(rate) if choice else None
