"""Reverb as plain data: the presets, zones, the bus effect, and how rooms blend."""

import dataclasses
import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from enum import StrEnum
from operator import attrgetter
from typing import TYPE_CHECKING, Annotated, TypeAlias

from audio_ecs.components.base import Component, component
from audio_ecs.components.effects import Effect
from audio_ecs.components.kinds import Choice, Fraction, Maybe, NonNegative, Number, OptionalVector, Whole, unset
from audio_ecs.errors import AudioValueError


class ReverbPreset(StrEnum):
    """Rooms to start from."""

    NONE = "none"
    SMALL_ROOM = "small_room"
    MEDIUM_ROOM = "medium_room"
    LARGE_ROOM = "large_room"
    HALL = "hall"
    CAVE = "cave"
    SEWER = "sewer"
    OUTDOOR = "outdoor"
    FOREST = "forest"
    UNDERWATER = "underwater"


@dataclass(frozen=True, slots=True)
class ReverbParameters:
    """All that decides how a room sounds. Times are in seconds, and the rest run from 0 to 1."""

    decay_time: float
    """For the tail to fall by 60 dB at middle frequencies."""
    damping: float
    """The share of `decay_time` that is lost at 5 kHz."""
    brightness: float
    """The gain at 5 kHz of the sound that enters the room."""
    early_level: float
    """The RMS of the first reflections, relative to a steady dry sound at middle frequencies."""
    early_delay: float
    """From the dry sound to the first reflection."""
    late_level: float
    """The RMS of the tail, on the same scale, whatever its decay time."""
    late_delay: float
    """From the first reflection to the start of the tail."""
    diffusion: float
    """From separate echoes to a smooth wash."""
    density: float
    """How closely the tail's resonances lie. Low values sound hollow."""
    room_size: float
    """How far apart the reflections are, from a cupboard to a cathedral."""
    wet: float = 1.0
    """Scales both levels. The dry sound is not affected."""


_EFX_OVERALL_GAIN = 0.3162


def _from_efx(
    decay_time: float,
    high_decay_ratio: float,
    high_gain: float,
    early_gain: float,
    early_ms: float,
    late_gain: float,
    late_ms: float,
    density: float,
    diffusion: float,
    room_size: float,
) -> ReverbParameters:
    """Convert the figures of a standard EFX environment, turning down those that are louder than the dry sound."""
    scale = min(_EFX_OVERALL_GAIN, 1 / math.hypot(early_gain, late_gain))
    return ReverbParameters(
        decay_time=decay_time,
        damping=max(0.0, 1 - high_decay_ratio),
        brightness=high_gain,
        early_level=early_gain * scale,
        early_delay=early_ms / 1000,
        late_level=late_gain * scale,
        late_delay=late_ms / 1000,
        diffusion=diffusion,
        density=density,
        room_size=room_size,
    )


_GENERIC = _from_efx(1.49, 0.83, 0.8913, 0.05, 7, 1.2589, 11, 1.0, 1.0, room_size=0.55)

PRESETS = {
    ReverbPreset.NONE: dataclasses.replace(_GENERIC, wet=0.0),
    ReverbPreset.SMALL_ROOM: _from_efx(0.40, 0.83, 0.5929, 0.1503, 2, 1.0629, 3, 0.4287, 1.0, room_size=0.35),
    ReverbPreset.MEDIUM_ROOM: _GENERIC,
    ReverbPreset.LARGE_ROOM: _from_efx(2.31, 0.64, 0.7079, 0.4411, 12, 1.1003, 17, 1.0, 1.0, room_size=0.7),
    ReverbPreset.HALL: _from_efx(3.92, 0.70, 0.5623, 0.2427, 20, 0.9977, 29, 1.0, 1.0, room_size=0.85),
    ReverbPreset.CAVE: _from_efx(2.91, 1.30, 1.0, 0.5, 15, 0.7063, 22, 1.0, 1.0, room_size=0.8),
    ReverbPreset.SEWER: _from_efx(2.81, 0.14, 0.3162, 1.6387, 14, 3.2471, 21, 0.3071, 0.8, room_size=0.65),
    ReverbPreset.OUTDOOR: _from_efx(1.49, 0.50, 0.1, 0.0585, 179, 0.1089, 100, 1.0, 0.21, room_size=1.0),
    ReverbPreset.FOREST: _from_efx(1.49, 0.54, 0.0224, 0.0525, 162, 0.7682, 88, 1.0, 0.3, room_size=0.9),
    ReverbPreset.UNDERWATER: _from_efx(1.49, 0.10, 0.01, 0.5963, 7, 7.0795, 11, 0.3645, 1.0, room_size=0.45),
}

