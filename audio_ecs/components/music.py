"""What should be playing, and the tracks, playlists and scores that it can name."""

from dataclasses import KW_ONLY
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias

from audio_ecs.components.base import Component, Tunable, component
from audio_ecs.components.clips import LoopPoint
from audio_ecs.components.kinds import (
    SECONDS,
    Boolean,
    Choice,
    File,
    FileOrName,
    Files,
    ListOf,
    MapOf,
    Maybe,
    Name,
    Number,
    OptionalFile,
    Part,
    Seconds,
    Switch,
    Text,
    Volume,
    Whole,
    fresh,
    unset,
)
from audio_ecs.errors import AudioValueError

MAX_STEMS = 16
_TEMPO, _BAR = Number(1, 1000), Whole(1, 64)


class Sync(StrEnum):
    """When a change of music starts. With no tempo, a beat or a bar is now."""

    NOW = "now"
    BEAT = "beat"
    BAR = "bar"
    TRACK_END = "track_end"  # or the end of its loop


class Intensity(StrEnum):
    """Usual names for a score's levels. Any others serve as well."""

    EXPLORATION = "exploration"
    LOW_THREAT = "low_threat"
    COMBAT = "combat"
    BOSS_FIGHT = "boss_fight"


class PlaylistMode(StrEnum):
    """The order of a playlist. Only `sequential` ends."""

    SEQUENTIAL = "sequential"
    LOOP = "loop"
    LOOP_ONE = "loop_one"
    SHUFFLE = "shuffle"


@component
class MusicState(Component):
    """Says what should be playing. Of several on one bus, the newest is heard.

    Attributes:
        track: A file, or a name from `audio.music.add`. None fades out.
        crossfade: Seconds, also for fading in and out.
        sync: When a change of `track` or `level` starts.
        level: Which of a `Score`'s levels. None is its first.
        intensity: Fades a track's stems.
        intensity_fade: Seconds that the stems take to follow.
        loop: None leaves it to the track. A plain file loops.
    """

    track: OptionalFile = unset()
    _: KW_ONLY
    volume: Volume = 1.0
    crossfade: Seconds = 2.0
    paused: Switch = False
    sync: Annotated[Sync | str, Choice(Sync)] = Sync.NOW
    level: Annotated[str | None, Maybe(Text())] = None
    intensity: Annotated[float, Number()] = 1.0
    intensity_fade: Seconds = 0.25
    loop: Annotated[bool | None, Maybe(Boolean())] = None
    bus: Name = "music"


@component
class TempoChange(Tunable):
    """The tempo from `time` seconds into a track. A new `beats_per_bar` starts a bar on the next beat."""

    time: Seconds
    bpm: Annotated[float, _TEMPO]
    beats_per_bar: Annotated[int | None, Maybe(_BAR)] = None


@component
class Stem(Tunable):
    """One layer of a track. It fades in as `MusicState.intensity` goes from `silent_at` to `full_at`, up or down.

    With the two equal, it is heard from that intensity up.
    """

    file: File
    silent_at: Annotated[float, Number()] = 0.0
    full_at: Annotated[float, Number()] = 0.0
    _: KW_ONLY
    volume: Volume = 1.0


@component
class MusicLevel(Tunable):
    """A track or playlist in a `Score`, and how the change to it is made. None takes the `MusicState`'s way."""

    track: File
    _: KW_ONLY
    crossfade: Annotated[float | None, Maybe(SECONDS)] = None
    sync: Annotated[Sync | str | None, Maybe(Choice(Sync))] = None


if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

    from audio_ecs.components.kinds import Converted, PathOrName

    Stems: TypeAlias = Converted[list[Stem], Sequence[Stem | PathOrName]]
    TempoChanges: TypeAlias = Converted[list[TempoChange], Sequence[TempoChange | tuple[float, float]]]
    Levels: TypeAlias = Converted[dict[str, MusicLevel], Mapping[Any, MusicLevel | PathOrName]]
else:
    Stems = Annotated[list[Stem], ListOf(Part(Stem, shorthand=True))]
    TempoChanges = Annotated[list[TempoChange], ListOf(Part(TempoChange, shorthand=True))]
    Levels = Annotated[dict[str, MusicLevel], MapOf(Part(MusicLevel, shorthand=True))]


@component
class Piece(Tunable):
    """The base of `Track`, `Playlist` and `Score`."""


@component
class Track(Piece):
    """A file, stems that play locked together, or both. Times are seconds into it.

    Attributes:
        bpm: The tempo from `first_beat`, until any `tempo_changes`.
        loop_start: None takes the file's own, or else its start.
        loop_end: Likewise.
        next: A track that follows without a gap. This one then plays once.
    """

    file: OptionalFile = unset()
    _: KW_ONLY
    stems: Stems = fresh(list)
    volume: Volume = 1.0
    bpm: Annotated[float | None, Maybe(_TEMPO)] = None
    tempo_changes: TempoChanges = fresh(list)
    first_beat: Seconds = 0.0
    beats_per_bar: Annotated[int, _BAR] = 4
    loop: Switch = True
    loop_start: LoopPoint = None
    loop_end: LoopPoint = None
    next: Annotated[str | None, Maybe(FileOrName())] = None

    def check_together(self) -> None:
        if not 1 <= len(self.layers()) <= MAX_STEMS:
            raise AudioValueError(f"a Track needs a file, or from 1 to {MAX_STEMS} stems")
        if self.loop_end is not None and (self.loop_start or 0) >= self.loop_end:
            raise AudioValueError(f"Track.loop_end ({self.loop_end:g}) must be after the loop's start")

    def layers(self) -> list[Stem]:
        """The file, as a stem that is always heard, and then the stems."""
        return [*([Stem(self.file, -1e12, -1e12)] if self.file else []), *self.stems]


@component
class Playlist(Piece):
    """Tracks or files, one after another.

    Attributes:
        crossfade: Seconds of overlap. 0 joins them without a gap.
        seed: For `shuffle`. None draws one from the `AudioSystem`'s.
    """

    tracks: Files
    _: KW_ONLY
    mode: Annotated[PlaylistMode | str, Choice(PlaylistMode)] = PlaylistMode.SEQUENTIAL
    crossfade: Seconds = 0.0
    seed: Annotated[int | None, Maybe(Whole(0, 2**53))] = None

    def check_together(self) -> None:
        if not self.tracks:
            raise AudioValueError("a Playlist needs at least one track")


@component
class Score(Piece):
    """Music for each level of intensity, chosen by `MusicState.level`."""

    levels: Levels

    def check_together(self) -> None:
        if not self.levels:
            raise AudioValueError("a Score needs at least one level")
