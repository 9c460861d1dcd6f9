"""What the engine remembers of each esper world, and the one poll that sees components come and go."""

from collections.abc import Callable
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

import esper

from audio_ecs.components.scene import AUDIO_COMPONENTS
from audio_ecs.systems.world.membership import Membership, Record, Tracker, structure_token
from audio_ecs.systems.world.positions import Poses

C = TypeVar("C")
TrackerMakers = dict[type, Callable[["World"], Tracker[Any]]]


class World:
    def __init__(self, name: str, poses: Poses, makers: TrackerMakers) -> None:
        self.name, self._makers = name, makers
        self.followers: WeakKeyDictionary[Any, tuple[int, Record]] = WeakKeyDictionary()
        """The entity that each `Sound` follows. One that has ended stays while the game may play it again."""
        self.scenes: dict[str, list[tuple[int, Record]]] = {}
        """The entities that each scene file made."""
        self._memberships: dict[type, Membership[Any]] = {cls: Membership(cls, poses) for cls in AUDIO_COMPONENTS}
        self.trackers: dict[type, Any] = {}
        self._token: object = None
        self.rebuild_trackers()

    def having(self, component_type: type[C]) -> Membership[C]:
        """As of the last poll."""
        return self._memberships[component_type]

    def poll(self) -> None:
        """Catch up with esper, whose current world this must be."""
        if (token := structure_token()) is not self._token:
            for membership in self._memberships.values():
                membership.refresh()
            self._token = token

    def reread_static_poses(self) -> None:
        for membership in self._memberships.values():
            membership.reread_static_poses()

    def rebuild_trackers(self) -> None:
        self._token = None
        for cls, membership in self._memberships.items():
            self.trackers[cls] = self._makers[cls](self) if cls in self._makers else Tracker()
            membership.hand_to(self.trackers[cls])

    def clear(self) -> None:
        self._token = None
        for membership in self._memberships.values():
            membership.clear()


class Worlds:
    def __init__(self, poses: Poses) -> None:
        self.poses = poses
        self.tracker_makers: TrackerMakers = {}
        """For each type of component that needs one. They are all registered before the first world is asked for."""
        self.by_name: dict[str, World] = {}
        self.active: World | None = None
        """The one that is heard. The sounds of all others are held."""

    def current(self) -> World:
        name = esper.current_world
        return self.by_name.get(name) or self.by_name.setdefault(name, World(name, self.poses, self.tracker_makers))

    def repair(self) -> None:
        for world in self.by_name.values():
            world.rebuild_trackers()
