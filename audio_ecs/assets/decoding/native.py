"""What the users of miniaudio's decoders share. Every call into them releases the GIL."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from miniaudio import ffi, lib

from audio_ecs.assets.decoding.decoder import Decoder, NeedsCodecs
from audio_ecs.assets.decoding.encoded import EncodedFile
from audio_ecs.assets.reader import Frames


def floats(block: Frames) -> Any:
    return ffi.from_buffer("float[]", block)


def c_bytes(content: memoryview) -> Any:
    """Through an array, because Python 3.11 crashes when it collects a memoryview that cffi still borrows from."""
    return ffi.from_buffer("unsigned char[]", np.frombuffer(content, np.uint8))


def owned(handle: Any, release: Callable[[Any], object], memory: Any) -> Any:
    """A handle that keeps the bytes it decodes alive, and is released when it is dropped."""
    return ffi.gc(handle, lambda pointer, _kept=memory: release(pointer))


def open_in_place(kind: str, content: memoryview) -> Any:
    """A `ma_dr_wav` or `ma_dr_mp3` over `content`, or None if that decoder refuses it."""
    memory, handle = c_bytes(content), ffi.new(f"{kind} *")
    if not getattr(lib, f"{kind}_init_memory")(handle, memory, len(content), ffi.NULL):
        return None
    return owned(handle, getattr(lib, f"{kind}_uninit"), memory)


class NativeDecoder(Decoder):
    _handle: Any

    def _check_seek(self, succeeded: int, frame: int) -> None:
        if not succeeded:
            raise self._file.error(f"it is truncated or damaged: frame {frame} of {self.frames} can't be found")

    def close(self) -> None:
        super().close()
        self._handle = None


class CompressedWavDecoder(NativeDecoder):
    """ADPCM, A-law and mu-law."""

    holds_floats = False

    def __init__(self, file: EncodedFile, start: int, name: str, most_frames: int, speakers: Sequence[str]) -> None:
        self._handle = wav = open_in_place("ma_dr_wav", memoryview(file.whole())[start:])
        if wav is None:
            raise NeedsCodecs(f"an unusual kind of {name}")
        super().__init__(file, name, min(wav.totalPCMFrameCount, most_frames), wav.sampleRate, wav.channels, speakers)

    def _seek(self, frame: int) -> None:
        self._check_seek(lib.ma_dr_wav_seek_to_pcm_frame(self._handle, frame), frame)

    def _decode(self, block: Frames) -> int:
        return int(lib.ma_dr_wav_read_pcm_frames_f32(self._handle, len(block), floats(block)))
