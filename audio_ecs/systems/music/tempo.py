"""Between seconds into a track, its beats and its bars, all counted from 0."""

import math
from bisect import bisect_right
from typing import NamedTuple

from audio_ecs.components.music import Track


class _Stretch(NamedTuple):
    time: float
    beat: float
    beats_a_second: float


class _Metre(NamedTuple):
    beat: int
    bar: int
    beats_per_bar: int


class TempoMap:
    def __init__(self, track: Track) -> None:
        changes = sorted(track.tempo_changes, key=lambda change: change.time)
        self._stretches = [_Stretch(track.first_beat, 0.0, (track.bpm or changes[0].bpm) / 60)]
        self._metres = [_Metre(0, 0, track.beats_per_bar)]
        for change in changes:
            time = max(change.time, track.first_beat)
            beat = self.beat_at(time)
            # A time typed to the millisecond means the beat itself.
            beat = round(beat) if abs(beat - round(beat)) < 0.01 else beat
            self._stretches.append(_Stretch(time, beat, change.bpm / 60))
            if change.beats_per_bar:
                bar, within = self.bar_of(math.ceil(beat))
                self._metres.append(_Metre(math.ceil(beat), bar + (within > 0), change.beats_per_bar))

    def beat_at(self, time: float) -> float:
        stretch = self._stretches[max(0, bisect_right(self._stretches, time, key=lambda s: s.time) - 1)]
        return stretch.beat + (time - stretch.time) * stretch.beats_a_second

    def time_of(self, beat: float) -> float:
        stretch = self._stretches[max(0, bisect_right(self._stretches, beat, key=lambda s: s.beat) - 1)]
        return stretch.time + (beat - stretch.beat) / stretch.beats_a_second

    def bar_of(self, beat: int) -> tuple[int, int]:
        """The bar, and the beat within it."""
        metre = self._metres[max(0, bisect_right(self._metres, beat, key=lambda m: m.beat) - 1)]
        bars, within = divmod(beat - metre.beat, metre.beats_per_bar)
        return metre.bar + bars, within


def tempo_of(track: Track) -> TempoMap | None:
    return TempoMap(track) if track.bpm or track.tempo_changes else None
