"""Components to and from plain data, by the kinds of their fields. A new field needs no edit here."""

import dataclasses
from collections.abc import Callable, Iterator
from enum import Enum
from functools import cache
from typing import Any, TypeVar

from pyglm import glm

from audio_ecs.components import kinds
from audio_ecs.components.base import Component
from audio_ecs.components.settings import PREFERENCES
from audio_ecs.errors import AudioError, SceneError, suggestion

C = TypeVar("C", bound=Component)
Convert = Callable[[Any], Any]

PLAYERS_OWN = {*PREFERENCES, "user_volume"}
"""Fields that no scene holds."""
_LARGEST_FLOAT32 = 3e38
_FOUR_DECIMALS = 1e4


@cache
def subtypes(base: type) -> dict[str, type[Component]]:
    """The library's classes that can stand for `base`, by name, if it is only a base."""

    def leaves(parent: Any) -> Iterator[type]:
        children = [child for child in parent.__subclasses__() if child.__module__.startswith("audio_ecs.")]
        yield from (leaf for child in children for leaf in leaves(child)) if children else [parent]

    return {leaf.__name__: leaf for leaf in leaves(base) if leaf is not base}


def _within(place: object, convert: Convert, value: Any) -> Any:
    try:
        return convert(value)
    except AudioError as error:
        raise SceneError(f"{place}: {error}") from None


class _Converter:
    """Walks kinds in either direction. Each file or name passes through `rename`."""

    def __init__(self, rename: Callable[[str], str]) -> None:
        self._rename = rename
        self._by_class: dict[type, dict[str, Convert]] = {}

    def _part(self, base: Any, value: Any) -> Any:
        raise TypeError(base)

    def _fields(self, cls: type[Component], fields: dict[str, Any]) -> dict[str, Any]:
        converters = self._by_class.get(cls)
        if converters is None:
            found = {name: self._converter(kind) for name, kind in cls.kinds.items()}
            converters = self._by_class[cls] = {name: convert for name, convert in found.items() if convert}
        for name, value in fields.items():
            if name in converters and value is not None:
                try:
                    fields[name] = converters[name](value)
                except AudioError as error:
                    raise SceneError(f"{cls.__name__}.{name}: {error}") from None
        return fields

    def _converter(self, kind: kinds.Kind) -> Convert | None:
        """None if the value is the same either way. A value of the wrong type is left for its kind to refuse."""
        if isinstance(kind, kinds.FilePath):
            return lambda name: self._rename(name) if isinstance(name, str) and name else name
        if isinstance(kind, kinds.Part):
            return lambda value: (
                value if kind.shorthand and not isinstance(value, dict | Component) else self._part(kind.base, value)
            )
        if isinstance(kind, kinds.SomeFields):
            return lambda value: self._fields(kind.base, dict(value)) if isinstance(value, dict) else value
        if isinstance(kind, kinds.Maybe):
            return self._converter(kind.kind)
        if not isinstance(kind, kinds.ListOf | kinds.OneOrMore | kinds.MapOf):
            return None
        each = self._converter(kind.kind) or (lambda item: item)

        def convert(value: Any) -> Any:
            if type(value) is str:
                return each(value)
            if isinstance(value, list | tuple) and not isinstance(kind, kinds.MapOf):
                return [_within(f"item {index}", each, item) for index, item in enumerate(value)]
            if isinstance(value, dict) and isinstance(kind, kinds.MapOf):
                return {str(key): _within(repr(key), each, item) for key, item in value.items()}
            return each(value) if isinstance(value, str) else value

        return convert


