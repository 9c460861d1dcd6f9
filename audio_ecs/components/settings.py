"""Switches that apply to all sound."""

from dataclasses import KW_ONLY, dataclass
from typing import Annotated, Any

from audio_ecs.components.base import Component, component
from audio_ecs.components.kinds import Boolean, FilePath, Kind, Maybe, NonNegative, Number, Switch, Text, Whole

VOICE_LIMIT = Whole(1, 16_384)
PREFERENCES = ("device", "hrtf", "mono", "latency_offset")
"""The player's own settings, which no scene or snapshot touches."""


@dataclass(frozen=True)
class SwitchOrFile(Kind):
    def check(self, value: Any) -> bool | str:
        return (Boolean() if isinstance(value, int) else FilePath()).check(value)


@component
class Settings(Component):
    """`audio.settings`. A write takes effect at once, with no tick.

    Attributes:
        spatial: False plays every sound as if it had no position.
        doppler_scale: Multiplies all Doppler shifts. It starts at 1 in 3D and at 0 in 2D.
        distance_scale: Multiplies distances before the falloff.
        air_absorption: Distant sounds lose their treble.
        hrtf_distance: Beyond this, voices are panned, which is cheaper than HRTF. None means never.
        device: The output's name, or part of it. None follows the system's default.
        hrtf: For headphones: True for the built-in head, or a SOFA file under `assets`.
        mono: The same sound in both ears.
        latency_offset: Seconds by which this player hears sound later than estimated.
    """

    _: KW_ONLY
    spatial: Switch = True
    doppler_scale: NonNegative = 1.0
    distance_scale: NonNegative = 1.0
    air_absorption: Switch = False
    reverb: Switch = True
    occlusion: Switch = True
    hrtf_distance: Annotated[float | None, Maybe(Number(0))] = None
    device: Annotated[str | None, Maybe(Text())] = None
    hrtf: Annotated[bool | str, SwitchOrFile()] = False
    mono: Switch = False
    latency_offset: Annotated[float, Number(-10, 10)] = 0.0
