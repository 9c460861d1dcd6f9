"""Poll what a game may edit in place: the positions, rotations and vectors of the sounds that use them."""

from typing import Any

import numpy as np
from pyglm import glm

from audio_ecs.components.source import AudioSource
from audio_ecs.spatial.placing import place
from audio_ecs.spatial.pool import SoundPool
from audio_ecs.spatial.rows import Row
from audio_ecs.systems.world.positions import Poses
from audio_ecs.systems.world.row_index import RowIndex

VECTOR_FIELDS = ("offset", "direction", "velocity")
POLLED_FIELDS = {*VECTOR_FIELDS, "cone_inner"}


class Anchors:
    def __init__(self, pool: SoundPool, poses: Poses) -> None:
        self._pool, self._poses = pool, poses
        self._transforms: RowIndex[Any] = RowIndex()
        self._own: RowIndex[Any] = RowIndex()
        self._turned: RowIndex[Any] = RowIndex()
        self._vectors: dict[str, RowIndex[glm.vec3]] = {name: RowIndex() for name in VECTOR_FIELDS}
        self._enrolled: dict[int, list[RowIndex[Any]]] = {}

    def attach(self, index: int, row: Row, anchor: Any, source: AudioSource) -> None:
        """Poll this row's anchor, if it has one, and its source's vectors."""
        if index in self._enrolled:
            self.detach(index)
        rosters = self._enrolled[index] = []
        if anchor is not None:
            rosters.append(self._own if self._poses.is_own(anchor) else self._transforms)
            rosters[0].put(index, anchor)
        if not POLLED_FIELDS.isdisjoint(vars(source)):
            self._attach_vectors(index, row, anchor, source)

    def _attach_vectors(self, index: int, row: Row, anchor: Any, source: AudioSource) -> None:
        wanted = [(roster, getattr(source, name)) for name, roster in self._vectors.items()]
        if source.offset is not None or source.cone_inner < 360:
            wanted.append((self._turned, anchor))
        row.has_offset, row.has_direction = source.offset is not None, source.direction is not None
        row.pose.has_velocity = source.velocity is not None
        for roster, item in wanted:
            if item is not None:
                self._enrolled[index].append(roster)
                roster.put(index, item)

    def detach(self, index: int) -> None:
        for roster in self._enrolled.pop(index, ()):
            roster.remove(index)

    def gather(self, seconds: float) -> None:
        memory = self._pool.table.memory
        if self._turned.items:
            _scatter(memory["pose"]["rotation"], self._turned, [self._poses.rotation(a) for a in self._turned.items])
        for name, roster in self._vectors.items():
            if roster.items:
                _scatter((memory["pose"] if name == "velocity" else memory)[name], roster, roster.items)
        if self._transforms.items:
            self._place(self._transforms, [transform.position for transform in self._transforms.items], seconds)
        if self._own.items:
            self._place(self._own, self._poses.own_positions(self._own.items), seconds)

    def _place(self, roster: RowIndex[Any], positions: list[glm.vec3], seconds: float) -> None:
        packed = glm.array(positions)
        place.run(self._pool.state, roster.for_kernels, len(positions), packed.address, seconds)


def _scatter(column: np.ndarray, roster: RowIndex[Any], values: list[Any]) -> None:
    raw = f"V{column.itemsize}"
    column.view(raw)[roster.rows[: len(values)]] = np.frombuffer(glm.array(values).to_bytes(), raw)
