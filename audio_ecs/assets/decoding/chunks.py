"""The chunks that WAV and AIFF files are made of."""

import struct
from collections.abc import Iterator
from typing import NamedTuple

from audio_ecs.assets.decoding.encoded import EncodedFile

_MAX_CHUNKS = 4096  # or a run of zeros would read as millions of empty chunks


class Chunk(NamedTuple):
    name: bytes
    offset: int  # of its content
    size: int


def walk_chunks(file: EncodedFile, offset: int, byte_order: str) -> Iterator[Chunk]:
    for _ in range(_MAX_CHUNKS):
        header = file.peek(offset, 8)
        if len(header) < 8:
            return
        name, size = struct.unpack(f"{byte_order}4sI", header)
        yield Chunk(name, offset + 8, size)
        offset += 8 + size
        # An odd size should be followed by a byte of padding, which some programs leave out.
        if size % 2 and not file.peek(offset, 1).isalpha():
            offset += 1


def find_chunk(file: EncodedFile, name: bytes, offset: int, byte_order: str) -> Chunk:
    """The first chunk of that name from `offset` on, which the file must have."""
    for chunk in walk_chunks(file, offset, byte_order):
        if chunk.name == name:
            return chunk
    raise file.error(f"it is truncated or damaged: it has no {name.decode().strip()!r} chunk")
