"""Generate the sound that a `Recipe` describes."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from audio_ecs.assets.reader import Frames
from audio_ecs.assets.sketch import Signal, Sketch
from audio_ecs.components.recipe import Recipe, Synth


def _beep(sketch: Sketch, hz: float) -> Signal:
    droop = sketch.vary(0.2, 1)
    return sketch.square(hz, cutoff_hz=sketch.vary(12, 0.4) * hz) * (1 - droop * sketch.progress)


def _sine(sketch: Sketch, hz: float) -> Signal:
    return sketch.tone(hz)


def _noise(sketch: Sketch, hz: float) -> Signal:
    band = sketch.noise(10, hz, loops=True)
    # Any point of a loop can be its start, so take the one that is nearest to silence.
    return np.roll(band, -int(np.argmin(np.abs(band) + np.abs(np.roll(band, 1)))))


def _overdrive(sound: Signal) -> Signal:
    """As a microphone near a blast is."""
    return np.asarray(np.tanh(sound))


def _gunshot(sketch: Sketch, hz: float) -> Signal:
    hz = sketch.vary(hz, 0.1)
    crack = sketch.noise(10 * hz, 70 * hz) * sketch.strike(0, 0.015)
    blast = sketch.noise(hz, 14 * hz) * sketch.strike(0, sketch.vary(0.055, 0.2))
    thump = sketch.tone(hz * (0.6 + np.exp(-30 * sketch.progress))) * sketch.strike(0, 0.07)
    echo = sketch.noise(hz, 8 * hz) * sketch.strike(0, 0.2, attack=0.05)
    return _overdrive(0.6 * crack + 0.5 * blast + 0.7 * thump + 0.09 * echo)


def _explosion(sketch: Sketch, hz: float) -> Signal:
    hz = sketch.vary(hz, 0.1)
    blast = sketch.noise(2 * hz, 50 * hz) * sketch.strike(0, 0.035, attack=0.002)
    roar = sketch.noise(hz, 10 * hz) * sketch.strike(0, 0.11, attack=0.005)
    rumble = sketch.noise(0.6 * hz, 2.5 * hz) * sketch.strike(0, sketch.vary(0.22, 0.15), attack=0.02)
    boom = sketch.tone(hz * (0.7 + np.exp(-20 * sketch.progress))) * sketch.strike(0, 0.08, attack=0.002)
    return _overdrive(0.35 * blast + 0.4 * roar + 0.5 * rumble + 0.7 * boom)


def _footstep(sketch: Sketch, hz: float) -> Signal:
    hz, toe_at = sketch.vary(hz, 0.15), sketch.vary(0.33, 0.15)
    heel, toe = sketch.strike(0, 0.06, attack=0.008), sketch.strike(toe_at, 0.07, attack=0.03)
    thud = sketch.tone(hz * (1 + 0.6 * heel)) + 0.4 * sketch.noise(hz, 6 * hz)
    grit = sketch.noise(10 * hz, 40 * hz)
    return thud * (heel + 0.3 * toe) + grit * (0.07 * heel + sketch.vary(0.07, 0.3) * toe)


def _reload(sketch: Sketch, hz: float) -> Signal:
    """The magazine is released and pushed home, then the slide is pulled back and let go."""
    rattle = sketch.noise(0.5 * hz, 4 * hz)
    sound = 0.05 * rattle * np.exp(-np.minimum(((sketch.progress - 0.62) / 0.04) ** 2, 40))  # the slide's scrape
    for at, level, pitch in ((0.0, 0.5, 1.2), (0.36, 0.8, 0.7), (0.66, 0.55, 1.1), (0.82, 1.0, 1.0)):
        at, ring_hz = sketch.vary(at, 0.03), sketch.vary(hz * pitch, 0.05)
        ring = sketch.tone(ring_hz) + 0.5 * sketch.tone(2.76 * ring_hz)  # the first two modes of a metal bar
        sound += level * (0.6 * rattle * sketch.strike(at, 0.008) + 0.4 * ring * sketch.strike(at, 0.018))
    return np.asarray(sound, np.float32)


def _pickup(sketch: Sketch, hz: float) -> Signal:
    """Three rising notes, of which the last rings on."""
    chords = ((0, 4, 7), (0, 5, 9), (0, 7, 12), (0, 5, 12), (0, 4, 12))
    semitones, step = chords[sketch.random.integers(len(chords))], sketch.vary(0.16, 0.15)
    sound = np.zeros(sketch.frames, np.float32)
    for index, (rise, decay) in enumerate(zip(semitones, (0.09, 0.09, 0.17), strict=True)):
        note_hz = hz * 2 ** (rise / 12)
        sound += sketch.square(note_hz, cutoff_hz=3 * note_hz) * sketch.strike(index * step, decay, attack=0.006)
    return sound


class _Design(NamedTuple):
    draw: Callable[[Sketch, float], Signal]
    duration: float
    frequency_hz: float
    peak: float  # steady sounds get less, as they are far louder for their peak


_DESIGNS = {
    Synth.BEEP: _Design(_beep, 0.15, 880, 0.35),
    Synth.SINE: _Design(_sine, 1.0, 440, 0.5),
    Synth.NOISE: _Design(_noise, 2.0, 20_000, 0.5),
    Synth.GUNSHOT: _Design(_gunshot, 0.6, 130, 0.7),
    Synth.EXPLOSION: _Design(_explosion, 2.0, 55, 0.7),
    Synth.FOOTSTEP: _Design(_footstep, 0.25, 90, 0.5),
    Synth.RELOAD: _Design(_reload, 0.9, 2200, 0.6),
    Synth.PICKUP: _Design(_pickup, 0.4, 988, 0.5),
}

_IMPACT_FADE_IN = 0.0003  # short enough to keep the attack
_TONE_FADE_IN = 0.003
_FADE_OUT = 0.01


def synthesize(recipe: Recipe, sample_rate: int) -> Frames:
    """Mono, with no DC, and peaking below -3 dBFS."""
    synth = Synth(recipe.synth)
    design = _DESIGNS[synth]
    hz = recipe.frequency_hz or design.frequency_hz
    frames = round((recipe.duration or design.duration) * sample_rate)
    if synth is Synth.SINE and recipe.duration is None:
        # The nearest length to hold whole cycles, which moves the pitch by under 0.02 cents.
        cycles = round(design.duration * hz)
        frames = round(cycles * sample_rate / hz)
        hz = cycles * sample_rate / frames
    sound = design.draw(Sketch(frames, sample_rate, recipe.seed), hz)

    has_whole_cycles = abs(math.remainder(hz * frames / sample_rate, 1)) < 1e-6
    if not (synth is Synth.NOISE or (synth is Synth.SINE and has_whole_cycles)):
        fade_in = _TONE_FADE_IN if synth in (Synth.BEEP, Synth.SINE) else _IMPACT_FADE_IN
        _settle(sound, round(fade_in * sample_rate), round(_FADE_OUT * sample_rate))
    sound *= design.peak / max(float(np.abs(sound).max()), 1e-30)
    return sound.reshape(-1, 1)


def _settle(sound: Signal, fade_in: int, fade_out: int) -> None:
    """Bring both ends to zero, and take out any DC in a way that leaves them there."""
    for end, length in ((sound, fade_in), (sound[::-1], fade_out)):
        length = min(length, len(sound) // 3)
        end[:length] *= np.sin(np.linspace(0, np.pi / 2, length)) ** 2
    arch = np.sin(np.linspace(0, np.pi, len(sound), dtype=np.float32)) ** 2
    sound -= arch * (sound.sum() / arch.sum())
