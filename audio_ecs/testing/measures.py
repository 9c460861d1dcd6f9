"""Each measure takes frames of shape (frames,) or (frames, channels)."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

SILENCE_DB = -200.0


def _channels(frames: ArrayLike) -> NDArray[np.float64]:
    array = np.asarray(frames, np.float64)
    return array[:, None] if array.ndim == 1 else array


def _loudest_channel(frames: ArrayLike) -> NDArray[np.float64]:
    channels = _channels(frames)
    return channels[:, int(np.argmax((channels**2).sum(axis=0)))]


def _starts_of_runs(flags: NDArray[np.bool_], gap: int) -> list[int]:
    indices = np.flatnonzero(flags)
    return [int(index) for index in indices[np.diff(indices, prepend=-gap - 1) > gap]]


def level_db(frames: ArrayLike) -> float:
    """The RMS over all channels, in dB from full scale. Silence reads -200."""
    channels = _channels(frames)
    power = float((channels**2).mean()) if channels.size else 0.0
    return max(10 * math.log10(power), SILENCE_DB) if power else SILENCE_DB


def pan(frames: ArrayLike) -> float:
    """From -1 (left) to 1 (right), by the equal-power law: it reads back a mono source's `pan`."""
    left, right = np.sqrt((_channels(frames) ** 2).sum(axis=0))
    return math.atan2(right, left) * 4 / math.pi - 1 if left or right else 0.0


def pitch_hz(frames: ArrayLike, sample_rate: int = 48_000) -> float:
    """The frequency of the strongest tone."""
    signal = _loudest_channel(frames)
    size = 8 * len(signal)
    spectrum = np.log(np.abs(np.fft.rfft((signal - signal.mean()) * np.hanning(len(signal)), size)) + 1e-30)
    peak = 1 + int(np.argmax(spectrum[1:-1]))
    below, top, above = spectrum[peak - 1 : peak + 2]
    bend = below - 2 * top + above
    return float(peak + ((below - above) / (2 * bend) if bend else 0)) * sample_rate / size


def tone_error_db(frames: ArrayLike, frequency_hz: float, sample_rate: int = 48_000) -> float:
    """Everything but a steady tone of this frequency, in dB from the tone."""
    signal = _loudest_channel(frames)
    phase = 2 * np.pi * frequency_hz * np.arange(len(signal)) / sample_rate
    basis = np.column_stack([np.sin(phase), np.cos(phase)])
    tone = basis @ np.linalg.lstsq(basis, signal)[0]
    return level_db(signal - tone) - level_db(tone)


def onsets(frames: ArrayLike, threshold: float = 0.01, gap: int = 480) -> list[int]:
    """The frames at which the sound rises above `threshold`, after more than `gap` frames below it."""
    return _starts_of_runs(np.abs(_channels(frames)).max(axis=1) > threshold, gap)


def clicks(frames: ArrayLike, threshold: float = 0.002) -> list[int]:
    """The frames at which the waveform jumps by more than about `threshold`.

    It can't tell a click from treble, so test with tones below 1 kHz.
    """
    jumps = np.abs(np.diff(_channels(frames), 4, axis=0)).max(axis=1) / 3
    return [index + 4 for index in _starts_of_runs(jumps > threshold, 16)]
