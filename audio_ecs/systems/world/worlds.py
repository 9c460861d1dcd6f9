"""What the engine remembers of one esper world."""

from typing import TYPE_CHECKING, Any, TypeVar
from weakref import WeakKeyDictionary

from audio_ecs.systems.world.change_set import TrackedMembership
from audio_ecs.systems.world.membership import Membership, Record
from audio_ecs.systems.world.positions import Poses

if TYPE_CHECKING:
    from audio_ecs.systems.sounds.sound import Sound

C = TypeVar("C")


class World:
    def __init__(self, name: str, poses: Poses) -> None:
        self.name = name
        self.token: object = None
        self.followers: WeakKeyDictionary[Sound, tuple[int, Record]] = WeakKeyDictionary()
        """One that has ended stays while the game keeps its handle, as it may be played again."""
        self.scenes: dict[str, list[tuple[int, Record]]] = {}
        """The entities that each file made."""
        self._poses = poses
        self._memberships: dict[type, Membership[Any]] = {}

    def having(self, component_type: type[C]) -> Membership[C]:
        if component_type not in self._memberships:
            self._memberships[component_type] = TrackedMembership(component_type, self._poses)
        return self._memberships[component_type]
