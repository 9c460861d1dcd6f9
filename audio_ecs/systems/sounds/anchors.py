"""Poll what a game may edit in place: the positions, rotations and vectors of the sounds that use them."""

from typing import Any

import numpy as np
from pyglm import glm

from audio_ecs.components.source import AudioSource
from audio_ecs.spatial.placing import place
from audio_ecs.spatial.pool import SoundPool
from audio_ecs.spatial.rows import Row
from audio_ecs.systems.world.positions import Poses
from audio_ecs.systems.world.row_index import AnchorIndex, RowIndex

VECTOR_FIELDS = ("offset", "direction", "velocity")
POLLED_FIELDS = {*VECTOR_FIELDS, "cone_inner"}


class Anchors:
    def __init__(self, pool: SoundPool, poses: Poses) -> None:
        self._pool, self._poses = pool, poses
        self._positions = AnchorIndex(poses)
        self._turned: RowIndex[Any] = RowIndex()  # the anchors whose rotation counts
        self._vectors: dict[str, RowIndex[glm.vec3]] = {name: RowIndex() for name in VECTOR_FIELDS}
        self._attached: set[int] = set()
        self._with_vectors: set[int] = set()  # the rows of which more than the position is polled

    def attach(self, index: int, row: Row, anchor: Any, source: AudioSource) -> None:
        """Poll this row's anchor, if it has one, and its source's vectors."""
        if index in self._attached:
            self.detach(index)
        if anchor is not None:
            self._positions.put(index, anchor)
            row.positioned = True
        self._attached.add(index)
        if not POLLED_FIELDS.isdisjoint(source.__dict__):
            self._with_vectors.add(index)
            row.has_offset, row.has_direction = source.offset is not None, source.direction is not None
            row.pose.has_velocity = source.velocity is not None
            if anchor is not None and (source.offset is not None or source.cone_inner < 360):
                self._turned.put(index, anchor)
            for name, vectors in self._vectors.items():
                if (vector := getattr(source, name)) is not None:
                    vectors.put(index, vector)

    def detach(self, index: int) -> None:
        if index in self._attached:
            self._positions.remove(index)
            self._attached.remove(index)
        if index in self._with_vectors:
            self._with_vectors.remove(index)
            for polled in (self._turned, *self._vectors.values()):
                polled.remove(index)

    def gather(self, seconds: float) -> None:
        if self._with_vectors:
            self._gather_vectors()
        for rows, positions in self._positions.positions():
            place.run(self._pool.state, rows, positions, seconds)

    def _gather_vectors(self) -> None:
        if self._turned.items:
            rotations = list(map(self._poses.rotation, self._turned.items))
            _scatter(self._pool.table.memory["pose"]["rotation"], self._turned, rotations)
        for name, vectors in self._vectors.items():
            if vectors.items:
                memory = self._pool.table.memory
                _scatter((memory["pose"] if name == "velocity" else memory)[name], vectors, vectors.items)


def _scatter(column: np.ndarray, polled: RowIndex[Any], values: list[Any]) -> None:
    raw = f"V{column.itemsize}"
    column.view(raw)[polled.rows[: len(values)]] = np.frombuffer(glm.array(values).to_bytes(), raw)
