"""Every other format, through PyAV. Importing this module needs the `codecs` extra.

Timestamps are too coarse in some containers to place a frame, so positions come from counting packets and frames.
"""

import io
from collections.abc import Generator, Iterator
from contextlib import closing
from itertools import islice
from typing import Any

import av
import numpy as np

from audio_ecs.assets.decoding.decoder import Decoder
from audio_ecs.assets.decoding.encoded import EncodedFile
from audio_ecs.assets.decoding.formats import PYAV_DEMUXERS
from audio_ecs.assets.reader import Frames

_EVEN_CODECS = ("opus", "aac", "alac")  # their packets usually all hold the same number of frames
_NOISY_CODECS = ("aac",)  # its noise bands are random, and repeat only when decoded from the start
_SETTLING_PACKETS = 100  # after which a decoder started in the middle agrees with one that wasn't


class PyAvDecoder(Decoder):
    def __init__(self, file: EncodedFile, name: str, frames: int | None = None) -> None:
        """`frames` is the length where it is known better than FFmpeg, whose trimming of the end is then unused."""
        self._file, self.format = file, name
        self._content = file.whole()
        self._trims = frames is None
        self._shape: tuple[int, int] | None = None
        self._speakers: list[str] = []
        self._codec = ""
        self._packet_frames = 0  # zero unless packets are even
        self._lead = 0  # frames that the first packets lack
        self._source: Iterator[Frames] = self._decoded(0)
        head = list(islice(self._source, _SETTLING_PACKETS))
        if self._shape is None:
            raise file.error(f"it is an empty {name} file, with no audio in it")
        super().__init__(file, name, frames or self._count_frames(head), *self._shape, self._speakers)
        self._pending: Frames = np.empty((0, 0), np.float32)
        self._position = None

    def _count_frames(self, head: list[Frames]) -> int:
        if self._codec in _EVEN_CODECS and len(head) == _SETTLING_PACKETS and (packets := self._count_even_packets()):
            self._packet_frames = len(head[-1])
            self._lead = _SETTLING_PACKETS * self._packet_frames - sum(map(len, head))
            start, tail = self._resume(packets - _SETTLING_PACKETS)
            return start + sum(map(len, tail))
        return sum(map(len, head)) + sum(map(len, self._source))

    def _count_even_packets(self) -> int | None:
        """How many packets there are, if it is many and all but the outer ones last equally long."""
        # AAC packets can't differ, whatever their timestamps say, but an edit list can drop some.
        is_fixed = self._codec == "aac"
        durations = [not each.is_discard if is_fixed else each.duration for each in self._packets() if each.size]
        inner = set(durations[_SETTLING_PACKETS // 2 : -_SETTLING_PACKETS // 2])
        return len(durations) if len(durations) > 3 * _SETTLING_PACKETS and len(inner) == 1 and all(inner) else None

    def _packets(self) -> Generator[Any, None, None]:
        options = {"format_whitelist": PYAV_DEMUXERS}
        try:
            with av.open(io.BytesIO(self._content), "r", container_options=options) as container:
                if not container.streams.audio:
                    raise self._file.error(f"it is {self.format} with no audio track")
                yield from container.demux(container.streams.audio[0])
        except (av.FFmpegError, ValueError) as problem:
            raise self._failure(problem) from None

    def _decoded(self, first_packet: int) -> Generator[Frames, None, None]:
        """The frames of each packet from that one on."""
        converter = av.AudioResampler("flt")
        with closing(self._packets()) as packets:
            for packet in islice(packets, first_packet, None):
                try:
                    yield self._decode_packet(packet, converter)
                except (av.FFmpegError, ValueError) as problem:
                    raise self._failure(problem) from None

    def _decode_packet(self, packet: Any, converter: av.AudioResampler) -> Frames:
        if (codec := packet.stream.codec_context) is None:
            raise self._file.error(f"PyAV has no decoder for this kind of {self.format}")
        parts = []
        for frame in codec.decode(None if not packet.size else packet if self._trims else av.Packet(bytes(packet))):
            shape = (frame.sample_rate, frame.layout.nb_channels)
            if self._shape is None:
                self._shape, self._codec = shape, codec.name
                self._speakers = [channel.name for channel in frame.layout.channels]
            if shape != self._shape:
                raise self._file.error("its channels or sample rate change part of the way through")
            parts += [converted.to_ndarray().reshape(-1, shape[1]) for converted in converter.resample(frame)]
        return np.concatenate(parts, dtype=np.float32) if parts else np.empty((0, 0), np.float32)

    def _failure(self, problem: Exception) -> Exception:
        return self._file.error(f"it is truncated or damaged {self.format} ({getattr(problem, 'strerror', problem)})")

    def _resume(self, packet: int) -> tuple[int, Iterator[Frames]]:
        """The position of an even packet, and the frames from there on."""
        source = islice(self._decoded(packet - _SETTLING_PACKETS), _SETTLING_PACKETS, None)
        return packet * self._packet_frames - self._lead, source

    def _seek(self, frame: int) -> None:
        packet = (frame + self._lead) // self._packet_frames if self._packet_frames else 0
        can_resume = packet > 2 * _SETTLING_PACKETS and self._codec not in _NOISY_CODECS
        start, self._source = self._resume(packet) if can_resume else (0, self._decoded(0))
        self._pending = self._pending[:0]
        self._skip(frame - start)

    def _decode(self, block: Frames) -> int:
        done = 0
        while done < len(block):
            if len(self._pending):
                taken, self._pending = self._pending[: len(block) - done], self._pending[len(block) - done :]
                block[done : done + len(taken)] = taken
                done += len(taken)
            elif (following := next(self._source, None)) is None:
                break
            else:
                self._pending = following
        return done

    def close(self) -> None:
        super().close()
        self._source, self._content = iter(()), b""