if TYPE_CHECKING:
    from audio_ecs.components.kinds import Converted

    Preset: TypeAlias = Converted[ReverbPreset, str]
else:
    Preset = Annotated[ReverbPreset, Choice(ReverbPreset)]

OptionalFraction = Annotated[float | None, Maybe(Number(0, 1))]


@component
class ReverbSettings(Component):
    """A preset and what differs from it. None keeps the preset's value; `ReverbParameters` explains each."""

    preset: Preset
    _: KW_ONLY
    decay_time: Annotated[float | None, Maybe(Number(0.1, 20))] = None
    early_level: OptionalFraction = None
    late_level: OptionalFraction = None
    diffusion: OptionalFraction = None
    density: OptionalFraction = None
    room_size: OptionalFraction = None
    wet: OptionalFraction = None
    damping: OptionalFraction = None


@component
class ReverbZone(ReverbSettings):
    """A place with its own reverb: full within `inner_radius` of its entity, and absent past `outer_radius`.

    With `half_extents` it is a box that turns with the entity, and the radii are measured from its surface.
    Where zones overlap, the higher `priority` covers the lower.
    """

    _: KW_ONLY
    inner_radius: NonNegative
    outer_radius: NonNegative
    half_extents: OptionalVector = unset()
    priority: Annotated[int, Whole()] = 0

    def check_together(self) -> None:
        if self.inner_radius > self.outer_radius:
            raise AudioValueError(
                f"ReverbZone.inner_radius ({self.inner_radius:g}) must be at most outer_radius ({self.outer_radius:g})"
            )


@component
class Reverb(ReverbSettings, Effect):
    """A room for one bus, wherever the listener is. An even `mix` gives the preset's own balance, 6 dB down."""

    preset: Preset = ReverbPreset.MEDIUM_ROOM  # type: ignore[assignment]
    _: KW_ONLY
    mix: Fraction = 0.5


_OVERRIDES = [name for name in ReverbSettings.kinds if name != "preset"]
_CHARACTER = [field.name for field in dataclasses.fields(ReverbParameters) if field.name != "wet"]
_character_of = attrgetter(*_CHARACTER)


def reverb_parameters(settings: ReverbSettings) -> ReverbParameters:
    """The room that a zone or an effect describes."""
    preset = PRESETS[settings.preset]
    overrides = {name: value for name in _OVERRIDES if (value := getattr(settings, name)) is not None}
    return dataclasses.replace(preset, **overrides) if overrides else preset


def blend(weighted: Sequence[tuple[float, ReverbParameters]]) -> ReverbParameters:
    """One room out of several, whose weights add up to at most 1.

    The rest is no reverb. Like a room that is not wet, it lowers the level and leaves the character alone.
    """
    heard = [(share, room) for weight, room in weighted if (share := weight * room.wet) > 0]
    if not heard:
        return PRESETS[ReverbPreset.NONE]
    wet = sum(share for share, _ in heard)
    character = [0.0] * len(_CHARACTER)
    for share, room in heard:
        character = [total + share / wet * value for total, value in zip(character, _character_of(room), strict=True)]
    return ReverbParameters(*character, wet=min(wet, 1.0))  # type: ignore[misc]
