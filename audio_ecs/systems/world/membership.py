"""Notice components coming and going, of which esper tells nobody.

Only this module and `journal` touch esper's private tables. Its public queries rebuild a list of every match after
any spawn, can't tell a reused id from the old entity, and go on returning entities that await deletion.
"""

from collections.abc import Iterable, Iterator
from typing import Any, Generic, TypeVar

import esper

from audio_ecs.components.spatial import Transform
from audio_ecs.systems.world.positions import Poses

C = TypeVar("C")
Record = dict[Any, Any]
"""An entity's components by type. The dict's identity is the entity's."""


class _Probe:
    """No entity has one. The cached list of them is replaced whenever any entity or component comes or goes."""


def structure_token() -> object:
    """The same object as last time if no component has come or gone in the current world."""
    return object() if esper._dead_entities else esper.get_component(_Probe)


def record_of(entity: int) -> Record | None:
    """Also for an entity that awaits deletion."""
    return esper._entities.get(entity)


def entities_with(classes: Iterable[type]) -> set[int]:
    """Those that have any of them, and don't await deletion."""
    return set[int]().union(*(esper._components.get(cls, ()) for cls in classes)) - esper._dead_entities


def is_alive(entity: int, record: Record) -> bool:
    return esper._entities.get(entity) is record and entity not in esper._dead_entities


class Member(Generic[C]):
    __slots__ = ("component", "entity", "own", "record", "state", "transform")

    def __init__(self, entity: int, record: Record, component: C, own_type: type | None) -> None:
        self.entity, self.record, self.component = entity, record, component
        self.transform, self.own = record.get(Transform), record.get(own_type)
        self.state: Any = None
        """Whatever the processor keeps for it."""

    @property
    def anchor(self) -> Any:
        return self.transform if self.own is None else self.own


class Membership(Generic[C]):
    """The entities of one world that have a component of one type."""

    def __init__(self, component_type: type[C], poses: Poses) -> None:
        self.members: dict[int, Member[C]] = {}
        self._type, self._own_type = component_type, poses.own_type

    def __iter__(self) -> Iterator[Member[C]]:
        return iter(self.members.values())

    def refresh(self) -> tuple[list[Member[C]], list[Member[C]], list[Member[C]]]:
        """Compare with the current world. Returns the members that have gone, have a new anchor, and have come."""
        members, kind, own = self.members, self._type, self._own_type
        present, dead, records = esper._components.get(kind, set()), esper._dead_entities, esper._entities
        if not (members or present):
            return [], [], []
        find = records.get
        suspects = [
            member
            for entity, member in members.items()
            if (record := find(entity)) is not member.record
            or record.get(kind) is not member.component
            or record.get(Transform) is not member.transform
            or (own and record.get(own) is not member.own)
        ]
        suspects += [members[entity] for entity in dead if entity in members]
        gone, moved = [], []
        for member in suspects:
            if self._still_holds(member):
                moved.append(member)
            elif members.pop(member.entity, None):
                gone.append(member)
        newcomers = sorted(present - members.keys() - dead) if len(present) != len(members) else []
        return gone, moved, [self._add(entity, records[entity]) for entity in newcomers]

    def refresh_one(self, entity: int) -> tuple[list[Member[C]], list[Member[C]], list[Member[C]]]:
        """As `refresh`, for one entity."""
        member = self.members.get(entity)
        if member:
            anchor = member.anchor
            if self._still_holds(member):
                return [], [] if member.anchor is anchor else [member], []
            del self.members[entity]
        record = record_of(entity)
        holds = record is not None and self._type in record and is_alive(entity, record)
        return [member] if member else [], [], [self._add(entity, record)] if record and holds else []

    def _still_holds(self, member: Member[C]) -> bool:
        record = member.record
        if not is_alive(member.entity, record) or record.get(self._type) is not member.component:
            return False
        member.transform, member.own = record.get(Transform), record.get(self._own_type)
        return True

    def _add(self, entity: int, record: Record) -> Member[C]:
        member = self.members[entity] = Member(entity, record, record[self._type], self._own_type)
        return member
