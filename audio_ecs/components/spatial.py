"""Where things are, and who listens."""

from typing import TYPE_CHECKING

from pyglm import glm

from audio_ecs.components.base import Component, component
from audio_ecs.components.kinds import OptionalVector, Rotation, Switch, Vector, fresh, unset


@component
class Transform(Component):
    """An entity's pose, in the game's own units. In the default space -Z is forward, +Y up and +X right."""

    position: Vector = fresh(glm.vec3)
    rotation: Rotation = fresh(glm.quat)
    _is_polled = True

    if not TYPE_CHECKING:

        def __setattr__(self, name, value):
            """`position += step` edits the vector in place and then assigns it, which leaves nothing to do."""
            try:
                if value is self.position and name == "position":
                    return
            except AttributeError:  # a subclass's constructor has yet to set it
                pass
            Component.__setattr__(self, name, value)


@component
class AudioListener(Component):
    """Ears at the entity's pose. With several, each sound is heard once, by the nearest.

    Attributes:
        velocity: Units a second, for Doppler. None derives it from the entity's movement.
    """

    active: Switch = True
    velocity: OptionalVector = unset()
