"""MP3, and the older MPEG audio layers."""

from miniaudio import lib

from audio_ecs.assets.encoded import EncodedFile
from audio_ecs.assets.native import NativeDecoder, floats, open_in_place
from audio_ecs.assets.reader import Frames


class Mp3Decoder(NativeDecoder):
    def __init__(self, file: EncodedFile, start: int) -> None:
        self._handle = mp3 = open_in_place("ma_dr_mp3", file.whole()[start:])
        if mp3 is None:
            raise file.error("it is not audio in any known format")
        super().__init__(file, "MP3", lib.ma_dr_mp3_get_pcm_frame_count(mp3), mp3.sampleRate, mp3.channels)

    def _seek(self, frame: int) -> None:
        lib.ma_dr_mp3_seek_to_pcm_frame(self._handle, 0)
        self._skip(frame)

    def _decode(self, block: Frames) -> int:
        return int(lib.ma_dr_mp3_read_pcm_frames_f32(self._handle, len(block), floats(block)))
