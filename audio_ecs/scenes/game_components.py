"""A game's own dataclasses, saved beside the audio."""

import dataclasses
from contextlib import suppress
from typing import Any, TypeVar

import msgspec
import numpy as np

from audio_ecs.errors import AudioValueError, SceneError, suggestion
from audio_ecs.scenes.format import COMPONENTS
from audio_ecs.systems.audio_system import AudioSystem

T = TypeVar("T", bound=type)

_MOST_NUMBERS = 4


def register_component(component: T, audio: AudioSystem, name: str | None = None) -> T:
    """Have scenes save and load a dataclass of the game's, under its class name or this one.

    Its fields may be plain data, enums, vectors such as glm's and pygame's, and other such dataclasses.
    """
    if not (isinstance(component, type) and dataclasses.is_dataclass(component)):
        raise AudioValueError(f"only a dataclass can be registered (got {component!r:.80})")
    name = name or component.__name__
    known = {**audio.game_components, **COMPONENTS}
    if known.get(name, component) is not component or component in COMPONENTS.values():
        raise AudioValueError(f"another component is saved as {name!r}; pass a different name")
    audio.game_components[name] = component
    return component


def encode_own(component: Any, cls: type) -> Any:
    """Raises unless it would load again."""
    try:
        data = msgspec.json.decode(msgspec.json.encode(component, enc_hook=_from_vector))
    except (TypeError, ValueError, msgspec.MsgspecError) as error:
        raise SceneError(f"{cls.__name__} can't be saved: {error}") from None
    loaded = decode_own(data, cls)
    for field in dataclasses.fields(cls):
        if _is_altered(before := getattr(component, field.name, None), after := getattr(loaded, field.name, None)):
            change = f"would load as {after!r:.60}, not {before!r:.60}"
            raise SceneError(f"{cls.__name__}.{field.name} {change}; give it a full annotation, such as dict[int, str]")
    return data


def _is_altered(before: Any, after: Any) -> bool:
    """Where an annotation is vague, JSON makes keys text, and lists or dicts of everything else."""
    if isinstance(after, dict):
        return not isinstance(before, dict) or any(
            k not in after or _is_altered(v, after[k]) for k, v in before.items()
        )
    if isinstance(after, tuple) and not isinstance(before, list | tuple):
        return False  # a vector, in a field that asks for a tuple
    if isinstance(after, list | tuple):
        return not isinstance(before, list | tuple) or any(map(_is_altered, before, after))
    names = [field.name for field in dataclasses.fields(after)] if dataclasses.is_dataclass(after) else []
    return any(_is_altered(getattr(before, name, None), getattr(after, name, None)) for name in names)


def decode_own(data: Any, cls: type) -> Any:
    names = [field.name for field in dataclasses.fields(cls)]
    for key in data if isinstance(data, dict) else ():
        if key not in names:
            raise SceneError(f"{cls.__name__} has no field {key!r}{suggestion(key, names)}")
    try:
        return msgspec.convert(data, cls, str_keys=True, dec_hook=_to_vector)
    except (TypeError, NameError, msgspec.ValidationError) as error:
        raise SceneError(f"{cls.__name__}: {error}") from None


def _from_vector(value: Any) -> Any:
    """Anything that can be built again from its own numbers, such as a `pygame.Vector2` or `Rect`."""
    with suppress(TypeError, ValueError):
        if len(value) <= _MOST_NUMBERS and (type(value)(*value) == value) is True:
            return list(value)
    raise TypeError(f"a {type(value).__name__} is not plain data")


def _to_vector(cls: type, value: Any) -> Any:
    numbers = isinstance(value, list) and len(value) <= _MOST_NUMBERS and all(type(n) in (int, float) for n in value)
    if numbers and hasattr(cls, "__len__") and cls is not np.ndarray and len(built := cls(*value)) == len(value):
        return built
    raise TypeError(f"{value!r:.80} can't be read as a {cls.__name__}")
