"""What names stand for, and which track follows which."""

import copy
import random
from functools import lru_cache
from typing import NamedTuple

from audio_ecs.components.music import MusicState, Piece, Playlist, PlaylistMode, Score, Sync, Track
from audio_ecs.errors import AudioError, AudioValueError, suggestion
from audio_ecs.logs import Warnings


class Entry(NamedTuple):
    """A track's place in what a `MusicState` asked for."""

    programme: str  # a playlist, or the first track of a chain
    track: str
    step: int = 0


class Request(NamedTuple):
    programme: str | None
    crossfade: float
    sync: Sync


class Change(NamedTuple):
    """A transition that has yet to be scheduled, as its clips may be loading."""

    entry: Entry | None
    crossfade: float
    sync: Sync = Sync.NOW
    offset: float = 0.0
    afresh: bool = False  # even if the same track is playing


class Bookmark(NamedTuple):
    """Where a `MusicState` had got to when another took over its bus."""

    entry: Entry
    position: float
    seed: int


class MusicLibrary:
    def __init__(self, warnings: Warnings) -> None:
        self._warnings = warnings
        self.pieces: dict[str, Piece] = {}
        self._checked: dict[str, Piece] = {}

    def piece(self, name: str) -> Piece:
        """A checked copy, which is the same object until the game edits the piece. Other names are files."""
        piece, known = self.pieces.get(name), self._checked.get(name)
        if piece is None:
            if not (isinstance(known, Track) and vars(known).get("file") == name):
                known = self._checked[name] = Track(name)
        elif piece != known:
            try:
                piece.check_all()
                known = self._checked[name] = copy.deepcopy(piece)
            except AudioError as error:
                self._warnings.once(f"music {name!r} stays as it was: {error}")
        return known or Track(name)

    def keep(self, name: str, piece: Piece) -> None:
        self.pieces[name], self._checked[name] = piece, copy.deepcopy(piece)

    def forget(self, name: str) -> None:
        self.pieces.pop(name, None)
        self._checked.pop(name, None)

    def track(self, name: str) -> Track:
        track = self.piece(name)
        if not isinstance(track, Track):
            raise AudioValueError(f"{name!r} is a {type(track).__name__}, where only a track or a file can stand")
        return track

    def request_of(self, state: MusicState) -> Request | None:
        """None for a level that the score lacks, which leaves the music as it is."""
        name, sync = state.track, Sync(state.sync)
        score = self.piece(name) if name in self.pieces else None
        if not isinstance(score, Score):
            return Request(name, state.crossfade, sync)
        level = score.levels.get(state.level or next(iter(score.levels)))
        if level is None:
            self._warnings.once(f"score {name!r} has no level {state.level!r}{suggestion(state.level, score.levels)}")
            return None
        crossfade = state.crossfade if level.crossfade is None else level.crossfade
        return Request(level.track, crossfade, Sync(level.sync or sync))

    def playlist(self, programme: str | None) -> Playlist | None:
        piece = self.piece(programme) if programme in self.pieces else None
        return piece if isinstance(piece, Playlist) else None

    def entry_at(self, programme: str, step: int, seed: int) -> Entry | None:
        """None past the end."""
        playlist = self.playlist(programme)
        if playlist is None:
            return Entry(programme, programme) if step <= 0 else None
        lap, index = divmod(step, len(playlist.tracks))
        if playlist.mode is PlaylistMode.SEQUENTIAL and lap:
            return self.entry_at(programme, 0, seed) if lap < 0 else None
        if playlist.mode is PlaylistMode.SHUFFLE:
            index = _shuffled(len(playlist.tracks), seed if playlist.seed is None else playlist.seed, lap)[index]
        return Entry(programme, playlist.tracks[index], step)

    def entry_after(self, entry: Entry, seed: int) -> Entry | None:
        if self.playlist(entry.programme):
            return self.entry_at(entry.programme, entry.step + 1, seed)
        piece = self.piece(entry.track)
        return Entry(entry.programme, piece.next, entry.step + 1) if isinstance(piece, Track) and piece.next else None

    def loops(self, entry: Entry, override: bool | None) -> bool:
        if playlist := self.playlist(entry.programme):
            return playlist.mode is PlaylistMode.LOOP_ONE
        track = self.track(entry.track)
        return track.next is None and (track.loop if override is None else override)


@lru_cache(maxsize=8)
def _shuffled(count: int, seed: int, lap: int) -> list[int]:
    """Each lap plays every track once, and never starts with the one that ended the last."""

    def drawn(lap: int) -> list[int]:
        draw = random.Random(f"{seed} {lap}").random  # the one method whose sequence Python keeps stable
        return sorted(range(count), key=lambda _: draw())

    if count < 3:
        return drawn(0)
    order = drawn(lap)
    if order[0] == drawn(lap - 1)[-1]:
        order[0], order[1] = order[1], order[0]
    return order
