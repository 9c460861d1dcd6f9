"""What all decoders share: checks on what a file claims and holds, seeking only when needed, and the downmix."""

from abc import abstractmethod
from collections.abc import Sequence

import numpy as np

from audio_ecs.assets.decoding.encoded import EncodedFile
from audio_ecs.assets.reader import Frames, Reader
from audio_ecs.assets.speakers import downmix_matrix
from audio_ecs.errors import AudioValueError

MAX_SAMPLE_RATE = 768_000
MAX_CHANNELS = 64
MAX_SAMPLE = 1e6
"""Float files may pass full scale, but anything past this is damage, and could overflow the mixer."""

_BLOCK_SAMPLES = 1 << 16  # small enough to be converted, checked and mixed down while still in the cache


class NeedsCodecs(Exception):
    """Only PyAV can decode this file. `frames` is its length, if that is known."""

    def __init__(self, name: str, frames: int | None = None) -> None:
        super().__init__(name)
        self.name, self.frames = name, frames


class Decoder(Reader):
    holds_floats = True
    """False where samples come from integers, and so need no checking."""

    end_slack = 0
    """How many frames the format's stated length may be too long by. They are filled with silence."""

    def __init__(
        self, file: EncodedFile, name: str, frames: int, sample_rate: int, channels: int, speakers: Sequence[str] = ()
    ) -> None:
        if not (0 < sample_rate <= MAX_SAMPLE_RATE and 0 < channels <= MAX_CHANNELS):
            raise file.error(f"its {name} header claims {channels} channels at {sample_rate} Hz")
        if frames <= 0:
            raise file.error(f"it is an empty {name} file, with no audio in it")
        self.format, self.frames, self.sample_rate, self.channels = name, frames, sample_rate, min(channels, 2)
        self._file = file
        self._file_channels = channels
        self._downmix = downmix_matrix(channels, speakers) if channels > 2 else None
        self._position: int | None = 0  # unknown after a failure
        self._closed = False

    @abstractmethod
    def _seek(self, frame: int) -> None:
        """Make `frame` the next one decoded."""

    @abstractmethod
    def _decode(self, block: Frames) -> int:
        """Decode the next frames, with all the file's channels, and return how many there were."""

    def read(self, start: int, count: int) -> Frames:
        if self._closed:
            raise self._file.error("it has been closed")
        if not 0 <= start <= start + count <= self.frames:
            raise AudioValueError(f"{self._file.label} has no frames from {start} to {start + count}")
        frames = np.empty((count, self.channels), np.float32)
        if count == 0:
            return frames
        position, self._position = self._position, None
        step = _BLOCK_SAMPLES // self._file_channels
        try:
            self._file.reopen()
            if start != position:
                self._seek(start)
            for done in range(0, count, step):
                self._fill(frames[done : done + step], start + done)
            self._position = start + count
        except OSError as problem:
            raise self._file.error(f"it can't be read ({problem})") from None
        finally:
            self.let_go_of_file()
        return frames

    def let_go_of_file(self) -> None:
        """Between reads, so that a streamed file can be replaced or deleted on every system."""
        self._file.let_go()

    def _fill(self, target: Frames, start: int) -> None:
        block = target if self._downmix is None else np.empty((len(target), self._file_channels), np.float32)
        decoded = self._decode(block)
        block[decoded:] = 0
        if decoded < len(block) and start + decoded < self.frames - self.end_slack:
            raise self._file.error(
                f"it is truncated or damaged: its audio ends at frame {start + decoded} of {self.frames}"
            )
        if self.holds_floats and not (block.min() >= -MAX_SAMPLE and block.max() <= MAX_SAMPLE):
            raise self._file.error("it holds samples that are NaN, infinite or absurdly large")
        if self._downmix is not None:
            # Unlike a matrix product, this rounds the same way wherever a block starts.
            target[:] = 0
            for channel, side in zip(*self._downmix.nonzero(), strict=True):
                target[:, side] += block[:, channel] * self._downmix[channel, side]

    def _skip(self, count: int) -> None:
        """Seek forwards by decoding."""
        scratch = np.empty((min(count, _BLOCK_SAMPLES // self._file_channels), self._file_channels), np.float32)
        while count > 0 and (decoded := self._decode(scratch[:count])):
            count -= decoded

    def close(self) -> None:
        self._closed = True
        self._file.close()
