"""WAV files, with their big-endian (RIFX) and 64-bit (RF64, BW64) forms."""

import struct
from typing import Literal

from audio_ecs.assets.decoding.chunks import Chunk, find_chunk, walk_chunks
from audio_ecs.assets.decoding.decoder import Decoder, NeedsCodecs
from audio_ecs.assets.decoding.encoded import EncodedFile
from audio_ecs.assets.decoding.native import CompressedWavDecoder
from audio_ecs.assets.decoding.pcm import PcmDecoder, PcmLayout
from audio_ecs.assets.loops import loop_within
from audio_ecs.assets.speakers import speakers_in_mask

_INTEGER, _FLOAT, _EXTENSIBLE = 1, 3, 0xFFFE
_MINIAUDIO_CODECS = {0x02: "ADPCM", 0x06: "A-law", 0x07: "mu-law", 0x11: "IMA ADPCM"}
_ADPCM_BLOCK_HEADERS = {0x02: (7, 2), 0x11: (4, 1)}  # bytes a channel, and the frames they hold
_OTHER_CODECS = {0x31: "GSM", 0x50: "MPEG audio", 0x55: "MP3"}

# A program writing to a pipe can't go back to fill in sizes, so it claims nearly 2 or 4 GiB.
_PLACEHOLDER_SIZES = (range(0x7FFF0000, 0x80000001), range(0xFFFF0000, 0x100000000))


def open_wav(file: EncodedFile, start: int) -> Decoder:
    order = ">" if file.peek(start, 4) == b"RIFX" else "<"
    description = find_chunk(file, b"fmt ", start + 12, order)
    header = file.peek(description.offset, min(description.size, 40))
    codec, channels, rate, _, block_size, bits = struct.unpack_from(f"{order}HHIIHH", header)
    mask = 0
    if codec == _EXTENSIBLE:
        mask, subformat = struct.unpack_from(f"{order}II", header, 20)
        codec = subformat & 0xFFFF or subformat >> 16
    offset, size = _audio_extent(file, start, order)

    decoder: Decoder
    if codec in (_INTEGER, _FLOAT):
        width = (bits + 7) // 8
        if block_size > width * channels > 0:
            if len(header) < 40:
                raise file.error(f"its WAV header doesn't say where {bits} bits lie in a frame of {block_size} bytes")
            width = block_size // channels
        kind: Literal["i", "u", "f"] = "f" if codec == _FLOAT else "u" if width == 1 else "i"
        layout = PcmLayout(offset, size, rate, channels, width, kind, order, speakers_in_mask(mask))
        decoder = PcmDecoder(file, "WAV", layout)
    elif codec in _MINIAUDIO_CODECS:
        most_frames = _compressed_frames(codec, size, max(block_size, 1), max(channels, 1))
        name = f"{_MINIAUDIO_CODECS[codec]} WAV"
        decoder = CompressedWavDecoder(file, start, name, most_frames, speakers_in_mask(mask))
    else:
        raise NeedsCodecs(f"{_OTHER_CODECS.get(codec, f'codec {codec:#x}')} in WAV")
    decoder.loop = _sampler_loop(file, (start + 12, offset + size + size % 2), order, decoder.frames)
    return decoder


def _compressed_frames(codec: int, size: int, block_size: int, channels: int) -> int:
    """How many frames `size` bytes can hold. The `fact` chunk, which miniaudio trusts, sometimes claims more."""
    if codec not in _ADPCM_BLOCK_HEADERS:
        return size // channels
    header_size, header_frames = _ADPCM_BLOCK_HEADERS[codec]

    def frames_in(block: int) -> int:
        return max(0, (block // channels - header_size) * 2 + header_frames)

    return size // block_size * frames_in(block_size) + frames_in(size % block_size)


def _audio_extent(file: EncodedFile, start: int, order: str) -> tuple[int, int]:
    """The offset and true size of the audio."""
    data = find_chunk(file, b"data", start + 12, order)
    size, present = data.size, file.size - data.offset
    if size == 0xFFFFFFFF and file.peek(start + 12, 4) == b"ds64":
        (size,) = struct.unpack("<Q", file.peek(start + 28, 8))
    if size == 0 and not _only_chunks_follow(file, data, order):
        return data.offset, present
    if size > present and not any(size in placeholders for placeholders in _PLACEHOLDER_SIZES):
        raise file.truncated(data.offset + size)
    return data.offset, min(size, present)


def _only_chunks_follow(file: EncodedFile, data: Chunk, order: str) -> bool:
    """Tells an empty WAV from a recording whose size was never filled in."""
    following = next(walk_chunks(file, data.offset, order), None)
    return following is None or (following.name.strip().isalnum() and following.offset + following.size <= file.size)


def _sampler_loop(file: EncodedFile, offsets: tuple[int, int], order: str, frames: int) -> tuple[int, int] | None:
    """The first loop of a `smpl` chunk, which may come before the audio or after it."""
    for offset in offsets:
        for chunk in walk_chunks(file, offset, order):
            if chunk.name == b"data":
                break
            if chunk.name == b"smpl" and len(content := file.peek(chunk.offset, min(chunk.size, 52))) == 52:
                loop_count, first, last = struct.unpack(f"{order}28xI12xII", content)
                return loop_within(first, last + 1, frames) if loop_count else None
    return None
