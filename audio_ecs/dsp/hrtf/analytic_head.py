"""A head made from formulas, for headphones without measured data."""

from functools import lru_cache

import numpy as np

from audio_ecs.dsp.hrtf.head import Head
from audio_ecs.dsp.hrtf.head_grid import unit_vectors
from audio_ecs.dsp.hrtf.head_spectra import BANDS_HZ, Reals

HEAD_RADIUS = 0.0875
SPEED_OF_SOUND = 343.0
_RING_DEGREES = 10
_LEVEL_PER_DB = np.log(10) / 20


@lru_cache(maxsize=4)
def analytic_head(sample_rate: float) -> Head:
    """A sphere with Woodworth's time difference and head shadow, and outer ears that tell height and front."""
    directions = _rings()
    right, up, forward = directions.T[..., None]
    outer_ear = _LEVEL_PER_DB * (_height_db(up) + _behind_db(forward))
    levels = np.stack([_shadow(-right) + outer_ear, _shadow(right) + outer_ear], axis=1)
    # A sound ahead keeps its timbre, and other directions differ from it as the model says.
    levels -= levels[np.argmax(forward)]
    lateral_angle = np.arcsin(right[:, 0])
    woodworth = HEAD_RADIUS / SPEED_OF_SOUND * (lateral_angle + np.sin(lateral_angle))
    return Head(directions, levels, woodworth, sample_rate)


def _rings() -> Reals:
    """Evenly spread directions, symmetric from left to right and from front to back."""
    rings = []
    for elevation in range(-90, 91, _RING_DEGREES):
        count = max(1, 4 * round(90 / _RING_DEGREES * np.cos(np.radians(elevation))))
        rings.append(unit_vectors(np.arange(count) * 360 / count, elevation))
    return np.vstack(rings)


def _shadow(towards_ear: Reals) -> Reals:
    """Brown and Duda's sphere: a treble shelf from +6 dB facing the ear to -20 dB at 150 degrees from it."""
    treble_gain = 1.05 + 0.95 * np.cos(np.arccos(towards_ear) * 180 / 150)
    squared = (np.pi * BANDS_HZ * HEAD_RADIUS / SPEED_OF_SOUND) ** 2
    return np.asarray(np.log((1 + treble_gain**2 * squared) / (1 + squared)) / 2)


def _bell(centre_hz: Reals | float, octaves: float) -> Reals:
    return np.exp(-0.5 * (np.log2(np.maximum(BANDS_HZ, 1) / centre_hz) / octaves) ** 2)


def _height_db(up: Reals) -> Reals:
    """The outer ear's notch climbs and fills in as a sound rises, and a peak near 8 kHz marks it as overhead."""
    notch = -(5 - 4 * up) * _bell(8000 * 2 ** (0.55 * up), 0.2)
    return notch + 3 * up * _bell(8000, 0.5)


def _behind_db(forward: Reals) -> Reals:
    """The outer ear shields the treble from behind, where a sound also gains a little near 1 kHz."""
    treble = BANDS_HZ**4 / (BANDS_HZ**4 + 3000.0**4)
    return ((1 - forward) / 2) ** 2 * (2 * _bell(1000, 0.5) - 6 * treble)
