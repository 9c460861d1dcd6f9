"""What a game's coordinates mean."""

from dataclasses import KW_ONLY
from typing import Annotated, ClassVar, Self

from pyglm import glm

from audio_ecs.components.base import Component, checked, component
from audio_ecs.components.kinds import Coordinates, Maybe, Number, Switch, Vector, VectorLike, fresh
from audio_ecs.components.source import check_range
from audio_ecs.errors import AudioValueError

Length = Annotated[float, Number(1e-6)]
OptionalLength = Annotated[float | None, Maybe(Number(1e-6))]


def _from_columns(*columns: glm.vec3) -> glm.mat3x3:
    return glm.mat3(*columns)


@component
class Space(Component):
    """The base of `Space3D`, `TopDown` and `SideView`. Lengths are in the game's own units.

    Attributes:
        min_distance: The default for sources. None takes the space's own.
        max_distance: Likewise.
        loop_min_distance: The default for looping sources, if it should differ.
        loop_max_distance: Likewise.
    """

    doppler_scale: ClassVar[float] = 1.0
    """What `Settings.doppler_scale` starts as."""

    _: KW_ONLY
    units_per_metre: Length = 1.0
    min_distance: OptionalLength = None
    max_distance: OptionalLength = None
    loop_min_distance: OptionalLength = None
    loop_max_distance: OptionalLength = None

    def check_together(self) -> None:
        check_range(self, self.min_distance, self.max_distance)
        check_range(self, self.loop_min_distance, self.loop_max_distance)

    def axes(self) -> tuple[glm.vec3, glm.vec3, glm.vec3]:
        """Right, up and forward for an entity that isn't rotated."""
        return glm.vec3(1, 0, 0), glm.vec3(0, 1, 0), glm.vec3(0, 0, -1)

    def usual_distances(self) -> tuple[float, float]:
        return self.units_per_metre, 100 * self.units_per_metre

    def distances(self, loop: bool) -> tuple[float, float]:
        """The `min_distance` and `max_distance` of a source that sets neither."""
        near, far = self.usual_distances()
        near = (loop and self.loop_min_distance) or self.min_distance or near
        far = (loop and self.loop_max_distance) or self.max_distance or far
        return near, max(near, far)

    def facing(self, direction: VectorLike) -> glm.quat:
        """The rotation that turns an entity to face this way, as upright as it can be."""
        wanted = checked("direction", Coordinates(), direction)
        _, up, forward = self.axes()
        if not glm.length(wanted) > 0:
            return glm.quat()
        ahead, side = glm.normalize(wanted), glm.cross(forward, up)
        new_side = glm.cross(ahead, up)
        new_side = glm.normalize(new_side) if glm.length(new_side) > 1e-6 else side
        turned = _from_columns(new_side, glm.cross(new_side, ahead), ahead)
        return glm.quat_cast(turned * glm.transpose(_from_columns(side, up, forward)))


@component
class Space3D(Space):
    """Three dimensions, of either handedness. The default is OpenGL's, in metres."""

    right: Vector = fresh(lambda: glm.vec3(1, 0, 0))
    up: Vector = fresh(lambda: glm.vec3(0, 1, 0))
    forward: Vector = fresh(lambda: glm.vec3(0, 0, -1))

    def check_together(self) -> None:
        super().check_together()
        right, up, forward = self.axes()
        if not abs(glm.dot(glm.cross(right, up), forward)) > 0.999:
            raise AudioValueError("Space3D: right, up and forward must be three directions at right angles")

    def axes(self) -> tuple[glm.vec3, glm.vec3, glm.vec3]:
        return glm.normalize(self.right), glm.normalize(self.up), glm.normalize(self.forward)

    @classmethod
    def panda3d(cls, **fields: float) -> Self:
        """Z is up and +Y forward. Rotations are `NodePath.get_quat()`."""
        return cls((1, 0, 0), (0, 0, 1), (0, 1, 0), **fields)

    @classmethod
    def ursina(cls, **fields: float) -> Self:
        """Left-handed, with +Z forward. Rotations are `Entity.quaternion`."""
        return cls((1, 0, 0), (0, 1, 0), (0, 0, 1), **fields)


@component
class Space2D(Space):
    """Pixels, with z ignored. Doppler starts off.

    Attributes:
        view: The width and height on screen. Sounds anywhere in it are clearly audible by default.
        pan_width: How far to the side a sound is in one ear alone. None is half the view's width.
        y_up: As in pyglet and arcade. Otherwise y points down the screen.
    """

    doppler_scale: ClassVar[float] = 0.0

    view: Vector = fresh(lambda: glm.vec3(800, 600, 0))
    _: KW_ONLY
    units_per_metre: Length = 32.0
    pan_width: OptionalLength = None
    y_up: Switch = False

    def check_together(self) -> None:
        super().check_together()
        if not (0 < self.view.x < 1e12 and 0 < self.view.y < 1e12):
            raise AudioValueError(f"{type(self).__name__}.view must be a width and a height above 0")

    def usual_distances(self) -> tuple[float, float]:
        diagonal = glm.length(glm.vec2(self.view.x, self.view.y))
        return diagonal / 5, diagonal


@component
class TopDown(Space2D):
    """A map seen from above. An entity that isn't rotated faces up the screen.

    Attributes:
        listener_turns: The listener's heading follows its rotation, for a camera that turns with the player.
    """

    _: KW_ONLY
    listener_turns: Switch = False

    def axes(self) -> tuple[glm.vec3, glm.vec3, glm.vec3]:
        return glm.vec3(1, 0, 0), glm.vec3(0, 0, 1), glm.vec3(0, 1 if self.y_up else -1, 0)


@component
class SideView(Space2D):
    """A level seen from the side. An entity that isn't rotated faces right."""

    def axes(self) -> tuple[glm.vec3, glm.vec3, glm.vec3]:
        return glm.vec3(0, 0, 1), glm.vec3(0, 1 if self.y_up else -1, 0), glm.vec3(1, 0, 0)
