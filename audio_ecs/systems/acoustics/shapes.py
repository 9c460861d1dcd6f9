"""Keep the kernels' list of one world's zones, or of its occluders, in step with the entities."""

import ctypes
from typing import Any, Generic, TypeVar

import numpy as np
from pyglm import glm

from audio_ecs.components.base import Observer, observe, stop_observing
from audio_ecs.components.occluder import AudioOccluder
from audio_ecs.components.reverb import ReverbZone
from audio_ecs.logs import Warnings
from audio_ecs.native.structs import FloatRows, Table
from audio_ecs.spatial.shapes import Shape, ShapeList
from audio_ecs.systems.world.membership import Member, Tracker
from audio_ecs.systems.world.positions import Poses
from audio_ecs.systems.world.row_index import RowIndex
from audio_ecs.systems.world.worlds import World

C = TypeVar("C", bound=AudioOccluder | ReverbZone)

_NUMBERS = ("transmission", "inner_radius", "outer_radius")


class Placed(Observer, Generic[C]):
    """One entity's shape. It keeps alive the glm values that its slot points to."""

    __slots__ = ("anchor", "component", "entity", "half_extents", "position", "rotation", "shapes", "slot")

    def __init__(self, shapes: "Shapes[C]", slot: int, member: Member[C]) -> None:
        self.shapes: Shapes[C] = shapes
        self.component: C = member.component
        self.slot, self.entity, self.anchor = slot, member.entity, member.anchor

    def point_to(self, name: str, value: Any) -> None:
        shape, address = self.shapes.rows[self.slot], ctypes.c_char.from_buffer(value) if value is not None else None
        setattr(shape, name, 0)  # so that no interrupt leaves the address of a value that has been freed
        setattr(self, name, value)
        setattr(shape, name, 0 if address is None else ctypes.addressof(address))

    def _on_write(self, name: str) -> None:
        """Take in a field of the component or of its `Transform`."""
        if name in ("position", "rotation"):
            self.point_to(name, getattr(self.anchor, name))
            return
        if name == "half_extents":
            self.point_to(name, self.component.half_extents)
        elif name in _NUMBERS:
            setattr(self.shapes.rows[self.slot], name, getattr(self.component, name))
        self.shapes.version += 1


class Shapes(Tracker[C]):
    """A member's `state` is its `Placed`, or None if it has no position."""

    def __init__(self, component_type: type[C], poses: Poses, warnings: Warnings) -> None:
        self.state = ShapeList()
        self.placed: dict[int, Placed[C]] = {}
        self.version = 0
        """Changes when a shape comes or goes, or a field of its component is written."""
        self._name = component_type.__name__
        self._fields = [name for name in ("half_extents", *_NUMBERS) if name in component_type.kinds]
        self._poses, self._warnings = poses, warnings
        self._free: list[int] = []
        self._own: RowIndex[Any] = RowIndex()
        self._table = Table(Shape, 0)
        self._last_read = np.zeros((0, 7))  # from the game's own components: a position, then a facing or a rotation
        self._grow(16)

    def add(self, member: Member[C]) -> None:
        self._release(member)
        if member.anchor is None:
            self._warnings.once(f"an entity's {self._name} is ignored, because it has no position: give it a Transform")
            return
        slot = self._free.pop() if self._free else self.state.used
        if slot == len(self.rows):
            self._grow(2 * slot)
        self.state.used = max(self.state.used, slot + 1)
        placed = member.state = self.placed[slot] = Placed(self, slot, member)
        observe(placed.component, placed)
        for name in self._fields:
            placed._on_write(name)
        if self._poses.is_own(placed.anchor):
            self._own.put(slot, placed.anchor)
            self._last_read[slot] = np.nan
            placed.point_to("rotation", glm.quat())
        else:
            observe(placed.anchor, placed)
            placed._on_write("rotation")
            placed._on_write("position")

    def remove(self, member: Member[C]) -> None:
        if placed := self._release(member):
            self.rows[placed.slot].position = 0
            self._own.remove(placed.slot)
            del self.placed[placed.slot]
            self._free.append(placed.slot)
            self.version += 1
        if not self.placed:
            self._free.clear()
            self.state.used = 0

    def poll(self) -> None:
        """Take in the poses that come from the game's own components. Kernels read a `Transform` where it lies."""
        if anchors := self._own.items:
            for placed in self._changed(self._poses.own_positions(anchors), self._last_read[:, :3]):
                placed.point_to("position", glm.vec3(*self._last_read[placed.slot, :3]))
            if turn := self._poses.turn:
                for placed in self._changed(turn.many(anchors), self._last_read[:, 3:]):
                    placed.point_to("rotation", glm.quat(self._poses.rotation(placed.anchor)))

    def warn_of_unsound(self) -> None:
        """Call it after a kernel has read the shapes."""
        if self.state.unsound:
            self.state.unsound = 0
            self._warnings.once(f"an entity's {self._name} is ignored, because its position or size is not finite")

    def _release(self, member: Member[C]) -> Placed[C] | None:
        placed: Placed[C] | None = member.state
        if placed:
            stop_observing(placed.component, placed)
            if not self._poses.is_own(placed.anchor):
                stop_observing(placed.anchor, placed)
        member.state = None
        return placed

    def _grow(self, capacity: int) -> None:
        self.state.slots = self._table = Table(Shape, capacity, start_with=self._table)
        self.rows = self._table.rows
        self._last_read = np.resize(self._last_read, (capacity, 7))

    def _changed(self, numbers: FloatRows | None, last_read: np.ndarray) -> list[Placed[C]]:
        """Those whose numbers differ from last time; all, if they couldn't be read together."""
        slots = self._own.rows[: len(self._own.items)]
        if numbers is None:
            last_read[slots] = np.nan
        else:
            differs = (last_read[slots, : numbers.shape[1]] != numbers).any(axis=1)
            slots = slots[differs]
            last_read[slots, : numbers.shape[1]] = numbers[differs]
        return [self.placed[slot] for slot in slots.tolist()]


def shapes_of(world: World, component_type: type[C]) -> Shapes[C]:
    shapes: Shapes[C] = world.trackers[component_type]
    return shapes
