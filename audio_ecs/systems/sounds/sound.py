"""`Sound`, the game's handle, and `Instance`, the record of one playing of it."""

import math
from collections.abc import Iterable
from enum import Enum, StrEnum, auto
from operator import attrgetter
from typing import TYPE_CHECKING, Any, Protocol

from pyglm import glm

from audio_ecs.assets.clip import Clip, ClipKey
from audio_ecs.components.base import Observer, checked
from audio_ecs.components.kinds import SECONDS, Coordinates, VectorLike
from audio_ecs.components.source import AudioSource
from audio_ecs.errors import AudioValueError
from audio_ecs.mixer.state import NOBODY
from audio_ecs.spatial.pool import SoundPool
from audio_ecs.spatial.rows import Fields
from audio_ecs.systems.sounds.fields import DIRECT_FIELDS
from audio_ecs.systems.world.positions import Poses
from audio_ecs.systems.world.worlds import World

if TYPE_CHECKING:
    _SourceFields = AudioSource
else:
    _SourceFields = object


class EndReason(StrEnum):
    """Why a sound ended. Losing its voice is no reason: it plays on virtually."""

    FINISHED = "finished"
    STOPPED = "stopped"
    REMOVED = "removed"  # its entity, component or world went
    UNLOADED = "unloaded"
    FAILED = "failed"
    REFUSED = "refused"  # by a cue's cooldown or instance limit


class State(Enum):
    STARTING = auto()  # its row is being filled in; only an interrupt leaves it so
    PENDING = auto()  # it waits for its clip to load, or for a tick to give it a position
    RESTORED = auto()  # as PENDING, but it will carry on from a saved game
    PLAYING = auto()  # the mixer has its clip, though it may be delayed, paused, virtual or fading out
    ENDED = auto()


STARTING, PENDING, RESTORED, PLAYING, ENDED = State  # in Python 3.11, `State.PENDING` is a slow look-up


class Instance:
    """One playing of a sound, with its row in the pool. A sound that restarts while it fades out has two."""

    state = STARTING
    clip: Clip | None = None
    seek_to: float | None = None  # where to play from, if not the source's `start_offset`
    exact = False  # `seek_to` may lie between frames
    reason = EndReason.FINISHED  # what it will end with; any other means that it has been told to stop
    error: str | None = None
    announced = True  # its end is sent as an event
    # These are set if a cue with a cooldown or an instance limit started it.
    cue: str | None = None
    due = -math.inf  # when it starts
    makes_way_at: float | None = None  # when a later sound of that cue will stop it

    def __init__(self, sound: "Sound", row: int, key: ClipKey) -> None:
        self.sound, self.row, self.key = sound, row, key


class SoundOwner(Protocol):
    """What a handle needs of `Sounds`, which imports this module."""

    pool: SoundPool
    poses: Poses
    commands: dict["Sound", set[str]]
    prompt_writes: int

    def write(self, sound: "Sound", name: str, value: Any, /) -> None: ...
    def publish_writes(self, sound: "Sound", /) -> None: ...
    def move(self, sound: "Sound", position: glm.vec3, /) -> None: ...
    def seek(self, sound: "Sound", seconds: float, /) -> None: ...
    def fade(self, sound: "Sound", volume: float, seconds: float, /) -> None: ...
    def playhead(self, sound: "Sound", /) -> float: ...
    def set_group_pause(self, sounds: list["Sound"], paused: bool, /) -> None: ...
    def stop_all(self, sounds: Iterable["Sound"], fade_out: float | None, /) -> None: ...


