"""Keep the mixer in step with real time while no device drives it."""

import time

from audio_ecs.mixer.renderer import Renderer

_LONGEST_STEP_SECONDS = 0.1  # the caller holds the GIL, so arrears are worked off a little at a time
_LONGEST_ARREARS_SECONDS = 10.0  # after more, the game was asleep too


class SilentClock:
    def __init__(self, renderer: Renderer) -> None:
        self._renderer = renderer
        self.resume_from(time.monotonic())

    def resume_from(self, moment: float) -> None:
        """The mixer was last on time at this reading of `time.monotonic`."""
        self._zero = moment - self._renderer.time

    def advance(self) -> bool:
        """Mix towards the present, for nobody to hear. Returns whether it got there."""
        renderer = self._renderer
        arrears = time.monotonic() - self._zero - renderer.time
        self._zero += max(0.0, arrears - _LONGEST_ARREARS_SECONDS)
        renderer.skip(max(0, int(min(arrears, _LONGEST_STEP_SECONDS) * renderer.sample_rate)))
        return arrears <= _LONGEST_STEP_SECONDS
