"""Every other format, through PyAV. Importing this module needs the `codecs` extra."""

import io
from collections.abc import Iterator

import av
import numpy as np

from audio_ecs.assets.decoder import Decoder
from audio_ecs.assets.encoded import EncodedFile
from audio_ecs.assets.reader import Frames


class PyAvDecoder(Decoder):
    def __init__(self, file: EncodedFile, name: str) -> None:
        self._file, self.format = file, name
        self._content = file.peek(0, file.size)
        frames, first = 0, None
        for frame in self._frames():
            first = first or frame
            frames += frame.samples
        if first is None:
            raise file.error(f"it is an empty {name} file, with no audio in it")
        speakers = [channel.name for channel in first.layout.channels]
        super().__init__(file, name, frames, first.sample_rate, len(speakers), speakers)
        self._seek(0)

    def _frames(self) -> Iterator[av.AudioFrame]:
        try:
            with av.open(io.BytesIO(self._content), "r") as container:
                converter = av.AudioResampler("flt")
                for frame in container.decode(audio=0):
                    yield from converter.resample(frame)
        except (av.FFmpegError, ValueError, IndexError) as problem:
            raise self._file.error(f"it is damaged {self.format} ({problem})") from None

    def _seek(self, frame: int) -> None:
        self._source = self._frames()
        self._pending = np.empty((0, self._file_channels), np.float32)
        self._skip(frame)

    def _decode(self, block: Frames) -> int:
        done = 0
        while done < len(block):
            if not len(self._pending):
                if (frame := next(self._source, None)) is None:
                    break
                self._pending = np.asarray(frame.to_ndarray(), np.float32).reshape(-1, self._file_channels)
            taken, self._pending = self._pending[: len(block) - done], self._pending[len(block) - done :]
            block[done : done + len(taken)] = taken
            done += len(taken)
        return done
