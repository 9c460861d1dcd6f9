"""Measuring ear responses, and turning levels back into filters.

A response is described by its levels (natural logarithms of gain) at `BANDS_HZ`, whatever its sample rate.
"""

import math

import numpy as np
from numpy.typing import NDArray

Reals = NDArray[np.float64]
Spectra = NDArray[np.complex128]

BANDS_HZ: Reals = 400 * (2 ** (np.arange(80) / 14) - 1)
"""20 Hz apart in the bass and a fourteenth of an octave in the treble, up to 19.6 kHz."""

TIMING_HZ: Reals = np.arange(25.0, 3000.0, 25.0)
"""Where `time_difference` needs the spectra."""

_TIMING_CUTOFF_HZ = 1500
_LAG_STEP = 10e-6
_LAGS = _LAG_STEP * np.arange(-150, 151)
_CORRELATOR = np.exp(2j * np.pi * np.outer(TIMING_HZ, _LAGS)) / (1 + (TIMING_HZ[:, None] / _TIMING_CUTOFF_HZ) ** 8)
_LOUDNESS_RANGE_HZ = (100, 12_000)
_FLOOR = 1e-10  # of the greatest power, so that an exact null has a level


def spectra_at(filters: Reals, frequencies_hz: Reals, sample_rate: float) -> Spectra:
    turns = np.outer(np.arange(filters.shape[-1]), frequencies_hz / sample_rate)
    return np.asarray(np.tensordot(filters, np.exp(-2j * np.pi * turns), 1))


def bands_below_nyquist(sample_rate: float) -> Reals:
    """The bands that a sample rate carries, clear of the roll-off of converters."""
    return BANDS_HZ[: np.searchsorted(BANDS_HZ, 0.45 * sample_rate)]


def _band_shapes(bands_hz: Reals, frequencies_hz: Reals, beyond: float | None = None) -> Reals:
    """One triangle a row, reaching from the band below to the band above."""
    return np.array([np.interp(frequencies_hz, bands_hz, peak, right=beyond) for peak in np.eye(len(bands_hz))])


def _fft_size(at_least: float) -> int:
    return 1 << math.ceil(math.log2(at_least))


def band_levels(responses: Reals, sample_rate: float) -> Reals:
    """Levels by mean power. Bands that the sample rate can't carry repeat the highest that it can."""
    size = _fft_size(max(responses.shape[-1], sample_rate / BANDS_HZ[1]))
    bands_hz = bands_below_nyquist(sample_rate)
    shapes = _band_shapes(bands_hz, np.arange(size // 2 + 1) * sample_rate / size, beyond=0)
    power = np.tensordot(np.abs(np.fft.rfft(responses, size)) ** 2, shapes.T / shapes.sum(axis=1), 1)
    levels: Reals = np.log(np.maximum(power, _FLOOR * power.max())) / 2
    return levels[..., np.minimum(np.arange(len(BANDS_HZ)), len(bands_hz) - 1)]


def minimum_phase(levels: Reals, taps: int, sample_rate: float) -> Reals:
    """The promptest filters with these levels, faded out over the last quarter of their taps."""
    size = _fft_size(8 * taps)
    cepstra = np.fft.irfft(_band_shapes(BANDS_HZ, np.arange(size // 2 + 1) * sample_rate / size))
    cepstra[:, 1 : size // 2] *= 2
    cepstra[:, size // 2 + 1 :] = 0
    filters = np.fft.irfft(np.exp(levels @ np.fft.rfft(cepstra)))
    return filters[..., :taps] * np.minimum(1, np.linspace(4, 0, taps, endpoint=False))


def time_difference(left: Spectra, right: Spectra) -> Reals:
    """Seconds by which the left ear lags: the peak of the ears' correlation below 1.5 kHz, where we hear timing.

    The spectra are at `TIMING_HZ`, one direction a row.
    """
    correlation = ((left * right.conj()) @ _CORRELATOR).real
    peak = correlation[:, 1:-1].argmax(axis=1) + 1
    before, top, after = (correlation[np.arange(len(peak)), peak + side] for side in (-1, 0, 1))
    curvature = np.maximum(2 * top - before - after, np.finfo(float).tiny)
    between_lags = np.clip((after - before) / 2, -curvature, curvature) / curvature
    return np.asarray(_LAGS[peak] + _LAG_STEP * between_lags)


def pink_noise_gain(spectra: Spectra, bands_hz: Reals) -> Reals:
    """The broadband gain of filters whose spectra are given at `bands_hz`."""
    lowest, highest = _LOUDNESS_RANGE_HZ
    octaves = np.gradient(np.log2(np.clip(bands_hz, lowest, highest)))
    return np.asarray(np.sqrt(np.abs(spectra) ** 2 @ octaves / octaves.sum()))
