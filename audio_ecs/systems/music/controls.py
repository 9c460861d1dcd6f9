"""`audio.music`: name pieces, read what is heard, and schedule on the beat."""

import itertools
from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import TypeVar, Unpack

from audio_ecs.assets.clip import names_in
from audio_ecs.components.base import checked
from audio_ecs.components.kinds import Choice, FileOrName, Part, PathOrName, Whole
from audio_ecs.components.music import Piece, Sync, Track
from audio_ecs.components.source import AudioSource, SourceFields
from audio_ecs.errors import ClipError
from audio_ecs.sealed import Sealed
from audio_ecs.systems.engine import Engine
from audio_ecs.systems.music.director import Director
from audio_ecs.systems.music.player import Player
from audio_ecs.systems.music.track_instance import TrackInstance
from audio_ecs.systems.sounds.batch import batched
from audio_ecs.systems.sounds.lifecycle import clip_key
from audio_ecs.systems.sounds.sound import Sound

P = TypeVar("P", bound=Piece)


class Music(Sealed):
    """A `MusicState` says what plays. What is read here is what the player hears, on the music bus.

    Beats and bars count from 0, and go back with the track's loop.
    """

    _advice = "a MusicState has the track, volume and paused"

    def __init__(self, engine: Engine, director: Director, bus: str | None = None) -> None:
        self._engine, self._director, self._bus, self.batch = engine, director, bus, engine.batch
        self._seal()

    def on(self, bus: str) -> "Music":
        """The same controls, for the `MusicState` on another bus."""
        return Music(self._engine, self._director, self._engine.mixer.bus(bus).name)

    @property
    def pieces(self) -> Mapping[str, Piece]:
        """By name. Their fields are live."""
        return MappingProxyType(self._director.library.pieces)

    def add(self, name: str, piece: P) -> P:
        """Name a `Track`, `Playlist` or `Score`. Its files load when it first plays."""
        name = checked("name", FileOrName(), name)
        checked("piece", Part(Piece), piece).check_all()
        for stem in piece.layers() if isinstance(piece, Track) else ():
            if stem.file not in self._engine.sounds.cues and not self._engine.clips.exists(stem.file):
                raise ClipError(f"{self._engine.clips.path_of(stem.file)}: there is no such file")
        with self._engine.lock:
            self._director.library.keep(name, piece)
        return piece

    def remove(self, name: str) -> None:
        """Forget a piece, and fade it out if it is playing."""
        self._remove(checked("name", FileOrName(), name))

    @property
    def track(self) -> str | None:
        """The current track's name or file: in a crossfade, the one coming in."""
        instance, _ = self._heard()
        return instance.entry.track if instance else None

    @property
    def position(self) -> float:
        """Seconds into the track. It moves between ticks, and allows for `settings.latency_offset`."""
        return self._heard()[1]

    @property
    def beat(self) -> float | None:
        """`position` in beats: 2.5 is halfway from the third to the fourth. None with no tempo."""
        instance, position = self._heard()
        return instance.tempo.beat_at(position) if instance and instance.tempo else None

    @property
    def bar(self) -> int | None:
        """The bar that `beat` is in."""
        instance, position = self._heard()
        return (
            instance.tempo.bar_of(int(instance.tempo.beat_at(position) // 1))[0]
            if instance and instance.tempo
            else None
        )

    def next_beat(self, skip: int = 0) -> float | None:
        """The clock time of the first beat that a sound's `start_at` can still meet, or of one `skip` later."""
        return self._coming(skip, bars=False)

    def next_bar(self, skip: int = 0) -> float | None:
        """Likewise, for the start of a bar."""
        return self._coming(skip, bars=True)

    def stinger(
        self, clip: PathOrName | Sequence[PathOrName], sync: Sync | str = Sync.BEAT, **fields: Unpack[SourceFields]
    ) -> Sound:
        """Play over the music, from the next beat or bar, with any fields of `AudioSource`. It is never stolen."""
        when, given = checked("sync", Choice(Sync), sync), SourceFields(bus=self._bus or "music") | fields
        return self._play_stinger(AudioSource(clip, **given), when)

    def next(self) -> None:
        """Go on to a playlist's next track."""
        self._skip(1)

    def previous(self) -> None:
        """Go back to a playlist's last track."""
        self._skip(-1)

    def restart(self) -> None:
        """Play the current track from its start, even if it has ended or was stopped."""
        self._skip(0)

    @batched
    def _remove(self, name: str) -> None:
        self._director.library.forget(name)
        for player in self._director.players.values():
            for instance in player.instances:
                if name in (instance.entry.programme, instance.entry.track):
                    instance.stop(player.state.crossfade)

    @batched
    def _play_stinger(self, source: AudioSource, when: Sync) -> Sound:
        sounds = self._engine.sounds
        if sounds.cues.keys().isdisjoint(names_in(key := clip_key(source))):
            sounds.clips.fetch(key, wait=True)  # before the beat is chosen, which loading might miss
        if player := self._player():
            source.start_at = player.time_for(when)
        sound = sounds.new(source)
        sound.is_music = True
        sounds.start(sound, wait_for_clip=True)
        if player and (instance := player.current):
            player.stingers.add(sound, when, instance)
        sounds.request_flush()
        return sound

    @batched
    def _skip(self, steps: int) -> None:
        if player := self._player():
            player.skip(steps)
            player.advance(wait=not self._engine.output.live)
            self._engine.sounds.request_flush()

    def _player(self) -> Player | None:
        players = self._director.players
        player = players.get(self._bus) if self._bus else players.get("music") or next(iter(players.values()), None)
        if player is None or self._engine.sounds.closed:
            return None
        player.observe()
        return player

    def _heard(self) -> tuple[TrackInstance | None, float]:
        with self._engine.lock:
            player, heard = self._player(), self._director.clock.now()
            instance = player.heard_instance(heard) if player else None
            return instance, instance.position_of(instance.elapsed_at(heard)) if instance else 0.0

    def _coming(self, skip: int, bars: bool) -> float | None:
        skip = checked("skip", Whole(0, 10_000), skip)
        with self._engine.lock:
            player = self._player()
            return next(itertools.islice(player.beat_times(bars), skip, None), None) if player else None
