"""The kinds of value a field can hold. Each checks and converts what a game writes.

A field names its kind in its annotation. The scene format and its schema are derived from the same kinds.
"""

import math
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from numbers import Integral, Real
from typing import TYPE_CHECKING, Annotated, Any, Generic, TypeAlias, TypeVar

import numpy as np
from pyglm import glm

from audio_ecs.errors import suggestion

HUGE = 1e12
"""No number may be larger, which keeps squares and frame counts finite."""


class Kind(ABC):
    @abstractmethod
    def check(self, value: Any) -> Any:
        """Return the value to store, or raise ValueError with the rest of a sentence about the field."""


@dataclass(frozen=True)
class Number(Kind):
    low: float = -HUGE
    high: float = HUGE
    clamps_low: bool = False

    def check(self, value: Any) -> float:
        if type(value) is not float:
            if isinstance(value, bool) or not isinstance(value, (int, Real)):
                raise ValueError("must be a number")
            value = float(min(max(value, -2 * HUGE), 2 * HUGE))
        if self.low <= value <= self.high:
            return value  # type: ignore[no-any-return]
        if not math.isfinite(value):
            raise ValueError("must be a finite number")
        if value > self.high:
            raise ValueError(f"must be at most {self.high:g}")
        if self.clamps_low:
            return self.low
        raise ValueError(f"must be at least {self.low:g}")


@dataclass(frozen=True)
class Whole(Kind):
    low: int = -(2**31)
    high: int = 2**31 - 1

    def check(self, value: Any) -> int:
        whole = isinstance(value, (int, Integral)) or (isinstance(value, float) and value.is_integer())
        if isinstance(value, bool) or not whole or not self.low <= value <= self.high:
            raise ValueError(f"must be a whole number from {self.low} to {self.high}")
        return int(value)


@dataclass(frozen=True)
class Boolean(Kind):
    def check(self, value: Any) -> bool:
        if value is True or value is False:
            return value
        if isinstance(value, (int, np.bool_)) and value in (0, 1):
            return bool(value)
        raise ValueError("must be True or False")


@dataclass(frozen=True)
class Text(Kind):
    def check(self, value: Any) -> str:
        if not isinstance(value, str) or not value:
            raise ValueError("must be a name")
        return value


@dataclass(frozen=True)
class FilePath(Kind):
    """A path as the system takes it. Anything with an `__fspath__` gives its own."""

    def check(self, value: Any) -> str:
        name = value if type(value) is str or not isinstance(value, os.PathLike) else os.fspath(value)
        if not isinstance(name, str) or not name:
            raise ValueError("must be a path or a name")
        return name


@dataclass(frozen=True)
class FileOrName(FilePath):
    """The name of a clip, cue or piece, or a file's path that serves as one. A `Clip` gives its own."""

    def check(self, value: Any) -> str:
        if type(value) is str and value and "\\" not in value:
            return value
        return portable_name(super().check(value))


def portable_name(name: str) -> str:
    """With forward slashes, so that a `Path` and a string name the same clip on every system."""
    return name.replace("\\", "/")


@dataclass(frozen=True)
class Choice(Kind):
    options: type[StrEnum]

    def check(self, value: Any) -> StrEnum:
        try:
            return self.options(value.lower())
        except (ValueError, AttributeError):
            raise ValueError(f"has no such choice{suggestion(value, self.options)}") from None


@dataclass(frozen=True)
class Coordinates(Kind):
    """A `glm.vec3` is kept itself, so that edits to it are heard. Any other 2 or 3 numbers are copied."""

    def check(self, value: Any) -> glm.vec3:
        if type(value) is glm.vec3:
            return value
        try:
            if type(value) is tuple and len(value) == 3 and type(value[2]) is float:
                return glm.vec3(*value)
            if not isinstance(value, (str, bytes)) and 2 <= len(value) <= 3:
                return glm.vec3(float(value[0]), float(value[1]), float(value[2]) if len(value) == 3 else 0.0)
        except (TypeError, ValueError, KeyError, OverflowError):
            pass
        raise ValueError("must be 2 or 3 numbers")


@dataclass(frozen=True)
class Quaternion(Kind):
    def check(self, value: Any) -> glm.quat:
        if type(value) is glm.quat:
            return value
        try:
            w, x, y, z = map(float, value)
        except (TypeError, ValueError, OverflowError):
            raise ValueError("must be a quaternion: w, x, y, z") from None
        return glm.quat(w, x, y, z)


@dataclass(frozen=True)
class Maybe(Kind):
    kind: Kind

    def check(self, value: Any) -> Any:
        return None if value is None else self.kind.check(value)


