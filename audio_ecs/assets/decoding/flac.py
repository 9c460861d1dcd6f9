"""FLAC, bare or in Ogg."""

import os
import re
import sys
from collections.abc import Mapping
from typing import Any

import numpy as np
from miniaudio import ffi, lib

from audio_ecs.assets.decoding.encoded import EncodedFile
from audio_ecs.assets.decoding.native import NativeDecoder, c_bytes, floats, owned
from audio_ecs.assets.reader import Frames
from audio_ecs.assets.speakers import speakers_in_mask

_BITS_BY_CODE = {1: 8, 2: 12, 4: 16, 5: 20, 6: 24, 7: 32}
_BLOCK_SYNC = re.compile(rb"\xff[\xf8\xf9]")
_MAX_BLOCK_HEADER = 16
_MAX_HELD_SIZE = 1 << 20  # a larger file stays on disk: reading it all in would delay the start of a track


class FlacDecoder(NativeDecoder):
    holds_floats = False

    def __init__(self, file: EncodedFile, start: int, tags: Mapping[str, str], container_frames: int = 0) -> None:
        self._start = start
        self._handle = flac = _open(file, start)
        # An encoder writing to a pipe leaves the length out, and miniaudio can't seek without it.
        frames = flac.totalPCMFrameCount = flac.totalPCMFrameCount or container_frames or _end_of_last_block(file, flac)
        super().__init__(file, "FLAC", frames, flac.sampleRate, flac.channels, _tagged_speakers(tags))
        # Prove the length now, rather than at the end of a streamed track.
        self._seek(frames - 1)
        self._check_seek(self._decode(np.empty((1, flac.channels), np.float32)), frames - 1)
        self._seek(0)

    def let_go_of_file(self) -> None:
        super().let_go_of_file()
        if self._file.is_let_go:
            self._handle = self._position = None

    def _seek(self, frame: int) -> None:
        if self._handle is None:
            self._handle = _open(self._file, self._start)
            self._handle.totalPCMFrameCount = self.frames
        self._check_seek(lib.ma_dr_flac_seek_to_pcm_frame(self._handle, frame), frame)

    def _decode(self, block: Frames) -> int:
        return int(lib.ma_dr_flac_read_pcm_frames_f32(self._handle, len(block), floats(block)))


def _open(file: EncodedFile, start: int) -> Any:
    flac, memory = ffi.NULL, None
    if file.path is not None and file.size > _MAX_HELD_SIZE:
        if sys.platform == "win32":  # where a narrow path is read in the local code page
            flac = lib.ma_dr_flac_open_file_w(os.fspath(file.path), ffi.NULL)
        else:
            flac = lib.ma_dr_flac_open_file(os.fsencode(file.path), ffi.NULL)
    if flac == ffi.NULL:
        memory = c_bytes(memoryview(file.whole())[start:])
        flac = lib.ma_dr_flac_open_memory(memory, len(memory), ffi.NULL)
    if flac == ffi.NULL:
        raise file.error("its FLAC headers are truncated or damaged")
    return owned(flac, lib.ma_dr_flac_close, memory)


def _tagged_speakers(tags: Mapping[str, str]) -> list[str]:
    try:
        return speakers_in_mask(int(tags["waveformatextensiblechannelmask"], 16))
    except (KeyError, ValueError):
        return []


def _end_of_last_block(file: EncodedFile, flac: Any) -> int:
    largest_block = flac.maxBlockSizeInPCMFrames * flac.channels * (flac.bitsPerSample + 1) // 8 + 1024
    tail = file.peek(max(0, file.size - largest_block), largest_block)
    for sync in reversed(list(_BLOCK_SYNC.finditer(tail))):
        if end := _block_end(tail[sync.start() : sync.start() + _MAX_BLOCK_HEADER].ljust(_MAX_BLOCK_HEADER), flac):
            return end
    raise file.error("its FLAC stream is empty, or changes channels or bit depth part of the way through")


def _block_end(header: bytes, flac: Any) -> int | None:
    """The frame after the block with this header (RFC 9639, section 9.1), if it is a header of this stream."""
    size_code, rate_code = divmod(header[2], 16)
    channel_code, bits_code = header[3] >> 4, header[3] >> 1 & 7
    channels = channel_code + 1 if channel_code < 8 else 2
    if not size_code or channels != flac.channels or (bits_code and _BITS_BY_CODE.get(bits_code) != flac.bitsPerSample):
        return None
    leading_ones = 8 - (header[4] ^ 0xFF).bit_length()  # the number is coded as UTF-8 is
    number, offset = header[4] & 0x7F >> leading_ones, 4 + min(max(leading_ones, 1), 7)
    for byte in header[5:offset]:
        number = number << 6 | byte & 0x3F
    if size_code in (6, 7):
        frames = int.from_bytes(header[offset : offset + size_code - 5]) + 1
        offset += size_code - 5
    else:
        frames = 192 if size_code == 1 else (144 if size_code < 6 else 1) << size_code
    if _crc8(header[: offset + {12: 1, 13: 2, 14: 2}.get(rate_code, 0) + 1]):
        return None
    counts_frames = header[1] & 1
    return frames + number * (1 if counts_frames else int(flac.maxBlockSizeInPCMFrames))


def _crc8(content: bytes) -> int:
    remainder = 0
    for byte in content:
        remainder ^= byte
        for _ in range(8):
            remainder = remainder << 1 ^ (0x107 if remainder & 0x80 else 0)
    return remainder
