"""A listener's head: how each ear filters and delays sound from every direction."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from audio_ecs.dsp.hrtf.ear_delay import history_frames
from audio_ecs.dsp.hrtf.head_basis import fit_ear
from audio_ecs.dsp.hrtf.head_grid import fill_grid, look_up, new_placement, spread_out
from audio_ecs.dsp.hrtf.head_spectra import (
    TIMING_HZ,
    Reals,
    Spectra,
    band_levels,
    bands_below_nyquist,
    pink_noise_gain,
    spectra_at,
    time_difference,
)
from audio_ecs.errors import AudioValueError

CENTRE_GAIN = math.sqrt(0.5)
"""Each ear's gain for a sound ahead. It is the pan law's, so that switching to headphones keeps the level."""

LOWEST_SAMPLE_RATE = 8000
LONGEST_TIME_DIFFERENCE = 0.005
_AHEAD = np.array([0.0, 0.0, 1.0])


class Cues(NamedTuple):
    """What the ears receive from one direction."""

    time_difference: float
    """Seconds by which the left ear lags, below 1.5 kHz: positive for a sound on the right."""
    left_gain: float
    """For pink noise from 100 Hz to 12 kHz."""
    right_gain: float


class Head:
    """The filters of both ears at one sample rate. Get one from `analytic_head`, `measured_head` or `load_head`.

    `directions` holds distinct unit rows of (right, up, forward). For each, `levels` has the left and the right
    ear's levels at `BANDS_HZ`, and `time_differences` the seconds by which the left ear lags.
    """

    def __init__(self, directions: Reals, levels: Reals, time_differences: Reals, sample_rate: float) -> None:
        self.sample_rate = sample_rate
        self.ears = [fit_ear(levels[:, side], sample_rate) for side in range(2)]
        self._bands_hz = bands_below_nyquist(sample_rate)
        self._band_spectra = [ear.basis_spectra(self._bands_hz, sample_rate) for ear in self.ears]
        self._timing_spectra = [ear.basis_spectra(TIMING_HZ, sample_rate) for ear in self.ears]
        weights = np.hstack([ear.weights for ear in self.ears])

        # One factor for all directions, which brings a sound ahead to `CENTRE_GAIN`.
        scale = CENTRE_GAIN / math.sqrt(np.mean(self._gains(weights[np.argmax(directions @ _AHEAD)]) ** 2))

        # The filters' own phase makes part of the time difference, and a delay makes the rest.
        lags = (time_differences - self._filters_time_difference(weights)) * sample_rate
        self.grid = fill_grid(directions, weights * scale, lags)

        self.tail_frames = history_frames(float(np.abs(self.grid.lags).max()))
        """The silence that a voice must be fed for its last sample to reach the far ear."""

    def cues(self, right: float, up: float, forward: float) -> Cues:
        """The time difference and gains that are rendered for a direction in the listener's frame."""
        placement = new_placement(self.grid)
        look_up.run(self.grid, right, up, forward, placement)
        weights = placement.weights.astype(float)
        seconds = self._filters_time_difference(weights[None])[0] + placement.lag / self.sample_rate
        return Cues(float(seconds), *self._gains(weights).tolist())

    def _mixed(self, weights: Reals, spectra: list[Spectra]) -> list[Spectra]:
        by_ear = np.split(weights, [len(spectra[0])], axis=-1)
        return [ear_weights @ basis for ear_weights, basis in zip(by_ear, spectra, strict=True)]

    def _gains(self, weights: Reals) -> Reals:
        return pink_noise_gain(np.array(self._mixed(weights, self._band_spectra)), self._bands_hz)

    def _filters_time_difference(self, weights: Reals) -> Reals:
        return time_difference(*self._mixed(weights, self._timing_spectra))


def measured_head(
    directions: ArrayLike, responses: ArrayLike, measured_rate: float, sample_rate: float, delays: ArrayLike = 0.0
) -> Head:
    """A head at `sample_rate`, from impulse responses at `measured_rate`.

    `directions` holds rows of (right, up, forward), of any length; where one repeats, the first is used.
    `responses` is (directions, left and right, taps), and `delays` gives each response's further delay in seconds.
    Only levels and time differences are taken from the responses, so they need no resampling.
    """
    directions, responses = np.asarray(directions, float), np.asarray(responses)
    if responses.ndim != 3 or responses.shape[1] != 2 or not responses.size:
        raise AudioValueError(f"the responses must have the shape (directions, 2 ears, taps), not {responses.shape}")
    if directions.shape != (len(responses), 3):
        raise AudioValueError(f"{len(responses)} responses need as many directions, not the shape {directions.shape}")
    if not LOWEST_SAMPLE_RATE <= measured_rate < math.inf:
        raise AudioValueError(f"the responses' sample rate must be {LOWEST_SAMPLE_RATE} Hz or more: {measured_rate}")
    distances = np.linalg.norm(directions, axis=1, keepdims=True)
    if not (np.isfinite(distances).all() and distances.all()):
        raise AudioValueError("every direction must be finite and not zero")
    if not (np.isfinite(responses).all() and responses.any(axis=-1).all()):
        raise AudioValueError("every response must be finite and not silent")
    left_delays, right_delays = np.broadcast_to(np.asarray(delays, float), responses.shape[:2]).T
    lags = left_delays - right_delays
    if not (np.abs(lags) <= LONGEST_TIME_DIFFERENCE).all():
        raise AudioValueError(f"the two ears' delays must be within {LONGEST_TIME_DIFFERENCE} s of each other")

    directions = directions / distances
    kept = spread_out(directions)
    responses = responses[kept].astype(float)
    timing = spectra_at(responses, TIMING_HZ, measured_rate)
    time_differences = time_difference(timing[:, 0], timing[:, 1]) + lags[kept]
    return Head(directions[kept], band_levels(responses, measured_rate), time_differences, sample_rate)
