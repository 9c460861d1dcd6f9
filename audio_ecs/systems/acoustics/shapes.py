"""Keep the kernels' list of one world's zones, or of its occluders, in step with the entities."""

import ctypes
import itertools
from collections.abc import Callable
from typing import Any, Generic, TypeVar

import numpy as np
from pyglm import glm

from audio_ecs.components.base import Component, Watcher
from audio_ecs.components.occluder import AudioOccluder
from audio_ecs.components.reverb import ReverbZone
from audio_ecs.components.settings import Settings
from audio_ecs.components.spatial import Transform
from audio_ecs.native.structs import Table
from audio_ecs.spatial.shapes import Shape, ShapeList
from audio_ecs.systems.engine import Engine
from audio_ecs.systems.world.change_set import TrackedMembership
from audio_ecs.systems.world.membership import Member
from audio_ecs.systems.world.row_index import RowIndex

C = TypeVar("C", bound=AudioOccluder | ReverbZone)

_NUMBERS = ("transmission", "inner_radius", "outer_radius")


class Edits:
    """Reports writes. A watcher slows the writes to every `Transform`, so there is one, made when first needed."""

    def __init__(self) -> None:
        self._watcher: Watcher[dict[object, Callable[[str], None]]] | None = None

    def watch(self, component: Component, key: object, on_write: Callable[[str], None]) -> None:
        self._watcher = self._watcher or Watcher(self._report, Transform, AudioOccluder, ReverbZone, Settings)
        self._watcher.targets.setdefault(id(component), {})[key] = on_write

    def forget(self, component: Component, key: object) -> None:
        assert self._watcher
        listeners = self._watcher.targets[id(component)]
        del listeners[key]
        if not listeners:
            del self._watcher.targets[id(component)]

    @staticmethod
    def _report(listeners: dict[object, Callable[[str], None]], name: str) -> None:
        for on_write in listeners.values():
            on_write(name)


class Placed(Generic[C]):
    """One entity's shape. It keeps alive the glm values that its slot points to."""

    __slots__ = ("anchor", "component", "entity", "half_extents", "position", "rotation", "shapes", "slot")

    def __init__(self, shapes: "Shapes[C]", slot: int, member: Member[C]) -> None:
        self.shapes: Shapes[C] = shapes
        self.component: C = member.component
        self.slot, self.entity, self.anchor = slot, member.entity, member.anchor

    def point(self, name: str, value: Any) -> None:
        address = 0 if value is None else ctypes.addressof(ctypes.c_char.from_buffer(value))
        setattr(self.shapes.rows[self.slot], name, address)
        setattr(self, name, value)

    def read(self, name: str) -> None:
        """Take in a field of the component or of its `Transform`."""
        if name in ("position", "rotation"):
            self.point(name, getattr(self.anchor, name))
            return
        if name == "half_extents":
            self.point(name, self.component.half_extents)
        elif name in _NUMBERS:
            setattr(self.shapes.rows[self.slot], name, getattr(self.component, name))
        self.shapes.version += 1


class Shapes(Generic[C]):
    def __init__(self, component_type: type[C], engine: Engine, edits: Edits) -> None:
        self.state = ShapeList()
        self.placed: dict[int, Placed[C]] = {}
        self.version = 0
        """Changes when a shape comes or goes, or a field of its component is written."""
        self._journal: TrackedMembership[C] = TrackedMembership(component_type, engine.poses)
        self._name = component_type.__name__
        self._fields = [name for name in ("half_extents", *_NUMBERS) if name in component_type.kinds]
        self._poses, self._warnings, self._edits = engine.poses, engine.warnings, edits
        self._token: object = None
        self._free: list[int] = []
        self._own: RowIndex[Any] = RowIndex()
        self._table = Table(Shape, 0)
        self._seen = np.zeros((0, 7))  # what the game's own components last gave: a position, then a turn
        self._grow(16)

    def sync(self, token: object) -> None:
        """Catch up with the current world, whose `structure_token` this is."""
        if token is not self._token:
            self._token = token
            self._bind(*self._journal.refresh())
        if self._own.items:
            self._poll_own()

    def warn_of_unsound(self) -> None:
        """Call it after a kernel has read the shapes."""
        if self.state.unsound:
            self.state.unsound = 0
            self._warnings.once(f"an entity's {self._name} is ignored, because its position or size is not finite")

    def release(self) -> None:
        for placed in list(self.placed.values()):
            self._remove(placed)

    def _bind(self, gone: list[Member[C]], moved: list[Member[C]], come: list[Member[C]]) -> None:
        for member in (*gone, *moved):
            if member.state:
                self._remove(member.state)
        for member in (*moved, *come):
            member.state = self._add(member)

    def _grow(self, capacity: int) -> None:
        self.state.slots = self._table = Table(Shape, capacity, start_with=self._table)
        self.rows = self._table.rows
        self._seen = np.resize(self._seen, (capacity, 7))

    def _add(self, member: Member[C]) -> Placed[C] | None:
        if member.anchor is None:
            self._warnings.once(f"an entity's {self._name} is ignored, because it has no position: give it a Transform")
            return None
        slot = self._free.pop() if self._free else self.state.used
        if slot == len(self.rows):
            self._grow(2 * slot)
        self.state.used = max(self.state.used, slot + 1)
        placed = self.placed[slot] = Placed(self, slot, member)
        read = placed.read
        for name in self._fields:
            read(name)
        self._edits.watch(placed.component, placed, read)
        if self._poses.is_own(placed.anchor):
            self._own.put(slot, placed.anchor)
            self._seen[slot] = np.nan
            placed.point("rotation", glm.quat())
        else:
            self._edits.watch(placed.anchor, placed, read)
            read("rotation")
            read("position")
        return placed

    def _remove(self, placed: Placed[C]) -> None:
        self.rows[placed.slot].position = 0
        self._edits.forget(placed.component, placed)
        if self._poses.is_own(placed.anchor):
            self._own.remove(placed.slot)
        else:
            self._edits.forget(placed.anchor, placed)
        del self.placed[placed.slot]
        self._free.append(placed.slot)
        self.version += 1
        if not self.placed:
            self._free.clear()
            self.state.used = 0

    def _poll_own(self) -> None:
        adapter = self._poses.adapter
        assert adapter
        for placed in self._changed(adapter.position, self._seen[:, :3], (2, 3)):
            placed.point("position", glm.vec3(self._poses.position(placed.anchor)))
        if turn := adapter.rotation or adapter.facing:
            for placed in self._changed(turn, self._seen[:, 3:], (4,) if adapter.rotation else (2, 3)):
                placed.point("rotation", glm.quat(self._poses.rotation(placed.anchor)))

    def _changed(self, read: Callable[[Any], Any], seen: np.ndarray, widths: tuple[int, ...]) -> list[Placed[C]]:
        """Those for whose anchor the game's function gives other numbers than last time; all, if in doubt."""
        anchors = self._own.items
        slots = self._own.rows[: len(anchors)]
        try:
            numbers = np.fromiter(itertools.chain.from_iterable(map(read, anchors)), float).reshape(len(anchors), -1)
        except Exception:  # reading them one by one logs the fault
            numbers = np.empty((0, 0))
        if (width := numbers.shape[1]) in widths:
            differs = (seen[slots, :width] != numbers).any(axis=1)
            slots = slots[differs]
            seen[slots, :width] = numbers[differs]
        else:
            seen[slots] = np.nan
        return [self.placed[slot] for slot in slots.tolist()]
