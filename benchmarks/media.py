"""Audio files for the benchmarks, written with the tests' encoders."""

import sys
from pathlib import Path

import numpy as np

sys.path.append(str(Path(__file__).parent.parent / "tests"))

from kit.audio_files import write_flac, write_mp3, write_ogg, write_wav

WRITERS = {"wav": write_wav, "flac": write_flac, "ogg": write_ogg, "mp3": write_mp3}


def write_music(path: Path, seconds: float, rate: int = 44_100) -> Path:
    """Stereo chords over soft noise, which compress about as music does."""
    times = np.arange(10 * rate) / rate
    samples = sum(0.08 * np.sin(2 * np.pi * 55 * n * times) * (1 + np.sin(n * times)) / n**0.5 for n in range(1, 9))
    samples = np.resize(samples + np.random.default_rng(0).normal(0, 0.01, len(times)), round(seconds * rate))
    return WRITERS[path.suffix[1:]](path, np.column_stack([samples, samples]), rate)
