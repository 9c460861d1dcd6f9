"""Owns the table of sounds: hands out rows, takes requests, and publishes them."""

import math
from collections.abc import Callable, Container

import numpy as np

from audio_ecs.dsp.block import MAX_BUSES
from audio_ecs.mixer.playback import Playback
from audio_ecs.mixer.renderer import Renderer
from audio_ecs.mixer.state import NOBODY, BusLevels
from audio_ecs.native.structs import Table
from audio_ecs.spatial.gains import compute_gains
from audio_ecs.spatial.publishing import publish
from audio_ecs.spatial.readback import Readback, read_back
from audio_ecs.spatial.rows import STOP, TAKE_WRITES, Listener, Pool, Row, add_row
from audio_ecs.spatial.voice_allocation import allocate_voices, reallocate_after_rays

_LISTS = ("changed", "allocated", "allocated_ranks", "ended", "candidates", "candidate_ranks")


class SoundPool:
    def __init__(self, renderer: Renderer, max_voices: int) -> None:
        self.renderer, self.mixer = renderer, renderer.state
        self.state = Pool(
            blank_row=Row(live=True, favoured=True, slot=NOBODY, place=NOBODY, due=2**62, stop_at=math.nan),
            max_voices=max_voices,
            listeners=Table(Listener, 4),
            bus_gains=np.zeros(MAX_BUSES, np.float32),
            rows=Table(Row, 0),
            **{name: np.zeros(0, np.int64) for name in _LISTS},
        )
        self.state.blank_row.playback.clock = -1
        self._add_row, self._publish = add_row.bound_to(self.state), publish.bound_to(self.state, self.mixer)
        self.allocate = allocate_voices.bound_to(self.state, self.mixer)
        self.on_growth: Callable[[], None] = lambda: None
        self._readback = Readback(
            rows=np.zeros(0, np.int64), playbacks=Table(Playback, 0), levels=Table(BusLevels, MAX_BUSES)
        )
        self._resize(1024)

    def _resize(self, capacity: int) -> None:
        for name in _LISTS:
            setattr(self.state, name, np.resize(getattr(self.state, name), capacity))
        self.state.rows = self.table = Table(Row, capacity, start_with=self.state.rows)
        self.rows = self.table.rows
        self._changed, self._ended = self.state.changed.data, self.state.ended.data
        self.on_growth()

    def repair(self, owned_rows: Container[int]) -> None:
        """After an interrupt: stop any row that has no owner, and list again the rows that have changed."""
        self._resize(len(self.state.rows))
        rows, self.state.changed_count = self.table.memory, 0
        changed, rows["is_changed"] = rows["is_changed"] | (rows["requests"] != 0), False
        for index in np.flatnonzero(rows["live"]).tolist():
            if changed[index] or index not in owned_rows:
                self.request(index, self.rows[index], 0 if index in owned_rows else STOP)

    def add_row(self, requests: int, position: bytes | None) -> int:
        """`position` is the bytes of a `glm.vec3`, for a sound that has a fixed one."""
        index: int = self._add_row(requests, position)
        if index == NOBODY:
            self._resize(2 * len(self.rows))
            index = self._add_row(requests, position)
        return index

    def request(self, index: int, row: Row, requests: int = 0) -> None:
        """Have the next `publish` carry out these requests, and take in what has been written to the row."""
        row.requests |= requests | TAKE_WRITES
        if not row.is_changed:
            row.is_changed = True
            self._changed[self.state.changed_count] = index
            self.state.changed_count += 1

    def publish(self) -> list[int]:
        """Returns the rows whose sounds have ended. They can be read until the next `add_row`."""
        count = self._publish()
        return self._ended[:count].tolist() if count else []

    def prepare(self, everything: bool) -> None:
        """Between ticks, allocate voices and compute gains for the rows that have changed, or for all."""
        self.allocate(everything, False)
        if everything and self.state.settings.walls:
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
