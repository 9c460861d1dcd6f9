"""The handle on one sound."""

import math
from typing import TYPE_CHECKING, Any

from pyglm import glm

from audio_ecs.assets.clip import Clip
from audio_ecs.assets.library import ClipKey
from audio_ecs.components.base import checked, write_quietly
from audio_ecs.components.kinds import SECONDS, Coordinates, VectorLike
from audio_ecs.components.source import AudioSource
from audio_ecs.components.spatial import Transform
from audio_ecs.errors import AudioValueError
from audio_ecs.mixer.state import NOBODY
from audio_ecs.systems.sounds.events import EndReason
from audio_ecs.systems.world.worlds import World

if TYPE_CHECKING:
    from audio_ecs.systems.sounds.registry import Sounds

    _SourceFields = AudioSource
else:
    _SourceFields = object


class Instance:
    """One playing of a sound, which owns a row. A sound that restarts while it fades out has two."""

    clip: Clip | None = None
    seek_to: float | None = None
    reason = EndReason.FINISHED
    error: str | None = None
    announced = True  # by an event at its end
    volume_scale = 1.0  # from a cue
    pitch_scale = 1.0
    due = -math.inf  # when it starts, if it came from a cue
    makes_way_at: float | None = None  # when a later sound of that cue will stop it
    exact = False  # `seek_to` may lie between frames
    restored = False  # from a saved game, and yet to have its first tick

    def __init__(self, sound: "Sound", row: int, key: ClipKey) -> None:
        self.sound, self.row, self.key = sound, row, key


class Sound(_SourceFields):
    """A sound, with every field of `AudioSource`. Writes and calls take effect at once, with no tick.

    The handle is harmless after its sound has ended.

    Attributes:
        source: Holds the fields. For an entity's sound it is the component itself.
        entity: The entity that has the source, or None for a sound from `audio.play`.
        id: A number that no other sound of this `AudioSystem` has.
    """

    # Slots, so that a misspelt field raises and costs nothing.
    __slots__ = (
        *(
            "__weakref__",
            "_sounds",
            "source",
            "id",
            "entity",
            "run",
            "world",
            "anchor",
            "fixed_position",
            "cue_defaults",
        ),
        *("group_paused", "awaits_music", "is_music", "retired", "playing_when_added", "last_error", "refused"),
    )

    def __init__(self, sounds: "Sounds", source: AudioSource) -> None:
        self.source, self.id, self._sounds = source, next(sounds.ids), sounds
        self.entity: int | None = None
        self.run: Instance | None = None
        self.world: World | None = None
        self.anchor: Any = None
        self.fixed_position: glm.vec3 | None = None
        self.cue_defaults: dict[str, Any] | None = None  # the source's fields that came from its cue
        self.last_error: str | None = None
        self.group_paused = self.awaits_music = self.is_music = self.retired = self.refused = False
        self.playing_when_added = True

    @property
    def playhead(self) -> float:
        """Seconds into the clip, as far as the mixer has got. 0 when it isn't playing."""
        return self._sounds.playhead(self)

    @property
    def active(self) -> bool:
        """Whether it has yet to end: it may be waiting, paused, virtual or fading out."""
        return self.run is not None

    @property
    def virtual(self) -> bool:
        """Whether it is active but has no voice."""
        run = self.run
        return run is not None and self._sounds.pool.table[run.row].slot == NOBODY

    @property
    def at(self) -> glm.vec3 | None:
        """A copy of its position. Setting it moves a sound from `audio.play` at the next tick."""
        position = self.fixed_position if self.anchor is None else self._sounds.poses.position(self.anchor)
        return None if position is None else glm.vec3(position)

    @at.setter
    def at(self, position: VectorLike) -> None:
        if self.entity is not None:
            raise AudioValueError("an entity's sound is where its entity is; move that instead")
        self._sounds.move(self, Transform(glm.vec3(checked("at", Coordinates(), position))))

    def play(self) -> None:
        """Start it, unless it is playing."""
        self.playing = True

    def pause(self) -> None:
        """Hold it, along with its delay and its fades."""
        self.paused = True

    def resume(self) -> None:
        """Carry on from a pause, its own or `audio.pause`."""
        self._sounds.set_group_pause([self], False)
        self.paused = False

    def stop(self, fade_out: float | None = None) -> None:
        """Fade out over these seconds, by default the source's own `fade_out`. 0 stops it at once."""
        self._sounds.stop_all([self], None if fade_out is None else checked("fade_out", SECONDS, fade_out))

    def restart(self) -> None:
        """Stop at once, and play from the start."""
        self.stop(0)
        self.paused = False
        self.playing = True

    def seek(self, seconds: float) -> None:
        """Jump to a time in the clip. Past the end, a loop wraps and anything else finishes."""
        self._sounds.seek(self, checked("seconds", SECONDS, seconds))

    def fade_to(self, volume: float, seconds: float) -> None:
        """Move to a volume in a straight line. `volume` reads as the target meanwhile."""
        volume, seconds = AudioSource.check_field("volume", volume), checked("seconds", SECONDS, seconds)
        before = self.source.volume
        write_quietly(self.source, "volume", volume)
        self._sounds.fade(self, before, seconds)

    @property
    def _lined_up(self) -> bool:
        """Whether it is only there to follow another track, which a game needn't know of."""
        return False

    def _write(self, name: str, value: Any) -> None:
        self._sounds.writes.write(self, name, value)

    def __repr__(self) -> str:
        return f"<Sound {self.id}: {self.source.clip!r}>"


def _live_field(name: str) -> property:
    def write(sound: Sound, value: Any) -> None:
        sound._write(name, value)

    return property(lambda sound: getattr(sound.source, name), write)


for _name in AudioSource.kinds:
    setattr(Sound, _name, _live_field(_name))
