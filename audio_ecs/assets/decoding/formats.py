"""Name a file that none of the built-in decoders takes, from its first bytes."""

import struct

from audio_ecs.assets.decoding.encoded import EncodedFile

_EBML = b"\x1aE\xdf\xa3"
_OTHER_AUDIO = {
    b"caff": "CAF",
    b".snd": "Sun AU",
    b"riff.\x91": "Wave64",
    b"wvpk": "WavPack",
    b"\x30\x26\xb2\x75": "WMA",
}
_UNPLAYABLE = {
    b"version https://git-lfs": "it is a Git LFS pointer, not the audio itself: run `git lfs pull`",
    b"MThd": "it is MIDI, which holds notes and no audio: render it to Ogg or WAV",
    b"Extended Module:": "it is a tracker module: render it to Ogg or WAV",
    b"IMPM": "it is a tracker module: render it to Ogg or WAV",
}

PYAV_DEMUXERS = "aac,aiff,asf,au,caf,flac,matroska,mov,ogg,w64,wav,wv"
"""FFmpeg is allowed no others, as some of them follow links to other files."""


def pyav_format(file: EncodedFile, start: int) -> str | None:
    """The name of a format that PyAV decodes. Raises for a known unplayable file, or one that is cut short."""
    head = file.peek(start, 32).ljust(32)
    for signature, cause in _UNPLAYABLE.items():
        if head.startswith(signature):
            raise file.error(cause)
    if head[4:8] == b"ftyp":
        _check_boxes(file, start)
        return "M4A"
    if head.startswith(_EBML):
        _check_segment(file, start)
        return "WebM"
    if head[0] == 0xFF and head[1] & 0xF6 == 0xF0:
        # A FLAC block starts with the same bits, but is not followed by another at an AAC frame's length.
        following = file.peek(start + (int.from_bytes(head[3:6]) >> 5 & 0x1FFF), 2)
        return "AAC" if following in (head[:2], b"") or head[1] < 0xF8 else "FLAC with no header"
    return next((name for signature, name in _OTHER_AUDIO.items() if head.startswith(signature)), None)


def _check_boxes(file: EncodedFile, offset: int) -> None:
    while len(header := file.peek(offset, 16)) == 16:
        size, name, long_size = struct.unpack(">I4sQ", header)
        size = long_size if size == 1 else size
        if size < 8:
            return
        offset += size
        if offset > file.size and name in (b"mdat", b"moov"):
            raise file.truncated(offset)


def _check_segment(file: EncodedFile, offset: int) -> None:
    for _element in ("header", "segment"):
        coded = file.peek(offset + 4, 8)
        length = 9 - int.from_bytes(coded[:1]).bit_length()
        unknown = (1 << 7 * length) - 1  # as a live recording has
        if (size := int.from_bytes(coded[:length]) & unknown) == unknown:
            return
        offset += 4 + length + size
    if offset > file.size:
        raise file.truncated(offset)
