"""The component that makes an entity a wall."""

from dataclasses import KW_ONLY

from audio_ecs.components.base import Component, component
from audio_ecs.components.kinds import Fraction, Vector


@component
class AudioOccluder(Component):
    """A box that makes sounds behind it quieter and duller. It is centred on its entity, and turns with it.

    Boxes that touch are one wall. A box doesn't block a source or a listener that is inside it or on its entity.

    Attributes:
        half_extents: Half its size along each of its own axes, in the game's units. In 2D, z is ignored.
        transmission: The linear volume that gets through: 0 is soundproof, and 1 is no wall at all.
    """

    half_extents: Vector
    _: KW_ONLY
    transmission: Fraction