class Encoder(_Converter):
    def __init__(self, rename: Callable[[str], str]) -> None:
        super().__init__(rename)
        self._layouts: dict[tuple[Any, ...], tuple[list[str], list[tuple[str, Any]], bool]] = {}

    def encode(self, value: Component, cls: type[Component], omit: Any = None) -> dict[str, Any]:
        """The fields that were set, in the order of the class."""
        given = vars(value)
        layout = self._layouts.get(key := (cls, *given))
        if layout is None:
            names = [name for name in cls.kinds if name in given and name not in PLAYERS_OWN]
            made = [(f.name, f.default_factory()) for f in dataclasses.fields(cls) if callable(f.default_factory)]
            containers = (kinds.ListOf, kinds.MapOf, kinds.SomeFields)
            layout = self._layouts[key] = names, made, any(isinstance(kind, containers) for kind in cls.kinds.values())
        names, made, has_containers = layout
        # Writes one at a time and edits in place can leave what a load would refuse.
        if has_containers or type(given.get("clip")) is list:
            value.check_all()
        else:
            value.check_together()
        fields = {name: given[name] for name in names}
        for name, default in made:
            if fields[name] == default:
                del fields[name]
        for name in omit or ():
            fields.pop(name, None)
        return self._fields(cls, fields)

    def _part(self, base: Any, value: Any) -> Any:
        choices = subtypes(base)
        if not choices:
            return self.encode(value, base)
        cls = next((cls for cls in type(value).__mro__ if choices.get(cls.__name__) is cls), None)
        if cls is None:
            raise SceneError(f"{value!r:.80} can't be saved{suggestion('', choices)}")
        return {"type": cls.__name__, **self.encode(value, cls)}

    def _converter(self, kind: kinds.Kind) -> Convert | None:
        if isinstance(kind, kinds.Coordinates):
            return _short_numbers
        if isinstance(kind, kinds.Quaternion):
            return lambda rotation: _finite(rotation.to_list())
        if isinstance(kind, kinds.Choice | kinds.Text):
            return lambda text: text.value if isinstance(text, Enum) else text
        return list if isinstance(kind, kinds.Interval) else super()._converter(kind)


class Decoder(_Converter):
    def decode(self, data: Any, cls: type[C]) -> C:
        if type(data) is not dict:
            example = f'{{"{next(iter(cls.kinds), "type")}": ...}}'
            raise SceneError(f"{cls.__name__} must be an object of fields, such as {example} (got {data!r:.80})")
        if not PLAYERS_OWN.isdisjoint(data) and (own := PLAYERS_OWN & data.keys() & cls.kinds.keys()):
            raise SceneError(f"{cls.__name__}.{min(own)} is the player's own preference, which a scene can't set")
        return cls.from_fields(self._fields(cls, data.copy()))

    def _part(self, base: Any, value: Any) -> Any:
        choices = subtypes(base)
        if not choices or not isinstance(value, dict | str):
            return self.decode(value, base)
        fields: dict[str, Any] = {"type": value} if isinstance(value, str) else value.copy()
        name = fields.pop("type", "")
        cls = next((cls for known, cls in choices.items() if known.lower() == str(name).lower()), None)
        if cls is None:
            problem = f"there is no type {name!r:.80}" if name else 'it needs a "type"'
            raise SceneError(problem + suggestion(name, choices))
        return self.decode(fields, cls)

    def _converter(self, kind: kinds.Kind) -> Convert | None:
        if isinstance(kind, kinds.Quaternion):
            return lambda rotation: _finite(rotation, "a quaternion, [w, x, y, z]")
        return _position if isinstance(kind, kinds.Coordinates) else super()._converter(kind)


def _finite(numbers: Any, shape: str = "[x, y] or [x, y, z]") -> Any:
    try:
        if sum(map(abs, numbers)) < _LARGEST_FLOAT32 and bool not in map(type, numbers):
            return numbers
    except (TypeError, OverflowError):
        pass
    raise SceneError(f"must be {shape}, of finite numbers (got {numbers!r:.80})")


def _position(numbers: Any) -> Any:
    if type(numbers) is list and len(numbers) == 3:
        x, y, z = numbers
        if type(x) is type(y) is type(z) is float and x * x + y * y + z * z < _LARGEST_FLOAT32:  # as it is saved
            return glm.vec3(x, y, z)
    return _finite(numbers)


def _short_numbers(vector: glm.vec3) -> Any:
    """0.1 rather than 0.10000000149, where both are the same float32."""
    short = glm.round(glm.dvec3(vector) * _FOUR_DECIMALS) / _FOUR_DECIMALS  # type: ignore[call-overload]
    return _finite((short if glm.vec3(short) == vector else vector).to_list())
