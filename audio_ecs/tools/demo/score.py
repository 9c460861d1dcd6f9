"""The demo's music: four generated stems that join in as the intensity rises."""

import numpy as np
from numpy.typing import NDArray

from audio_ecs.components.music import Stem, Track
from audio_ecs.systems.audio_system import AudioSystem

Samples = NDArray[np.float64]

_RATE, _BPM, _BEATS = 48_000, 120, 16
_BEAT = _RATE * 60 // _BPM
_CHORDS = ((57, 60, 64), (53, 57, 60), (55, 60, 64), (55, 59, 62))  # A minor, F, C and G, as MIDI notes


def _note(pitch: float, beats: float, attack: float, decay: float, harmonics: int) -> Samples:
    times = np.arange(int(beats * _BEAT)) / _RATE
    phase = 2 * np.pi * 440 * 2 ** ((pitch - 69) / 12) * times
    wave = np.sum([np.sin(number * phase) / number**1.5 for number in range(1, harmonics + 1)], axis=0)
    return np.asarray(wave * np.minimum(np.minimum(times, times[::-1]) / attack, 1) * np.exp(-times / decay))


def _stem(notes: list[tuple[float, Samples]], peak: float) -> Samples:
    """Notes that ring past the end wrap round to the start, so it loops without a seam."""
    stem = np.zeros(_BEATS * _BEAT)
    for beat, note in notes:
        stem[(int(beat * _BEAT) + np.arange(len(note))) % len(stem)] += note
    return stem * (peak / float(np.abs(stem).max()))


def add_score(audio: AudioSystem, name: str) -> None:
    times = np.arange(_BEAT // 2) / _RATE
    kick = np.sin(2 * np.pi * (45 * times + 3 * (1 - np.exp(-times / 0.03)))) * np.exp(-times / 0.05)
    hat = np.diff(np.random.default_rng(0).normal(0, 0.05, len(times) + 1)) * np.exp(-times / 0.015)
    halves = [(half / 2, _CHORDS[half // 8], half) for half in range(2 * _BEATS)]
    stems = {
        "pad": _stem([(4 * bar, _note(p, 4.6, 0.3, 9, 3)) for bar, chord in enumerate(_CHORDS) for p in chord], 0.2),
        "bass": _stem([(beat, _note(chord[0] - 24, 0.5, 0.005, 0.2, 8)) for beat, chord, _ in halves], 0.25),
        "drums": _stem([(beat, hat if half % 2 else kick) for beat, _, half in halves], 0.4),
        "lead": _stem([(beat, _note(chord[half % 3] + 12, 1, 0.004, 0.15, 5)) for beat, chord, half in halves], 0.2),
    }
    for part, samples in stems.items():
        audio.clips.add(part, samples, _RATE)
    layers = [Stem("bass", 0.1, 0.3), Stem("drums", 0.4, 0.6), Stem("lead", 0.7, 0.9)]
    audio.music.add(name, Track("pad", stems=layers, bpm=_BPM))
