"""Convert any stretch of a clip to the mixer's rate, with the same result as converting the whole."""

import math

import numpy as np

from audio_ecs.assets.reader import Frames

_FILTER_REACH = 100  # of soxr's filter, in frames at the lower rate


class Conversion:
    def __init__(self, source_rate: int, rate: int) -> None:
        common = math.gcd(source_rate, rate)
        # The two grids meet once in this many frames of each.
        self.source_period, self.period = source_rate // common, rate // common
        reach = 0.0 if source_rate == rate else _FILTER_REACH / min(source_rate, rate)
        self.source_reach, self.reach = math.ceil(reach * source_rate), math.ceil(reach * rate)

    def position(self, source_frame: int, fraction_bits: int = 0) -> int:
        return (source_frame * self.period << fraction_bits) // self.source_period

    def source_span(self, first: int, count: int) -> tuple[int, int]:
        """The source frames on which these converted frames depend."""
        start = first * self.source_period // self.period
        end = -(-(first + count) * self.source_period // self.period)
        return start - self.source_reach, end + self.source_reach

    def convert(self, frames: Frames, at: int, first: int, count: int) -> Frames:
        """`count` converted frames from `first` on, of a source that is `frames` from `at` on and silent elsewhere."""
        start, end = self.source_span(first, count)
        start -= start % self.source_period
        if (start, end) != (at, at + len(frames)):
            padded = np.zeros((end - start, frames.shape[1]), np.float32)
            low, high = max(start, at), min(end, at + len(frames))
            if low < high:
                padded[low - start : high - start] = frames[low - at : high - at]
            frames = padded
        if self.reach:
            import soxr  # on first use, to keep start-up short

            frames = soxr.resample(frames, self.source_period, self.period)
        skipped = first - self.position(start)
        return np.ascontiguousarray(frames[skipped : skipped + count])
