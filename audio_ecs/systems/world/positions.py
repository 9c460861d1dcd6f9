"""Reading poses from a game's own components."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from pyglm import glm

from audio_ecs.components.kinds import Coordinates, Quaternion, VectorLike
from audio_ecs.components.spaces import Space
from audio_ecs.components.spatial import Transform
from audio_ecs.errors import AudioValueError
from audio_ecs.logs import Warnings

T = TypeVar("T")

NOWHERE = glm.vec3(float("nan"))
_as_vector, _as_rotation = Coordinates().check, Quaternion().check


@dataclass(frozen=True)
class PositionFrom(Generic[T]):
    """Lets a game's own component stand in for `Transform`, for sources, listeners, zones, occluders and `follow`.

    Attributes:
        position: Gives 2 or 3 numbers, as in `PositionFrom(Body, lambda body: body.rect.center)`.
        facing: Gives the direction that the entity faces.
        rotation: Instead of `facing`, gives a quaternion as w, x, y, z.
    """

    component: type[T]
    position: Callable[[T], VectorLike]
    facing: Callable[[T], VectorLike] | None = field(default=None, kw_only=True)
    rotation: Callable[[T], glm.quat | Iterable[float]] | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        if not isinstance(self.component, type) or not callable(self.position):
            raise AudioValueError("PositionFrom takes a component class, and a function that gives its position")


class Poses:
    """Reads an anchor: a `Transform`, or the game's own component. A tick can't raise, so faults are logged."""

    def __init__(self, adapter: PositionFrom[Any] | None, space: Space, warnings: Warnings) -> None:
        self.adapter, self.space, self._warnings = adapter, space, warnings
        self.own_type = adapter.component if adapter else None

    def anchor_in(self, components: dict[Any, Any]) -> Any:
        own = components.get(self.own_type)
        return components.get(Transform) if own is None else own

    def is_own(self, anchor: Any) -> bool:
        return self.own_type is not None and isinstance(anchor, self.own_type)

    def position(self, anchor: Any) -> glm.vec3:
        if not (self.adapter and self.is_own(anchor)):
            return anchor.position  # type: ignore[no-any-return]
        try:
            return _as_vector(self.adapter.position(anchor))
        except Exception as error:
            self._warnings.once(f"the position of a {type(anchor).__name__} can't be read: {error!r}")
            return NOWHERE

    def own_positions(self, anchors: list[Any]) -> list[glm.vec3]:
        assert self.adapter
        try:
            positions: list[Any] = list(map(self.adapter.position, anchors))
            return [glm.vec3(p[0], p[1], 0) if len(p) == 2 else _as_vector(p) for p in positions]
        except Exception:
            return [self.position(anchor) for anchor in anchors]

    def rotation(self, anchor: Any) -> glm.quat:
        if not (self.adapter and self.is_own(anchor)):
            return anchor.rotation  # type: ignore[no-any-return]
        try:
            if self.adapter.rotation:
                return _as_rotation(self.adapter.rotation(anchor))
            return self.space.facing(self.adapter.facing(anchor)) if self.adapter.facing else glm.quat()
        except Exception as error:
            self._warnings.once(f"the facing of a {type(anchor).__name__} can't be read: {error!r}")
            return glm.quat()
