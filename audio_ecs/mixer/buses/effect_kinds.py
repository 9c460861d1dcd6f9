"""Which kernel plays each effect, and how the effect's fields reach it. A new effect adds one line to `_KINDS`."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any, get_type_hints

from audio_ecs.components import effects
from audio_ecs.components.base import Component
from audio_ecs.components.effects import MAX_BANDS, MAX_CHORUS_SECONDS, MAX_DELAY_SECONDS, BandShape, Effect
from audio_ecs.components.reverb import Reverb, reverb_parameters
from audio_ecs.dsp.effects import delays, distortion, dynamics, filters, room
from audio_ecs.dsp.effects.parts import Control, Signal
from audio_ecs.dsp.reverb.state import HISTORY_SECONDS
from audio_ecs.errors import AudioValueError
from audio_ecs.mixer.reverb import room_of
from audio_ecs.native.kernels import entry
from audio_ecs.native.structs import Struct

_STATE_NAMES = {"cutoff_hz": "frequency_hz", "center_hz": "frequency_hz"}
_RINGING = 0.1
"""The `memory_seconds` of a filter."""


@cache
def _routes(source: type[Component], target: type[Struct]) -> list[tuple[str, str, bool]]:
    """For each field that the state has: its name, the state's name for it, and whether that is a `Control`."""
    hints = get_type_hints(target)
    names = [(name, name if name in hints else _STATE_NAMES.get(name, name)) for name in source.kinds]
    return [(name, there, hints[there] is Control) for name, there in names if there in hints]


def _copy_fields(effect: Component, state: Struct) -> None:
    source: type = type(effect)
    for name, there, glides in _routes(source, type(state)):
        if glides:
            getattr(state, there).wanted = getattr(effect, name)
        else:
            setattr(state, there, getattr(effect, name))


def _copy_bands(equalizer: effects.Equalizer, state: filters.EqualizerState) -> None:
    bands = equalizer.bands[:MAX_BANDS]
    for index in range(max(len(bands), state.bands)):
        section, shape, gain_db = state.sections[index], None, 0.0
        if index < len(bands):
            shape, gain_db = bands[index].shape, bands[index].gain_db
            _copy_fields(bands[index], section)
        section.peak_db.wanted = gain_db if shape is BandShape.PEAK else 0.0
        section.low_shelf_db.wanted = gain_db if shape is BandShape.LOW_SHELF else 0.0
        section.high_shelf_db.wanted = gain_db if shape is BandShape.HIGH_SHELF else 0.0
    state.bands = len(bands)


def _copy_room(reverb: Reverb, state: room.RoomState) -> None:
    state.reverb.wanted = room_of(reverb_parameters(reverb))


@dataclass(frozen=True)
class EffectKind:
    kernel: entry[[Any, Signal], None]
    new_state: Callable[[float], Struct]
    memory_seconds: float = 0.02
    """The longest that it can be silent with sound still to come."""
    configure: Callable[[Any, Any], None] = _copy_fields
    keeps_time: bool = False
    """Whether its kernel is called while it sleeps, to move a clock or a `Level` on."""


_KINDS: dict[type, EffectKind] = {
    effects.LowPass: EffectKind(filters.pass_filter, lambda _: filters.new_pass_filter(low=1), _RINGING),
    effects.HighPass: EffectKind(filters.pass_filter, lambda _: filters.new_pass_filter(high=1), _RINGING),
    effects.BandPass: EffectKind(filters.pass_filter, lambda _: filters.new_pass_filter(band=1), _RINGING),
    effects.Equalizer: EffectKind(filters.equalize, lambda _: filters.new_equalizer(MAX_BANDS), _RINGING, _copy_bands),
    effects.Compressor: EffectKind(dynamics.compress, lambda _: dynamics.new_compressor(), keeps_time=True),
    effects.Limiter: EffectKind(dynamics.limit_effect, dynamics.new_limiter_effect, keeps_time=True),
    effects.Delay: EffectKind(delays.echo, lambda rate: delays.new_echo(rate, MAX_DELAY_SECONDS), MAX_DELAY_SECONDS),
    effects.Chorus: EffectKind(
        delays.chorus, lambda rate: delays.new_chorus(rate, MAX_CHORUS_SECONDS), 2 * MAX_CHORUS_SECONDS, keeps_time=True
    ),
    effects.Distortion: EffectKind(distortion.distort, lambda _: distortion.DistortionState()),
    Reverb: EffectKind(room.room, room.new_room, HISTORY_SECONDS, _copy_room, keeps_time=True),
}


def kind_of(effect: object) -> EffectKind:
    """Raises unless this is an effect that can play."""
    if not isinstance(effect, Effect):
        raise AudioValueError(f"{effect!r:.80} is not an effect such as LowPass()")
    for name, value in list(vars(effect).items()):
        if isinstance(value, list):  # other fields were checked when they were written
            effect.check_field(name, value)
    for base in type(effect).__mro__:
        if base in _KINDS:
            return _KINDS[base]
    raise AudioValueError(f"no kernel plays {type(effect).__name__}; use an effect such as LowPass()")
