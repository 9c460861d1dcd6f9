"""Choose the decoder for what an Ogg file holds."""

from collections.abc import Mapping

from audio_ecs.assets.decoding.decoder import Decoder, NeedsCodecs
from audio_ecs.assets.decoding.encoded import EncodedFile
from audio_ecs.assets.decoding.flac import FlacDecoder
from audio_ecs.assets.decoding.ogg_pages import last_page, page_at
from audio_ecs.assets.decoding.vorbis import VorbisDecoder


def open_ogg(file: EncodedFile, start: int, tags: Mapping[str, str]) -> Decoder:
    first, last = page_at(file, start), last_page(file)
    codec = file.peek(first.body, 8)
    if codec == b"OpusHead":
        raise NeedsCodecs("Opus")
    if last.serial != first.serial:
        raise NeedsCodecs("Ogg with several streams")
    if codec.startswith(b"\x01vorbis"):
        return VorbisDecoder(file, start, first, last)
    if codec.startswith(b"\x7fFLAC"):
        return FlacDecoder(file, start, tags, max(last.granule, 0))
    raise NeedsCodecs("Ogg with a codec other than Vorbis or FLAC")