@dataclass(frozen=True)
class Part(Kind):
    """Another component, of this class or a subclass. With `shorthand`, its first fields can stand for it."""

    base: type
    shorthand: bool = False

    def check(self, value: Any) -> Any:
        if isinstance(value, self.base):
            return value
        if not self.shorthand:
            raise ValueError(f"takes only {self.base.__name__} objects")
        return self.base(*value) if isinstance(value, (list, tuple)) else self.base(value)


@dataclass(frozen=True)
class SomeFields(Kind):
    """A dict of values for another component's fields."""

    base: Any
    barred: tuple[str, ...]

    def check(self, value: Any) -> dict[str, Any]:
        if not isinstance(value, dict) or any(name in value for name in self.barred):
            raise ValueError(f"must be a dict of {self.base.__name__} fields, other than {' and '.join(self.barred)}")
        return {name: self.base.check_field(name, item) for name, item in value.items()}


@dataclass(frozen=True)
class Interval(Kind):
    """A lowest and a highest number. One number stands for both."""

    kind: Number

    def check(self, value: Any) -> tuple[float, float]:
        ends = [self.kind.check(end) for end in (value if isinstance(value, (list, tuple)) else (value, value))]
        if len(ends) != 2 or ends[0] > ends[1]:
            raise ValueError("must be a number, or a lowest and a highest")
        return ends[0], ends[1]


@dataclass(frozen=True)
class ListOf(Kind):
    """A list is kept itself, so that edits to it are heard. Whoever reads it must check it again."""

    kind: Kind

    def check(self, value: Any) -> list[Any]:
        if not isinstance(value, (list, tuple)):
            raise ValueError("must be a list")
        items = [self.kind.check(item) for item in value]
        if isinstance(value, list) and all(new is old for new, old in zip(items, value, strict=True)):
            return value
        return items


@dataclass(frozen=True)
class MapOf(Kind):
    """A dict from names to values. With a `usual_key`, one value can stand for it."""

    kind: Kind
    usual_key: str | None = None
    portable_keys: bool = False

    def check(self, value: Any) -> dict[str, Any]:
        if self.usual_key and not isinstance(value, dict):
            value = {self.usual_key: value}
        if not isinstance(value, dict) or not all(isinstance(key, str) for key in value):
            raise ValueError("must be a dict with names as keys")
        return {portable_name(k) if self.portable_keys else k: self.kind.check(item) for k, item in value.items()}


@dataclass(frozen=True)
class OneOrMore(Kind):
    kind: Kind

    def check(self, value: Any) -> Any:
        if type(value) is str or not isinstance(value, list | tuple):
            return self.kind.check(value)
        if not value:
            raise ValueError("must not be empty")
        return ListOf(self.kind).check(value)


VectorLike: TypeAlias = Iterable[float] | glm.vec2 | glm.vec3
PathOrName: TypeAlias = str | os.PathLike[str]

ENTITY = Whole(0, 2**63)
SECONDS = Number(0, 1e9)

Switch = Annotated[bool, Boolean()]
Name = Annotated[str, Text()]
Volume = Annotated[float, Number(0, 1000, clamps_low=True)]
Fraction = Annotated[float, Number(0, 1)]
NonNegative = Annotated[float, Number(0)]
Seconds = Annotated[float, SECONDS]

Read = TypeVar("Read")
Written = TypeVar("Written")

if TYPE_CHECKING:

    class Converted(Generic[Read, Written]):
        """Tells a type checker that a field takes more types than it gives back."""

        def __get__(self, owner: object, owner_type: type | None = None) -> Read: ...
        def __set__(self, owner: object, value: Written) -> None: ...

    Vector: TypeAlias = Converted[glm.vec3, VectorLike]
    OptionalVector: TypeAlias = Converted[glm.vec3 | None, VectorLike | None]
    Rotation: TypeAlias = Converted[glm.quat, glm.quat | Iterable[float]]
    File: TypeAlias = Converted[str, PathOrName]
    OptionalFile: TypeAlias = Converted[str | None, PathOrName | None]
    Files: TypeAlias = Converted[list[str], Sequence[PathOrName]]
else:
    Vector = Annotated[glm.vec3, Coordinates()]
    OptionalVector = Annotated[glm.vec3 | None, Maybe(Coordinates())]
    Rotation = Annotated[glm.quat, Quaternion()]
    File = Annotated[str, FileOrName()]
    OptionalFile = Annotated[str | None, Maybe(FileOrName())]
    Files = Annotated[list[str], ListOf(FileOrName())]


def is_finite(vector: glm.vec3) -> bool:
    """By the kernels' own test, which a vector also fails if its square overflows."""
    return glm.dot(vector, vector) < math.inf


def fresh(factory: Callable[[], Any]) -> Any:
    """A default made anew for each instance: glm values are mutable, and dataclasses would share one."""
    return field(default_factory=factory)


def unset() -> Any:
    """None, as the default of a converted field."""
    return None
