"""The component that makes an entity sound."""

from collections.abc import Sequence
from dataclasses import KW_ONLY
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, TypeAlias, TypedDict

from audio_ecs.components.base import Component, component
from audio_ecs.components.kinds import (
    Choice,
    FileOrName,
    Fraction,
    Maybe,
    Name,
    NonNegative,
    Number,
    OneOrMore,
    OptionalVector,
    PathOrName,
    Seconds,
    Switch,
    Text,
    VectorLike,
    Volume,
    Whole,
    unset,
)
from audio_ecs.errors import AudioValueError


class Falloff(StrEnum):
    """How a sound fades with distance."""

    INVERSE = "inverse"
    LINEAR = "linear"
    EXPONENTIAL = "exponential"


class OnFinish(StrEnum):
    """What becomes of an entity when its sound has played to the end."""

    KEEP = "keep"
    REMOVE_COMPONENT = "remove_component"
    DELETE_ENTITY = "delete_entity"


if TYPE_CHECKING:
    from audio_ecs.components.kinds import Converted

    Clips: TypeAlias = Converted[str | list[str], PathOrName | Sequence[PathOrName]]
else:
    Clips = Annotated[str | list[str], OneOrMore(FileOrName())]

Distance = Annotated[float | None, Maybe(Number(0))]
ConeAngle = Annotated[float, Number(0, 360)]


@component
class AudioSource(Component):
    """A sound on an entity. Every field is live: a write is heard after the next tick.

    Times are in seconds, lengths in the game's own units, angles in degrees, and volumes are linear.

    Attributes:
        clip: A file under `assets`, the name of a clip or cue, or a list of clips to play without gaps.
        pitch: The speed, from 0 (held and silent) to 64.
        playing: Starts the sound. The engine clears it at the end; set it to play again.
        spatial: False ignores the entity's position.
        priority: From 0 to 255. The lowest loses its voice first.
        min_distance: Full volume within this. None takes the space's default.
        max_distance: Where `linear` falls silent, and the others start a last fade to silence at 1.5 times this.
        rolloff: How steeply the sound falls off.
        doppler: How much of the Doppler shift applies.
        fade_in: At the start.
        fade_out: When the sound is stopped or its entity goes.
        delay: Before the start, on the audio clock.
        start_at: The `audio.time` at which to start, exact to the sample.
        start_offset: Where in the clip to start.
        random_start: Start anywhere in the clip, so that equal loops don't sound as one.
        pan: From -1 (left) to 1, for a sound that isn't positioned.
        offset: From the entity, in its own space.
        velocity: Units a second. None derives it from the entity's movement.
        direction: Where the cone points, in the entity's own space. None is forward.
        cone_inner: The full width within which the sound is at full volume.
        cone_outer: The full width beyond which it is at `cone_outer_volume`.
        low_pass_hz: The cutoff of the source's own filter.
        reverb_send: How much goes to the reverb of zones. None takes the bus's.
        switch: Selects among a cue's variants, such as by surface.
    """

    clip: Clips
    _: KW_ONLY
    volume: Volume = 1.0
    pitch: Annotated[float, Number(0, 64)] = 1.0
    loop: Switch = False
    playing: Switch = True
    paused: Switch = False
    spatial: Switch = True
    bus: Name = "sfx"
    priority: Annotated[int, Whole(0, 255)] = 128
    min_distance: Distance = None
    max_distance: Distance = None
    falloff: Annotated[Falloff | str, Choice(Falloff)] = Falloff.INVERSE
    rolloff: NonNegative = 1.0
    doppler: NonNegative = 1.0
    fade_in: Seconds = 0.0
    fade_out: Seconds = 0.0
    delay: Seconds = 0.0
    start_at: Annotated[float | None, Maybe(Number(-1e9, 1e9))] = None
    start_offset: Seconds = 0.0
    random_start: Switch = False
    pan: Annotated[float, Number(-1, 1)] = 0.0
    offset: OptionalVector = unset()
    velocity: OptionalVector = unset()
    direction: OptionalVector = unset()
    cone_inner: ConeAngle = 360.0
    cone_outer: ConeAngle = 360.0
    cone_outer_volume: Fraction = 0.0
    low_pass_hz: Annotated[float | None, Maybe(Number(10))] = None
    reverb_send: Annotated[float | None, Maybe(Number(0, 1))] = None
    switch: Annotated[str | None, Maybe(Text())] = None
    on_finish: Annotated[OnFinish | str, Choice(OnFinish)] = OnFinish.KEEP

    def check_together(self) -> None:
        if "min_distance" in self.__dict__:
            check_range(self, self.min_distance, self.max_distance)

    if not TYPE_CHECKING:

        def __setattr__(self, name, value):
            """Games write these two on every source in every frame, so a plainly valid number takes a short cut."""
            try:
                observer = self._observer
                if type(value) is float and value >= 0.0 and (levels := observer._levels) is not None:
                    if name == "volume" and value <= 1000.0:
                        levels[0] = observer._values[name] = value
                        return
                    if name == "pitch" and value <= 64.0:
                        levels[1] = observer._values[name] = value
                        return
            except AttributeError:  # a subclass with a constructor of its own has no observer yet
                pass
            Component.__setattr__(self, name, value)


class SourceFields(TypedDict, total=False):
    """The fields of `AudioSource` as keyword arguments, so that an editor can complete those of `audio.play`."""

    volume: float
    pitch: float
    loop: bool
    playing: bool
    paused: bool
    spatial: bool
    bus: str
    priority: int
    min_distance: float | None
    max_distance: float | None
    falloff: Falloff | str
    rolloff: float
    doppler: float
    fade_in: float
    fade_out: float
    delay: float
    start_at: float | None
    start_offset: float
    random_start: bool
    pan: float
    offset: VectorLike | None
    velocity: VectorLike | None
    direction: VectorLike | None
    cone_inner: float
    cone_outer: float
    cone_outer_volume: float
    low_pass_hz: float | None
    reverb_send: float | None
    switch: str | None
    on_finish: OnFinish | str


def check_range(owner: Component, near: float | None, far: float | None) -> None:
    if near is not None and far is not None and near > far:
        raise AudioValueError(f"{type(owner).__name__}: min_distance ({near:g}) is beyond max_distance ({far:g})")
