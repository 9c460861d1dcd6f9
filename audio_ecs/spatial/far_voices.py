"""HRTF's level of detail: a far voice is only panned, but by the head's own gains, so that it keeps its level."""

import math

import numpy as np

from audio_ecs.dsp.geometry import Xyz
from audio_ecs.dsp.hrtf.head import Head
from audio_ecs.mixer.state import Mix
from audio_ecs.native.kernels import kernel
from audio_ecs.native.structs import FloatRows

_STEPS = 12  # in half a turn


def ear_gains(head: Head) -> FloatRows:
    """A row for each elevation from below, of left and right gains for each azimuth from behind."""
    elevations, azimuths = np.linspace(-np.pi / 2, np.pi / 2, _STEPS + 1), np.linspace(-np.pi, np.pi, 2 * _STEPS + 1)
    gains = [
        head.cues(math.sin(azimuth) * math.cos(elevation), math.sin(elevation), math.cos(azimuth) * math.cos(elevation))
        for elevation in elevations
        for azimuth in azimuths
    ]
    return np.array([(cues.left_gain, cues.right_gain) for cues in gains], np.float32).reshape(_STEPS + 1, -1)


@kernel
def pan_like_head(mix: Mix, gains: FloatRows, bearing: Xyz, gain: float, stereo: bool) -> None:
    """A stereo clip becomes mono, as it does on its way through the head."""
    level = math.sqrt(bearing.x * bearing.x + bearing.z * bearing.z)
    around = (1 + (math.atan2(bearing.x, bearing.z) if level > 0 else 0.0) / math.pi) * _STEPS
    height = (0.5 + math.atan2(bearing.y, level) / math.pi) * _STEPS
    column, row = min(max(int(around), 0), 2 * _STEPS - 1), min(max(int(height), 0), _STEPS - 1)
    left = right = 0.0
    for up in range(2):
        for along in range(2):
            share = (1 - abs(height - row - up)) * (1 - abs(around - column - along))
            left += share * gains[row + up, 2 * (column + along)]
            right += share * gains[row + up, 2 * (column + along) + 1]
    gain *= 0.5 if stereo else 1.0
    mix.left, mix.right = left * gain, right * gain
    mix.second_left, mix.second_right = mix.left * stereo, mix.right * stereo
