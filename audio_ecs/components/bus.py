"""Groups of sounds that are mixed and processed together."""

from dataclasses import KW_ONLY
from typing import Annotated

from audio_ecs.components.base import Component, Tunable, component
from audio_ecs.components.effects import Effect
from audio_ecs.components.kinds import ListOf, MapOf, Maybe, Name, Number, Part, Switch, Text, Volume, fresh

Effects = Annotated[list[Effect], ListOf(Part(Effect))]


@component
class Ducking(Tunable):
    """Lowers a bus while another one sounds, as music under dialogue.

    Attributes:
        by: The bus to give way to.
        gain_db: How far to go down.
        threshold_db: The other bus counts as sounding while its peak is above this.
        attack: The time constant of going down, in seconds.
        release: And of coming back.
    """

    by: Name
    _: KW_ONLY
    gain_db: Annotated[float, Number(-120, 0)] = -12.0
    threshold_db: Annotated[float, Number(-120, 0)] = -45.0
    attack: Annotated[float, Number(0.005, 60)] = 0.05
    release: Annotated[float, Number(0.005, 60)] = 0.4


@component
class Bus(Component):
    """One of `audio.mixer`'s buses. A write takes effect at once, with no tick.

    Attributes:
        volume: The game's own level, applied after the effects.
        user_volume: The player's slider, which scenes and snapshots leave alone.
        solo: While any bus has it, only those buses, their ancestors and their descendants are heard.
        reverb_send: For sources that set none. None takes the parent's.
    """

    name: Name
    parent: Annotated[str | None, Maybe(Text())] = "master"
    _: KW_ONLY
    volume: Volume = 1.0
    user_volume: Volume = 1.0
    muted: Switch = False
    solo: Switch = False
    effects: Effects = fresh(list)
    reverb_send: Annotated[float | None, Maybe(Number(0, 1))] = None
    ducking: Annotated[Ducking | None, Maybe(Part(Ducking))] = None


@component
class BusSnapshot(Component):
    """One bus's part of a `Snapshot`."""

    _: KW_ONLY
    volume: Volume = 1.0
    muted: Switch = False
    effects: Effects = fresh(list)


@component
class Snapshot(Component):
    """The volumes, mutes and effects of some buses, by name. Restoring it leaves other buses alone."""

    buses: Annotated[dict[str, BusSnapshot], MapOf(Part(BusSnapshot))] = fresh(dict)


def standard_buses() -> list[Bus]:
    dry = {"music", "ui"}
    names = ("sfx", "music", "voice", "ambient", "ui")
    return [Bus("master", None), *(Bus(name, reverb_send=0 if name in dry else None) for name in names)]
