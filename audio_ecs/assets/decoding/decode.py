"""Tell a file's format from its content, and open the decoder for it."""

import struct
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path

from audio_ecs.assets.decoding.aiff import open_aiff
from audio_ecs.assets.decoding.decoder import Decoder, NeedsCodecs
from audio_ecs.assets.decoding.encoded import EncodedFile
from audio_ecs.assets.decoding.flac import FlacDecoder
from audio_ecs.assets.decoding.formats import pyav_format
from audio_ecs.assets.decoding.mp3 import Mp3Decoder, starts_with_mpeg_audio
from audio_ecs.assets.decoding.ogg import open_ogg
from audio_ecs.assets.decoding.tags import read_tags
from audio_ecs.assets.decoding.wav import open_wav
from audio_ecs.assets.loops import tagged_loop
from audio_ecs.assets.reader import Reader


def open_reader(source: Path | bytes, label: str) -> Reader:
    """Open an audio file, or its bytes. Every `ClipError`, now or from a later read, names it by `label`."""
    file = EncodedFile(source, label)
    with ExitStack() as on_failure:
        on_failure.callback(file.close)
        if file.size == 0:
            raise file.error("the file is empty")
        try:
            tags = read_tags(file)
            try:
                decoder = _open_built_in(file, tags)
            except NeedsCodecs as need:
                decoder = _open_with_pyav(file, need)
        except struct.error:
            raise file.error("it is truncated in the middle of a header") from None
        except OSError as problem:
            raise file.error(f"it can't be read ({problem})") from None
        decoder.loop = decoder.loop or tagged_loop(tags, decoder.frames)
        decoder.let_go_of_file()
        on_failure.pop_all()
    return decoder


def _open_built_in(file: EncodedFile, tags: Mapping[str, str]) -> Decoder:
    start = _skip_id3(file)
    head = file.peek(start, 12)
    if head[:4] in (b"RIFF", b"RIFX", b"RF64", b"BW64") and head[8:] == b"WAVE":
        return open_wav(file, start)
    if head[:4] == b"FORM" and head[8:] in (b"AIFF", b"AIFC"):
        return open_aiff(file, start)
    if head[:4] == b"OggS":
        return open_ogg(file, start, tags)
    if head[:4] == b"fLaC":
        return FlacDecoder(file, start, tags)
    if name := pyav_format(file, start):
        raise NeedsCodecs(name)
    if head[:4] != b"RIFF" and starts_with_mpeg_audio(file, start):  # a video's sound would pass for MP3
        return Mp3Decoder(file, start)
    raise file.error(f"it is not audio in a known format, or is truncated (it starts with {head!r})")


def _skip_id3(file: EncodedFile) -> int:
    """Where the audio starts. Taggers put ID3 tags in front of any format."""
    start = 0
    while (header := file.peek(start, 10)).startswith(b"ID3"):
        flags, *digits = struct.unpack("5x5B", header)
        start += sum(digit << 7 * place for place, digit in enumerate(reversed(digits))) + (20 if flags & 0x10 else 10)
    if start > file.size:
        raise file.truncated(start)
    return start


def _open_with_pyav(file: EncodedFile, need: NeedsCodecs) -> Decoder:
    try:
        from audio_ecs.assets.decoding.pyav import PyAvDecoder
    except ImportError:
        raise file.error(f"it is {need.name}, which needs PyAV: run `pip install av` (the `codecs` extra)") from None
    return PyAvDecoder(file, need.name, need.frames)
