"""Ogg Vorbis."""

from miniaudio import ffi, lib

from audio_ecs.assets.encoded import EncodedFile
from audio_ecs.assets.native import NativeDecoder, floats, owned
from audio_ecs.assets.reader import Frames


class VorbisDecoder(NativeDecoder):
    """Ogg counts frames in granules. They don't start at zero in a file that was cut from a longer stream."""

    def __init__(self, file: EncodedFile, start: int, first_page_end: int | None, last_granule: int) -> None:
        """`first_page_end` is that of the first page of audio, unless it is the only one."""
        memory = ffi.from_buffer("unsigned char[]", file.whole()[start:])
        vorbis = lib.stb_vorbis_open_memory(memory, len(memory), ffi.NULL, ffi.NULL)
        if vorbis == ffi.NULL:
            raise file.error("its Vorbis headers are damaged, or from an encoder older than Vorbis 1.0")
        self._handle = owned(vorbis, lib.stb_vorbis_close, memory)
        info = lib.stb_vorbis_get_info(vorbis)
        self._first_page_frames, origin = last_granule, 0
        if first_page_end is not None:
            self._first_page_frames = self._decode_up_to(first_page_end - start, info.max_frame_size)
            origin = lib.stb_vorbis_get_sample_offset(vorbis) - self._first_page_frames
        # By the specification, frames before granule zero are dropped.
        self._first_granule, self._dropped = max(origin, 0), max(-origin, 0)
        super().__init__(file, "Ogg Vorbis", last_granule - self._first_granule, info.sample_rate, info.channels)
        self._position = None

    def _decode_up_to(self, offset: int, max_packet_frames: int) -> int:
        scratch = ffi.new("short[]", 2 * max_packet_frames)
        frames = 0
        while lib.stb_vorbis_get_file_offset(self._handle) < offset:
            if not (decoded := lib.stb_vorbis_get_frame_short_interleaved(self._handle, 1, scratch, len(scratch))):
                break
            frames += decoded
        return frames

    def _seek(self, frame: int) -> None:
        if frame < 2 * self._first_page_frames:  # stb_vorbis takes the first page to start at granule zero
            self._check_seek(lib.stb_vorbis_seek_start(self._handle), frame)
            self._skip(self._dropped + frame)
        else:
            self._check_seek(lib.stb_vorbis_seek(self._handle, self._first_granule + frame), frame)

    def _decode(self, block: Frames) -> int:
        return int(lib.stb_vorbis_get_samples_float_interleaved(self._handle, self.channels, floats(block), block.size))
