"""The game thread's handle on a reverb."""

import math
from dataclasses import replace
from operator import attrgetter

from audio_ecs.components.reverb import PRESETS, ReverbParameters, ReverbPreset
from audio_ecs.dsp.reverb.state import Room, new_reverb
from audio_ecs.mixer.lock import MixerLock

_in_room_order = attrgetter(*Room.__annotations__)
_HUSH_SECONDS = 0.15
_TRACE = 1e-9  # a room that is wholly dry would leave the tail as it is


def room_of(parameters: ReverbParameters) -> Room:
    return Room(*_in_room_order(parameters))


class Reverberator:
    """Owns the `state` that the mixer hands to `reverberate`. It is silent until it is given a room."""

    def __init__(self, sample_rate: float, mixer_lock: MixerLock) -> None:
        self.state = new_reverb(sample_rate)
        self._mixer_lock = mixer_lock
        self._wanted = self.state.wanted
        self._ringing = PRESETS[ReverbPreset.NONE]

    def set(self, parameters: ReverbParameters) -> None:
        """Head for another room. Levels arrive within 40 ms, and sizes and delays within 0.35 s."""
        self._mixer_lock.write(self._wanted, room_of(parameters))
        if parameters.wet:
            self._ringing = parameters

    @property
    def decay_time(self) -> float:
        return self._ringing.decay_time

    def shorten(self, parameters: ReverbParameters) -> None:
        """Head for a room, but with a tail that dies within a moment."""
        # A short tail is fed harder. What enters now would be too loud, should the long one come back.
        late_level = parameters.late_level * math.sqrt(min(_HUSH_SECONDS / parameters.decay_time, 1))
        self._mixer_lock.write(
            self._wanted, room_of(replace(parameters, decay_time=_HUSH_SECONDS, late_level=late_level))
        )

    def hush(self) -> None:
        """Take no more sound, and let the tail die within a moment."""
        self.shorten(replace(self._ringing, early_level=0, late_level=_TRACE, wet=_TRACE))
