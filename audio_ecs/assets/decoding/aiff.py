"""AIFF and AIFF-C files."""

import math
import struct
from typing import Literal

from audio_ecs.assets.decoding.chunks import find_chunk
from audio_ecs.assets.decoding.decoder import Decoder, NeedsCodecs
from audio_ecs.assets.decoding.encoded import EncodedFile
from audio_ecs.assets.decoding.pcm import PcmDecoder, PcmLayout

_UNCOMPRESSED: dict[bytes, tuple[Literal["i", "f"], str]] = {
    b"none": ("i", ">"),
    b"twos": ("i", ">"),
    b"sowt": ("i", "<"),
    b"fl32": ("f", ">"),
    b"fl64": ("f", ">"),
}


def open_aiff(file: EncodedFile, start: int) -> Decoder:
    common = file.peek(find_chunk(file, b"COMM", start + 12, ">").offset, 22)
    channels, frames, bits, exponent, mantissa = struct.unpack_from(">HIHHQ", common)
    rate = round(math.ldexp(mantissa, min(exponent - 16383 - 63, 0)))  # an 80-bit float
    sound = find_chunk(file, b"SSND", start + 12, ">")
    if sound.offset + sound.size > file.size:
        raise file.truncated(sound.offset + sound.size)

    codec = common[18:].lower() if file.peek(start + 8, 4) == b"AIFC" else b"none"
    if codec not in _UNCOMPRESSED:
        raise NeedsCodecs(f"compressed AIFF ({codec.decode('ascii', 'replace')})")
    if channels > 2:  # their order is in a Core Audio layout chunk
        raise NeedsCodecs(f"{channels}-channel AIFF")
    kind, order = _UNCOMPRESSED[codec]
    width = int(codec[2:]) // 8 if kind == "f" else (bits + 7) // 8
    (padding,) = struct.unpack(">I", file.peek(sound.offset, 4))
    offset = sound.offset + 8 + padding
    # Written to a pipe, both counts are left at zero.
    size = min(frames * channels * width, sound.size - 8 - padding) if sound.size else file.size - offset
    return PcmDecoder(file, "AIFF", PcmLayout(offset, size, rate, channels, width, kind, order))
