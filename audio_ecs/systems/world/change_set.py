"""Refresh a large `Membership` in proportion to what has changed, and not to its size.

esper keeps a set of entities for each type of component, and calls its `add` or `discard` whenever one comes,
goes or is replaced. Here those sets are swapped for ones that take notes.
"""

from typing import Any, TypeVar

import esper

from audio_ecs.components.spatial import Transform
from audio_ecs.systems.world.membership import Member, Membership
from audio_ecs.systems.world.positions import Poses

C = TypeVar("C")

_LARGE = 200
"""With fewer members, looking at each is quick, and esper's tables are left alone."""
_KEPT_NOTES = 4096


class _NotingSet(set[int]):
    def __init__(self, entities: Any = ()) -> None:
        super().__init__(entities)
        self.notes: list[int] = []
        self.forgotten = 0

    def add(self, entity: int) -> None:
        set.add(self, entity)
        self._note(entity)

    def discard(self, entity: Any) -> None:
        set.discard(self, entity)
        self._note(entity)

    def __reduce__(self) -> tuple[Any, ...]:
        return set, (list(self),)

    def _note(self, entity: int) -> None:
        self.notes.append(entity)
        if len(self.notes) == 2 * _KEPT_NOTES:
            del self.notes[:_KEPT_NOTES]
            self.forgotten += _KEPT_NOTES


class TrackedMembership(Membership[C]):
    def __init__(self, component_type: type[C], poses: Poses) -> None:
        super().__init__(component_type, poses)
        self._types = [kind for kind in (component_type, Transform, poses.own_type) if kind]
        self._bookmarks: list[tuple[_NotingSet | None, int]] = []

    def refresh(self) -> tuple[list[Member[C]], list[Member[C]], list[Member[C]]]:
        touched = self._touched() if self._bookmarks else None
        changes = super().refresh() if touched is None else ([], [], [])
        for entity in sorted(touched or ()):
            for members, more in zip(changes, self.refresh_one(entity), strict=True):
                members.extend(more)
        self._bookmarks = [_bookmark(kind) for kind in self._types] if len(self.members) >= _LARGE else []
        return changes

    def _touched(self) -> set[int] | None:
        """The entities that may have changed since the bookmarks, or None if the notes can't tell."""
        members = self.members
        touched = {entity for entity in esper._dead_entities if entity in members}
        for kind, (entities, read) in zip(self._types, self._bookmarks, strict=True):
            if esper._components.get(kind) is not entities or (entities is not None and read < entities.forgotten):
                return None
            if entities is not None:
                notes = entities.notes[read - entities.forgotten :]
                touched.update(notes if kind is self._types[0] else filter(members.__contains__, notes))
        return touched


def _bookmark(kind: type) -> tuple[_NotingSet | None, int]:
    entities = esper._components.get(kind)
    if entities is None:
        return None, 0
    if not isinstance(entities, _NotingSet):
        entities = esper._components[kind] = _NotingSet(entities)
    return entities, entities.forgotten + len(entities.notes)
