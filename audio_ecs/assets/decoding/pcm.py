"""Uncompressed samples, read from the file as they are asked for."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from audio_ecs.assets.decoding.decoder import Decoder
from audio_ecs.assets.decoding.encoded import EncodedFile
from audio_ecs.assets.reader import Frames


@dataclass(frozen=True)
class PcmLayout:
    offset: int
    size: int
    sample_rate: int
    channels: int
    width: int  # bytes a sample
    kind: Literal["i", "u", "f"]
    byte_order: str  # "<" or ">"
    speakers: Sequence[str] = ()


class PcmDecoder(Decoder):
    def __init__(self, file: EncodedFile, name: str, layout: PcmLayout) -> None:
        if layout.width not in ((4, 8) if layout.kind == "f" else range(1, 9)):
            raise file.error(f"its {name} header claims samples of {layout.width} bytes")
        self._frame_size = layout.width * layout.channels
        frames = layout.size // max(self._frame_size, 1)
        super().__init__(file, name, frames, layout.sample_rate, layout.channels, layout.speakers)
        self.holds_floats = layout.kind == "f"
        self._layout = layout
        self._offset = layout.offset
        # Odd widths are read as 32-bit words.
        word_size = layout.width if layout.width in (1, 2, 4, 8) else 4
        self._word = np.dtype(f"{layout.byte_order}{layout.kind}{word_size}")
        self._scale = np.float32(2.0 ** (1 - 8 * word_size))

    def _seek(self, frame: int) -> None:
        self._offset = self._layout.offset + frame * self._frame_size

    def _decode(self, block: Frames) -> int:
        samples = block.reshape(-1)
        if self._word == samples.dtype:
            self._file.read_into(self._offset, samples)
        elif self.holds_floats:
            with np.errstate(over="ignore", invalid="ignore"):  # wild doubles are reported by the check that follows
                samples[:] = self._read_words(len(samples))
        else:
            np.multiply(self._read_words(len(samples)), self._scale, samples, dtype=np.float32)
        self._offset += len(block) * self._frame_size
        return len(block)

    def _read_words(self, count: int) -> NDArray[Any]:
        width = self._layout.width
        padded = np.empty(count * width + 16, np.uint8)
        self._file.read_into(self._offset, padded[8:-8])
        # Each word ends on its sample's top byte, so a 24-bit sample's word takes in one byte of its neighbour.
        first = 8 + (width - self._word.itemsize if self._layout.byte_order == "<" else 0)
        words: NDArray[Any] = np.ndarray(count, self._word, padded, first, (width,))
        if self._layout.kind == "u":
            return np.asarray(words ^ 128).view(np.int8)
        return words & -256 if width == 3 else words
