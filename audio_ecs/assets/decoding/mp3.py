"""MP3, and the older MPEG audio layers.

miniaudio seeks by decoding from the start, which takes most of a second in a long track, and it trusts the
length in the header of a file that has been cut or joined. So it is given only the packets, from wherever we need.
A stream that starts with junk, or whose packets state no size ("free format"), has no index and is given whole.
"""

from bisect import bisect_left

from miniaudio import lib

from audio_ecs.assets.decoding.encoded import EncodedFile
from audio_ecs.assets.decoding.mpeg_frames import PacketIndex, XingHeader, packet_at, xing_header
from audio_ecs.assets.decoding.native import NativeDecoder, floats, open_in_place
from audio_ecs.assets.reader import Frames

_SEARCH_SIZE = 1 << 16
_ID3V1_SIZE = 128
_SYNC_PACKETS = 12  # miniaudio wants ten good packets in a row before it starts
_OVERLAP_PACKETS = 3  # a packet's samples depend on those of the ones before
_RESERVOIR_SIZE = 4096  # and its bits may start in earlier packets


def starts_with_mpeg_audio(file: EncodedFile, start: int) -> bool:
    """It has no signature, and may follow some junk."""
    return open_in_place("ma_dr_mp3", memoryview(file.peek(start, _SEARCH_SIZE))) is not None


class Mp3Decoder(NativeDecoder):
    holds_floats = False  # miniaudio decodes it to 16 bits

    def __init__(self, file: EncodedFile, start: int) -> None:
        self._file = file
        head = file.peek(start, _SEARCH_SIZE)
        content = memoryview(file.whole())[start + len(head) - len(head.lstrip(b"\0")) :]  # taggers leave padding
        first = packet_at(content, 0)
        xing = xing_header(bytes(content[: first.size])) if first else None
        self._packet_frames = first.frames if first else 1
        self._content = content[first.size :] if first and xing else content
        self._index = PacketIndex(self._content)
        if (mp3 := open_in_place("ma_dr_mp3", self._content)) is None:
            raise file.error("it is a truncated or empty MP3 file, with no audio in it")

        xing = xing or XingHeader(0, 0, 0, 0)
        lost = self._undecodable_frames(0, self._index.reach(2 * _SYNC_PACKETS))
        self._lead = max(lost, xing.delay)
        if xing.packets and self._is_whole_stream(xing, content):
            end = xing.packets * self._packet_frames - xing.padding
        else:
            self._index.reach(len(content))
            end = lost + _decodable_frames(self._content)
        if len(self._index.shapes) > 1:
            raise file.error("its channels or sample rate change part of the way through the MP3 stream")
        super().__init__(file, "MP3", end - self._lead, mp3.sampleRate, mp3.channels)
        self._position = None

    def _is_whole_stream(self, xing: XingHeader, content: memoryview) -> bool:
        """False if the header's count is not that of the packets, as when more audio has been joined on."""
        if xing.size == len(content) - (_ID3V1_SIZE if bytes(content[-_ID3V1_SIZE:][:3]) == b"TAG" else 0):
            return True
        # Encoders differ in what they count in the size, so only the packets prove anything.
        found, end = self._index.reach(len(content)), self._index.offsets[-1]
        if _decodable_frames(self._content[end:]):
            return False
        may_count_itself = xing.size <= len(content)
        if found + may_count_itself < xing.packets:
            raise self._file.error(f"it is truncated: it has {found} of the {xing.packets} MP3 frames in its header")
        self._content = self._content[:end]  # miniaudio drops a last packet that is followed by anything else
        return found == xing.packets

    def _undecodable_frames(self, first: int, last: int) -> int:
        """What a decoder that starts at packet `first` drops, for want of the bits in earlier packets."""
        packets = self._content[self._index.offsets[first] : self._index.offsets[last]]
        return (last - first) * self._packet_frames - _decodable_frames(packets)

    def _seek(self, frame: int) -> None:
        target, offsets = frame + self._lead, self._index.offsets
        last = self._index.reach(target // self._packet_frames + 2 * _SYNC_PACKETS)
        settled = max(0, last - 2 * _SYNC_PACKETS - _OVERLAP_PACKETS)
        first = bisect_left(offsets, offsets[settled] - _RESERVOIR_SIZE)
        self._handle = open_in_place("ma_dr_mp3", self._content[offsets[first] :])
        self._check_seek(self._handle is not None, frame)
        self._skip(target - first * self._packet_frames - self._undecodable_frames(first, last))

    def _decode(self, block: Frames) -> int:
        return int(lib.ma_dr_mp3_read_pcm_frames_f32(self._handle, len(block), floats(block)))

    def close(self) -> None:
        super().close()
        self._content = memoryview(b"")
        self._index = PacketIndex(self._content)


def _decodable_frames(packets: memoryview) -> int:
    mp3 = open_in_place("ma_dr_mp3", packets)
    return 0 if mp3 is None else int(lib.ma_dr_mp3_get_pcm_frame_count(mp3))
