"""Load values into the objects that a game already has, as it may hold on to them and go on writing to them."""

import dataclasses
from typing import Any, TypeVar, cast

from audio_ecs.components.base import Component, Tunable
from audio_ecs.components.spatial import Transform

T = TypeVar("T")


class Rewriter:
    """Observers aren't told. An object that is shared is rewritten only once, and its other places get new ones.

    What may be one of the game's constants is never edited: a list, a `Tunable` that it hasn't written to, and
    any component of its own but the one that holds an entity's position.
    """

    def __init__(self, position_type: type | None) -> None:
        self._position_type = position_type
        self._done: dict[int, object] = {}

    def rewrite(self, old: Any, new: T) -> T:
        """`old` with the values of `new`, if it can take them; else `new`."""
        loaded: Any = new
        if type(old) is not type(loaded) or old is loaded:
            return new
        if id(old) in self._done:
            return cast(T, old if isinstance(old, Tunable) and old == loaded else loaded)
        if isinstance(old, list):
            unused = list(old)
            loaded = [self.rewrite(_take(unused, type(item)), item) for item in loaded]
            if loaded != old:
                return cast(T, loaded)
        elif isinstance(old, Transform):
            old.position.xyz, old.rotation = loaded.position, loaded.rotation
        elif isinstance(old, Component):
            vars(new).update({name: self.rewrite(vars(old).get(name), value) for name, value in vars(new).items()})
            if isinstance(old, Tunable) and not old.was_written_to and old != new:
                return new
            vars(old).update(vars(new))
            for name in vars(old).keys() & old.kinds.keys() - vars(new).keys():
                del vars(old)[name]
        elif self._holds_position(old) and not loaded.__dataclass_params__.frozen:
            derived = getattr(new, "__dict__", ())  # as by `__post_init__`
            for name in {*(field.name for field in dataclasses.fields(loaded)), *derived}:
                if hasattr(new, name):
                    setattr(old, name, getattr(new, name))
        else:
            return new
        self._done[id(old)] = old
        return cast(T, old)

    def _holds_position(self, component: object) -> bool:
        return type(component) is self._position_type


def _take(items: list[Any], cls: type) -> Any:
    return next((items.pop(index) for index, item in enumerate(items) if type(item) is cls), None)
