"""Copy an `AudioSource`'s fields into its row."""

import math
from collections.abc import Mapping
from typing import Any

from audio_ecs.components.source import AudioSource, Falloff
from audio_ecs.mixer.buses.tree import BusTree
from audio_ecs.spatial.publishing import HIGHEST_PITCH
from audio_ecs.spatial.rows import EXPONENTIAL, INVERSE, LINEAR, Fields, Row
from audio_ecs.systems.sounds.sound import Instance

_FALLOFFS = {Falloff.INVERSE: INVERSE, Falloff.LINEAR: LINEAR, Falloff.EXPONENTIAL: EXPONENTIAL}
_NUMBERS = Fields.__annotations__.keys() - {"bus", "falloff"}


def _copy(fields: Fields, values: Mapping[str, Any], buses: BusTree) -> None:
    for name, value in values.items():
        if name in _NUMBERS:
            setattr(fields, name, math.nan if value is None else value)
        elif name == "bus":
            fields.bus = buses.node(value).index
        elif name == "falloff":
            fields.falloff = _FALLOFFS[value]


def usual_fields(buses: BusTree) -> Fields:
    """What a new row starts with, so that only the fields a game has set need copying."""
    fields = Fields()
    _copy(fields, {name: getattr(AudioSource, name) for name in Fields.__annotations__}, buses)
    return fields


def write_fields(run: Instance, row: Row, values: Mapping[str, Any], buses: BusTree) -> None:
    fields = row.fields
    _copy(fields, values, buses)
    if run.volume_scale != 1 or run.pitch_scale != 1:
        source = run.sound.source
        fields.volume, fields.pitch = (
            source.volume * run.volume_scale,
            min(source.pitch * run.pitch_scale, HIGHEST_PITCH),
        )
