"""Notice components coming and going, of which esper tells nobody.

Only this module and `change_set` touch esper's private tables. Its public queries rebuild a list of every match after
any spawn, can't tell a reused id from the old entity, and go on returning entities that await deletion.
"""

from collections.abc import Iterable, Iterator
from typing import Any, Generic, TypeVar

import esper

from audio_ecs.components.spatial import Transform
from audio_ecs.systems.world.change_set import ChangeSet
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
    """An entity that has a component of some type."""

    __slots__ = ("anchor", "component", "entity", "own", "record", "state", "transform")

    def __init__(self, entity: int, record: Record, component: C, poses: Poses) -> None:
        self.entity, self.record, self.component = entity, record, component
        self.state: Any = None
        """Whatever the engine keeps for it."""
        self.find_anchor(poses)

    def find_anchor(self, poses: Poses) -> None:
        self.anchor = poses.lasting_anchor_in(self.record)
        self.transform, self.own = self.record.get(Transform), self.record.get(poses.own_type)


class Tracker(Generic[C]):
    """Is told of the members that come and go. After an interrupt, a new one is given all the members again."""

    def add(self, member: Member[C]) -> None:
        pass

    def remove(self, member: Member[C]) -> None:
        pass

    def move(self, member: Member[C]) -> None:
        """Another component, or none, now holds its position."""
        self.remove(member)
        self.add(member)

    def after_changes(self) -> None:
        """Some component has come or gone, perhaps on an entity that is no member."""


class Membership(Generic[C]):
    """The entities of one world that have a component of one type."""

    def __init__(self, component_type: type[C], poses: Poses) -> None:
        self.members: dict[int, Member[C]] = {}
        self._type, self._poses = component_type, poses
        self._changes = ChangeSet([kind for kind in (component_type, Transform, poses.own_type) if kind])

    def __iter__(self) -> Iterator[Member[C]]:
        return iter(self.members.values())

    def hand_to(self, tracker: Tracker[C]) -> None:
        self.tracker = tracker
        for member in self:
            tracker.add(member)

    def refresh(self) -> None:
        """Compare with the current world, and tell the tracker what differs."""
        members, present = self.members, esper._components.get(self._type, ())
        if members or present:
            changed = self._changes.since_mark(members)
            for entity in sorted(self._scan(present) if changed is None else changed):
                self.find(entity)
            self._changes.mark(len(members))
        self.tracker.after_changes()

    def find(self, entity: int) -> Member[C] | None:
        """As `refresh`, for one entity."""
        member, record = self.members.get(entity), record_of(entity)
        component = None if record is None or entity in esper._dead_entities else record.get(self._type)
        if member and member.record is record and member.component is component:
            if record.get(Transform) is not member.transform or record.get(self._poses.own_type) is not member.own:
                member.find_anchor(self._poses)
                self.tracker.move(member)
            return member
        if member:
            self.tracker.remove(member)
            del self.members[entity]
        if record is None or component is None:
            return None
        member = self.members[entity] = Member(entity, record, component, self._poses)
        self.tracker.add(member)
        return member

    def reread_static_poses(self) -> None:
        for member in self:
            if member.own is not None and member.anchor is not member.own:
                member.find_anchor(self._poses)
                self.tracker.move(member)

    def clear(self) -> None:
        for member in list(self):
            self.tracker.remove(member)
            del self.members[member.entity]
        self._changes.mark(0)

    def _scan(self, present: Iterable[int]) -> set[int]:
        """The entities that may have changed, by looking at each."""
        members, kind, own, find = self.members, self._type, self._poses.own_type, esper._entities.get
        changed = {
            entity
            for entity, member in members.items()
            if (record := find(entity)) is not member.record
            or record.get(kind) is not member.component
            or record.get(Transform) is not member.transform
            or (own and record.get(own) is not member.own)
        }
        return changed | (members.keys() & esper._dead_entities) | set(present).difference(members)
