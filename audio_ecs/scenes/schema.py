"""The JSON Schema of scene files, for editors."""

import dataclasses
from functools import cache
from typing import Annotated, Any, Union, cast

import msgspec
from msgspec import Meta

from audio_ecs.components import kinds
from audio_ecs.components.scene import Setup
from audio_ecs.scenes.format import COMPONENTS, Entity, Name, Section, scene_type
from audio_ecs.scenes.plain import PLAYERS_OWN, subtypes


def scene_schema() -> dict[str, Any]:
    """It describes the files that `save_scene` writes. Loading also forgives such things as letter case."""
    fields: list[Any] = [(name, _struct(cls), None) for name, cls in COMPONENTS.items()]
    components = msgspec.defstruct("Components", fields)  # open, for the game's own
    entity = msgspec.defstruct("SceneEntity", [("components", components, None)], bases=(Entity,))
    sections = {name: _type(kind) for name, kind in Setup.kinds.items()}
    schema = msgspec.json.schema(scene_type(sections, entity))  # type: ignore[arg-type]
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}


@cache
def _struct(cls: Any, tagged: bool = False, barred: tuple[str, ...] = ()) -> Any:
    fields: list[Any] = []
    for field in dataclasses.fields(cls):
        if field.name not in PLAYERS_OWN and field.name not in barred:
            required = field.default is dataclasses.MISSING and field.default_factory is dataclasses.MISSING
            default = msgspec.UNSET if field.default is dataclasses.MISSING else field.default
            fields.append((field.name, _type(cls.kinds[field.name]), msgspec.NODEFAULT if required else default))
    name, about = cls.__name__ + "Defaults" * bool(barred), {"__doc__": (cls.__doc__ or "").partition("\n")[0]}
    return msgspec.defstruct(name, fields, bases=(Section,), namespace=about, kw_only=True, tag=tagged or None)


def _type(kind: kinds.Kind) -> Any:
    match kind:
        case kinds.Number(low, high):
            return Annotated[float, Meta(ge=low, le=high)]
        case kinds.Whole(low, high):
            return Annotated[int, Meta(ge=low, le=high)]
        case kinds.Boolean():
            return bool
        case kinds.Text() | kinds.FilePath():
            return Name
        case kinds.Choice(options):
            return options
        case kinds.Coordinates():
            return Annotated[list[float], Meta(min_length=2, max_length=3)]
        case kinds.Quaternion():
            return tuple[float, float, float, float]
        case kinds.Interval(end):
            # Not a tuple: beside a bounded number in a union, that crashes msgspec 0.23.
            return _type(end) | Annotated[list[float], Meta(min_length=2, max_length=2)]
        case kinds.Maybe(inner):
            return _type(inner) | None
        case kinds.ListOf(item):
            return list[_type(item)]  # type: ignore[misc]
        case kinds.OneOrMore(item):
            return _type(item) | list[_type(item)]  # type: ignore[misc]
        case kinds.MapOf(item):
            return dict[str, _type(item)]  # type: ignore[misc]
        case kinds.SomeFields(base, barred):
            return _struct(base, barred=barred)
        case kinds.Part(base, shorthand):
            choices = [_struct(cast(Any, cls), tagged=True) for cls in subtypes(base).values()] or [_struct(base)]
            return Union[(*choices, *([str, list] if shorthand else []))]
    raise TypeError(f"{kind} has no schema")
