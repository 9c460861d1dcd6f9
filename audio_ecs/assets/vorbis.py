"""Ogg Vorbis."""

from miniaudio import ffi, lib

from audio_ecs.assets.decoder import NeedsCodecs
from audio_ecs.assets.encoded import EncodedFile
from audio_ecs.assets.native import NativeDecoder, floats, owned
from audio_ecs.assets.reader import Frames


class VorbisDecoder(NativeDecoder):
    def __init__(self, file: EncodedFile, start: int, frames: int) -> None:
        memory = ffi.from_buffer("unsigned char[]", file.whole()[start:])
        vorbis = lib.stb_vorbis_open_memory(memory, len(memory), ffi.NULL, ffi.NULL)
        if vorbis == ffi.NULL:
            raise NeedsCodecs("damaged or unusual Ogg Vorbis")
        self._handle = owned(vorbis, lib.stb_vorbis_close, memory)
        info = lib.stb_vorbis_get_info(vorbis)
        if info.channels > 2:  # stb_vorbis garbles these with no error
            raise NeedsCodecs(f"{info.channels}-channel Ogg Vorbis")
        super().__init__(file, "Ogg Vorbis", frames, info.sample_rate, info.channels)

    def _seek(self, frame: int) -> None:
        self._check_seek(lib.stb_vorbis_seek(self._handle, frame), frame)

    def _decode(self, block: Frames) -> int:
        return int(lib.stb_vorbis_get_samples_float_interleaved(self._handle, self.channels, floats(block), block.size))
