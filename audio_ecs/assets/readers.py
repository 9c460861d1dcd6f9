"""Readers that need no decoder: over an array, and over other readers."""

import bisect
import itertools
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from audio_ecs.assets.conversion import Conversion
from audio_ecs.assets.reader import Frames, Reader
from audio_ecs.assets.speakers import downmix_matrix
from audio_ecs.errors import ClipError

MOST_CHANNELS = 8


class ArrayReader(Reader):
    def __init__(self, frames: Frames, sample_rate: int, format: str = "array") -> None:
        self._frames = frames
        self.frames, self.channels = frames.shape
        self.sample_rate, self.format = sample_rate, format

    def read(self, start: int, count: int) -> Frames:
        return self._frames[start : start + count]


class ConvertedReader(Reader):
    """Another reader at another rate. It can be read before its start and after its end, where conversion rings."""

    def __init__(self, source: Reader, sample_rate: int) -> None:
        self._source, self.conversion = source, Conversion(source.sample_rate, sample_rate)
        self.frames = self.conversion.position(source.frames)
        self.sample_rate, self.channels, self.format = sample_rate, source.channels, source.format
        self._overlap_start, self._overlap = 0, np.zeros((0, source.channels), np.float32)

    def read(self, start: int, count: int) -> Frames:
        first, end = (min(max(edge, 0), self._source.frames) for edge in self.conversion.source_span(start, count))
        # Neighbouring reads overlap, and going back would make the decoder seek.
        known = self._overlap[first - self._overlap_start : end - self._overlap_start]
        if first < self._overlap_start or not len(known):
            frames = self._source.read(first, end - first) if end > first else self._overlap[:0]
        elif missing := end - first - len(known):
            frames = np.concatenate([known, self._source.read(first + len(known), missing)])
        else:
            frames = known
        kept = min(len(frames), 2 * self.conversion.source_reach + 2)
        self._overlap_start, self._overlap = end - kept, frames[len(frames) - kept :].copy()
        return self.conversion.convert(frames, first, start, count)

    def close(self) -> None:
        self._source.close()


class JoinedReader(Reader):
    """Several readers end to end."""

    def __init__(self, parts: Sequence[Reader]) -> None:
        self.sample_rate = max(part.sample_rate for part in parts)
        self.channels = max(part.channels for part in parts)
        self.format = "list"
        self._parts = [p if p.sample_rate == self.sample_rate else ConvertedReader(p, self.sample_rate) for p in parts]
        self._starts = list(itertools.accumulate((part.frames for part in self._parts), initial=0))
        self.frames = self._starts[-1]

    def read(self, start: int, count: int) -> Frames:
        frames, done = np.empty((count, self.channels), np.float32), 0
        while done < count:
            index = bisect.bisect_right(self._starts, start + done) - 1
            part, offset = self._parts[index], start + done - self._starts[index]
            taken = min(count - done, part.frames - offset)
            # Alone, a mono part would be 3 dB down on each side.
            frames[done : done + taken] = part.read(offset, taken) * (part.channels / self.channels) ** 0.5
            done += taken
        return frames

    def close(self) -> None:
        for part in self._parts:
            part.close()


def frames_from_array(samples: ArrayLike, label: str) -> Frames:
    """A float32 copy. Integers are scaled from their type's full range."""
    try:
        array = np.asarray(samples)
    except ValueError as problem:
        raise ClipError(f"{label}: the samples are not an array ({problem})") from None
    if array.dtype.kind not in "fiu" or (array.dtype.kind != "f" and array.itemsize > 4):
        raise ClipError(f"{label}: samples must be floats, or integers of 8 to 32 bits (got {array.dtype})")
    if array.ndim not in (1, 2) or array.size == 0 or (array.ndim == 2 and array.shape[1] > MOST_CHANNELS):
        raise ClipError(
            f"{label}: samples must have the shape (frames,) or (frames, channels), with at least one frame "
            f"and at most {MOST_CHANNELS} channels (got {array.shape})"
        )
    with np.errstate(over="ignore"):
        frames = np.array(array.reshape(len(array), -1), np.float32, order="C")
    if array.dtype.kind != "f":
        frames /= 2 ** (8 * array.itemsize - 1)
        frames -= array.dtype.kind == "u"
    if not (frames.min() >= -1000 and frames.max() <= 1000):
        raise ClipError(f"{label}: samples must be finite and near the range -1 to 1; scale them first")
    return frames if frames.shape[1] <= 2 else frames @ downmix_matrix(frames.shape[1], ())
