"""The raw materials of procedural sounds: tones, bands of noise and envelopes, all of one length."""

import math
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Signal: TypeAlias = NDArray[Any]
"""One float a frame: float32, except where phase needs more."""

_HIGHEST_PARTIAL = 0.45  # of the sample rate
_TABLE_SIZE = 1 << 14


class Sketch:
    """Envelopes are timed in fractions of the whole length, so a sound keeps its shape at any duration."""

    def __init__(self, frames: int, sample_rate: int, seed: int) -> None:
        self.frames, self.sample_rate = frames, sample_rate
        self.random = np.random.default_rng(seed)
        self.progress: Signal = np.linspace(0, 1, frames, dtype=np.float32)

    def vary(self, value: float, spread: float) -> float:
        return value * float(self.random.uniform(1 - spread, 1 + spread))

    def strike(self, at: float, decay: float, attack: float = 0.001) -> Signal:
        """Silent until `at`, then a quick rise and an exponential fall."""
        since = np.maximum(self.progress - at, 0)
        fall: Signal = np.exp(np.maximum(since / -decay, -40))  # any lower would give slow denormals
        fall *= np.minimum(since / attack, 1)
        return fall

    def tone(self, frequency_hz: float | Signal) -> Signal:
        """A sine of one frequency, or of one for each frame. It is silent where it would alias."""
        is_in_band = np.less(frequency_hz, _HIGHEST_PARTIAL * self.sample_rate)
        return np.sin(2 * np.pi * self._phase(frequency_hz), dtype=np.float32) * is_in_band

    def square(self, frequency_hz: float, cutoff_hz: float) -> Signal:
        """Made only of harmonics below the Nyquist frequency, which roll off above `cutoff_hz`."""
        harmonics = np.arange(1, _HIGHEST_PARTIAL * self.sample_rate / frequency_hz, 2).astype(int)
        spectrum = np.zeros(_TABLE_SIZE // 2 + 1, complex)
        spectrum[harmonics] = -0.5j * _TABLE_SIZE * _low_pass(harmonics * frequency_hz, cutoff_hz) / harmonics
        cycle = np.fft.irfft(spectrum)
        places = np.arange(_TABLE_SIZE + 1) / _TABLE_SIZE
        return np.interp(self._phase(frequency_hz), places, np.append(cycle, cycle[0])).astype(np.float32)

    def noise(self, low_hz: float, high_hz: float, *, loops: bool = False) -> Signal:
        """A band with 12 dB an octave skirts and an RMS of 1."""
        size = self.frames if loops else math.ceil(self.frames / 4096) * 4096  # the FFT is slow at awkward sizes
        bins = np.fft.rfftfreq(size, 1 / self.sample_rate).astype(np.float32)
        gains = _low_pass(bins, high_hz) * (bins / low_hz) ** 2 * _low_pass(bins, low_hz)
        spectrum = self.random.standard_normal(2 * len(bins), np.float32).view(np.complex64)
        band = np.fft.irfft(spectrum * (gains / gains.max()), size)
        return np.asarray(band[: self.frames] / band.std(), np.float32)

    def _phase(self, frequency_hz: float | Signal) -> Signal:
        """In cycles, from 0 to 1."""
        steps = np.broadcast_to(np.divide(frequency_hz, self.sample_rate, dtype=np.float64), self.frames)
        cycles: Signal = np.cumsum(steps) - steps
        return cycles - np.floor(cycles)


def _low_pass(frequencies: Signal, cutoff_hz: float) -> Signal:
    """The gains of a second-order Butterworth filter."""
    squared = (frequencies / cutoff_hz) ** 2
    return np.asarray(1 / np.sqrt(1 + squared * squared))
