"""A clip, and the memory from which the mixer plays it."""

import ctypes
import threading
import weakref
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from audio_ecs.assets.conversion import Conversion
from audio_ecs.assets.reader import Frames, Reader
from audio_ecs.assets.readers import ConvertedReader
from audio_ecs.components.clips import ClipOrigin
from audio_ecs.dsp.interpolate import FRACTION_BITS
from audio_ecs.errors import ClipError
from audio_ecs.mixer.lock import MixerLock
from audio_ecs.mixer.samples import Samples, Seam

STREAM_ABOVE_BYTES = 16 << 20
MOST_DECODED_BYTES = 1 << 30
MOST_FRAMES = 2_000_000_000
LOWEST_RATE, HIGHEST_RATE = 1000, 768_000

PAGE_BITS = 15
READ_AHEAD_SECONDS = 3.0
_SPARE_PAGES = 2
_SEAM_GUARD = 48  # frames past the loop's ends that interpolation may read
_ONE_PAGE = 40


@dataclass(frozen=True)
class Looped:
    """A clip with other loop points than its own."""

    name: str
    start: float | None
    end: float | None


ClipKey: TypeAlias = str | tuple[str, ...] | Looped
"""A clip's name, or what is made from clips: a tuple plays them without gaps."""


def names_in(key: ClipKey) -> tuple[str, ...]:
    return (key,) if isinstance(key, str) else (key.name,) if isinstance(key, Looped) else key


class Clip:
    """Loaded audio. It can stand wherever its name can.

    Attributes:
        frames: Its length, at its own `sample_rate`.
        duration: In seconds, as are `loop_start` and `loop_end`.
        streamed: Whether it is decoded as it plays.
    """

    stamp: object = None  # of its file, as it was read
    last_used = 0

    def __init__(self, name: str, reader: Reader, origin: ClipOrigin, mixer_rate: int, mixer_lock: MixerLock) -> None:
        self.name, self.origin, self.format = name, origin, reader.format
        self.frames, self.sample_rate, self.channels = reader.frames, reader.sample_rate, reader.channels
        if not LOWEST_RATE <= self.sample_rate <= HIGHEST_RATE:
            raise ClipError(f"{name}: its sample rate, {self.sample_rate}, is outside {LOWEST_RATE} to {HIGHEST_RATE}")
        self.duration = self.frames / self.sample_rate
        loop = _loop_frames(name, reader, origin)
        self.loop_start, self.loop_end = (frame / self.sample_rate for frame in loop)

        size = self.duration * max(mixer_rate, self.sample_rate) * self.channels * 4
        self.streamed = size > STREAM_ABOVE_BYTES if origin.stream is None else origin.stream
        if self.duration * mixer_rate > MOST_FRAMES:
            raise ClipError(f"{name}: it lasts {self.duration:.0f} s, and the limit is {MOST_FRAMES // mixer_rate} s")
        if size > MOST_DECODED_BYTES and not self.streamed:
            raise ClipError(f"{name}: it would decode to {size / 2**30:.1f} GiB, over the limit of 1 GiB; stream it")
        self.data = (StreamedData if self.streamed else PreloadedData)(reader, loop, mixer_rate, mixer_lock)

    @property
    def memory_bytes(self) -> int:
        """What its decoded frames take up now."""
        return sum(page.nbytes for page in list(self.data.pages.values()))

    @property
    def summary(self) -> str:
        """Its name, length and format, in a line."""
        layout = ("mono" if self.channels == 1 else "stereo") + (", streamed" if self.streamed else "")
        return f"{self.name!r}: {self.duration:.3f} s, {self.format}, {self.sample_rate} Hz, {layout}"

    def __fspath__(self) -> str:
        return self.name

    def __repr__(self) -> str:
        return f"<Clip {self.summary}>"


def _loop_frames(name: str, reader: Reader, origin: ClipOrigin) -> tuple[int, int]:
    start, end = reader.loop or (0, reader.frames)
    if origin.loop_start is not None:
        start = round(origin.loop_start * reader.sample_rate)
    if origin.loop_end is not None:
        end = min(round(origin.loop_end * reader.sample_rate), reader.frames)
    if start >= end:
        rate = reader.sample_rate
        raise ClipError(f"{name}: its loop would start at {start / rate:g} s and end at {end / rate:g} s")
    return start, end


