"""Makes the game's clips, so that it needs no files. A real game calls `audio.clips.load_folder` instead."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from audio_ecs import AudioSystem

Samples = NDArray[np.float64]

RATE, BPM = 48_000, 120
STEP_VARIANTS = 4
_CHORDS = ((57, 60, 64), (53, 57, 60), (55, 60, 64), (55, 59, 62))  # a bar each, as MIDI notes
_random = np.random.default_rng(1)


def _times(seconds: float) -> Samples:
    return np.arange(round(seconds * RATE), dtype=np.float64) / RATE


def _noise(seconds: float, low_hz: float, high_hz: float) -> Samples:
    """Built from its spectrum, so it loops without a seam."""
    frames = round(seconds * RATE)
    hz = np.fft.rfftfreq(frames, 1 / RATE) + 1
    shape = 1 / ((1 + (low_hz / hz) ** 4) * (1 + (hz / high_hz) ** 4))
    wave = np.fft.irfft(shape * np.exp(2j * np.pi * _random.random(len(hz))), frames)
    return np.asarray(wave / wave.std())


def _tone(seconds: float, hz: float, harmonics: int = 1, slope: float = 1.5) -> Samples:
    phase = 2 * np.pi * hz * _times(seconds)
    return np.asarray(sum(np.sin(n * phase) / n**slope for n in range(1, harmonics + 1)))


def _struck(wave: Samples, decay: float, attack: float = 0.002) -> Samples:
    times = _times(len(wave) / RATE)
    return np.asarray(wave * np.exp(-times / decay) * np.minimum(np.minimum(times, times[::-1]) / attack, 1))


def _loop(seconds: float, sounds: Iterable[tuple[float, Samples]]) -> Samples:
    """What rings past the end wraps round to the start."""
    loop = np.zeros(round(seconds * RATE))
    for start, sound in sounds:
        loop[(round(start * RATE) + np.arange(len(sound))) % len(loop)] += sound
    return loop


def _note(pitch: int, seconds: float, decay: float, harmonics: int, attack: float = 0.004) -> Samples:
    return _struck(_tone(seconds, 440 * 2 ** ((pitch - 69) / 12), harmonics), decay, attack)


def _fire() -> Samples:
    pops = [(start, _struck(_noise(0.03, 1500, 7000), 0.004, 0.0003)) for start in _random.uniform(0, 5, 70)]
    crackle = _loop(5, [(start, pop * _random.uniform(0.5, 2.5) ** 2) for start, pop in pops])
    return 0.5 * _noise(5, 250, 700) + 0.2 * _noise(5, 3000, 9000) + crackle


def _drips() -> Samples:
    times = _times(0.12)
    drips = [(start, hz * times * (1 + 5 * times)) for start, hz in ((0.1, 900), (0.9, 1300), (1.4, 1100), (2.3, 800))]
    return _loop(3, [(start, _struck(np.sin(2 * np.pi * cycles), 0.02)) for start, cycles in drips])


def _step(surface: str) -> Samples:
    if surface == "grass":
        return _struck(_noise(0.2, 3000, 8000), 0.04, attack=0.02)
    if surface == "wood":
        return _struck(_tone(0.2, _random.uniform(170, 200), 3) + 0.2 * _noise(0.2, 300, 900), 0.035)
    return _struck(_noise(0.2, 900, 1800), 0.012, attack=0.0005)


def _calm_music() -> Samples:
    pads = [(2 * bar, _note(pitch, 2.4, 3, 2, attack=0.4)) for bar, chord in enumerate(_CHORDS) for pitch in chord]
    bells = [(beat / 2, _note(_CHORDS[beat // 4][beat % 3] + 12, 1, 0.3, 4)) for beat in range(16)]
    return _loop(8, [*pads, *bells])


def _combat_music() -> Samples:
    times = _times(0.25)
    kick = 3 * _struck(np.sin(2 * np.pi * (50 * times + 2 * (1 - np.exp(-times / 0.02)))), 0.08)
    hat = 0.3 * _struck(_noise(0.1, 6000, 12_000), 0.015)
    drums = [(eighth / 4, hat if eighth % 2 else kick) for eighth in range(32)]
    bass = [(eighth / 4, _note(_CHORDS[eighth // 8][0] - 24, 0.25, 0.2, 10)) for eighth in range(32)]
    lead = [(step / 8, 0.5 * _note(_CHORDS[step // 16][step % 3] + 12, 0.2, 0.06, 5)) for step in range(64)]
    return _loop(8, [*drums, *bass, *lead])


def add_clips(audio: AudioSystem) -> None:
    def add(name: str, samples: Samples, peak: float) -> None:
        audio.clips.add(name, samples * (peak / np.abs(samples).max()), RATE)

    add("fire", _fire(), 0.7)
    add("generator", _tone(1, 110, 24, slope=1) * (1 + 0.3 * _tone(1, 11)), 0.15)
    add("drips", _drips(), 0.3)
    add("buzz", _tone(1, 300, 10, slope=1) * (1 + 0.2 * _tone(1, 23)), 0.2)
    add("door", _struck(_tone(0.3, 140, 5) + 0.4 * _noise(0.3, 200, 1200), 0.04), 0.5)
    add("calm music", _calm_music(), 0.2)
    add("combat music", _combat_music(), 0.4)
    for surface in ("grass", "wood", "stone"):
        for variant in range(STEP_VARIANTS):
            add(f"{surface} step {variant}", _step(surface), 0.4)
