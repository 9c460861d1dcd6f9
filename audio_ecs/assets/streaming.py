"""Keep streamed clips decoded ahead of the voices that play them."""

import threading
import weakref
from collections import defaultdict

from audio_ecs.assets.clip import StreamedData
from audio_ecs.dsp.interpolate import FRACTION_BITS
from audio_ecs.errors import ClipError
from audio_ecs.mixer.renderer import Renderer

_POLL_SECONDS = 0.02


class StreamFeeder:
    """Live, a thread of its own does the work. Offline, the tick calls `fill`, and so waits for the decoders."""

    def __init__(self, renderer: Renderer, live: bool) -> None:
        self._renderer = renderer
        self.streams: weakref.WeakValueDictionary[int, StreamedData] = weakref.WeakValueDictionary()
        self.in_use = self.failed = False
        """A stream has met damage in its file. Whoever stops its sounds clears this."""
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name="audio_ecs streams", daemon=True) if live else None

    def add(self, stream: StreamedData) -> None:
        self.streams[stream.address], self.in_use = stream, True
        if self._thread and self._thread.ident is None:
            self._thread.start()

    def remove(self, stream: StreamedData) -> None:
        self.streams.pop(stream.address, None)
        stream.close()

    def fill(self) -> None:
        while not self._closing.is_set() and self._decode_most_urgent():
            pass

    def _decode_most_urgent(self) -> bool:
        needed: defaultdict[StreamedData, list[int | None]] = defaultdict(list)
        missing = []
        for playback in self._renderer.streamed_playbacks():
            stream = self.streams.get(playback.samples)
            if stream is None:
                continue
            if stream.error:
                self.failed = True
                continue
            pitch = max(playback.pitch.value, playback.pitch.target)
            pages = stream.pages_ahead(playback.position >> FRACTION_BITS, pitch, playback.looping)
            needed[stream] += pages
            missing += [(urgency, stream, page) for urgency, page in enumerate(pages) if stream.lacks(page)][:1]
        if not missing:
            return False
        soonest = min(urgency for urgency, _, _ in missing)
        for urgency, stream, page in missing:
            if urgency == soonest and not self._closing.is_set():
                try:
                    stream.decode(page)
                except ClipError as error:
                    stream.error = error
        for stream in {stream for _, stream, _ in missing}:
            stream.keep_only(needed[stream])
        return True

    def _run(self) -> None:
        while not self._closing.wait(_POLL_SECONDS):
            self.fill()

    def close(self) -> None:
        self._closing.set()
        if self._thread and self._thread.ident is not None:
            self._thread.join()
        for stream in list(self.streams.values()):
            self.remove(stream)
