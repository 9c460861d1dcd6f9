"""Which speaker each channel of a file feeds, and how they mix down to stereo."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

_HALF_POWER = math.sqrt(0.5)
_LEFT, _RIGHT, _MIDDLE = (_HALF_POWER, 0.0), (0.0, _HALF_POWER), (0.5, 0.5)

# FFmpeg's names, in the order of the bits of a WAV channel mask. The gains are those of ITU-R BS.775.
_STEREO_GAINS = {
    "FL": (1.0, 0.0),
    "FR": (0.0, 1.0),
    "FC": (_HALF_POWER, _HALF_POWER),
    "LFE": (0.0, 0.0),
    "BL": _LEFT,
    "BR": _RIGHT,
    "FLC": (1.0, 0.0),
    "FRC": (0.0, 1.0),
    "BC": _MIDDLE,
    "SL": _LEFT,
    "SR": _RIGHT,
    "TC": _MIDDLE,
    "TFL": _LEFT,
    "TFC": _MIDDLE,
    "TFR": _RIGHT,
    "TBL": _LEFT,
    "TBC": _MIDDLE,
    "TBR": _RIGHT,
}

# FLAC's orders, which are also what a WAV with no mask usually means.
_USUAL_ORDERS = {
    3: "FL FR FC",
    4: "FL FR BL BR",
    5: "FL FR FC BL BR",
    6: "FL FR FC LFE BL BR",
    7: "FL FR FC LFE BC SL SR",
    8: "FL FR FC LFE BL BR SL SR",
}


def speakers_in_mask(mask: int) -> list[str]:
    return [name for bit, name in enumerate(_STEREO_GAINS) if mask >> bit & 1]


def downmix_matrix(channels: int, speakers: Sequence[str]) -> NDArray[np.float32]:
    """Of shape (channels, 2). Where the file names no speakers, the usual order for that many is assumed."""
    if _STEREO_GAINS.keys().isdisjoint(speakers):
        speakers = _USUAL_ORDERS[min(channels, 8)].split()
    gains = [_STEREO_GAINS.get(name, _MIDDLE) for name in speakers[:channels]]
    return np.array(gains + [_MIDDLE] * (channels - len(gains)), np.float32)
