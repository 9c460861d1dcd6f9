"""Which kernel plays each effect, and how the effect's fields reach it. A new effect adds one line to `_KINDS`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from audio_ecs.components import effects
from audio_ecs.components.base import Component
from audio_ecs.components.effects import MAX_BANDS, MAX_CHORUS_SECONDS, MAX_DELAY_SECONDS, BandShape, Effect
from audio_ecs.components.reverb import Reverb, reverb_parameters
from audio_ecs.dsp.compiler import callback
from audio_ecs.dsp.effects import delays, distortion, dynamics, filters, room
from audio_ecs.dsp.effects.parts import Control
from audio_ecs.dsp.reverb_state import HISTORY_SECONDS
from audio_ecs.dsp.structs import Struct
from audio_ecs.errors import AudioValueError
from audio_ecs.mixer.reverb import room_of

_STATE_NAMES = {"cutoff_hz": "frequency_hz", "center_hz": "frequency_hz"}


def _copy_fields(effect: Component, state: Struct) -> None:
    for name in effect.kinds.keys() - Effect.kinds.keys():
        target = _STATE_NAMES.get(name, name)
        if isinstance(control := getattr(state, target, None), Control):
            control.wanted = getattr(effect, name)
        elif control is not None:
            setattr(state, target, getattr(effect, name))


def _copy_bands(equalizer: effects.Equalizer, state: filters.EqualizerState) -> None:
    for index, section in enumerate(state.sections):
        band = equalizer.bands[index] if index < len(equalizer.bands) else None
        if band:
            _copy_fields(band, section)
        for shape in BandShape:
            getattr(section, f"{shape}_db").wanted = band.gain_db if band and band.shape == shape else 0.0


def _copy_room(reverb: Reverb, state: room.RoomState) -> None:
    state.reverb.wanted = room_of(reverb_parameters(reverb))


@dataclass(frozen=True)
class EffectKind:
    kernel: callback
    new_state: Callable[[float], Struct]
    memory_seconds: float = 0.02
    """The longest that it can be silent with sound still to come."""
    configure: Callable[[Any, Any], None] = _copy_fields


_KINDS: dict[type, EffectKind] = {
    effects.LowPass: EffectKind(filters.pass_filter, lambda _: filters.new_pass_filter(low=1), 0.1),
    effects.HighPass: EffectKind(filters.pass_filter, lambda _: filters.new_pass_filter(high=1), 0.1),
    effects.BandPass: EffectKind(filters.pass_filter, lambda _: filters.new_pass_filter(band=1), 0.1),
    effects.Equalizer: EffectKind(filters.equalize, lambda _: filters.new_equalizer(MAX_BANDS), 0.1, _copy_bands),
    effects.Compressor: EffectKind(dynamics.compress, lambda _: dynamics.new_compressor()),
    effects.Limiter: EffectKind(dynamics.limit_effect, dynamics.new_limiter_effect),
    effects.Delay: EffectKind(delays.echo, lambda rate: delays.new_echo(rate, MAX_DELAY_SECONDS), MAX_DELAY_SECONDS),
    effects.Chorus: EffectKind(
        delays.chorus, lambda rate: delays.new_chorus(rate, MAX_CHORUS_SECONDS), 2 * MAX_CHORUS_SECONDS
    ),
    effects.Distortion: EffectKind(distortion.distort, lambda _: distortion.DistortionState()),
    Reverb: EffectKind(room.room, room.new_room, 2 * HISTORY_SECONDS, _copy_room),
}


def kind_of(effect: object) -> EffectKind:
    """Raises unless this is an effect that can play. Its lists may have been edited in place."""
    kind = next((_KINDS[base] for base in type(effect).__mro__ if base in _KINDS), None)
    if kind is None or not isinstance(effect, Effect):
        raise AudioValueError(f"{effect!r:.80} is not an effect such as LowPass()")
    effect.check_all()
    return kind
