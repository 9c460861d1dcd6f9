"""Read positions and rotations, from a `Transform` or from a game's own component."""

import itertools
import struct
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from operator import attrgetter
from typing import Any, Generic, TypeAlias, TypeVar

import numpy as np
from pyglm import glm

from audio_ecs.components.kinds import Coordinates, Quaternion, VectorLike
from audio_ecs.components.spaces import Space
from audio_ecs.components.spatial import Transform
from audio_ecs.errors import AudioValueError
from audio_ecs.logs import Warnings
from audio_ecs.native.structs import FloatRows

T = TypeVar("T")
V = TypeVar("V")
Reader: TypeAlias = Callable[[T], V] | str | Sequence[str]

NOWHERE = glm.vec3(float("nan"))
_as_vector, _as_rotation = Coordinates().check, Quaternion().check


@dataclass(frozen=True)
class PositionFrom(Generic[T]):
    """Lets a game's own component stand in for `Transform`, for sources, listeners, zones, occluders and `follow`.

    Each value is read by a name for each number, as in `("x", "y")`; by one name for them all, as in `"rect.center"`;
    or by a function of the component. Names are faster.

    Attributes:
        position: Gives 2 or 3 numbers.
        facing: Gives the direction that the entity faces.
        rotation: Instead of `facing`, gives a quaternion as w, x, y, z.
        static: Entities that have any of these types of component never move, so their own sources, zones and
            occluders read their poses only once.
    """

    component: type[T]
    position: Reader[T, VectorLike]
    _: KW_ONLY
    facing: Reader[T, VectorLike] | None = None
    rotation: Reader[T, glm.quat | Iterable[float]] | None = None
    static: Collection[type] = ()

    def __post_init__(self) -> None:
        if not isinstance(self.component, type) or self.position is None:
            raise AudioValueError("PositionFrom takes a component class, and attribute names or a function")
        if not (isinstance(self.static, list | tuple | set | frozenset) and all(map(_is_class, self.static))):
            raise AudioValueError(f"static takes a list of classes, such as [AudioOccluder] (got {self.static!r:.80})")
        _Getter.all_of(self)


def _is_class(value: object) -> bool:
    return isinstance(value, type)


class _Getter:
    """Reads one value of a `PositionFrom`, which has so many numbers."""

    def __init__(self, label: str, reader: Any, sizes: tuple[int, ...]) -> None:
        self._sizes, names = sizes, [reader] if isinstance(reader, str) else reader
        is_list = isinstance(names, list | tuple) and (names is not reader or len(names) in sizes)
        if callable(reader):
            self.one, self._parts = reader, []
        elif is_list and all(isinstance(name, str) and all(map(str.isidentifier, name.split("."))) for name in names):
            self.one, self._parts = attrgetter(*names), list(map(attrgetter, names)) if names is reader else []
        else:
            counts = " or ".join(map(str, sizes))
            raise AudioValueError(f"{label} takes an attribute's name, {counts} names, or a function (got {reader!r})")

    @classmethod
    def all_of(cls, adapter: PositionFrom[Any]) -> tuple["_Getter", "_Getter | None"]:
        """For the position, and for the rotation or the facing."""
        position = cls("position", adapter.position, (2, 3))
        if adapter.rotation is not None:
            return position, cls("rotation", adapter.rotation, (4,))
        return position, None if adapter.facing is None else cls("facing", adapter.facing, (2, 3))

    def many(self, components: list[Any]) -> FloatRows | None:
        """A row of numbers for each, padded with zeros. None if any fails, or is unlike the others."""
        rows = np.zeros((len(components), max(self._sizes)), np.float32)
        try:
            for column, part in enumerate(self._parts):
                rows[:, column] = _packed(map(part, components), len(rows))
            if not self._parts:
                values = list(map(self.one, components))
                (size,) = set(map(len, values))
                if size not in self._sizes:
                    return None
                is_glm = type(values[0]) in (glm.vec2, glm.vec3)  # these are slow to iterate over
                numbers: Any = glm.array(values) if is_glm else _packed(itertools.chain(*values), size * len(rows))
                rows[:, :size] = np.reshape(numbers, (-1, size))
        except Exception:  # reading them one by one tells which
            return None
        return rows


def _packed(numbers: Iterable[float], count: int) -> FloatRows:
    return np.frombuffer(struct.pack(f"{count}f", *numbers), np.float32)


class Poses:
    """Reads anchors: the components that hold entities' positions. A tick can't raise, so faults are logged."""

    def __init__(self, adapter: PositionFrom[Any] | None, space: Space, warnings: Warnings) -> None:
        self.adapter, self.space, self._warnings = adapter, space, warnings
        self.own_type = adapter.component if adapter else None
        self._static = frozenset(adapter.static if adapter else ())
        self._position, self.turn = _Getter.all_of(adapter or PositionFrom(Transform, "position"))

    def anchor_in(self, components: dict[Any, Any]) -> Any:
        own = components.get(self.own_type)
        return components.get(Transform) if own is None else own

    def lasting_anchor_in(self, components: dict[Any, Any]) -> Any:
        """As `anchor_in`, but a static entity gets a copy of its pose."""
        own = components.get(self.own_type)
        if own is None:
            return components.get(Transform)
        return own if self._static.isdisjoint(components) else self.copy_of(own)

    def copy_of(self, anchor: Any) -> Transform:
        return Transform(glm.vec3(self.position(anchor)), glm.quat(self.rotation(anchor)))

    def is_own(self, anchor: Any) -> bool:
        return self.own_type is not None and isinstance(anchor, self.own_type)

    def position(self, anchor: Any) -> glm.vec3:
        if not (self.adapter and self.is_own(anchor)):
            return anchor.position  # type: ignore[no-any-return]
        try:
            return _as_vector(self._position.one(anchor))
        except Exception as error:
            self._warnings.once(f"the position of a {type(anchor).__name__} can't be read: {error!r}")
            return NOWHERE

    def own_positions(self, anchors: list[Any]) -> FloatRows:
        positions = self._position.many(anchors)
        return np.array(glm.array(list(map(self.position, anchors)))) if positions is None else positions

    def rotation(self, anchor: Any) -> glm.quat:
        if not (self.adapter and self.is_own(anchor)):
            return anchor.rotation  # type: ignore[no-any-return]
        try:
            convert = self.space.facing if self.adapter.rotation is None else _as_rotation
            return convert(self.turn.one(anchor)) if self.turn else glm.quat()
        except Exception as error:
            self._warnings.once(f"the facing of a {type(anchor).__name__} can't be read: {error!r}")
            return glm.quat()
