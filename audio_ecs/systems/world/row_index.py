"""A dense list of things that belong to rows, for reading all of them at once."""

from typing import Generic, TypeVar

import numpy as np

from audio_ecs.native.structs import Ints
from audio_ecs.spatial.placing import RowList

T = TypeVar("T")


class RowIndex(Generic[T]):
    """`items[i]` belongs to `rows[i]`."""

    def __init__(self) -> None:
        self.items: list[T] = []
        self._hold(np.zeros(64, np.int64))
        self._places: dict[int, int] = {}

    def _hold(self, rows: Ints) -> None:
        self.rows, self._rows, self.for_kernels = rows, rows.data, RowList(rows=rows)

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
