"""What the engine tells a game. Each tick's events are in `audio.events`, and go through `esper.dispatch_event`."""

from dataclasses import dataclass
from enum import StrEnum
from typing import TYPE_CHECKING, ClassVar

from audio_ecs.output.base import DeviceStatus

if TYPE_CHECKING:
    from audio_ecs.systems.sound import Sound


class EndReason(StrEnum):
    """Why a sound ended. Losing its voice is no reason: it plays on virtually."""

    FINISHED = "finished"
    STOPPED = "stopped"
    REMOVED = "removed"  # its entity, component or world went
    UNLOADED = "unloaded"
    FAILED = "failed"
    REFUSED = "refused"  # by a cue's cooldown or instance limit


@dataclass(frozen=True, slots=True)
class AudioEvent:
    """The base of all events. A handler set for the class's `name` receives the event itself."""

    name: ClassVar[str]


@dataclass(frozen=True, slots=True)
class SoundEnded(AudioEvent):
    """Sent once for each playing of a sound. `error` says what went wrong, if it failed."""

    name: ClassVar[str] = "sound_ended"
    sound: "Sound"
    entity: int | None
    reason: EndReason
    error: str | None = None


@dataclass(frozen=True, slots=True)
class DeviceChanged(AudioEvent):
    """The output was lost, found or switched."""

    name: ClassVar[str] = "audio_device_changed"
    status: DeviceStatus
