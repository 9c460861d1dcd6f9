"""Copy an `AudioSource`'s fields into its row."""

import math
from collections.abc import Mapping
from typing import Any

from audio_ecs.components.source import AudioSource, Falloff
from audio_ecs.mixer.buses.tree import BusTree
from audio_ecs.spatial.rows import EXPONENTIAL, INVERSE, LINEAR, Fields

_FALLOFFS = {Falloff.INVERSE: INVERSE, Falloff.LINEAR: LINEAR, Falloff.EXPONENTIAL: EXPONENTIAL}
_COPIED = Fields.__annotations__.keys() & AudioSource.kinds.keys()
_NUMBERS = _COPIED - {"bus", "falloff"}

TIMING_FIELDS = {"delay", "start_at", "fade_in"}
"""A write to one of these schedules the start again."""
DIRECT_FIELDS = _NUMBERS - TIMING_FIELDS - {"loop", "paused", "cone_inner"}
"""A write to one of these needs nothing but its place in the row. Any other is a command, for the next tick.

`loop` must prepare the clip's seam, `paused` stops a virtual sound's time, and `cone_inner` starts a poll of rotation.
"""


def copy_fields(values: Mapping[str, Any], fields: Fields, buses: BusTree) -> None:
    for name, value in values.items():
        if name in _NUMBERS:
            setattr(fields, name, math.nan if value is None else value)
        elif name == "bus":
            fields.bus = buses.node(value).index
        elif name == "falloff":
            fields.falloff = _FALLOFFS[value]


def default_fields(buses: BusTree) -> Fields:
    """What a new row starts with, so that only the fields a game has set need copying."""
    fields = Fields(volume_scale=1.0, pitch_scale=1.0)
    copy_fields({name: getattr(AudioSource, name) for name in _COPIED}, fields, buses)
    return fields