class ClipData:
    """Frames at the mixer's rate, and the struct through which the mixer finds them."""

    error: ClipError | None = None

    def __init__(self, reader: Reader, loop: tuple[int, int], rate: int, mixer_lock: MixerLock, page_bits: int) -> None:
        self._conversion = conversion = Conversion(reader.sample_rate, rate)
        self._loop, self._mixer_lock = loop, mixer_lock
        first, end = -conversion.reach, conversion.position(reader.frames) + conversion.reach
        self.samples = Samples(
            pages=np.zeros(((end - first - 1) >> page_bits) + 1, np.int64),
            page_bits=page_bits,
            first=first,
            end=end,
            channels=reader.channels,
            streamed=page_bits != _ONE_PAGE,
            length=conversion.position(reader.frames, FRACTION_BITS),
            loop_start=conversion.position(loop[0], FRACTION_BITS),
            loop_end=conversion.position(loop[1], FRACTION_BITS),
        )
        self.address = ctypes.addressof(self.samples)
        self.pages: dict[int, Frames] = {}
        self._seam: tuple[Frames, Frames] | None = None
        self._edge_frames = conversion.source_span(0, conversion.reach + _SEAM_GUARD + 1)[1]

    def prepare_loop(self) -> None:
        """Called before the clip first loops."""

    def prefetch(self, frame: int, pitch: float, looping: bool) -> None:
        """Get ready to play from this frame on."""

    def _edges(self) -> tuple[tuple[int, int], tuple[int, int]]:
        """The start and count of the source frames at the loop's head, and at its tail."""
        start, end = self._loop
        count = min(self._edge_frames, end - start)
        return (start, count), (end - count, count)

    def _join_loop(self, head: Frames, tail: Frames) -> None:
        conversion, size = self._conversion, self._edge_frames
        repeats = (-(-size // len(head)), 1)
        around = np.concatenate([np.tile(tail, repeats)[-size:], np.tile(head, repeats)[:size]])
        start, end = self._loop
        frames = conversion.reach + _SEAM_GUARD
        before_first, after_first = (
            conversion.position(end) - conversion.reach,
            conversion.position(start) - _SEAM_GUARD,
        )
        before = conversion.convert(around, end - size, before_first, frames)
        after = conversion.convert(around, start - size, after_first, frames)
        self._seam = before, after
        self._mixer_lock.write(
            self.samples.seam, Seam(before.ctypes.data, after.ctypes.data, before_first, after_first, frames)
        )


class PreloadedData(ClipData):
    def __init__(self, reader: Reader, loop: tuple[int, int], rate: int, mixer_lock: MixerLock) -> None:
        super().__init__(reader, loop, rate, mixer_lock, _ONE_PAGE)
        frames, samples = reader.read(0, reader.frames), self.samples
        reader.close()
        self._loop_edges = [frames[start : start + count].copy() for start, count in self._edges()]
        self.pages[0] = self._conversion.convert(frames, 0, samples.first, samples.end - samples.first)
        samples.pages[0] = self.pages[0].ctypes.data

    def prepare_loop(self) -> None:
        if self._seam is None:
            self._join_loop(*self._loop_edges)


class StreamedData(ClipData):
    """Keeps decoded its opening, and what lies ahead of each playhead. Any thread may call it."""

    def __init__(self, reader: Reader, loop: tuple[int, int], rate: int, mixer_lock: MixerLock) -> None:
        super().__init__(reader, loop, rate, mixer_lock, PAGE_BITS)
        self._source, self._converted = reader, ConvertedReader(reader, rate)
        self._ahead = READ_AHEAD_SECONDS * rate
        self._decoding = threading.Lock()
        self._opening = self.pages_ahead(self.samples.first, 1.0, False)
        self.prefetch(self.samples.first, 1.0, False)
        # Not at exit, when a thread may still be decoding.
        weakref.finalize(self, reader.close).atexit = False

    def pages_ahead(self, frame: int, pitch: float, looping: bool) -> list[int | None]:
        """The pages that a playhead will need, soonest first. None stands for the loop's seam."""
        samples = self.samples
        loop_start, loop_end = samples.loop_start >> FRACTION_BITS, samples.loop_end >> FRACTION_BITS
        until = frame + int(self._ahead * max(pitch, 1.0))
        if not looping or until < loop_end:
            return [*self._pages_between(frame, until)]
        wrapped_until = min(loop_start + until - loop_end, loop_end)
        return [*self._pages_between(frame, loop_end), None, *self._pages_between(loop_start, wrapped_until)]

    def _pages_between(self, start: int, end: int) -> range:
        first, last = self.samples.first, self.samples.end - 1
        low, high = max(start - _SEAM_GUARD, first), min(end + _SEAM_GUARD, last)
        return range((low - first) >> PAGE_BITS, ((high - first) >> PAGE_BITS) + 1)

    def lacks(self, page: int | None) -> bool:
        return self._seam is None if page is None else page not in self.pages

    def decode(self, page: int | None) -> None:
        with self._decoding:
            if not self.lacks(page):
                return
            if page is None:
                head, tail = self._edges()
                ending = self._source.read(*tail)
                self._join_loop(self._source.read(*head), ending)
                return
            start = self.samples.first + (page << PAGE_BITS)
            self.pages[page] = frames = self._converted.read(start, min(1 << PAGE_BITS, self.samples.end - start))
            self._mixer_lock.store(self.samples.pages, page, frames.ctypes.data)

    def prefetch(self, frame: int, pitch: float, looping: bool) -> None:
        for page in self.pages_ahead(frame, pitch, looping):
            self.decode(page)

    def keep_only(self, needed: Iterable[int | None]) -> None:
        """Forget other pages, but for the newest few, which a voice's tail may still read."""
        with self._decoding:
            kept = {*needed, *self._opening}
            for page in [page for page in self.pages if page not in kept][:-_SPARE_PAGES]:
                self._mixer_lock.store(self.samples.pages, page, 0)
                del self.pages[page]

    def close(self) -> None:
        """Let go of the file. What has been decoded stays, for voices that are fading out."""
        with self._decoding:
            self._source.close()
