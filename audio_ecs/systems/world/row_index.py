"""A dense list of things that belong to rows, for reading all of them at once."""

from collections.abc import Iterator
from typing import Any, Generic, TypeVar

import numpy as np
from pyglm import glm

from audio_ecs.native.structs import Ints
from audio_ecs.spatial.placing import RowList
from audio_ecs.systems.world.positions import Poses

T = TypeVar("T")


class RowIndex(Generic[T]):
    """`items[i]` belongs to `rows[i]`."""

    def __init__(self) -> None:
        self.items: list[T] = []
        self._hold(np.zeros(64, np.int64))
        self._places: dict[int, int] = {}

    def _hold(self, rows: Ints) -> None:
        self.rows, self._rows, self.for_kernels = rows, rows.data, RowList(rows=rows, found=rows.copy())

    def put(self, row: int, item: T) -> None:
        place = self._places.setdefault(row, len(self.items))
        if place < len(self.items):
            self.items[place] = item
            return
        if place == len(self.rows):
            self._hold(np.resize(self.rows, 2 * place))
        self._rows[place] = row
        self.items.append(item)

    def remove(self, row: int) -> None:
        place = self._places.pop(row, None)
        if place is not None:
            last = self.items.pop()
            if place < len(self.items):
                moved = self._rows[place] = self._rows[len(self.items)]
                self.items[place], self._places[moved] = last, place


class AnchorIndex:
    """The components that hold some rows' positions, which a game may edit in place, and so are read in every tick."""

    def __init__(self, poses: Poses) -> None:
        self._poses = poses
        self._transforms: RowIndex[Any] = RowIndex()
        self._own: RowIndex[Any] = RowIndex()

    def put(self, row: int, anchor: Any) -> None:
        (self._own if self._poses.adapter and self._poses.is_own(anchor) else self._transforms).put(row, anchor)

    def remove(self, row: int) -> None:
        self._transforms.remove(row)
        self._own.remove(row)

    def positions(self) -> Iterator[tuple[RowList, int]]:
        """Lists of rows, each with the address of their positions. An address holds until the next is asked for."""
        if transforms := self._transforms.items:
            packed = glm.array([transform.position for transform in transforms])
            self._transforms.for_kernels.count = len(packed)
            yield self._transforms.for_kernels, packed.address
        if self._own.items:
            array = self._poses.own_positions(self._own.items)
            self._own.for_kernels.count = min(len(array), len(self._own.items))  # the game's function may stop a sound
            yield self._own.for_kernels, array.ctypes.data
