"""Describing one ear's responses in all directions as mixtures of a few filters."""

import math
from typing import NamedTuple

import numpy as np

from audio_ecs.dsp.hrtf.head_spectra import Reals, Spectra, bands_below_nyquist, minimum_phase, spectra_at

BASIS_SECONDS = 0.0015
COMMON_SECONDS = 0.008
"""The ear canal and the loudspeaker ring for long, but alike in all directions, so one filter carries that."""

BASIS_SIZES = (4, 8, 12, 16)
"""Kernels take basis filters four at a time. With 12, the median error of some measured sets nears 1.5 dB."""

_CLOSE_ENOUGH = 0.03  # relative error, about a quarter of a decibel


class EarModel(NamedTuple):
    """The response in direction `i` is `weights[i] @ basis`, followed by `common`."""

    weights: Reals
    basis: Reals
    common: Reals

    def basis_spectra(self, frequencies_hz: Reals, sample_rate: float) -> Spectra:
        """Each basis filter as it is heard, through the common one."""
        common = spectra_at(self.common, frequencies_hz, sample_rate)
        return spectra_at(self.basis, frequencies_hz, sample_rate) * common


def _taps(seconds: float, sample_rate: float) -> int:
    return 4 * math.ceil(seconds * sample_rate / 4)


def fit_ear(levels: Reals, sample_rate: float) -> EarModel:
    """The smallest model that is close enough to `levels` (a direction a row), or else the largest."""
    mean = levels.mean(axis=0)
    common = minimum_phase(mean, _taps(COMMON_SECONDS, sample_rate), sample_rate)
    # Minimum phase aligns the responses in time, so that they mix without comb filtering.
    filters = minimum_phase(levels - mean, _taps(BASIS_SECONDS, sample_rate), sample_rate)
    bands_hz = bands_below_nyquist(sample_rate)
    wanted = spectra_at(filters, bands_hz, sample_rate)
    importance = np.clip(bands_hz / 400, 0.1, 1) * np.where(bands_hz > 14_500, 0.3, 1)
    components = _principal_filters(filters, wanted * importance)

    # Dividing by the power makes the error relative, as decibels are: a shadowed band counts like a loud one.
    emphasis = importance**2 / _blurred(np.abs(wanted) ** 2)
    for size in BASIS_SIZES:
        basis = components[:size]
        spectra = spectra_at(basis, bands_hz, sample_rate)
        products = np.tensordot(emphasis, (spectra[:, None] * spectra.conj()).real, (1, 2))
        matches = ((emphasis * wanted) @ spectra.conj().T).real
        weights = np.matmul(np.linalg.pinv(products, hermitian=True), matches[..., None])[..., 0]
        if np.mean(emphasis * np.abs(weights @ spectra - wanted) ** 2) < _CLOSE_ENOUGH**2:
            break
    return EarModel(weights, basis, common)


def _principal_filters(filters: Reals, spectra: Spectra) -> Reals:
    """Mixtures of the filters that explain the most of their spectra, best first. Quiet directions count in full."""
    spectra = spectra / np.mean(np.abs(spectra) ** 2, axis=0) ** 0.25
    norms = np.linalg.norm(spectra, axis=1, keepdims=True)
    shapes = np.hstack([spectra.real, spectra.imag]) / norms
    axes = np.linalg.eigh(shapes.T @ shapes).eigenvectors[:, ::-1]
    return np.asarray((shapes @ axes[:, : BASIS_SIZES[-1]]).T @ (filters / norms))


def _blurred(power: Reals) -> Reals:
    """Spread over neighbouring bands, so that the bottom of a narrow notch doesn't rule the fit."""
    bands = np.arange(power.shape[-1])
    window = np.exp(-0.5 * ((bands[:, None] - bands) / 2) ** 2)
    return np.asarray(power @ (window / window.sum(axis=0)))