class Sound(Observer, _SourceFields):
    """A sound, with every field of `AudioSource`. Writes and calls need no tick to take effect.

    The handle is harmless after its sound has ended.

    Attributes:
        source: Holds the fields. For an entity's sound it is the component itself.
        entity: The entity that has the source, or None for a sound from `audio.play`.
        id: A number that no other sound of this `AudioSystem` has.
    """

    # Slots, so that a misspelt field raises and costs nothing.
    __slots__ = (
        *("__weakref__", "_owner", "_columns", "_levels", "_values", "source", "id", "entity", "instance", "world"),
        *("anchor", "fixed_position", "cue_defaults", "last_error", "playing_when_added", "is_component", "is_music"),
        *("group_paused", "awaits_music", "retired", "refused"),
    )

    def __init__(self, owner: SoundOwner, source: AudioSource, id: int) -> None:
        self._owner, self.source, self.id = owner, source, id
        self._columns: Fields | None = None  # where writes to its source go, while it has an instance
        self._levels = None
        self.entity: int | None = None
        self.instance: Instance | None = None  # the latest, until it ends
        self.world: World | None = None  # None if it is heard whichever world is current
        self.anchor: Any = None  # the component whose position it follows
        self.fixed_position: glm.vec3 | None = None
        self.cue_defaults: dict[str, Any] | None = None  # the source's fields that came from its cue
        self.last_error: str | None = None
        self.is_component = False  # its source is on an entity now
        self.retired = False  # its entity or world has gone, so it can't start again
        self.group_paused = self.awaits_music = self.is_music = self.refused = False
        self.playing_when_added = True

    @property
    def playhead(self) -> float:
        """Seconds into the clip, as far as the mixer has got. 0 when it isn't playing."""
        return self._owner.playhead(self)

    @property
    def active(self) -> bool:
        """Whether it has yet to end: it may be waiting, paused, virtual or fading out."""
        return self.instance is not None

    @property
    def virtual(self) -> bool:
        """Whether it is active but has no voice."""
        instance = self.instance
        return instance is not None and self._owner.pool.rows[instance.row].slot == NOBODY

    @property
    def at(self) -> glm.vec3 | None:
        """A copy of its position. Setting it moves a sound from `audio.play` at the next tick."""
        position = self.fixed_position if self.anchor is None else self._owner.poses.position(self.anchor)
        return None if position is None else glm.vec3(position)

    @at.setter
    def at(self, position: VectorLike) -> None:
        if self.entity is not None:
            raise AudioValueError("an entity's sound is where its entity is; move that instead")
        self._owner.move(self, glm.vec3(checked("at", Coordinates(), position)))

    def play(self) -> None:
        """Start it, unless it is playing."""
        self.playing = True

    def pause(self) -> None:
        """Hold it, along with its delay and its fades."""
        self.paused = True

    def resume(self) -> None:
        """Carry on from a pause, its own or `audio.pause`."""
        self._owner.set_group_pause([self], False)
        self.paused = False

    def stop(self, fade_out: float | None = None) -> None:
        """Fade out over these seconds, by default the source's own `fade_out`. 0 stops it at once."""
        self._owner.stop_all([self], None if fade_out is None else checked("fade_out", SECONDS, fade_out))

    def restart(self) -> None:
        """Stop at once, and play from the start."""
        self.stop(0)
        self.paused = False
        self.playing = True

    def seek(self, seconds: float) -> None:
        """Jump to a time in the clip. Past the end, a loop wraps and anything else finishes."""
        self._owner.seek(self, checked("seconds", SECONDS, seconds))

    def fade_to(self, volume: float, seconds: float) -> None:
        """Move to a volume in a straight line. `volume` reads as the target meanwhile."""
        self._owner.fade(self, AudioSource.check_field("volume", volume), checked("seconds", SECONDS, seconds))

    @property
    def _lined_up(self) -> bool:
        """Whether it is music that only waits to follow another track, which a game needn't know of."""
        return False

    def _on_write(self, name: str) -> None:
        is_limited = self.instance is not None and self.instance.cue is not None  # its length counts for its cue
        if name not in DIRECT_FIELDS or (is_limited and name == "pitch"):
            self._owner.commands.setdefault(self, set()).add(name)
            return
        value, columns = getattr(self.source, name), self._columns
        if columns is not None:
            setattr(columns, name, math.nan if value is None else value)
            columns.is_new = True
            if name in ("volume", "pitch") and type(self.source) is AudioSource and not (is_limited or self._levels):
                # More such writes are likely to follow, so open the source's short cut.
                self._values, self._levels = vars(self.source), memoryview(columns).cast("B").cast("d")

    def __repr__(self) -> str:
        return f"<Sound {self.id}: {self.source.clip!r}>"


def _source_field(name: str) -> property:
    def write_directly(sound: Sound, value: Any) -> None:
        setattr(sound.source, name, value)
        if sound._owner.prompt_writes:
            sound._owner.publish_writes(sound)

    def command(sound: Sound, value: Any) -> None:
        sound._owner.write(sound, name, value)

    return property(attrgetter(f"source.{name}"), write_directly if name in DIRECT_FIELDS else command)


for _name in AudioSource.kinds:
    setattr(Sound, _name, _source_field(_name))
