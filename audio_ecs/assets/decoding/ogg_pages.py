"""The pages that an Ogg file is made of."""

import struct
from typing import NamedTuple

from audio_ecs.assets.decoding.encoded import EncodedFile

_HEADER = struct.Struct("<6xqI8xB")
_CAPTURE = b"OggS\0"
_MAX_PAGE_SIZE = _HEADER.size + 255 + 255 * 255


class Page(NamedTuple):
    granule: int  # the frames decoded by the end of this page, or -1 if no packet ends in it
    serial: int
    segments: bytes  # their sizes; one under 255 ends a packet
    body: int
    end: int


def page_at(file: EncodedFile, offset: int) -> Page:
    header = file.peek(offset, _HEADER.size)
    if len(header) < _HEADER.size or not header.startswith(_CAPTURE):
        raise file.error(f"it is truncated or damaged: there is no Ogg page at byte {offset}")
    granule, serial, count = _HEADER.unpack(header)
    segments, body = file.peek(offset + _HEADER.size, count), offset + _HEADER.size + count
    page = Page(granule, serial, segments, body, body + sum(segments))
    if page.end > file.size:
        raise file.truncated(page.end)
    return page


def last_page(file: EncodedFile) -> Page:
    tail_start = max(0, file.size - 2 * _MAX_PAGE_SIZE)
    return page_at(file, tail_start + max(0, file.peek(tail_start, file.size).rfind(_CAPTURE)))
