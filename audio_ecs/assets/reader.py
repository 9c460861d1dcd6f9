"""Audio at its own sample rate that can be read from any frame, wherever it comes from."""

from abc import ABC, abstractmethod
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Frames: TypeAlias = NDArray[np.float32]
"""Contiguous, of shape (frames, channels)."""


class Reader(ABC):
    """Used by one thread at a time. Reading on from the last read is the fast case."""

    frames: int
    sample_rate: int
    channels: int  # 1 or 2
    format: str
    loop: tuple[int, int] | None = None  # the loop's first frame, and the frame after its last

    @abstractmethod
    def read(self, start: int, count: int) -> Frames:
        """Exactly `count` finite frames, which must lie within the audio. Raises `ClipError` if they are damaged."""

    def close(self) -> None:  # noqa: B027
        """Let go of the decoder and the file's bytes."""
