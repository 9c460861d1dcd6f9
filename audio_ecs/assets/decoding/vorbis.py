"""Ogg Vorbis.

Each page states its position as a granule, which can't be taken at its word. In a file cut from a longer stream
they don't start at zero, and FFmpeg writes some a few hundred frames out. So we count the frames in the packets too.
"""

import struct
from bisect import bisect_right
from collections.abc import Iterator

from miniaudio import ffi, lib

from audio_ecs.assets.decoding.decoder import NeedsCodecs
from audio_ecs.assets.decoding.encoded import EncodedFile
from audio_ecs.assets.decoding.native import NativeDecoder, c_bytes, floats, owned
from audio_ecs.assets.decoding.ogg_pages import Page, page_at
from audio_ecs.assets.reader import Frames

_HEADER_PACKETS = 3


class VorbisDecoder(NativeDecoder):
    def __init__(self, file: EncodedFile, start: int, first: Page, last: Page) -> None:
        channels, rate, exponents = struct.unpack("<11xBI12xB", file.peek(first.body, 29))
        if channels > 2:  # stb_vorbis garbles these, with no error
            raise NeedsCodecs(f"{channels}-channel Ogg Vorbis", last.granule)
        memory = c_bytes(memoryview(file.whole())[start:])
        vorbis = lib.stb_vorbis_open_memory(memory, len(memory), ffi.NULL, ffi.NULL)
        if vorbis == ffi.NULL:
            raise file.error("its Vorbis headers are truncated, damaged, or from before Vorbis 1.0")
        self._handle = owned(vorbis, lib.stb_vorbis_close, memory)

        short_block, long_block = 1 << (exponents & 15), 1 << (exponents >> 4)
        self.end_slack = long_block
        self._seek_margin = (long_block - short_block) // 4  # stb_vorbis starts from the page this far back
        self._unindexed = _count_pages(file, first, last, (short_block, long_block))
        self._granules: list[int] = []
        self._decoded_by: list[int] = []
        self._counts_hold = True
        self._origin = 0  # the granule of the first frame decoded
        if (opening := next(self._unindexed, None)) and opening[0].granule != opening[1]:
            decoded = self._decode_up_to(opening[0].end - start, long_block)
            self._origin = lib.stb_vorbis_get_sample_offset(vorbis) - decoded
            self._counts_hold = abs(opening[0].granule - opening[1] - self._origin) <= self._seek_margin // 2
        super().__init__(file, "Ogg Vorbis", last.granule - max(self._origin, 0), rate, channels)
        self._position = None

    def _decode_up_to(self, offset: int, long_block: int) -> int:
        scratch = ffi.new("short[]", long_block)
        frames = 0
        while lib.stb_vorbis_get_file_offset(self._handle) < offset:
            if not (decoded := lib.stb_vorbis_get_frame_short_interleaved(self._handle, 1, scratch, long_block)):
                break
            frames += decoded
        return frames

    def _seek(self, frame: int) -> None:
        target = frame + max(-self._origin, 0)  # by the specification, frames before granule zero are dropped
        if (page := self._page_before(target - self._seek_margin)) < 0:
            self._check_seek(lib.stb_vorbis_seek_start(self._handle), frame)
            self._skip(target)
        else:
            self._check_seek(lib.stb_vorbis_seek(self._handle, self._granules[page] + self._seek_margin), frame)
            self._skip(target - self._decoded_by[page] - self._seek_margin)

    def _page_before(self, position: int) -> int:
        while position > 0 and not (self._decoded_by and self._decoded_by[-1] > position):
            if (following := next(self._unindexed, None)) is None:
                break
            page, counted = following
            if 0 < page.granule < self._origin + self.frames - self._seek_margin:
                self._granules.append(page.granule)
                self._decoded_by.append(counted if self._counts_hold else page.granule - self._origin)
        return bisect_right(self._decoded_by, position) - 1

    def _decode(self, block: Frames) -> int:
        return int(lib.stb_vorbis_get_samples_float_interleaved(self._handle, self.channels, floats(block), block.size))

    def close(self) -> None:
        super().close()
        self._unindexed = iter(())


def _count_pages(file: EncodedFile, page: Page, last: Page, blocks: tuple[int, int]) -> Iterator[tuple[Page, int]]:
    """Each page of audio but the last, and the frames up to its end, if mode 0 is short and mode 1 long as usual."""
    content = file.whole()
    packets = frames = previous = block = 0
    starts_packet = True
    while page.end < last.end:
        offset = page.body
        for size in page.segments:
            if starts_packet:
                block = blocks[content[offset] >> 1 & 1] if size and packets >= _HEADER_PACKETS else 0
            offset += size
            if starts_packet := size < 255:
                packets += 1
                if block:
                    frames, previous = frames + ((previous + block) // 4 if previous else 0), block
        if page.granule > 0:
            yield page, frames
        page = page_at(file, page.end)
