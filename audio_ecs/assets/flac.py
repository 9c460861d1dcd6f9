"""FLAC, bare or in Ogg."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from miniaudio import ffi, lib

from audio_ecs.assets.encoded import EncodedFile
from audio_ecs.assets.native import NativeDecoder, floats, owned
from audio_ecs.assets.reader import Frames
from audio_ecs.assets.speakers import speakers_in_mask


class FlacDecoder(NativeDecoder):
    holds_floats = False

    def __init__(self, file: EncodedFile, start: int, tags: Mapping[str, str]) -> None:
        self._file = file
        self._memory = ffi.from_buffer(file.whole()[start:])
        self._handle = flac = self._open()
        self._length_is_declared = flac.totalPCMFrameCount > 0
        frames = flac.totalPCMFrameCount or self._count_frames()
        super().__init__(file, "FLAC", frames, flac.sampleRate, flac.channels, _tagged_speakers(tags))
        if self._length_is_declared:
            self._seek(frames - 1)
            self._check_seek(self._decode(np.empty((1, flac.channels), np.float32)), frames - 1)
        self._handle = self._open()

    def _open(self) -> Any:
        flac = lib.ma_dr_flac_open_memory(self._memory, len(self._memory), ffi.NULL)
        if flac == ffi.NULL:
            raise self._file.error("its FLAC headers are truncated or damaged")
        return owned(flac, lib.ma_dr_flac_close, self._memory)

    def _count_frames(self) -> int:
        """An encoder writing to a pipe leaves the length out."""
        return int(lib.ma_dr_flac_read_pcm_frames_f32(self._handle, 1 << 40, ffi.NULL))

    def _seek(self, frame: int) -> None:
        if self._length_is_declared:
            self._check_seek(lib.ma_dr_flac_seek_to_pcm_frame(self._handle, frame), frame)
        else:  # miniaudio would clamp the target to a length of zero
            self._handle = self._open()
            self._skip(frame)

    def _decode(self, block: Frames) -> int:
        return int(lib.ma_dr_flac_read_pcm_frames_f32(self._handle, len(block), floats(block)))

    def close(self) -> None:
        super().close()
        self._memory = None


def _tagged_speakers(tags: Mapping[str, str]) -> list[str]:
    try:
        return speakers_in_mask(int(tags["waveformatextensiblechannelmask"], 16))
    except (KeyError, ValueError):
        return []
