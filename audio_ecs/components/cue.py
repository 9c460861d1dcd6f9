"""A sound with variety."""

from dataclasses import KW_ONLY
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias

from audio_ecs.components.base import Tunable, component
from audio_ecs.components.kinds import (
    Choice,
    FileOrName,
    Files,
    Interval,
    ListOf,
    MapOf,
    Maybe,
    Number,
    Seconds,
    SomeFields,
    Switch,
    Whole,
    fresh,
)
from audio_ecs.components.source import AudioSource
from audio_ecs.errors import AudioValueError


class CueOrder(StrEnum):
    """How a cue picks a variant. `random` never picks the same one twice running."""

    RANDOM = "random"
    SEQUENCE = "sequence"


class WhenFull(StrEnum):
    """What a cue does at its instance limit."""

    STOP_OLDEST = "stop_oldest"
    REFUSE = "refuse"


if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

    from audio_ecs.components.kinds import Converted, PathOrName

    Spread: TypeAlias = Converted[tuple[float, float], float | tuple[float, float]]
    Switches: TypeAlias = Converted[dict[str, list[str]], Mapping[str, Sequence[PathOrName]]]
else:
    Spread = Annotated[tuple[float, float], Interval(Number(0, 64))]
    Switches = Annotated[dict[str, list[str]], MapOf(ListOf(FileOrName()))]


@component
class Cue(Tunable):
    """Once added to `audio.cues`, its name can stand wherever a clip's can.

    Attributes:
        variants: Clips, or other cues.
        switches: Other variants, by the source's `switch`. An unknown key takes `variants`.
        volume: Each playing multiplies the source's by a number from this range.
        pitch: Likewise.
        defaults: Fields of `AudioSource`, for a source that doesn't set them itself.
        cooldown: Seconds after a start in which another is refused.
        travel_time: Delay the sound by its distance, at 343 m/s.
    """

    variants: Files = fresh(list)
    _: KW_ONLY
    switches: Switches = fresh(dict)
    order: Annotated[CueOrder | str, Choice(CueOrder)] = CueOrder.RANDOM
    volume: Spread = fresh(lambda: (1.0, 1.0))
    pitch: Spread = fresh(lambda: (1.0, 1.0))
    defaults: Annotated[dict[str, Any], SomeFields(AudioSource, ("clip", "playing"))] = fresh(dict)
    max_instances: Annotated[int | None, Maybe(Whole(1))] = None
    when_full: Annotated[WhenFull | str, Choice(WhenFull)] = WhenFull.STOP_OLDEST
    cooldown: Seconds = 0.0
    travel_time: Switch = False

    def check_together(self) -> None:
        if not (self.variants or self.switches) or not all(self.switches.values()):
            raise AudioValueError("a Cue needs at least one variant, and so does each of its switches")

    def names(self) -> list[str]:
        """Every clip or cue that it can pick."""
        return [name for variants in (self.variants, *self.switches.values()) for name in variants]
