"""The component that makes a moving entity sound its steps."""

from dataclasses import KW_ONLY
from typing import TYPE_CHECKING, Annotated, TypeAlias

from audio_ecs.components.base import Component, component
from audio_ecs.components.kinds import FileOrName, Fraction, MapOf, Name, Switch, Volume, fresh
from audio_ecs.components.spaces import OptionalLength

if TYPE_CHECKING:
    from collections.abc import Mapping

    from audio_ecs.components.kinds import Converted, PathOrName

    BySurface: TypeAlias = Converted[dict[str, str], Mapping[str, PathOrName] | PathOrName]
else:
    BySurface = Annotated[dict[str, str], MapOf(FileOrName(), "ground")]


@component
class Footsteps(Component):
    """Steps follow from the distance that the entity really covers. The game sets `surface` and `grounded`.

    Lengths are in the game's units, and speeds in those a second. None takes the figure given here in metres.

    Attributes:
        steps: A clip or cue for each surface, or just one for the ground. The surface is also the sound's `switch`.
        surface: What is underfoot. One that has no sound is taken as `default_surface`.
        grounded: Clearing it while rising is a jump, and setting it again is a landing.
        sliding: Moving without steps.
        landings: By surface. Without one, a landing is a low step.
        jumps: By surface. Without one, a jump is a high step.
        walk_volume: The share of `volume` at a walk. A run has it all.
        walk_speed: 1.4 m/s.
        run_speed: 5 m/s.
        walk_stride: From one footfall to the next: 0.75 m.
        run_stride: 1.5 m.
        hard_landing_speed: The fall that lands at full volume: 8 m/s. Under an eighth of it is silent.
    """

    steps: BySurface = fresh(lambda: {"ground": "footstep"})
    _: KW_ONLY
    surface: Name = "ground"
    grounded: Switch = True
    sliding: Switch = False
    default_surface: Name = "ground"
    landings: BySurface = fresh(dict)
    jumps: BySurface = fresh(dict)
    volume: Volume = 1.0
    walk_volume: Fraction = 0.5
    walk_speed: OptionalLength = None
    run_speed: OptionalLength = None
    walk_stride: OptionalLength = None
    run_stride: OptionalLength = None
    hard_landing_speed: OptionalLength = None
    bus: Name = "sfx"
