"""The Ogg container: which codec it holds, and whether it is all there."""

import struct
from collections.abc import Mapping
from typing import NamedTuple

from audio_ecs.assets.decoder import Decoder, NeedsCodecs
from audio_ecs.assets.encoded import EncodedFile
from audio_ecs.assets.flac import FlacDecoder
from audio_ecs.assets.vorbis import VorbisDecoder

_PAGE_HEADER = struct.Struct("<5sBqI8xB")
_CAPTURE = b"OggS\0"
_MAX_PAGE_SIZE = _PAGE_HEADER.size + 255 + 255 * 255


class _Page(NamedTuple):
    granule: int  # the frames decoded by the end of this page
    serial: int
    body: int
    end: int


def open_ogg(file: EncodedFile, start: int, tags: Mapping[str, str]) -> Decoder:
    first, last = _page_at(file, start), _last_page(file)
    if last.end > file.size:
        raise file.truncated(last.end)
    codec = file.peek(first.body, 8)
    if codec == b"OpusHead":
        raise NeedsCodecs("Opus")
    if last.serial != first.serial:
        raise NeedsCodecs("Ogg with several streams")
    if codec.startswith(b"\x01vorbis"):
        if (channels := int.from_bytes(file.peek(first.body + 11, 1))) > 2:  # stb_vorbis garbles these, silently
            raise NeedsCodecs(f"{channels}-channel Ogg Vorbis", last.granule)
        audio = first
        while audio.granule <= 0 and audio.end < last.end:
            audio = _page_at(file, audio.end)
        return VorbisDecoder(file, start, audio.end if audio.end < last.end else None, last.granule)
    if codec.startswith(b"\x7fFLAC"):
        return FlacDecoder(file, start, tags, max(last.granule, 0))
    raise NeedsCodecs("Ogg with a codec other than Vorbis or FLAC")


def _page_at(file: EncodedFile, offset: int) -> _Page:
    _, _, granule, serial, segments = _PAGE_HEADER.unpack(file.peek(offset, _PAGE_HEADER.size))
    table = offset + _PAGE_HEADER.size
    return _Page(granule, serial, table + segments, table + segments + sum(file.peek(table, segments)))


def _last_page(file: EncodedFile) -> _Page:
    tail_start = max(0, file.size - 2 * _MAX_PAGE_SIZE)
    found = file.peek(tail_start, file.size).rfind(_CAPTURE)
    if found < 0:
        raise file.error("it is truncated or damaged: its end is not Ogg data")
    return _page_at(file, tail_start + found)
