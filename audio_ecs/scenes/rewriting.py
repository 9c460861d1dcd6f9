"""Load values into the objects that a game already has, as it may hold on to them and go on writing to them."""

import dataclasses
from typing import Any, TypeVar, cast

from audio_ecs.components.base import Component
from audio_ecs.components.spatial import Transform

T = TypeVar("T")


class Rewriter:
    """Watchers aren't told. An object that is shared is rewritten only once, and its other places get new ones."""

    def __init__(self) -> None:
        self._done: dict[int, object] = {}

    def rewrite(self, old: Any, new: T) -> T:
        """`old` with the values of `new`, if it can take them; else `new`."""
        loaded: Any = new
        if type(old) is not type(new) or old is new or id(old) in self._done:
            return new
        if isinstance(old, list):
            unused = list(old)
            loaded = [self.rewrite(_take(unused, type(item)), item) for item in loaded]
            if loaded != old:  # it may be one of the game's presets, so it isn't edited
                return cast(T, loaded)
        elif isinstance(old, Transform):
            old.position.xyz, old.rotation = loaded.position, loaded.rotation
        elif isinstance(old, Component):
            before = {name: vars(old).pop(name) for name in vars(old).keys() & old.kinds.keys()}
            vars(old).update({name: self.rewrite(before.get(name), value) for name, value in vars(new).items()})
        elif dataclasses.is_dataclass(old) and not old.__dataclass_params__.frozen:  # type: ignore[union-attr]
            for field in dataclasses.fields(old):
                if hasattr(new, field.name):
                    setattr(old, field.name, getattr(new, field.name))
        else:
            return new
        self._done[id(old)] = old
        return cast(T, old)


def _take(items: list[Any], cls: type) -> Any:
    return next((items.pop(index) for index, item in enumerate(items) if type(item) is cls), None)
