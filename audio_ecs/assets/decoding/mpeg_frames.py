"""The frames of an MPEG audio stream, and the Xing or LAME header that its first one may hold.

An MPEG frame is called a packet here, to keep "frame" for one sample of each channel.
"""

import struct
from array import array
from functools import lru_cache
from typing import NamedTuple

_LAYER_1_KBPS = (32, 64, 96, 128, 160, 192, 224, 256, 288, 320, 352, 384, 416, 448)
_LAYER_2_KBPS = (32, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 384)
_LAYER_3_KBPS = (32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320)
_MPEG_2_LAYER_1_KBPS = (32, 48, 56, 64, 80, 96, 112, 128, 144, 160, 176, 192, 224, 256)
_MPEG_2_KBPS = (8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160)
_DECODER_DELAY = 529

_word_at = struct.Struct(">I").unpack_from


class Packet(NamedTuple):
    size: int
    frames: int
    sample_rate: int
    channels: int


class XingHeader(NamedTuple):
    packets: int  # after this one
    size: int  # of the stream, with this packet; zero if not given
    delay: int  # frames to drop from the start
    padding: int  # and from the end


def packet_at(content: memoryview, offset: int) -> Packet | None:
    return _parse(_word_at(content, offset)[0]) if offset + 4 <= len(content) else None


@lru_cache(maxsize=1024)
def _parse(header: int) -> Packet | None:
    version, layer = header >> 19 & 3, 4 - (header >> 17 & 3)
    bitrate_code, rate_code, padding = header >> 12 & 15, header >> 10 & 3, header >> 9 & 1
    if header >> 21 != 0x7FF or version == 1 or layer == 4 or bitrate_code in (0, 15) or rate_code == 3:
        return None
    if version == 3:
        bitrates, frames = (_LAYER_1_KBPS, _LAYER_2_KBPS, _LAYER_3_KBPS), (384, 1152, 1152)[layer - 1]
    else:
        bitrates, frames = (_MPEG_2_LAYER_1_KBPS, _MPEG_2_KBPS, _MPEG_2_KBPS), (384, 1152, 576)[layer - 1]
    rate = (44100, 48000, 32000)[rate_code] // {3: 1, 2: 2, 0: 4}[version]
    slot = 4 if layer == 1 else 1
    slots = frames * bitrates[layer - 1][bitrate_code - 1] * 125 // (rate * slot) + padding
    return Packet(slots * slot, frames, rate, 1 if header >> 6 & 3 == 3 else 2)


def xing_header(packet: bytes) -> XingHeader | None:
    # It follows the side information, whose size depends on the version and the channels.
    offset = next((at for at in (13, 21, 36) if packet[at : at + 4] in (b"Xing", b"Info")), None)
    if offset is None:
        return None
    flags, packets, size = struct.unpack_from(">III", packet, offset + 4)
    if not (flags & 1 and packets):
        return XingHeader(0, 0, 0, 0)
    lame = packet[offset + 8 + sum(length for bit, length in enumerate((4, 4, 100, 4)) if flags >> bit & 1) :]
    delay = padding = 0
    if len(lame) >= 24 and lame[0]:
        delay, padding = divmod(int.from_bytes(lame[21:24]), 1 << 12)
        delay, padding = delay + _DECODER_DELAY, max(padding - _DECODER_DELAY, 0)
    return XingHeader(packets, size if flags & 2 else 0, delay, padding)


class PacketIndex:
    """Where packets start, found only as far as is asked. It stops at the first thing that isn't a whole packet."""

    def __init__(self, content: memoryview) -> None:
        self.offsets = array("q", [0])  # and, last, the end of the last packet found
        self.shapes: set[tuple[int, ...]] = set()  # more than one if the format changes on the way
        self._content = content

    def reach(self, wanted: int) -> int:
        """Find that many packets, and return how many of them there are."""
        offsets, content, seen = self.offsets, self._content, set()
        offset = offsets[-1]
        for _ in range(len(offsets) - 1, wanted):
            packet = packet_at(content, offset)
            if packet is None or (offset := offset + packet.size) > len(content):
                break
            offsets.append(offset)
            seen.add(packet)
        self.shapes.update(packet[1:] for packet in seen)
        return min(wanted, len(offsets) - 1)
