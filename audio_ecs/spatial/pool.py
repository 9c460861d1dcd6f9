"""Owns the table of sounds: hands out rows, takes requests, and publishes them."""

import heapq
import math

import numpy as np

from audio_ecs.dsp.block import MAX_BUSES
from audio_ecs.dsp.ramp import Ramp
from audio_ecs.mixer.playback import Playback
from audio_ecs.mixer.renderer import Renderer
from audio_ecs.mixer.state import NOBODY, BusLevels
from audio_ecs.native.structs import Table
from audio_ecs.spatial.gains import compute_gains
from audio_ecs.spatial.publishing import publish
from audio_ecs.spatial.readback import Readback, read_back
from audio_ecs.spatial.rows import Listener, Pool, Row
from audio_ecs.spatial.voice_allocation import allocate_voices, reallocate_after_rays

_LISTS = ("changed", "allocated", "allocated_ranks", "ended", "candidates", "candidate_ranks")
_SHORTEST_GLIDE_SECONDS = 0.008
_LONGEST_GLIDE_SECONDS = 0.034


class SoundPool:
    def __init__(self, renderer: Renderer, max_voices: int) -> None:
        self.renderer = renderer
        self.mixer = renderer.state
        self.state = Pool(
            max_voices=max_voices,
            listeners=Table(Listener, 4),
            bus_gains=np.zeros(MAX_BUSES, np.float32),
            bus_sends=np.zeros(MAX_BUSES, np.float32),
            **{name: np.zeros(0, np.int64) for name in _LISTS},
        )
        self.table = Table(Row, 0)
        self._grow(1024)
        self.blank = Row(live=True, favoured=True, slot=NOBODY, place=NOBODY, due=2**62, stop_at=math.nan)
        self.blank.playback.clock = -1
        self._free: list[int] = []
        self._readback = Readback(
            rows=np.zeros(0, np.int64), playbacks=Table(Playback, 0), levels=Table(BusLevels, MAX_BUSES)
        )
        self.pace(1 / 60)

    def _grow(self, capacity: int) -> None:
        self.state.rows = self.table = Table(Row, capacity, start_with=self.table)
        self.rows = self.table.rows
        for name in _LISTS:
            setattr(self.state, name, np.resize(getattr(self.state, name), capacity))
        self._changed, self._ended = self.state.changed.data, self.state.ended.data

    def pace(self, tick_seconds: float) -> None:
        """Let changes take as long as a tick, so that one a tick makes a smooth line."""
        seconds = min(max(tick_seconds, _SHORTEST_GLIDE_SECONDS), _LONGEST_GLIDE_SECONDS)
        self.state.glide = round(seconds * self.renderer.sample_rate)

    def is_fading(self, volume: Ramp) -> bool:
        """Rather than gliding over one tick."""
        return volume.frames > self.state.glide

    def take_row(self) -> int:
        """The lowest free row, which keeps the scanned part of the table short."""
        state = self.state
        if self._free and self._free[0] < state.used:
            index = heapq.heappop(self._free)
        else:
            self._free.clear()
            index = state.used
            if index == len(self.rows):
                self._grow(2 * index)
            state.used = index + 1
        self.rows[index] = self.blank
        return index

    def request(self, index: int, row: Row, requests: int = 0) -> None:
        """Have the next batch look at this row."""
        row.requests |= requests
        if not row.is_changed:
            row.is_changed = True
            self._changed[self.state.changed_count] = index
            self.state.changed_count += 1

    def publish(self) -> list[int]:
        """Returns the rows whose sounds have ended. They can be read until the next `take_row`."""
        state = self.state
        count = publish.run(state, self.mixer)
        if not count:
            return []
        ended: list[int] = self._ended[:count].tolist()
        for index in ended:
            heapq.heappush(self._free, index)
        while state.used and not self.rows[state.used - 1].live:
            state.used -= 1
        return ended

    def prepare(self, everything: bool) -> None:
        """Between ticks, do for the agenda (or for every sound) what a tick does before it publishes."""
        allocate_voices.run(self.state, self.mixer, everything)
        if everything and self.state.spatial.walls:
            reallocate_after_rays.run(self.state)
        compute_gains.run(self.state, self.mixer, 0.0)

    def playback_of(self, index: int) -> Playback:
        return self.read_back([index])[1][0]

    def read_back(self, rows: list[int], buses: int = 0) -> tuple[int, Table[Playback], Table[BusLevels]]:
        """The clock, and copies of these rows' playback and of the first buses' levels, all at one moment."""
        readback, count = self._readback, len(rows)
        if count > len(readback.rows):
            readback.playbacks, readback.rows = Table(Playback, 2 * count), np.zeros(2 * count, np.int64)
        readback.rows[:count] = rows
        clock = read_back.run(self.state, self.mixer, readback, count, buses)
        return clock, Table(Playback, count, readback.playbacks), Table(BusLevels, buses, readback.levels)
