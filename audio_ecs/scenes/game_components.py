"""A game's own dataclasses, saved beside the audio."""

import dataclasses
from typing import Any, TypeVar

import msgspec
from pyglm import glm

from audio_ecs.errors import AudioValueError, SceneError, suggestion
from audio_ecs.scenes.format import COMPONENTS
from audio_ecs.systems.audio_system import AudioSystem

T = TypeVar("T", bound=type)

_GLM_TYPES = (glm.vec2, glm.vec3, glm.vec4, glm.ivec2, glm.ivec3, glm.dvec2, glm.dvec3, glm.quat)


def register_component(component: T, audio: AudioSystem, name: str | None = None) -> T:
    """Have scenes save and load a dataclass of the game's, under its class name or this one.

    Its fields may be plain data, enums, glm vectors and quaternions, and other such dataclasses.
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
        data = msgspec.json.decode(msgspec.json.encode(component, enc_hook=_from_glm))
    except (TypeError, ValueError, msgspec.MsgspecError) as error:
        raise SceneError(f"{cls.__name__} can't be saved: {error}") from None
    decode_own(data, cls)
    return data


def decode_own(data: Any, cls: type) -> Any:
    names = [field.name for field in dataclasses.fields(cls)]
    for key in data if isinstance(data, dict) else ():
        if key not in names:
            raise SceneError(f"{cls.__name__} has no field {key!r}{suggestion(key, names)}")
    try:
        return msgspec.convert(data, cls, str_keys=True, dec_hook=_to_glm)
    except (TypeError, NameError, msgspec.ValidationError) as error:
        raise SceneError(f"{cls.__name__}: {error}") from None


def _from_glm(value: Any) -> Any:
    if not isinstance(value, _GLM_TYPES):
        raise TypeError(f"a {type(value).__name__} is not plain data")
    return value.to_list()


def _to_glm(cls: type, value: Any) -> Any:
    if cls not in _GLM_TYPES or not isinstance(value, list) or len(value) != len(cls()):
        raise TypeError(f"{value!r:.80} can't be read as a {cls.__name__}")
    return cls(*value)
