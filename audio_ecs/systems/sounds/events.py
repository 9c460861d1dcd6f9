"""What the engine tells a game. Each tick's events are in `audio.events`, and go through `esper.dispatch_event`."""

from dataclasses import dataclass
from enum import StrEnum
from typing import ClassVar

from audio_ecs.output.base import DeviceStatus
from audio_ecs.systems.sounds.sound import EndReason, Sound


@dataclass(frozen=True, slots=True)
class AudioEvent:
    """The base of all events. A handler set for the class's `name` receives the event itself."""

    name: ClassVar[str]


@dataclass(frozen=True, slots=True)
class SoundEnded(AudioEvent):
    """Sent once for each playing of a sound. `error` says what went wrong, if it failed."""

    name: ClassVar[str] = "sound_ended"
    sound: Sound
    entity: int | None
    reason: EndReason
    error: str | None = None


@dataclass(frozen=True, slots=True)
class DeviceChanged(AudioEvent):
    """The output was lost, found or switched."""

    name: ClassVar[str] = "audio_device_changed"
    status: DeviceStatus


@dataclass(frozen=True, slots=True)
class TrackChanged(AudioEvent):
    """Another track has reached the ears, or None when the music ends."""

    name: ClassVar[str] = "track_changed"
    track: str | None
    bus: str


@dataclass(frozen=True, slots=True)
class Beat(AudioEvent):
    """A beat has reached the ears. `time` is its exact place on the audio clock, and the counts start at 0."""

    name: ClassVar[str] = "music_beat"
    time: float
    beat: int
    bar: int
    beat_in_bar: int
    track: str
    bus: str


@dataclass(frozen=True, slots=True)
class Bar(AudioEvent):
    """Comes just before the first `Beat` of each bar."""

    name: ClassVar[str] = "music_bar"
    time: float
    bar: int
    track: str
    bus: str


class Foot(StrEnum):
    """Which foot fell."""

    LEFT = "left"
    RIGHT = "right"


class Footfall(StrEnum):
    """What a foot did."""

    STEP = "step"
    JUMP = "jump"
    LANDING = "landing"


@dataclass(frozen=True, slots=True)
class Footstep(AudioEvent):
    """An entity with `Footsteps` has made a sound."""

    name: ClassVar[str] = "footstep"
    entity: int
    kind: Footfall
    foot: Foot
    surface: str
    sound: Sound
