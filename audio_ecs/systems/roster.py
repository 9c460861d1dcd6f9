"""A dense list of things that belong to rows, for reading all of them at once."""

from typing import Generic, TypeVar

import numpy as np

T = TypeVar("T")


class Roster(Generic[T]):
    """`items[i]` belongs to `rows[i]`."""

    def __init__(self) -> None:
        self.items: list[T] = []
        self.rows = np.zeros(64, np.int64)
        self._rows = self.rows.data
        self._places: dict[int, int] = {}

    def put(self, row: int, item: T) -> None:
        place = self._places.setdefault(row, len(self.items))
        if place < len(self.items):
            self.items[place] = item
            return
        if place == len(self.rows):
            self.rows = np.resize(self.rows, 2 * place)
            self._rows = self.rows.data
        self._rows[place] = row
        self.items.append(item)

    def remove(self, row: int) -> None:
        place = self._places.pop(row, None)
        if place is not None:
            last = self.items.pop()
            if place < len(self.items):
                moved = self._rows[place] = self._rows[len(self.items)]
                self.items[place], self._places[moved] = last, place
