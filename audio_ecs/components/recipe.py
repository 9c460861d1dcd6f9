"""A sound that is generated, and so needs no file."""

from dataclasses import KW_ONLY
from enum import StrEnum
from typing import Annotated

from audio_ecs.components.base import Component, component
from audio_ecs.components.kinds import Choice, Maybe, Number, Whole


class Synth(StrEnum):
    """The generated sounds. Each plays by its name."""

    BEEP = "beep"
    SINE = "sine"
    NOISE = "noise"
    GUNSHOT = "gunshot"
    EXPLOSION = "explosion"
    FOOTSTEP = "footstep"
    RELOAD = "reload"
    PICKUP = "pickup"


@component
class Recipe(Component):
    """The same recipe always gives the same samples. None stands for the synth's own default.

    `seed` picks a variation of every synth but the sine, which has none. `duration`, from 0.01 to 30 seconds,
    stretches the whole sound. `frequency_hz`, from 20 to 20,000, is the pitch of a beep, a sine or a pickup's
    first note, the low-pass cutoff of noise, the thump of a gunshot, explosion or footstep (whose other parts
    move with it), and the ring of a reload's metal.

    Noise loops without a seam. So does a sine, unless a `duration` ends it part of the way through a cycle.
    """

    synth: Annotated[Synth | str, Choice(Synth)]
    _: KW_ONLY
    seed: Annotated[int, Whole(0, 2**32 - 1)] = 0
    duration: Annotated[float | None, Maybe(Number(0.01, 30))] = None
    frequency_hz: Annotated[float | None, Maybe(Number(20, 20_000))] = None
