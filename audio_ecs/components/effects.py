"""The effects that a bus can hold. Every field is live, and changes glide rather than click."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Annotated, Any

from audio_ecs.components.base import Tunable, component
from audio_ecs.components.kinds import Choice, Fraction, ListOf, Number, Part, Switch, fresh

MAX_BANDS = 16
MAX_DELAY_SECONDS = 4.0
MAX_CHORUS_SECONDS = 0.05

Frequency = Annotated[float, Number(10, 96_000)]
Quality = Annotated[float, Number(0.1, 40)]
TimeConstant = Annotated[float, Number(0.0001, 10)]


@component
class Effect(Tunable):
    """The base of all effects. The output is `(1 - mix) * input + mix * effect`.

    With `bypass` set, the effect fades out as if it had been removed, and then costs nothing.
    """

    mix: Fraction = field(default=1.0, kw_only=True)
    bypass: Switch = field(default=False, kw_only=True)


@component
class LowPass(Effect):
    """The Audio EQ Cookbook's low-pass: a gain of `q` at the cutoff, then 12 dB less each octave.

    In every filter, a frequency above half the sample rate is held just below it.
    """

    cutoff_hz: Frequency = 1000.0
    q: Quality = 0.7071


@component
class HighPass(Effect):
    """The Audio EQ Cookbook's high-pass: a gain of `q` at the cutoff, and 12 dB less each octave below."""

    cutoff_hz: Frequency = 200.0
    q: Quality = 0.7071


@component
class BandPass(Effect):
    """The Audio EQ Cookbook's band-pass: 0 dB at the centre, and `center_hz / q` wide at -3 dB."""

    center_hz: Frequency = 1000.0
    q: Quality = 0.7071


class BandShape(StrEnum):
    """Whether a band changes the level around its frequency, below it or above it."""

    PEAK = "peak"
    LOW_SHELF = "low_shelf"
    HIGH_SHELF = "high_shelf"


@component
class Band(Tunable):
    """One band of an `Equalizer`. A peak has all of `gain_db` at its frequency; a shelf has half of it there."""

    frequency_hz: Frequency = 1000.0
    gain_db: Annotated[float, Number(-48, 24)] = 0.0
    q: Quality = 0.7071
    shape: Annotated[BandShape | str, Choice(BandShape)] = BandShape.PEAK


@dataclass(frozen=True)
class _Bands(ListOf):
    def check(self, value: Any) -> list[Any]:
        bands = super().check(value)
        if len(bands) > MAX_BANDS:
            raise ValueError(f"takes at most {MAX_BANDS} bands")
        return bands


@component
class Equalizer(Effect):
    """Up to 16 of the Audio EQ Cookbook's peaks and shelves, one after another."""

    bands: Annotated[list[Band], _Bands(Part(Band))] = fresh(list)


@component
class Compressor(Effect):
    """Turns both channels down by the peaks of the louder one.

    A level `over` dB above the threshold comes out `over / ratio` above it, plus `makeup_db`. A parabola rounds
    the corner over `knee_db`, centred on the threshold. `attack` and `release` are time constants in seconds: the
    reduction in dB covers 63% of a rise in `attack`, and of a fall in about `attack + release`.
    """

    threshold_db: Annotated[float, Number(-80, 0)] = -18.0
    ratio: Annotated[float, Number(1, 100)] = 4.0
    attack: TimeConstant = 0.005
    release: TimeConstant = 0.1
    knee_db: Annotated[float, Number(0, 40)] = 6.0
    makeup_db: Annotated[float, Number(-24, 40)] = 0.0


@component
class Limiter(Effect):
    """Keeps every sample within `ceiling_db`, by looking 1 ms ahead. Quieter sound is only delayed by that 1 ms.

    After a peak, the gain recovers 63% of the way in `release` seconds.
    """

    ceiling_db: Annotated[float, Number(-60, 0)] = -1.0
    release: TimeConstant = 0.1


@component
class Delay(Effect):
    """Echoes every `time` seconds, to the nearest frame. The first is at full level, before `mix`.

    Each later echo is `feedback` times the one before, and loses the share `damping` of its treble, above about
    2 kHz. A change of `time` crossfades, so it doesn't bend the pitch.
    """

    time: Annotated[float, Number(0.001, MAX_DELAY_SECONDS)] = 0.25
    feedback: Annotated[float, Number(0, 0.99)] = 0.35
    damping: Fraction = 0.0
    mix: Fraction = field(default=0.3, kw_only=True)


@component
class Chorus(Effect):
    """A copy that is `delay * (1 + depth * sin(2 pi rate_hz t))` seconds late, and never less than 2 frames.

    The right channel's sweep leads the left's by `spread` half-cycles. For a flanger, use a `delay` near 0.002,
    a `depth` near 0.9 and some `feedback`.
    """

    rate_hz: Annotated[float, Number(0, 20)] = 0.8
    depth: Fraction = 0.15
    delay: Annotated[float, Number(0.0001, MAX_CHORUS_SECONDS)] = 0.02
    feedback: Annotated[float, Number(-0.95, 0.95)] = 0.0
    spread: Fraction = 0.5
    mix: Fraction = field(default=0.5, kw_only=True)


@component
class Distortion(Effect):
    """Amplifies by `drive_db`, saturates at full scale, then amplifies by `output_db`.

    `hardness` blends the curve from `x / sqrt(1 + x * x)` at 0 to a hard clip at 1. The curve is averaged from
    each sample to the next, which lessens aliasing and costs 2 dB at 10 kHz when mixing at 48 kHz.
    """

    drive_db: Annotated[float, Number(0, 60)] = 18.0
    hardness: Fraction = 0.0
    output_db: Annotated[float, Number(-60, 12)] = -9.0
